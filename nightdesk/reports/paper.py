"""A report as it stands on paper: the flat blocks and spans that the PDF and the DOCX are both set from.

Paper has no panels and no folder beside it, so notes, passages and calculations follow the report, linked both ways.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import unescape
from itertools import pairwise
from string import ascii_lowercase
from typing import Literal

from markdown_it.tree import SyntaxTreeNode as Node

from nightdesk.domain.calculations import Calculation
from nightdesk.domain.claim import Evidence
from nightdesk.domain.languages import UNKNOWN, language_of
from nightdesk.domain.own_work import MASTHEAD
from nightdesk.domain.words import without_addresses
from nightdesk.reports import columns, passages
from nightdesk.reports.document import Document, is_link, parse_line, text_of
from nightdesk.reports.markup import address
from nightdesk.reports.page import Page

Kind = Literal["masthead", "title", "heading", "label", "paragraph", "quote", "item", "note", "code", "rule", "chart"]
INK, QUIET, LINK, RULE, WASH = "1F2328", "5D636B", "1F4FA8", "D5D1C7", "F2F0EA"
# As in theme.css. A tag takes the first of these that it names.
_HUES = {
    "B3261E": "refuted contested contradicted broken",
    "855700": "weakened echoed partial",
    "6B3FA0": "unverifiable unsupported",
    "17693A": "verified supported",
    "1F56B3": "likely",
}
# What XML cannot hold, and the controls by which one quote could reverse the text after it.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

_LONGEST_ADDRESS = 2000  # Typst refuses the whole report for a very long one


@dataclass(frozen=True)
class Span:
    text: str = ""
    bold: bool = False
    italic: bool = False
    code: bool = False
    raised: bool = False
    hue: str = ""  # of a tag
    url: str = ""
    to: str = ""  # the anchor that it leads to
    anchor: str = ""
    rtl: bool | None = None  # None: as its block


@dataclass(frozen=True)
class Block:
    kind: Kind
    spans: Sequence[Span] = ()
    level: int = 0  # of a heading, from 1; of an item, from 0
    number: int | None = None  # of an item in a numbered list
    label: Span | None = None  # of a note
    svg: str = ""  # of a chart, whose spans describe it
    rtl: bool = False
    language: str = ""

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


@dataclass(frozen=True)
class Table:
    head: Sequence[Block]  # empty where it has none
    rows: Sequence[Sequence[Block]]
    shares: Sequence[float]  # of its width
    is_wide: bool
    rtl: bool
    kind: Literal["table"] = "table"


@dataclass(frozen=True)
class Section:
    blocks: list[Block | Table]
    is_wide: bool = False  # its pages lie on their side


@dataclass(frozen=True)
class Paper:
    title: str
    language: str
    run: str
    sections: Sequence[Section]


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def direction(character: str) -> bool | None:
    """Whether it is written right to left; None for digits, spaces and punctuation."""
    return {"L": False, "R": True, "AL": True}.get(unicodedata.bidirectional(character))


def _is_rtl(text: str) -> bool | None:
    """By its first letter, as in HTML, or by most of them: an Arabic sentence may begin with a Latin name."""
    letters = [found for found in map(direction, text) if found is not None]
    return letters[0] or 2 * sum(letters) > len(letters) if letters else None


def _block(kind: Kind, spans: Sequence[Span], level: int = 0) -> Block:
    spans = [replace(span, text=text) for span in spans if (text := printable(span.text))]
    for n, (span, after) in enumerate(pairwise(spans)):
        if (after.hue or after.to) and span.text.endswith(" "):  # on the next line it would seem the next sentence's
            spans[n] = replace(span, text=f"{span.text[:-1]}\xa0")
    text = "".join(span.text for span in spans if not span.hue)
    language = "" if (found := language_of(text)) == UNKNOWN else found
    return Block(kind, spans, level, rtl=kind != "code" and bool(_is_rtl(text)), language=language)


def _tables(head: Sequence[Block], rows: Sequence[Sequence[Block]]) -> Iterator[Table]:
    rtl = bool(_is_rtl(" ".join(cell.text for cell in head)))
    for band in columns.bands([[cell.text for cell in row] for row in (head, *rows)]):
        top, *body = ([row[n] for n in band.columns] for row in (head, *rows))
        yield Table(top if any(cell.spans for cell in top) else (), body, band.shares, band.is_wide, rtl)
        # The first column comes again, and an anchor may stand only once.
        head, *rows = (
            [replace(first, spans=[replace(span, anchor="") for span in first.spans]), *rest]
            for first, *rest in (head, *rows)
        )


def _letters(number: int) -> str:
    """From 0: a to z, then aa."""
    return (_letters(number // 26 - 1) if number >= 26 else "") + ascii_lowercase[number % 26]


class _Setter:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._quoted: Evidence | None = None
        self._referred: set[str] = set()
        self._passages: dict[int, dict[tuple[str, str], str]] = {}
        self._calculations: dict[str, int] = {}

    def _reference(self, text: str, to: str, style: Span) -> Span:
        """The first reference to a note is where that note leads back to."""
        anchor = "" if to in self._referred else f"{to}_back"
        self._referred.add(to)
        return replace(style, text=text, to=to, anchor=anchor, url="", italic=False)

    def _link(self, node: Node, style: Span) -> Iterator[Span]:
        target, words, dossier = str(node.attrs["href"]), text_of(node), self._document.dossier
        if target in self._document.artifacts:
            number = self._calculations.setdefault(target, len(self._calculations) + 1)
            yield self._reference(f"{words}, C{number}", f"calculation_{number}", style)
        elif "title" in node.attrs:  # the numbered style, whose passage is a tooltip in Markdown
            known = self._passages.setdefault(source := int(words.strip("[]")), {})
            label = known.setdefault((target, str(node.attrs["title"])), f"{source}{_letters(len(known))}")
            yield self._reference(f"[{label}]", f"passage_{label}", style)
        else:
            quoted, self._quoted = self._quoted, None
            if quoted and target.startswith(address((found := dossier.source(quoted)).url)) and not found.private:
                target = passages.live_link(found, dossier.block(quoted), quoted.quote)
            url = target if is_link(target) and len(target) <= _LONGEST_ADDRESS else ""
            yield from self._spans(node, replace(style, url=url, rtl=_is_rtl(words)))

    def _spans(self, parent: Node, style: Span = Span()) -> Iterator[Span]:
        for node in parent.children:
            match node.type:
                case "text" | "code_inline":
                    yield replace(style, text=node.content, code=node.type == "code_inline")
                case "softbreak" | "hardbreak":
                    yield replace(style, text=" ")
                case "strong":
                    yield from self._spans(node, replace(style, bold=True))
                case "em":
                    yield from self._spans(node, replace(style, italic=True))
                case "link":
                    yield from self._link(node, style)
                case "note":  # in brackets, or after a figure it would be read as a power
                    yield self._reference(f"[{node.meta['n']}]", f"note_{node.meta['n']}", Span(raised=True))
                case "mark":
                    said = set(re.findall(r"\w+", (words := text_of(node)).lower()))
                    hue = next((hue for hue, names in _HUES.items() if said & set(names.split())), QUIET)
                    yield Span(words, hue=hue, rtl=False)
                case "cited":
                    citation = self._document.citations[node.meta["n"]]
                    evidence = [*citation.evidence, *self._document.dossier.evidence(citation.claims)]
                    self._quoted = evidence[0] if citation.how == "quote" and evidence else None
                    yield from self._spans(node, replace(style, rtl=_is_rtl(text_of(node))))
                case _:
                    yield from self._spans(node, style)

    def _text(self, kind: Kind, node: Node, level: int = 0) -> Block:
        return _block(kind, list(self._spans(node)), level)

    def _item(self, node: Node, level: int, number: int | None) -> Block:
        """Numbered lists are of sources. A printed page can't be clicked, so their addresses are spelled out."""
        block = replace(self._text("item", node, level), number=number)
        if number is None or not (url := next((s.url for s in block.spans if s.url.startswith("http")), "")):
            return block
        return replace(block, spans=[*block.spans, Span(" "), Span(url, code=True, url=url, rtl=False)])

    def _paragraph(self, node: Node, kind: Kind) -> Block:
        parts = [part for part in node.children[0].children if part.content or part.children]
        if [part.type for part in parts] == ["image"]:
            svg = printable(self._document.artifacts[str(parts[0].attrs["src"])])
            return Block("chart", [Span(_description(svg))], svg=svg)
        return self._text("label" if [part.type for part in parts] == ["strong"] else kind, node)

    def blocks(self, parent: Node, kind: Kind = "paragraph", depth: int = 0) -> Iterator[Block | Table]:
        for node in parent.children:
            match node.type:
                case "heading":
                    yield self._text("title" if node.tag == "h1" else "heading", node, int(node.tag[1]) - 1)
                case "paragraph" if parent.type == "list_item":
                    yield self._item(node, depth - 1, int(parent.info) if parent.info else None)
                case "paragraph":
                    yield self._paragraph(node, kind)
                case "fence" | "code_block":
                    yield _block("code", [Span(node.content.rstrip("\n").expandtabs(4))])
                case "hr":
                    yield Block("rule")
                case "table":
                    lines = (row.children for part in node.children for row in part.children)
                    head, *rows = ([self._text(kind, cell) for cell in line] for line in lines)
                    yield from _tables(head, rows)
                case _:
                    yield from self.blocks(
                        node, "quote" if node.type == "blockquote" else kind, depth + (node.type == "list_item")
                    )

    def _label(self, text: str, name: str) -> Span:
        return Span(text, anchor=name, to=f"{name}_back" if name in self._referred else "")

    def _quote(self, evidence: Evidence) -> list[Span]:
        node = parse_line(Page(self._document.dossier).quote(evidence))
        self._quoted = evidence
        return list(self._spans(node))

    def notes(self) -> Iterator[Block]:
        if self._document.notes:
            yield _block("heading", [Span("Notes")], 1)
        for number, note in self._document.notes.items():
            yield replace(self._text("note", note), label=self._label(str(number), f"note_{number}"))

    def passages(self) -> Iterator[Block]:
        """Those that numbered citations name, each under its source's number."""
        if not self._passages:
            return
        dossier = self._document.dossier
        supporting = (entry for appraisal in dossier.appraisals.values() for entry in appraisal.support)
        evidence = {
            (address(dossier.source(entry).url), without_addresses(" ".join(entry.quote.split()), "(link)")): entry
            for entry in (*supporting, *dossier.evidence(dossier.by_id))
        }
        yield _block("heading", [Span("Passages")], 1)
        for _, known in sorted(self._passages.items()):
            for key, label in known.items():
                spans = self._quote(evidence[key]) if key in evidence else [Span(f"“{key[1]}”")]
                yield replace(_block("note", spans), label=self._label(label, f"passage_{label}"))

    def calculations(self) -> Iterator[Block | Table]:
        if self._calculations:
            yield _block("heading", [Span("Calculations")], 1)
        codes: dict[str, int] = {}
        for path, number in self._calculations.items():
            kept = json.loads(self._document.artifacts[path])
            made = Calculation.model_validate({name: value for name, value in kept.items() if name != "id"})
            name = made.series.name if made.series else made.method.capitalize()
            yield _block("heading", [self._label(f"C{number}", f"calculation_{number}"), Span(f". {name}")], 2)
            yield _block("paragraph", [Span(made.summary)])
            rows = [
                [[Span(i.name)], [Span(f"{i.value:,.15g}")], self._quote(i.evidence) if i.evidence else [Span("Given")]]
                for i in made.inputs
            ]
            if rows:
                head = [_block("paragraph", [Span(title)]) for title in ("Input", "Value", "From")]
                yield from _tables(head, [[_block("paragraph", cell) for cell in row] for row in rows])
            results = (f"{k}\xa0=\xa0{f'{v:.12g}' if isinstance(v, float) else v}" for k, v in made.result.items())
            yield _block("paragraph", [Span("Result: ", bold=True), Span(", ".join(results) + ".")])
            if made.code and (first := codes.setdefault(made.code, number)) != number:
                same = Span(f"C{first}", to=f"calculation_{first}")
                yield _block("paragraph", [Span("The code is that of "), same, Span(".")])
            elif made.code:
                yield _block("label", [Span("Code" if made.by == "code" else f"Code, by {made.by}", bold=True)])
                yield _block("code", [Span(made.code.strip())])


def _description(svg: str) -> str:
    found = re.search("<title>(.*?)</title>", svg, re.DOTALL)
    return unescape(found[1]) if found else "Chart"


def _sections(blocks: Sequence[Block | Table]) -> list[Section]:
    """A wide table takes its heading with it, and what follows it up to the next."""
    sections = [Section([])]
    for block in blocks:
        last = sections[-1]
        if isinstance(block, Table) and block.is_wide and not last.is_wide:
            sections.append(Section([last.blocks.pop()] if last.blocks[-1].kind == "heading" else [], True))
        elif block.kind == "heading" and last.is_wide:
            sections.append(Section([]))
        sections[-1].blocks.append(block)
    return [section for section in sections if section.blocks]


def paper(document: Document) -> Paper:
    run, setter = document.run, _Setter(document)
    masthead = _block("masthead", [Span(f"{MASTHEAD} {run.id} · {(run.ended_at or run.created_at).date()}")])
    blocks = [masthead, *setter.blocks(document.body), *setter.notes(), *setter.passages(), *setter.calculations()]
    return Paper(printable(document.title), document.language, run.id, _sections(blocks))
