"""Bring the ways in which people lay out a series to one: a column of times, and beside it a column of values."""

import re
from collections.abc import Sequence

from nightdesk.files import key_name
from nightdesk.tables.columns import Column, is_date
from nightdesk.tables.grids import text_of

_YEAR = re.compile(r"(?:FY ?)?((?:19|20)\d\d)[AE]?")
_PARTS = ("year", "quarter", "month", "day")


def turned(columns: Sequence[Column], places: Sequence[str]) -> list[Column] | None:
    """Where the header holds the years or the dates, each row as a column."""
    timed = [column for column in columns if _YEAR.fullmatch(column.name) or is_date(column.name)]
    labels = [column for column in columns if column not in timed and column.kind == "text"]
    if len(timed) < 2 or not labels or any(column.kind == "date" for column in columns):
        return None
    times = [year[1] if (year := _YEAR.fullmatch(column.name)) else column.name for column in timed]
    rows = [
        Column(text_of(labels[0].cells[n]) or place, [column.cells[n] for column in timed], [place] * len(timed))
        for n, place in enumerate(places)
    ]
    return [Column("period", times, ["the header"] * len(times)), *rows]


def joined(columns: Sequence[Column], places: Sequence[str]) -> list[Column] | None:
    """Where the year is in one column and the month or the quarter in another, with one column of dates for them."""
    parts = {name: column for column in columns if (name := key_name(column.name)) in _PARTS}
    if "year" not in parts or not parts.keys() & {"quarter", "month"} or any(c.kind == "date" for c in columns):
        return None

    def day(n: int) -> str:
        said = {name: text_of(column.cells[n]) for name, column in parts.items()}
        rest = [said["month"], said.get("day")] if "month" in said else [f"Q{said['quarter'].lstrip('Qq')}"]
        return "-".join(filter(None, (said["year"], *rest)))

    return [
        Column("date", list(map(day, range(len(places)))), places),
        *(c for c in columns if c not in parts.values()),
    ]


def groups(columns: Sequence[Column], xs: Sequence[object]) -> dict[str, list[int]]:
    """The rows of each name, where a column of names tells apart those that share a time. Otherwise all, unnamed."""
    for column in columns if len(set(xs)) < len(xs) else ():
        names = list(map(text_of, column.cells))
        if column.kind == "text" and 2 * len(set(names)) <= len(names) == len(set(zip(names, xs, strict=True))):
            found: dict[str, list[int]] = {}
            for n, name in enumerate(names):
                found.setdefault(name, []).append(n)
            return found
    return {"": list(range(len(xs)))}
