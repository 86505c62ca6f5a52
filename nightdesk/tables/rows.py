"""Rows from a user's file: text, CSV, XLSX, YAML or JSON Lines."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nightdesk.domain.words import clean
from nightdesk.errors import InputError
from nightdesk.files import parse_yaml, read_text
from nightdesk.tables.grids import (
    DELIMITERS,
    ONE_COLUMN,
    SHEET_SUFFIXES,
    Grid,
    Line,
    delimited,
    is_empty,
    json_values,
    reading,
    sheets,
    unfenced,
)

MOST_ROWS = 5000
_OTHER_DOCUMENTS = (".docx", ".doc", ".pdf", ".rtf", ".numbers", ".zip")
_LIST_MARK = re.compile(r"^(?:[-*•]|\d{1,4}[.)])\s+")
_LISTS = ("questions", "runs", "rows")


class Row(NamedTuple):
    place: str  # as the user would look for it: "line 3"
    cells: dict[str, Any]  # by column name, without the empty ones
    may_be_heading: bool = False  # the first line of a file in which no header was found


def column_name(text: object) -> str:
    return re.sub(r"[\s_-]+", "_", clean(str(text)).lower()).strip("_")


def _row(path: Path, place: str, value: object, key: str) -> Row:
    if isinstance(value, str):
        return Row(place, {key: value})
    if not isinstance(value, dict):
        raise InputError(f"{path}, {place}: give a {key}, or an object with `{key}` in it.")
    return Row(place, {column_name(name): cell for name, cell in value.items() if not is_empty(cell)})


def _from_text(path: Path, key: str) -> Iterator[Row]:
    text = unfenced(read_text(path))
    lines = [(n, clean(line)) for n, line in enumerate(text.split("\n"), 1)]
    lines = [(n, line) for n, line in lines if line and not re.match(r"#+(\s|$)", line)]
    if lines and "\t" in text and key in map(column_name, text.strip().split("\n")[0].split("\t")):
        yield from _from_csv(path, key)  # a spreadsheet's "Unicode text"
        return
    for n, line in lines[bool(lines) and column_name(lines[0][1]) in (key, f"{key}s") :]:
        yield Row(f"line {n}", {key: _LIST_MARK.sub("", line)}, may_be_heading=n == lines[0][0])


def _header_at(grid: Sequence[Line], key: str) -> int | None:
    """There may be a title above it."""
    return next((n for n, (_, cells) in enumerate(grid[:20]) if {key, f"{key}s"} & {*map(column_name, cells)}), None)


def _from_grid(path: Path, table: Grid, key: str) -> Iterator[Row]:
    grid = table.lines
    at = _header_at(grid, key)
    if at is None and any(not is_empty(cell) for _, cells in grid for cell in cells[1:]):
        raise InputError(f"{path} has no column called {key}.")
    if at is not None and sum(not is_empty(cell) for cell in grid[at][1]) == 1:  # a title can have the word too
        below = _header_at(grid[at + 1 :], key)
        at += 0 if below is None else 1 + below
    names = [key] if at is None else [key if (name := column_name(c)) == f"{key}s" else name for c in grid[at][1]]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path} has two columns called {twice[0]}.")
    for line in grid[0 if at is None else at + 1 :]:
        place, cells = table.place(line), line.cells
        if [column_name(cell) for cell in cells] == names:  # files that were joined
            continue
        if not all(map(is_empty, cells[len(names) :])):
            raise InputError(
                f"{path}, {place}: it has more cells than the header. Put quotes round a cell with a comma."
            )
        row = _row(path, place, {name: cell for name, cell in zip(names, cells, strict=False) if name}, key)
        yield row._replace(may_be_heading=line is grid[0])


def _from_csv(path: Path, key: str) -> Iterator[Row]:
    text = read_text(path)

    def grid(delimiter: str) -> Grid:
        found = delimited(text, delimiter)
        return found._replace(lines=[line for line in found.lines if not re.match(r"#+(\s\S|$)", line.cells[0])])

    def width(found: Grid) -> int:
        return max((len(line.cells) for line in found.lines[:20] if _header_at([line], key) == 0), default=0)

    # Questions are full of commas, so the delimiter is the one that brings out the header.
    best = max(map(grid, sorted(DELIMITERS, key=",".__ne__)), key=width)
    if width(best) == 0 and len({len(cells) for _, cells in best.lines}) == 1:
        yield from _from_grid(path, best, key)  # a table, under other names
    else:
        yield from _from_grid(path, best if width(best) > 1 else grid(ONE_COLUMN), key)  # one column needs no quotes


def _from_sheet(path: Path, key: str) -> Iterator[Row]:
    grids = sheets(path.read_bytes())
    named = [grid for grid in grids if _header_at(grid.lines, key) is not None]
    if len(named) > 1:
        raise InputError(f"{path} has {len(named)} sheets with a {key} column. Keep one.")
    for grid in (named or grids)[:1]:
        yield from _from_grid(path, grid, key)


def _from_list(path: Path, content: object, key: str) -> Iterator[Row]:
    """A list, or an object with a list and the `defaults` for its items."""
    defaults: dict[str, Any] = {}
    if isinstance(content, dict):
        parts = {column_name(name): part for name, part in content.items()}
        content = next((parts.pop(name) for name in _LISTS if name in parts), None) or (
            [parts] if key in parts else None
        )
        defaults = _row(path, "defaults", parts.pop("defaults", None) or {}, key).cells
        defaults = _row(path, "the top", parts, key).cells | defaults
    if not isinstance(content, list):
        raise InputError(f"{path} must be a list, or have one under `{key}s`.")
    for n, item in enumerate(content, 1):
        if item is not None:
            yield Row(f"item {n}", defaults | _row(path, f"item {n}", item, key).cells)


def _from_json(path: Path, key: str) -> Iterator[Row]:
    values = json_values(read_text(path))
    if len(values) == 1 and not isinstance(values[0][1], str):
        yield from _from_list(path, values[0][1], key)
    else:
        yield from (_row(path, f"line {line}", value, key) for line, value in values)


def read_rows(path: Path, key: str) -> list[Row]:
    """`key` is the one column that a file must have, and what a bare line of text is taken for."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_DOCUMENTS:
        raise InputError(f"{path}: give text, CSV, XLSX, YAML or JSON Lines.")
    with reading(path):
        if suffix in SHEET_SUFFIXES:
            rows = list(_from_sheet(path, key))
        elif suffix in (".csv", ".tsv"):
            rows = list(_from_csv(path, key))
        elif suffix in (".yaml", ".yml"):
            rows = list(_from_list(path, parse_yaml(path) or [], key))
        elif suffix in (".jsonl", ".ndjson", ".json"):
            rows = list(_from_json(path, key))
        else:
            rows = list(_from_text(path, key))
    if not 0 < len(rows) <= MOST_ROWS:
        raise InputError(f"{path} holds {len(rows):,} {key}s. Give 1 to {MOST_ROWS:,}.")
    return rows
