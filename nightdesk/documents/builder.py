"""Assemble a snapshot from the blocks that a reader finds."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime

from dateutil import parser as dates

from nightdesk.domain.source import Block, BlockKind, Genre, Snapshot
from nightdesk.domain.words import clean
from nightdesk.errors import Unreadable

_DATE_FIELDS = ("date", "published", "created")


def _date(text: str) -> date | None:
    """Only dates that give their year, and that read the same way on both sides of the Atlantic."""
    if not re.search(r"\d{4}", text):
        return None
    try:
        default = datetime(2000, 1, 1)  # noqa: DTZ001
        orders = (False,) if re.match(r"\d{4}", text) else (False, True)
        readings = {dates.parse(text, default=default, dayfirst=order, ignoretz=True).date() for order in orders}
    except (ValueError, OverflowError):
        return None
    return readings.pop() if len(readings) == 1 else None


class Builder:
    def __init__(self, extractor: str) -> None:
        self.title = ""
        self.published: date | None = None
        self.genre: Genre = ""
        self.original = ""
        self._standing = ""
        self._extractor = extractor
        self._parts: list[str] = []
        self._length = 0
        self._blocks: list[Block] = []
        self._headings: list[tuple[int, str]] = []

    def add(
        self,
        kind: BlockKind,
        text: str,
        *,
        page: int | None = None,
        line: int | None = None,
        header: str = "",
        links: Sequence[tuple[str, str]] = (),
    ) -> None:
        if kind == "code":
            text = "\n".join(filter(None, map(clean, text.splitlines())))
        elif not (text := clean(text)):
            return
        gap = "" if not self._blocks else " " if kind == "rest" else "\n\n"
        start = self._length + len(gap)
        self._parts += [gap, text]
        self._length = start + len(text)
        heading = " › ".join(name for _, name in self._headings if name != self.title)
        pairs = tuple((clean(anchor), clean(url)) for anchor, url in links)
        self._blocks.append(Block(start, self._length, kind, heading, page, line, clean(header), pairs))

    def heading(self, level: int, text: str, *, page: int | None = None, line: int | None = None) -> None:
        if not (text := clean(text)):
            return
        if not self.title and not self._blocks:
            self.title = text
        self._headings = [entry for entry in self._headings if entry[0] < level]
        self.add("heading", text, page=page, line=line)
        self._headings.append((level, text))

    def table(self, rows: Sequence[tuple[Sequence[str], int | None]], *, has_header: bool = True) -> None:
        """Each row is its cells and its line."""
        header = " | ".join(rows[0][0]) if has_header and len(rows) > 1 else ""
        for n, (cells, line) in enumerate(rows):
            if any(cell.strip() for cell in cells):
                self.add("note" if header and n == 0 else "row", " | ".join(cells), line=line, header=header)

    def front_matter(self, fields: Mapping[str, str], line: int = 1) -> None:
        """Labelled lines at the top of a document, as in Markdown front matter or a numbered proposal."""
        known = {name.lower(): clean(value) for name, value in fields.items()}
        if title := known.get("title"):
            series, number = next(iter(fields.items()))
            numbered = series.isupper() and number.strip().isdigit()
            self.title = f"{series} {number.strip()}: {title}" if numbered else title
        self.published = next(filter(None, (_date(known.get(name, "")) for name in _DATE_FIELDS)), None)
        self._standing = known.get("status", "")[:40]
        for name, value in fields.items():
            if value.strip():
                self.add("field", f"{name}: {value}", line=line)
            line += 1 + value.strip().count("\n")

    def snapshot(self, if_empty: str = "it has no text") -> Snapshot:
        text = "".join(self._parts)
        if not any(character.isalnum() for character in text):
            raise Unreadable(if_empty)
        title = clean(self.title)[:200]
        about = (self.published, self._standing, self.genre, clean(self.original))
        return Snapshot(text, tuple(self._blocks), self._extractor, title, *about)
