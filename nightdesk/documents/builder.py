"""Assemble a snapshot from the blocks that a reader finds."""

import itertools
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from textwrap import dedent
from typing import Literal

from dateutil import parser as dates

from nightdesk.documents.lines import is_labelled, unwrap
from nightdesk.domain.base import has_words
from nightdesk.domain.source import Block, BlockKind, Genre, Snapshot
from nightdesk.domain.words import clean
from nightdesk.errors import Unreadable
from nightdesk.tables.columns import is_value
from nightdesk.tables.headers import has_names

# How many rows a table marks as its header. Where it marks none, its format may be one in which a header is usual.
HeaderRows = int | Literal["usual", "unmarked"]

_DATE_FIELDS = ("date", "published", "created")


def stated_date(text: str) -> date | None:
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


def joined_header(rows: Sequence[Sequence[str]]) -> list[str]:
    """One name for each column: "Price" over "Monthly" is "Price Monthly"."""
    columns = itertools.zip_longest(*rows, fillvalue="")
    return [" ".join(dict.fromkeys(filter(None, map(clean, column)))) for column in columns]


def _is_over_values(rows: Sequence[Sequence[str]]) -> bool:
    columns = list(itertools.zip_longest(*rows[1:20], fillvalue=""))
    return any(2 * sum(map(is_value, column)) > len(column) for column in columns)


def _guess_header_rows(rows: Sequence[Sequence[str]], *, usual: bool) -> int:
    if len(rows) < 2 or not has_names(rows[0], rows[1]):
        return 0
    if usual:
        merged = any(left and left == right for left, right in itertools.pairwise(rows[0]))
        return 2 if merged and len(rows) > 2 and rows[1][0] in ("", rows[0][0]) else 1
    # Two columns of words are as often labels and what they label.
    short = len(rows[0]) > 1 and all(0 < len(cell) < 60 for cell in rows[0][1:])
    return int(short and (len(rows[0]) > 2 or not rows[0][0] or _is_over_values(rows)))


class Builder:
    def __init__(self, extractor: str) -> None:
        self.title = ""
        self.titled_by_heading = True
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
            lines = (line for line in text.expandtabs(4).splitlines() if clean(line))
            if not (
                text := dedent("\n".join(" " * (len(line) - len(line.lstrip(" "))) + clean(line) for line in lines))
            ):
                return
        elif not (text := clean(text)):
            return
        gap = "" if not self._blocks else " " if kind == "rest" else "\n\n"
        start = self._length + len(gap)
        self._parts += [gap, text]
        self._length = start + len(text)
        heading = " › ".join(name for _, name in self._headings if name != self.title)
        pairs = tuple((clean(anchor), clean(url)) for anchor, url in links)
        self._blocks.append(Block(start, self._length, kind, heading, page, line, clean(header), pairs))

    def lines(
        self, kind: BlockKind, text: str, *, line: int | None = None, links: Sequence[tuple[str, str]] = ()
    ) -> None:
        """One block, unless each of its lines is a label and a value."""
        parts = [part.strip() for part in text.strip().split("\n")]
        if len(parts) < 2 or not all(map(is_labelled, parts)):
            self.add(kind, unwrap(text), line=line, links=links)
            return
        for n, part in enumerate(parts):
            self.add("field", part, line=line and line + n, links=[link for link in links if link[0] in part])

    def heading(self, level: int, text: str, *, page: int | None = None, line: int | None = None) -> None:
        if not (text := clean(text)):
            return
        if self.titled_by_heading and not self.title and not self._blocks:
            self.title = text
        self.end_section(level)
        self.add("heading", text, page=page, line=line)
        self._headings.append((level, text))

    def end_section(self, level: int) -> None:
        self._headings = [entry for entry in self._headings if entry[0] < level]

    def table(
        self, rows: Sequence[tuple[Sequence[str], int | None]], *, header_rows: HeaderRows = 1, page: int | None = None
    ) -> None:
        """Each row is its cells and its line. A merged cell is given in each place that it covers."""
        grid, lines = [list(map(clean, cells)) for cells, _ in rows], [line for _, line in rows]
        widest = max((len({*cells} - {""}) for cells in grid), default=0)
        while grid and (not any(grid[0]) or (widest > 1 and grid[0][0] and {*grid[0]} <= {grid[0][0], ""})):
            line, title = lines.pop(0), "".join(grid.pop(0)[:1])
            self.add("paragraph", title, page=page, line=line)
            if isinstance(header_rows, int) and header_rows:
                header_rows = header_rows - 1 or "unmarked"
        count = header_rows if isinstance(header_rows, int) else _guess_header_rows(grid, usual=header_rows == "usual")
        count = count if count < len(grid) else 0
        header = " | ".join(joined_header(grid[:count]))
        if count:
            # Notes are not searched, so a header that may be a row after all stays one.
            doubtful = isinstance(header_rows, str) and not _is_over_values(grid[count - 1 :])
            self.add("row" if doubtful else "note", header, page=page, line=lines[0], header="" if doubtful else header)
        for cells, line in zip(grid[count:], lines[count:], strict=True):
            if any(cells):
                across = len({*cells}) == 1 and not is_value(cells[0])
                self.add("row", cells[0] if across else " | ".join(cells), page=page, line=line, header=header)

    def front_matter(self, fields: Mapping[str, str], line: int = 1) -> None:
        """Labelled lines at the top of a document, as in Markdown front matter or a numbered proposal."""
        known = {name.lower(): clean(value) for name, value in fields.items()}
        if title := known.get("title"):
            series, number = next(iter(fields.items()))
            numbered = series.isupper() and number.strip().isdigit()
            self.title = f"{series} {number.strip()}: {title}" if numbered else title
        self.published = next(filter(None, (stated_date(known.get(name, "")) for name in _DATE_FIELDS)), None)
        self._standing = known.get("status", "")[:40]
        for name, value in fields.items():
            if value.strip():
                self.add("field", f"{name}: {value}", line=line)
            line += 1 + value.strip().count("\n")

    def snapshot(self, if_empty: str = "it has no text") -> Snapshot:
        text = "".join(self._parts)
        if not has_words(text):
            raise Unreadable(if_empty)
        title = clean(self.title)[:200]
        about = (self.published, self._standing, self.genre, clean(self.original))
        return Snapshot(text, tuple(self._blocks), self._extractor, title, *about)
