"""The report as Markdown."""

import itertools
import re
from collections.abc import Iterator, Sequence

from nightdesk.domain.brief import Brief
from nightdesk.domain.claim import Evidence
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.report import Paragraph, Report, Sentence, Table
from nightdesk.domain.source import Source
from nightdesk.reports.markup import inert, link

_EXTRACTIVE = "*An extractive evidence brief: passages quoted word for word, chosen without a language model.*"
_WRITTEN = (
    "*Written by a language model. Each finding was checked against the passage in its footnote. "
    "Our own analysis is marked, and in italics.*"
)
_SHORT_TITLE = 48
_IN_FORCE = ("final", "active", "accepted", "published")


def _short(title: str) -> str:
    """What stands before the colon of "RFC 9110: HTTP Semantics", or else the title's first words."""
    if label := re.match(r"(\S+ \d+): ", title):
        return label[1]
    return title if len(title) <= _SHORT_TITLE else f"{title[:_SHORT_TITLE].rsplit(' ', 1)[0]}…"


class _Page:
    def __init__(self, dossier: Dossier) -> None:
        self._dossier = dossier
        self._notes: dict[Evidence, int] = {}
        self._cited: dict[str, Source] = {}

    def _place(self, evidence: Evidence) -> str:
        source, block = self._dossier.source(evidence), self._dossier.block(evidence)
        self._cited[source.id] = source
        standing = "" if source.standing.lower() in _IN_FORCE else source.standing.lower()
        facts = ", ".join(filter(None, (str(source.published_at.year) if source.published_at else "", standing)))
        spot = f"page {block.page}" if block.page else f"line {block.line}" if block.line and source.private else ""
        parts = [" › ".join(block.heading.split(" › ")[-2:]), spot, block.header and f"columns: {block.header}"]
        title = link(_short(source.title), source.url + (f"#page={block.page}" if block.page else ""))
        return ", ".join([f"{title} ({inert(facts)})" if facts else title, *map(inert, filter(None, parts))])

    def _marks(self, sentence: Sentence) -> str:
        evidence = self._dossier.evidence(sentence.claims)
        return "".join(f"[^{self._notes.setdefault(entry, len(self._notes) + 1)}]" for entry in evidence)

    def _quotes(self, sentences: Sequence[Sentence]) -> str:
        """Quotes from one paragraph run together, with an ellipsis where words were skipped."""
        evidence = self._dossier.evidence(name for sentence in sentences for name in sentence.claims)
        runs = []
        for _, group in itertools.groupby(evidence, lambda entry: (entry.source_id, self._dossier.block(entry))):
            first, *rest = entries = list(group)
            text = first.quote + "".join(
                f"{' ' if 0 <= entry.start - before.end <= 1 else ' … '}{entry.quote}"
                for before, entry in zip(entries, rest, strict=False)
            )
            runs.append(f"“{inert(text)}” — {self._place(first)}")
        return "; ".join(runs)

    def _prose(self, sentences: Sequence[Sentence], *, in_cell: bool = False) -> str:
        parts = []
        for kind, group in itertools.groupby(sentences, lambda sentence: sentence.kind):
            run = list(group)
            if kind == "quote":
                parts.append(self._quotes(run) + ("." if run[-1] is not sentences[-1] else ""))
            elif kind == "analysis":
                parts.append("Our view:" if in_cell else "**Our analysis:**")
                parts += [f"*{inert(sentence.text)}*{self._marks(sentence)}" for sentence in run]
            else:
                parts += [inert(sentence.text) + self._marks(sentence) for sentence in run]
        return " ".join(parts)

    def paragraphs(self, paragraphs: Sequence[Paragraph]) -> Iterator[str]:
        for bullet, group in itertools.groupby(paragraphs, lambda paragraph: paragraph.bullet):
            if bullet:
                yield "\n".join(f"- {self._prose(paragraph.sentences)}" for paragraph in group)
                continue
            for paragraph in group:
                sentences = paragraph.sentences
                if sentences[0].kind == "label":
                    yield f"**{inert(sentences[0].text)}**"
                    sentences = sentences[1:]
                yield ("> " if all(s.kind == "quote" for s in sentences) else "") + self._prose(sentences)

    def table(self, table: Table) -> str:
        def line(cells: Sequence[Sentence], empty: str) -> str:
            texts = (self._prose([cell], in_cell=True).replace("|", "\\|") or empty for cell in cells)
            return f"| {' | '.join(texts)} |"

        rule = "|" + "---|" * len(table.columns)
        return "\n".join([line(table.columns, ""), rule, *(line(row, "—") for row in table.rows)])

    def references(self) -> Iterator[str]:
        notes = [f"[^{n}]: “{inert(entry.quote)}” — {self._place(entry)}" for entry, n in self._notes.items()]
        yield "## Sources"
        lines = []
        for n, source in enumerate(self._cited.values(), 1):
            facts = (
                "local document" if source.private else f"{source.origin}, read {source.retrieved_at.date()}",
                f"dated {source.published_at}" if source.published_at else "",
                source.standing and f"status {source.standing}",
            )
            lines.append(f"{n}. {link(source.title, source.url)}: {inert(', '.join(filter(None, facts)))}")
        yield "\n".join(lines)
        yield from notes


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {inert(line)}" for line in lines)


def render(report: Report, brief: Brief, dossier: Dossier) -> str:
    page = _Page(dossier)
    written = any(placed.sentence.kind in ("finding", "analysis") for placed in report.sentences())
    blocks = [f"# {inert(brief.question, keep_addresses=True)}"]
    if report.shortfalls:
        blocks += ["**This report is partial.**", _bullets(report.shortfalls)]
    blocks += ["## Answer", *page.paragraphs(report.answer)]
    for section in report.sections:
        blocks.append(f"## {inert(section.heading.text) or 'Findings'}")
        blocks += page.paragraphs(section.paragraphs)
        blocks += [page.table(section.table)] if section.table else []
    if report.open_questions:
        blocks.append("## Open questions" if brief.cast else "## Searched for, but not found")
        blocks.append(_bullets([question.text for question in report.open_questions]))
    blocks += ["## Method", _bullets(report.method), *page.references()]
    blocks.insert(1, _WRITTEN if written else "*Passages quoted word for word.*" if brief.cast else _EXTRACTIVE)
    return "\n\n".join(blocks) + "\n"
