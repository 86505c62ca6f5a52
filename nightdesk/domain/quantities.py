"""Amounts in English text, each with its place, so that a calculation's inputs are quotes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nightdesk.domain.patterns import pattern
from nightdesk.domain.words import STOPWORDS

PERCENT, TIMES, YEAR = "%", "x", "year"
CURRENCIES = "$€£¥₹"
_POWERS = {"thousand": 3, "k": 3, "million": 6, "m": 6, "mn": 6, "billion": 9, "b": 9, "bn": 9, "trillion": 12}
_POWERS |= {"mm": 6, "mln": 6, "bln": 9, "lakh": 5, "crore": 7}
_NAMED = {"dollar": "$", "usd": "$", "euro": "€", "eur": "€", "gbp": "£"}
# Each as a multiple of its dimension's unit.
_MEASURES = {
    name: (unit, factor)
    for unit, factors in {
        "s": {"ns nanosecond": 1e-9, "µs μs microsecond": 1e-6, "ms millisecond": 1e-3, "s sec second": 1,
              "min minute": 60, "h hr hour": 3600},
        "byte": {"byte": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 2**10, "mib": 2**20, "gib": 2**30},
    }.items()
    for names, factor in factors.items()
    for name in names.split()
}  # fmt: skip
_MODIFIERS = "paying|paid|active|monthly|daily|weekly|registered|unique|total|full-time|enterprise"
_QUANTITY = pattern(
    rf"(?<![\w.,/:])(?P<sign>(?:[A-Z]{{1,2}})?[{CURRENCIES}] ?|(?:USD|EUR|GBP) ?)?"
    r"(?P<digits>\d{1,3}(?:,\d{3}){1,5}(?:\.\d{1,9})?|\d{1,18}(?:\.\d{1,9})?)(?![.,:/]?\d)"
    r"(?P<scale>[ -]?(?i:thousand|million|billion|trillion|lakh|crore|[mb]l?n)\b|(?:[kKMBm]|MM)\b"
    r"|(?(sign) (?:[KMB]|MM)\b|(?!)))?"
    r"(?P<unit> ?%| ?per ?cent\b(?!age)| ?[x×](?!\w)|[ -]times\b|-?fold\b)?"
    rf"(?:(?: (?:{_MODIFIERS})(?= [a-z]))* ?(?P<noun>[^\W\d_]+)\b)?"
)
_LABELLED = pattern(
    r"(?:[\w,] [A-Z][A-Za-z]*|\b[A-Z]{2,}|\b(?i:version|figure|table|page|section|type|grade|stage|phase))[ -]$"
)
_MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
_DAY_OR_HOUR = pattern(rf"\d\d?(?: ?(?:to|and|[-–]) ?\d\d?)? (?:{_MONTH}|[ap]\.?m)\b")
_AGE_OR_END_YEAR = pattern(
    r"\b(?:aged?|ages) (?:from |of |between )?(?:\d\d? ?(?:to|and|[-–]) ?)?$|\b(?:19|20)\d\d[-–]{1,2}$"
)
_PERIODS = {"years", "quarter", "month", "week", "day"}
_NO_UNIT = STOPWORDS | {"last", "compared", "versus", "vs", "per", "next", "today", "now", "respectively", "earlier"}


class Quantity(NamedTuple):
    value: float
    unit: str  # PERCENT, TIMES, YEAR, a currency sign, a dimension's unit, the noun that follows, or nothing
    start: int
    end: int
    slack: float  # how far off it may be, for having been rounded
    scale: float = 1  # as written, such as a million

    @property
    def is_money(self) -> bool:
        return bool(self.unit) and self.unit[-1] in CURRENCIES

    def is_like(self, other: "Quantity") -> bool:
        """In "from 100 to 140 users", only one of them has the noun."""
        units = {self.unit, other.unit}
        return len(units) == 1 or ("" in units and not units & {PERCENT, TIMES, YEAR, *_PERIODS})


def _unit(found: re.Match[str]) -> tuple[str, float, int]:
    """With its factor, and where the quantity ends."""
    bare = max(found.end(part) for part in ("digits", "scale", "unit"))
    noun = (found["noun"] or "").lower()
    noun = noun if noun in _MEASURES else noun.removesuffix("s")
    if sign := (found["sign"] or "").strip():
        return _NAMED.get(sign.lower(), sign.removeprefix("US")), 1, bare
    if found["unit"]:
        return PERCENT if "%" in found["unit"] or "cent" in found["unit"] else TIMES, 1, bare
    if noun in _MEASURES or noun in _NAMED:
        return *_MEASURES.get(noun, (_NAMED.get(noun, ""), 1)), found.end()
    if not found["scale"] and re.fullmatch(r"(?:19|20)\d\d", found["digits"]):
        return YEAR, 1, bare
    if not noun or found["noun"].lower() in _NO_UNIT or not found["noun"].islower():
        return "", 1, bare
    return "years" if noun == YEAR else noun, 1, found.end()


def quantities(text: str, start: int = 0, end: int | None = None) -> Iterator[Quantity]:
    """Those between two offsets. A day, an hour, an age and the number of a label, such as "RFC 9110", are none."""
    for found in _QUANTITY.finditer(text, start, len(text) if end is None else end):
        unit, factor, last = _unit(found)
        is_bare = not (found["sign"] or found["unit"] or found["scale"] or "," in found["digits"]) and factor == 1
        lead = text[max(start, found.start() - 30) : found.start()]
        if (
            is_bare
            and unit != YEAR
            and (_LABELLED.search(lead) or _AGE_OR_END_YEAR.search(lead) or _DAY_OR_HOUR.match(text, found.start()))
        ):
            continue
        scale = 10.0 ** _POWERS.get((found["scale"] or "").strip(" -").lower(), 0)
        decimals = len(found["digits"].partition(".")[2])
        is_rounded = decimals or scale > 1 or unit in (PERCENT, TIMES)
        slack = 0.5 * 10.0**-decimals * scale * factor if is_rounded else 0
        value = float(f"{float(found['digits'].replace(',', '')) * scale * factor:.15g}")
        yield Quantity(value, unit, found.start(), last, slack, scale)


def shown(value: float, digits: int = 3) -> str:
    """To that many significant digits, but never fewer than its whole part has."""
    if abs(value) >= 10 ** (digits - 1) and abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def money(value: float, currency: str) -> str:
    name, power = next(((n, p) for n, p in (("billion", 9), ("million", 6)) if value >= 10**p), ("", 0))
    return f"{currency}{shown(value / 10**power, 4)} {name}".strip()
