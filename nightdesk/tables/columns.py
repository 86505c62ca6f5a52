"""Read a column's cells as one kind of thing: dates, numbers or text."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Literal, NoReturn, TypeVar

from nightdesk.errors import Unreadable
from nightdesk.tables import dates, numbers
from nightdesk.tables.grids import as_shown, text_of

Cell = float | date | str | None
Kind = Literal["date", "number", "text"]
T = TypeVar("T")

_OF_DATES = re.compile(r"^(?:(?:(?!to)\w+[ _])?date|datum|day|week|month|timestamp)$", re.IGNORECASE)
_OF_MONTHS = re.compile("date|datum|month|period|yyyymm|^ym$", re.IGNORECASE)
_YEAR_AND_MONTH = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])")
_MISSING = re.compile(r"[-–—]*|#?n/?a|n\.a\.?|nan|null|none|\.{1,3}|[$€£] ?-", re.IGNORECASE)


def is_missing(cell: object) -> bool:
    return bool(_MISSING.fullmatch(text_of(cell)))


def _as_date(cell: object) -> Mapping[str, date]:
    if isinstance(cell, date):
        return dict.fromkeys(dates.ORDERS, cell.date() if isinstance(cell, datetime) else cell)
    return {} if isinstance(cell, float) and not cell.is_integer() else dates.readings(text_of(cell))


def _as_number(cell: object) -> Mapping[str, float]:
    if isinstance(cell, float):
        return dict.fromkeys(".,", as_shown(cell)) if math.isfinite(cell) else {}
    return numbers.readings(text_of(cell))


def is_date(cell: object) -> bool:
    return bool(_as_date(cell))


def is_value(cell: object) -> bool:
    return bool(_as_number(cell) or _as_date(cell))


class Column:
    def __init__(self, name: str, cells: Sequence[object], places: Sequence[str]) -> None:
        self.name = name
        self.cells = cells
        self._places = places
        self.texts = {n: text for n, text in enumerate(map(text_of, cells)) if not _MISSING.fullmatch(text)}

    @cached_property
    def _dates(self) -> dict[int, Mapping[str, date]]:
        # A date that has lost its format is a count of days, or of seconds, and only the column's name tells.
        if _OF_DATES.search(self.name):
            if all(re.fullmatch(r"[2-6]\d{4}(?:[.,]\d+)?", text) for text in self.texts.values()):
                return {n: _as_date(dates.from_serial(int(text[:5]))) for n, text in self.texts.items()}
            if all(re.fullmatch(r"[12]\d{9}(?:\d{3}|\.\d+)?", text) for text in self.texts.values()):
                return {n: _as_date(datetime.fromtimestamp(int(text[:10]), UTC)) for n, text in self.texts.items()}
        if _OF_MONTHS.search(self.name) and all(_YEAR_AND_MONTH.fullmatch(text) for text in self.texts.values()):
            return {n: _as_date(f"{text[:4]}-{text[4:]}") for n, text in self.texts.items()}
        return {n: _as_date(self.cells[n]) for n in self.texts}

    @cached_property
    def _numbers(self) -> dict[int, Mapping[str, float]]:
        return {n: _as_number(self.cells[n]) for n in self.texts}

    @cached_property
    def kind(self) -> Kind:
        """What at least half of its cells are. 20250331 is a date only among dates."""
        as_numbers, as_dates = (sum(map(bool, found.values())) for found in (self._numbers, self._dates))
        if 2 * max(as_dates, as_numbers) < max(1, len(self.texts)):
            return "text"
        return "date" if as_dates >= as_numbers else "number"

    @cached_property
    def shown(self) -> set[str]:
        """The decimal mark or the order of dates, where its cells allow only one."""
        found = self._dates.values() if self.kind == "date" else self._numbers.values()
        return {next(iter(ways)) for ways in found if len(ways) == 1 and self.kind != "text"}

    def refuse(self, n: int, why: str) -> NoReturn:
        raise Unreadable(f"{self._places[n]}: “{self.texts[n][:60]}” under {self.name} {why}")

    def _settled(
        self, found: Mapping[int, Mapping[str, T]], choose: Callable[[dict[str, list[T]]], str | None], doubt: str
    ) -> dict[int, T]:
        """The cells, all read in one way. `choose` is asked when several ways fit and disagree."""
        ways: list[str] = []
        for n, readings in found.items():
            if not readings:
                self.refuse(n, f"is not a {self.kind}. Correct it, or leave the cell empty")
            if not (ways := [way for way in ways or readings if way in readings]):
                self.refuse(n, f"is written in another way than the {self.kind}s above it. Write them all alike")
        doubtful = next((n for n, readings in found.items() if len({readings[way] for way in ways}) > 1), None)
        way = ways[0]
        if doubtful is not None:
            chosen = choose({way: [readings[way] for readings in found.values()] for way in ways})
            way = chosen or self.refuse(doubtful, f"is ambiguous: {doubt}")
        return {n: readings[way] for n, readings in found.items()}

    def _read_dates(self, customs: set[str]) -> Mapping[int, Cell]:
        texts = list(self.texts.values())
        if len(set(texts)) > 1 and all(re.fullmatch(rf"{re.escape(texts[0][:3])}-[0-3]\d", text) for text in texts):
            self.refuse(next(iter(self.texts)), "is ambiguous: it ends in a day or a year. Write dates as YYYY-MM-DD")

        def choose(by_order: dict[str, list[date]]) -> str | None:
            elsewhere = customs & by_order.keys()
            return elsewhere.pop() if len(elsewhere) == 1 else dates.likely_order(texts, by_order)

        return self._settled(self._dates, choose, "the day or the month could come first. Write dates as YYYY-MM-DD")

    def _read_numbers(self, customs: set[str]) -> Mapping[int, Cell]:
        def choose(by_mark: dict[str, list[float]]) -> str | None:
            elsewhere = customs & by_mark.keys()
            return elsewhere.pop() if len(elsewhere) == 1 else numbers.likely_mark(list(self.texts.values()))

        doubt = "its mark could be a decimal or a thousands separator. Leave out the separator, or add a fourth decimal"
        values = self._settled(self._numbers, choose, doubt)
        signs = {n: sign for n, text in self.texts.items() if (sign := numbers.currency(text))}
        first = next(iter(signs.values()), "")
        if other := next((n for n, sign in signs.items() if sign != first), None):
            self.refuse(other, f"is in another currency than the {first} above it. Convert them to one")
        return values

    def values(self, customs: set[str]) -> list[Cell]:
        """`customs` are the marks and orders that the rest of the file shows. Raises `Unreadable`."""
        if self.kind == "text":  # where "NA" and "None" can mean something
            return [text_of(cell) or None for cell in self.cells]
        found = self._read_dates(customs) if self.kind == "date" else self._read_numbers(customs)
        return [found.get(n) for n in range(len(self.cells))]
