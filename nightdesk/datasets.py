"""A user's data file, as a table of typed cells or as series."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from nightdesk.domain.series import Series
from nightdesk.errors import Unreadable
from nightdesk.files import decode, json_values, key_name, read_bytes, reading, real_path
from nightdesk.tables import dates, layouts
from nightdesk.tables.columns import Cell, Column, is_value
from nightdesk.tables.delimited import delimited
from nightdesk.tables.grids import SHEET_SUFFIXES, Grid, Line, check_area, text_of, too_long
from nightdesk.tables.headers import divide, filled, is_total
from nightdesk.tables.numbers import UNDER_ONE
from nightdesk.tables.workbooks import sheets

__all__ = ["Cell", "Table", "read_series", "read_table"]

MOST_ROWS = 500_000
_JSON = (".json", ".jsonl", ".ndjson")
_OF_TIME = re.compile(r"date|datum|fecha|day|week|month|quarter|period|time|timestamp|year|jahr|année|año")
_NEEDED = "a date or number column, and beside it a column of values"


@dataclass(frozen=True)
class Table:
    header: list[str]  # "column 2" where the file gives no name
    rows: list[tuple[str, list[Cell]]]  # each with its place: "line 3"


@dataclass(frozen=True)
class _Data:
    """Columns are read on demand, so that a fault in one that isn't wanted stops nothing."""

    places: list[str]
    columns: list[Column]
    delimiter: str

    @cached_property
    def _customs(self) -> set[str]:
        """Found once: with years across the header, each of thousands of rows is a column."""
        customs = {way for column in self.columns for way in column.shown}
        if self.delimiter == "," and "," not in customs:  # where commas part the cells, the point is the decimal mark
            customs.add(".")
        return customs

    def values(self, column: Column) -> list[Cell]:
        return column.values(self._customs)

    def named(self, wanted: str) -> Column:
        """The start of a name will do: Google Trends calls a column "python: (Worldwide)"."""
        exact = [column for column in self.columns if key_name(column.name) == key_name(wanted)]
        found = exact or [column for column in self.columns if key_name(column.name).startswith(key_name(wanted))]
        if len(found) != 1:
            names = ", ".join(column.name for column in self.columns)
            raise Unreadable(f"it has {'more than one' if found else 'no'} column called {wanted}. It has {names}")
        return found[0]


def _data(grid: Grid, header: Sequence[object], body: Sequence[Line]) -> _Data:
    if not body:
        raise Unreadable("it has no rows of data")
    places, names, columns = [grid.place(line) for line in body], dict(enumerate(map(text_of, header))), []
    seen: Counter[str] = Counter()
    for n in range(max(len(header), *(len(line.cells) for line in body))):
        cells = [line.cells[n] if n < len(line.cells) else None for line in body]
        if names.get(n) or any(map(text_of, cells)):
            name = names.get(n) or f"column {n + 1}"
            seen[name] += 1
            columns.append(Column(name if seen[name] == 1 else f"{name} ({seen[name]})", cells, places))
    return _Data(places, columns, grid.delimiter)


def _from_json(text: str) -> _Data:
    values, unit = json_values(text, most=MOST_ROWS), "line"
    if len(values) == 1:
        whole = values[0][1]
        lists = [part for part in (whole.values() if isinstance(whole, dict) else [whole]) if isinstance(part, list)]
        if len(lists := [part for part in lists if any(isinstance(item, dict) for item in part)] or lists) == 1:
            values, unit = list(enumerate(lists[0], 1)), "item"
    if len(values) > MOST_ROWS:
        raise too_long(MOST_ROWS)
    names: dict[str, str] = {}
    records: list[tuple[int, dict[str, Any]]] = []
    for number, value in values:
        if not isinstance(value, dict | None):
            raise Unreadable(f'{unit} {number}: give an object, such as {{"date": "2025-03-31", "value": 12}}')
        if value:
            records.append((number, {names.setdefault(key_name(name), name): cell for name, cell in value.items()}))

    check_area(len(records), len(names))

    def flat(cell: object) -> object:
        return json.dumps(cell, ensure_ascii=False) if isinstance(cell, dict | list) else cell

    lines = [Line(number, [flat(record.get(name)) for name in names.values()]) for number, record in records]
    return _data(Grid(lines, unit, delimiter=","), list(names.values()), lines)


def _without_foot(body: list[Line]) -> list[Line]:
    """Without the totals and the notes under the rows."""
    under_values = bool(body) and is_value(body[0].cells[filled(body[0])[0]])
    is_wide = any(len(filled(line)) > 1 for line in body)
    end = len(body)
    while end > 1:
        line = body[end - 1]
        words = [text_of(line.cells[n]) for n in filled(line) if not is_value(line.cells[n])]
        apart = under_values or line.number > body[end - 2].number + 1
        is_note = is_wide and apart and len(words) == len(filled(line)) == 1 and filled(line) <= filled(body[0])[:1]
        if not (is_note or is_total(line)):
            break
        end -= 1
    return body[:end]


def _is_units(body: Sequence[Line]) -> bool:
    """Whether the first row is like ", $, %", with no value and no label."""
    if len(body) < 2 or any(map(is_value, body[0].cells)):
        return False
    below = {n for n, cell in enumerate(body[1].cells) if is_value(cell)}
    return set(filled(body[0])) <= below and all(len(text_of(cell)) <= 12 for cell in body[0].cells)


def _from_grid(grid: Grid) -> _Data:
    above, header, lines = divide(grid.lines)
    names = [key_name(cell) for cell in header.cells] if header else []
    body = [
        line
        for line in lines
        if not re.match(r"#+(?: |$)", text_of(line.cells[0]))
        and not (names and key_name(line.cells[0]) == names[0] and list(map(key_name, line.cells)) == names)
    ]
    body = _without_foot(body[bool(header) and _is_units(body) :])
    if grid.delimiter and body:
        width = len(names) or Counter(len(line.cells) for line in body).most_common(1)[0][0]
        if long := next((line for line in body if filled(line)[-1] >= width), None):
            raise Unreadable(f"{grid.place(long)}: it has too many cells. Put quotes round a cell with a comma")
        under_a_name = not header and above and above[-1].number + 1 == body[0].number and grid.delimiter == ","
        if under_a_name and all(re.fullmatch(r"-?[\d.]+,[\d.]+", ",".join(line.cells)) for line in body):
            raise Unreadable(f"it seems to be one column of numbers with commas in them. Name {_NEEDED}")
    return _data(grid, header.cells if header else [], body)


def _from_sheets(grids: list[Grid]) -> _Data:
    def holds_data(grid: Grid) -> bool:
        return sum(len(filled(line)) > 1 and any(map(is_value, line.cells)) for line in grid.lines[:100]) > 1

    found = list(filter(holds_data, grids)) or sorted(grids, key=lambda grid: -len(grid.lines))[:1]
    if len(found) > 1:
        raise Unreadable(f"it has several sheets of data ({', '.join(grid.name for grid in found)}). Hide all but one")
    return _from_grid(found[0] if found else Grid([], "row"))


def _load(given: Path) -> _Data:
    data, suffix = read_bytes(real_path(given)), given.suffix.lower()
    if suffix in SHEET_SUFFIXES:
        return _from_sheets(sheets(data, MOST_ROWS))
    if data.startswith((b"PK\x03\x04", b"%PDF-")):
        raise Unreadable("give CSV, TSV, XLSX, XLS, ODS, JSON or JSON Lines")
    text = decode(data)
    return _from_json(text) if suffix in _JSON else _from_grid(delimited(text, MOST_ROWS))


def read_table(path: Path) -> Table:
    """Raises `InputError`, naming the file, the line and the cause."""
    with reading(path):
        data = _load(path)
        rows = zip(data.places, *map(data.values, data.columns), strict=True)
        return Table([column.name for column in data.columns], [(place, cells) for place, *cells in rows])


def _counts_rows(column: Column) -> bool:
    """Such as the index that pandas writes."""
    texts = list(column.texts.values())
    counts = any(texts == [str(n) for n in range(first, first + len(texts))] for first in (0, 1))
    return counts and column.name.lower() in ("column 1", "#", "id", "index", "no", "no.")


def _axis(columns: Sequence[Column]) -> Column:
    if dated := [column for column in columns if column.kind == "date"]:
        return dated[0]
    of_time = [column for column in columns if column.texts and _OF_TIME.fullmatch(key_name(column.name))]
    numeric = [column for column in columns if column.kind == "number"]
    # Dates that could not be read must not hand the axis to a column of values.
    dateless = [c for c in columns[:1] if c.texts and all(re.search(r"\b(19|20)\d\d\b", t) for t in c.texts.values())]
    counted = [column for column in numeric if not _counts_rows(column)]
    by_name = [column for column in of_time if column.kind == "text" or column.name.lower() != "time"]
    found = (
        sorted(by_name, key=lambda column: column.kind == "text") or dateless or (counted if counted[1:] else numeric)
    )
    if not found:
        raise Unreadable(f"it needs {_NEEDED}")
    return found[0]


def _positions(axis: Column, xs: list[Cell]) -> tuple[Sequence[Cell], str]:
    """Days with their fractions, where a day has values at several times. With what to say of that."""
    days = {n: x for n, x in enumerate(xs) if isinstance(x, date)}
    clock = {n: dates.part_of_day(f"{axis.cells[n]}".removesuffix(".0")) for n in days}
    if len({(day, clock[n]) for n, day in days.items()}) == len(set(days.values())):
        return xs, ""
    first = min(days.values())
    counted = [(days[n] - first).days + clock[n] if n in days else None for n in range(len(xs))]
    return counted, f"A step of 1 is a day, counted from {first}."


def _series(name: str, column: Column, rows: Sequence[int], xs: Sequence[Any], ys: Sequence[Any], note: str) -> Series:
    points = sorted(((xs[n], ys[n]) for n in rows if None not in (xs[n], ys[n])), key=lambda point: point[0])
    notes = {
        note: bool(note),
        f"Values given as “{UNDER_ONE}” are counted as 0.5.": UNDER_ONE in column.texts.values(),
        "Some rows share their date or number; each is a point.": len({x for x, _ in points}) < len(points),
        "Values with no date or number beside them are left out.": len(points) < sum(n in column.texts for n in rows),
    }
    return Series(name=name, points=tuple(points), note=" ".join(note for note in notes if notes[note]))


def read_series(path: Path, x: str | None = None, y: str | None = None) -> list[Series]:
    """Each column of numbers, or `y`, over the date column, the first column of numbers, or `x`."""
    with reading(path):
        data = _load(path)
        if not x and (
            columns := layouts.turned(data.columns, data.places) or layouts.joined(data.columns, data.places)
        ):
            data = replace(data, columns=columns)
        wanted = [data.named(y)] if y else []
        axis = data.named(x) if x else _axis([column for column in data.columns if column not in wanted])
        numeric = [column for column in data.columns if column.kind == "number" and column is not axis]
        wanted = wanted or [column for column in numeric if not _counts_rows(column)] or numeric
        for column in (axis, *wanted):
            if column.texts and (column.kind == "text" or (column.kind == "date" and column is not axis)):
                kind = "a date, such as 2025-03-31, or a number" if column is axis else "a number"
                odd = (n for n, text in column.texts.items() if not is_value(text))
                column.refuse(next(odd, next(iter(column.texts))), f"is not {kind}")
        xs, note = _positions(axis, data.values(axis))
        values = {column: data.values(column) for column in wanted if column is not axis}
        found = [
            _series(f"{name}: {column.name}" if name else column.name, column, rows, xs, ys, note)
            for name, rows in layouts.groups(data.columns, xs).items()
            for column, ys in values.items()
        ]
        if not (found := [series for series in found if series.points]):
            raise Unreadable(f"it needs {_NEEDED}. It has {', '.join(column.name for column in data.columns)}")
        return found
