"""Turn blocks into a manuscript's parts, with what headings, lead-ins and neighbours lend to each statement."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from nightdesk.documents.manuscripts.blocks import Block, one_line, unmarked, with_whole_links
from nightdesk.documents.manuscripts.claims import is_claim, is_label, is_value
from nightdesk.documents.manuscripts.marks import Marks
from nightdesk.documents.manuscripts.references import References, cite, with_entries
from nightdesk.documents.manuscripts.statements import Sentence, distinct, split
from nightdesk.domain.manuscript import Citation, Part, Statement
from nightdesk.domain.words import clean, count_words

Cell = tuple[Statement, ...]

_LEAD_IN = re.compile(r"([^:：,，]{2,70}?)(?:: |：| [–—] )")
_SOURCE_COLUMN = re.compile(r"(?i)(?:sources?|references?|refs?\.?|citations?|links?|来源|出典)")
_LONGEST_LEAD_IN = 14


def _subject(names: Iterable[str]) -> str:
    return " › ".join(dict.fromkeys(filter(None, (name.rstrip(":： ") for name in names))))


def _words(sentences: Sequence[Sentence]) -> str:
    return " ".join(sentence.text for sentence in sentences)


def _citations(sentences: Sequence[Sentence]) -> tuple[Citation, ...]:
    return distinct([cited for sentence in sentences for cited in sentence.citations])


def _covered(cell: Sequence[Statement], citations: tuple[Citation, ...]) -> Cell:
    """The claims since the last cited one take `citations`."""
    start = max((n + 1 for n, statement in enumerate(cell) if statement.citations), default=0)
    lent = {"citations": citations, "shared": True}
    return (
        *cell[:start],
        *(one.model_copy(update=lent) if one.is_claim and citations else one for one in cell[start:]),
    )


def _cell(sentences: Sequence[Sentence], statements: Sequence[Statement]) -> Cell:
    if sentences and sentences[-1].ends_with_mark:
        return (*_covered(statements[:-1], sentences[-1].citations), statements[-1])
    return tuple(statements)


class _Outline:
    def __init__(self) -> None:
        self.parts: list[Part] = []
        self._headings: dict[int, str] = {}
        self._lead_ins: dict[int, str] = {}  # by the depth of the item that gave each; a paragraph's is at -1
        self._columns: list[str] = []

    def whole(self, block: Block, text: str, citations: Sequence[Citation] = ()) -> None:
        statement = Statement(text=text, citations=tuple(citations))
        self.parts.append(Part(kind=block.kind, cells=((statement,),), level=block.level))

    def heading(self, block: Block, sentences: Sequence[Sentence]) -> None:
        self._headings = {level: name for level, name in self._headings.items() if level < block.level}
        self._headings[block.level] = _words(sentences)
        self._lead_ins = {}
        self.whole(block, _words(sentences), _citations(sentences))

    def prose(self, block: Block, sentences: Sequence[Sentence]) -> None:
        in_item = block.kind == "item"
        depth = block.level if in_item else -1
        # A label holds for the paragraphs under it, but a sentence that leads into a list only for the list.
        label = self._lead_ins.get(-1, "")
        kept = {-1: label} if not in_item and count_words(label) <= 4 else {}
        self._lead_ins = {level: name for level, name in self._lead_ins.items() if level < depth} | kept
        # The title says little about any one sentence.
        headings = [name for level, name in self._headings.items() if level > 1] or list(self._headings.values())
        own = found[1] if (found := _LEAD_IN.match(sentences[0].text)) and count_words(found[1]) <= 8 else ""
        statements = []
        for n, (text, citations, only_link, _) in enumerate(sentences):
            claim = not only_link and is_claim(text, cited=bool(citations), in_item=in_item)
            subject = _subject([*headings[-2:], *self._lead_ins.values(), own if n else ""]) if claim else ""
            statements.append(Statement(text=text, is_claim=claim, citations=citations, subject=subject))
            if text.endswith((":", "：")) or (not claim and text[:1].isalnum() and is_label(text, longest=7)):
                self._lead_ins[depth] = text if count_words(text) <= _LONGEST_LEAD_IN else ""
        if in_item and own:
            self._lead_ins.setdefault(depth, own)
        self.parts.append(Part(kind=block.kind, cells=(_cell(sentences, statements),), level=block.level))

    def row(self, block: Block, cells: Sequence[Sequence[Sentence]]) -> None:
        if block.level == 0:
            self._columns = list(map(_words, cells))
        elif not self.parts or self.parts[-1].kind != "row" or self.parts[-1].level >= block.level:
            self._columns = []
        found: list[Cell] = []
        sources: list[Sentence] = []
        for n, (sentences, column) in enumerate(zip(cells, [*self._columns, *[""] * len(cells)], strict=False)):
            only_cites = _SOURCE_COLUMN.fullmatch(column) or all(one.only_link or not one.text for one in sentences)
            # Marks on a row's label, or in a cell of their own, are for the whole row.
            sources += sentences if only_cites or n == 0 else []
            subject = _subject([_words(cells[0]) if n else "", column])
            statements = []
            for text, citations, *_ in sentences:
                says = is_value(text) if n else count_words(text) > 5 and is_claim(text, cited=False, in_item=False)
                claim = bool(block.level and says and not only_cites)
                shown = text or " ".join(dict.fromkeys(cited.label for cited in citations))
                statements.append(Statement(text=shown, is_claim=claim, citations=citations, subject=subject * claim))
            found.append(_cell(sentences, statements))
        covered = tuple(_covered(cell, _citations(sources)) for cell in found)
        self.parts.append(Part(kind="row", cells=covered, level=block.level))

    def source_line(self, block: Block, citations: tuple[Citation, ...]) -> None:
        """Citations on a line of their own are for the paragraph, list or table above."""
        kind = self.parts[-1].kind if self.parts else ""
        for n in reversed(range(len(self.parts))):
            part = self.parts[n]
            if part.kind != kind:
                break
            self.parts[n] = part.model_copy(update={"cells": tuple(_covered(cell, citations) for cell in part.cells)})
            if kind == "paragraph" or block.kind == "item":
                break
        self.whole(block, one_line(block.text), citations)


def parts(blocks: Sequence[Block]) -> list[Part]:
    blocks = with_entries([replace(block, cells=list(map(with_whole_links, block.cells))) for block in blocks])
    references, outline = References(blocks), _Outline()
    for position, block in enumerate(blocks):
        if block.kind == "code":
            lines = unmarked(block.text).expandtabs(4).strip("\n").split("\n")
            outline.whole(block, "\n".join(" " * (len(line) - len(line.lstrip())) + clean(line) for line in lines))
            continue
        if block.kind == "reference":
            text = one_line(block.text)
            outline.whole(replace(block, level=0), text, [cited for cited in cite(block, text) if cited.url])
            continue
        cells = [split(cell, Marks(references, position)) for cell in block.cells]
        if not any(cells):
            continue
        if block.kind == "row":
            outline.row(block, cells)
        elif block.kind == "heading":
            outline.heading(block, cells[0])
        elif _words(cells[0]):
            outline.prose(block, cells[0])
        else:
            outline.source_line(block, _citations(cells[0]))
    return outline.parts
