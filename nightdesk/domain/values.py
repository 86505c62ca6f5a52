"""The value of a survey's cell, and whether two values agree."""

import re
from typing import Literal

from nightdesk.domain.base import Frozen
from nightdesk.domain.words import count_words, plain

FieldType = Literal["text", "number", "money", "date", "boolean", "choice", "list"]
PER_YEAR = {"hour": 8760, "day": 365, "week": 52, "month": 12, "quarter": 4, "year": 1}
_LONGEST_NAME = 6  # words. Longer texts can differ and both be right


class Value(Frozen):
    type: FieldType | Literal["passage"]  # a passage stands in where no value could be read
    text: str  # as its source has it
    normal: str = ""  # a date as far as it is known, such as 2021-03; yes or no; or the choice
    items: tuple[str, ...] = ()
    amount: float | None = None
    slack: float = 0  # for rounding, or half a range
    bound: Literal["", "least", "most"] = ""
    unit: str = ""  # or currency
    per: str = ""  # such as "user"
    period: str = ""
    as_of: int | None = None  # the year that it is said of

    def __str__(self) -> str:
        return self.normal or self.text

    @property
    def as_json(self) -> object:
        """An amount stays text where a bare number would lose its meaning."""
        if self.type == "number" and self.amount is not None and re.fullmatch(r"-?[\d,]+(\.\d*[1-9])?", self.text):
            return int(self.amount) if self.amount.is_integer() else self.amount
        typed = {"boolean": self.normal == "yes", "list": list(self.items), "passage": None}
        return typed.get(self.type, str(self))

    @property
    def dimension(self) -> tuple[str, str, bool]:
        return self.unit, self.per, bool(self.period)

    def yearly(self, amount: float) -> float:
        return amount * PER_YEAR.get(self.period, 1)


def _amounts(a: Value, b: Value) -> bool | None:
    assert a.amount is not None and b.amount is not None
    if any(x and y and x != y for x, y in ((a.unit, b.unit), (a.per, b.per))):
        return None
    sides = [(v.amount or 0, v.slack) for v in (a, b)]
    if a.period and b.period:
        sides = [(v.yearly(amount), v.yearly(slack)) for v, (amount, slack) in zip((a, b), sides, strict=True)]
    (x, x_slack), (y, y_slack) = sides
    if abs(x - y) <= max(x_slack, y_slack) + 1e-9 * abs(x):
        return True
    low, high = (a, b) if x < y else (b, a)
    is_unsaid = a.per != b.per or (bool(a.period) != bool(b.period) and 12 in (x and y / x, y and x / y))
    return None if low.bound == "least" or high.bound == "most" or is_unsaid else False


def _texts(a: str, b: str) -> bool | None:
    """ "Berlin" is "Berlin, Germany", but "Paris, Texas" is not "Paris, France"."""
    short, long = sorted(([plain(part) for part in re.split(r"[,(;<]", text)] for text in (a, b)), key=len)
    if plain(a) == plain(b) or short == long[: len(short)]:
        return True
    # As in "Portland, OR" and "Portland, Oregon", or in "Apache 2.0" and "Apache 2.0 License".
    is_abridged = short[0] == long[0] and min(len(short[1]), len(long[1])) <= 3
    brief, full = sorted((plain(a), plain(b)), key=len)
    is_unsure = is_abridged or full.startswith(f"{brief} ") or max(count_words(a), count_words(b)) > _LONGEST_NAME
    return None if is_unsure else False


def agree(a: Value, b: Value) -> bool | None:
    """None where they are not the same and both can be right: other years, currencies or units, or parts of a list."""
    if "passage" in (a.type, b.type) or (a.as_of and b.as_of and a.as_of != b.as_of):
        return None
    if a.amount is not None and b.amount is not None:
        return _amounts(a, b)
    if a.type == "list":
        shared = sum(any(_texts(x, y) for y in b.items) for x in a.items)
        return shared == len(a.items) == len(b.items) or (None if shared else False)
    if a.type == "date":
        return a.normal.startswith(b.normal) or b.normal.startswith(a.normal)
    return a.normal == b.normal if a.normal else _texts(a.text, b.text)
