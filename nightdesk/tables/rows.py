"""Rows from a user's list of things: text, CSV, XLSX, YAML or JSON Lines."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nightdesk.domain.words import clean, count_words
from nightdesk.errors import InputError, Unreadable
from nightdesk.files import decode, json_values, key_name, read_bytes, reading, unfenced, yaml_value
from nightdesk.tables.delimited import DELIMITERS, ONE_COLUMN, delimited, first_lines
from nightdesk.tables.grids import SHEET_SUFFIXES, Erred, Grid, Line, is_empty, text_of, too_long
from nightdesk.tables.headers import filled, is_total
from nightdesk.tables.workbooks import sheets

MOST_ROWS = 5000
_OTHER_DOCUMENTS = (".docx", ".doc", ".pdf", ".rtf", ".numbers", ".zip")
_LIST_MARK = re.compile(r"^(?:[-*•]|\d{1,4}[.)])\s+")
_COMMENT = re.compile(r"#+(?:\s\S|$)")
_LISTS = ("questions", "runs", "rows")
_LONGEST_HEADING = 4  # words


class Row(NamedTuple):
    place: str  # as the user would look for it: "line 3"
    cells: dict[str, Any]  # by column name, without the empty ones
    fault: str = ""  # why it seems to be no row at all


def _plural(name: str) -> str:
    return f"{name[:-1]}ies" if name.endswith("y") else f"{name}s"


class Wanted(NamedTuple):
    """The one column that a file must have, and what a bare line of text is taken for."""

    key: str
    synonyms: Sequence[str] = ()  # the earlier is preferred
    headings: Collection[str] = ()  # which are not taken for it, but are no row either

    def among(self, names: Collection[str]) -> str | None:
        spellings = (form for name in (self.key, *self.synonyms) for form in (name, _plural(name)))
        return next((form for form in spellings if form in names), None)

    def heads(self, line: Line) -> bool:
        return bool(self.among([key_name(cell).rstrip(":") for cell in line.cells]))

    def is_heading(self, first: str, others: Sequence[str]) -> bool:
        """Of a list with no header that we know. To refuse one costs less than to research it."""
        name, singular = key_name(first).rstrip(":"), {self.key, *self.synonyms, *self.headings}
        plural = set(map(_plural, singular))
        if name in singular | plural or (first.endswith(":") and others):
            return True
        if not others or count_words(first) > _LONGEST_HEADING or re.search(r"[.?!。？！]$", first):
            return False
        telling = {*name.split("_")} & (plural | {self.key})
        is_alone = bool(telling) and not any(telling & {*key_name(other).split("_")} for other in others)
        return is_alone or all(other.endswith(("?", "？")) for other in others)


def _row(place: str, value: object, wanted: Wanted) -> Row:
    if isinstance(value, str):
        return Row(place, {wanted.key: value})
    if not isinstance(value, dict):
        raise Unreadable(f"{place}: give a {wanted.key}, or an object with `{wanted.key}` in it")
    cells = {key_name(name): cell for name, cell in value.items() if not is_empty(cell) and cell not in ("null", "~")}
    if wanted.key not in cells and (called := wanted.among(cells)):
        cells[wanted.key] = cells.pop(called)
    return Row(place, cells)


def _header_at(lines: Sequence[Line], wanted: Wanted) -> int | None:
    """There may be a title above it, and that can have the word too."""
    found = [n for n, line in enumerate(lines[:20]) if wanted.heads(line)]
    if len(found) > 1 and len(filled(lines[found[0]])) == 1 < len(filled(lines[found[1]])):
        return found[1]
    return next(iter(found), None)


def _headless(table: Grid, wanted: Wanted) -> Iterator[Row]:
    if len({n for line in table.lines for n in filled(line)}) > 1:
        raise Unreadable(f"it has no column called {wanted.key}")
    texts = [text_of(line.cells[filled(line)[0]]) for line in table.lines]
    for n, (line, text) in enumerate(zip(table.lines, texts, strict=True)):
        fault = f"{text!r} looks like a heading. Make the first line `{wanted.key}`"
        is_heading = n == 0 and wanted.is_heading(text, texts[1:])
        yield Row(table.place(line), {wanted.key: text}, fault * is_heading)


def _from_grid(table: Grid, wanted: Wanted) -> Iterator[Row]:
    if (at := _header_at(table.lines, wanted)) is None:
        yield from _headless(table, wanted)
        return
    is_title = at <= 3 and not any(text_of(line.cells[0]).endswith("?") for line in table.lines[:at])
    if len(filled(table.lines[at])) == 1 and not is_title:
        raise Unreadable(f"{table.place(table.lines[at])}: it is a header, but there are rows above it. Move it up")
    header = [key_name(cell).rstrip(":") for cell in table.lines[at].cells]
    names = [wanted.key if name == wanted.among(header) else name for name in header]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise Unreadable(f"it has two columns called {twice[0]}")
    for line in table.lines[at + 1 :]:
        place, cells = table.place(line), line.cells
        if [key_name(cell) for cell in cells] == header:  # files that were joined
            continue
        if not all(map(is_empty, cells[len(names) :])):
            raise Unreadable(f"{place}: it has more cells than the header. Put quotes round a cell with a comma")
        shown = ("#ERROR" if isinstance(cell, Erred) else cell for cell in cells)
        found = {name: cell for name, cell in zip(names, shown, strict=False) if name and not is_empty(cell)}
        adds_up = is_total(line) and (len(filled(line)) == 1 or line is table.lines[-1])
        yield Row(place, found, "it is a row of totals. Take it out" * adds_up)


def _delimiter(text: str, wanted: Wanted) -> tuple[str, int]:
    """Questions are full of commas, so it is the one that brings out the header. With the width of that."""

    def width(delimiter: str) -> int:
        return max((len(filled(line)) for line in first_lines(text, delimiter)[:20] if wanted.heads(line)), default=0)

    return max(((one, width(one)) for one in sorted(DELIMITERS, key=",".__ne__)), key=lambda found: found[1])


def _from_csv(text: str, wanted: Wanted) -> Iterator[Row]:
    delimiter, width = _delimiter(text, wanted)
    if width < 2:  # one column needs no quotes. Yet a table has as many cells in each line, be they empty
        even = (one for one in DELIMITERS if _is_even(first_lines(text, one), is_headed=width == 1))
        delimiter = next(even, ONE_COLUMN)
    table = delimited(text, MOST_ROWS, delimiter)
    kept = [line for line in table.lines if not _COMMENT.match(line.cells[0]) or wanted.heads(line)]  # "#,question"
    return _from_grid(table._replace(lines=kept), wanted)


def _is_even(lines: Sequence[Line], *, is_headed: bool) -> bool:
    widths = {len(line.cells) for line in lines}
    return len(widths) == 1 and min(widths) > 1 and (is_headed or not lines[0].cells[-1].endswith("?"))


def _from_text(text: str, wanted: Wanted) -> Iterator[Row]:
    delimiter, width = _delimiter(text, wanted)
    headers = (line for line in first_lines(text, delimiter)[:20] if len(filled(line)) > 1 and wanted.heads(line))
    if width > 1 and all(count_words(cell) <= 3 and "?" not in cell for cell in next(headers).cells):
        return _from_csv(text, wanted)  # a spreadsheet's "Unicode text", or a table of Markdown
    lines = ((n, clean(line)) for n, line in enumerate(unfenced(text).split("\n"), 1))
    kept = (Line(n, [_LIST_MARK.sub("", line)]) for n, line in lines if line and not _COMMENT.match(line))
    return _from_grid(Grid(list(itertools.islice(kept, 2 * MOST_ROWS)), "line"), wanted)


def _from_sheets(data: bytes, wanted: Wanted) -> Iterator[Row]:
    grids = sheets(data, 100 * MOST_ROWS)  # the other sheets of the workbook may be long
    named = [grid for grid in grids if _header_at(grid.lines, wanted) is not None]
    if len(named) > 1:
        raise Unreadable(f"it has {len(named)} sheets with a {wanted.key} column. Keep one")
    for grid in (named or grids)[:1]:
        yield from _from_grid(grid, wanted)


def _from_list(content: object, wanted: Wanted) -> Iterator[Row]:
    """A list, or an object with a list and the `defaults` for its items."""
    defaults: dict[str, Any] = {}
    if isinstance(content, dict):
        parts = {key_name(name): part for name, part in content.items()}
        lists = (name for name in (*_LISTS, wanted.among(parts) or "") if isinstance(parts.get(name), list))
        content = parts.pop(name) if (name := next(lists, "")) else [parts] if wanted.among(parts) else None
        defaults = _row("defaults", parts.pop("defaults", None) or {}, wanted).cells
        defaults = _row("the top", parts, wanted).cells | defaults
    if not isinstance(content, list):
        raise Unreadable(f"it must be a list, or have one under `{_plural(wanted.key)}`")
    for n, item in enumerate(content, 1):
        if item not in (None, "", "null", "~"):
            yield Row(f"item {n}", defaults | _row(f"item {n}", item, wanted).cells)


def _rows(data: bytes, suffix: str, wanted: Wanted) -> Iterable[Row]:
    if suffix in SHEET_SUFFIXES:
        return _from_sheets(data, wanted)
    if suffix in _OTHER_DOCUMENTS or data.startswith((b"PK\x03\x04", b"%PDF-", b"{\\rtf")):
        raise Unreadable("give text, CSV, XLSX, YAML or JSON Lines, under a name that ends to match")
    text = decode(data)
    if suffix in (".yaml", ".yml"):
        return _from_list(yaml_value(text, as_text=True) or [], wanted)
    if suffix not in (".jsonl", ".ndjson", ".json"):
        return (_from_csv if suffix in (".csv", ".tsv") else _from_text)(text, wanted)
    if len(values := json_values(text, most=MOST_ROWS)) == 1 and not isinstance(values[0][1], str):
        return _from_list(values[0][1], wanted)
    return (_row(f"line {line}", value, wanted) for line, value in values)


def read_rows(path: Path, wanted: Wanted) -> list[Row]:
    """Raises `InputError`, naming the file, the line and the cause."""
    with reading(path):
        rows = list(itertools.islice(_rows(read_bytes(path), path.suffix.lower(), wanted), MOST_ROWS + 1))
        if len(rows) > MOST_ROWS:
            raise too_long(MOST_ROWS)
    if not rows:
        raise InputError(f"{path} holds 0 {_plural(wanted.key)}. Give 1 to {MOST_ROWS:,}.")
    return rows
