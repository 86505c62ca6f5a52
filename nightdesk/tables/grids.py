"""A table's cells, before anything is made of them."""

import re
from collections.abc import Sequence
from datetime import datetime, time
from typing import Any, NamedTuple

from nightdesk.domain.words import clean
from nightdesk.errors import Unreadable

SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
ERROR = "#"  # in place of a sign
MOST_CELLS = 20_000_000
MOST_ABOVE = 40  # lines, down to the header


class Line(NamedTuple):
    number: int
    cells: Sequence[Any]


class Grid(NamedTuple):
    lines: list[Line]  # without the blank ones
    unit: str  # what the user would call a line
    name: str = ""  # of a sheet
    delimiter: str = ""

    def place(self, line: Line) -> str:
        return f"{self.unit} {line.number}"


class Erred(str):
    """A cell that shows an error, such as #DIV/0!. It counts as empty, unless its value is needed."""


class Signed(float):
    """A number that its sheet shows with a percent or a currency sign."""

    sign: str

    @classmethod
    def of(cls, value: Any, sign: str | None) -> Any:
        if sign == ERROR:
            return Erred()
        if not sign or type(value) not in (int, float):
            return value
        signed = cls(value)
        signed.sign = sign
        return signed


def is_empty(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not (cell and clean(cell)))


def as_shown(number: float) -> float:
    """Spreadsheets show 15 digits, and what lies beyond is noise: 0.30000000000000004."""
    return float(f"{number * 100 if getattr(number, 'sign', '') == '%' else number:.15g}")


def text_of(cell: object) -> str:
    if isinstance(cell, float):
        digits, sign = repr(as_shown(cell)).removesuffix(".0"), getattr(cell, "sign", "")
        if sign in ("", "%"):
            return digits + sign
        digits += "0" * bool(re.search(r"\.\d$", digits))
        return f"{digits} {sign}" if sign.isalpha() else re.sub("^-?", lambda minus: minus[0] + sign, digits)
    if isinstance(cell, datetime):
        return str(cell.date()) if cell.time() == time() else cell.isoformat(" ", "seconds").removesuffix(":00")
    return "" if cell is None else clean(str(cell))


def too_long(most: int) -> Unreadable:
    return Unreadable(f"it has more than {most:,} rows")


def check_area(rows: int, columns: int) -> None:
    """One very long line makes every row as wide."""
    if rows * columns > MOST_CELLS:
        raise Unreadable(f"it spans more than {MOST_CELLS:,} cells")
