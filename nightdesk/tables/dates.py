"""Dates as people write them. The order of day and month is settled for a whole column."""

import itertools
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, timedelta

_MONTHS = "january february march april may june july august september october november december".split()
_YEAR = r"(?P<y>[12]\d{3})"
_ANY_YEAR = r"(?P<y>[12]\d{3}|\d\d)"
_NAME, _DAY, _GAP = r"(?P<m>[a-z]{3,9})\.?", r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?", r"(?:[-/ ]|, ?)"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_TIME = re.compile(
    r"(?:t|,? (?:at )?)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?[a-z]{1,4})?(?: ?[-+][\d:]{2,5})?$"
)
_OF_ONE_READING = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}[-/.年] ?(?P<m>\d\d?)[-/.月] ?(?P<d>\d\d?)[.日]?",
        r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
        rf"{_YEAR}[-/m年](?P<m>\d\d?)月?",
        rf"(?P<m>\d\d?)[-/]{_YEAR}",
        r"(?P<m>\d\d)\.(?P<y>(?:19|20)\d\d)",
        rf"{_YEAR}[- ]?q(?P<q>[1-4])",
        rf"q(?P<q>[1-4])[-/ ]?['’]?{_ANY_YEAR}",
        rf"{_YEAR}-?w(?P<w>\d\d)",
        rf"{_DAY}{_GAP}?(?:of )?{_NAME}{_GAP}?{_ANY_YEAR}",
        rf"{_NAME}{_GAP}{_DAY}{_GAP}{_ANY_YEAR}",
        rf"{_NAME}{_GAP}?{_YEAR}",
        rf"{_NAME}(?:-| ?['’])(?P<y>\d\d)",
        rf"{_YEAR}{_GAP}{_NAME}(?:{_GAP}{_DAY})?",
    )
]
_IN_DIGITS = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?([12]\d{3}|\d\d)")
ORDERS = ("dmy", "mdy", "ymd")


def _date(parts: dict[str, str]) -> date | None:
    year, month = int(parts["y"]), parts.get("m") or "1"
    if year < 100:
        year += 2000 if year < 69 else 1900  # as POSIX has it
    with suppress(ValueError, StopIteration):
        if "w" in parts:
            return date.fromisocalendar(year, int(parts["w"]), 1)
        if "q" in parts:
            return date(year, 3 * int(parts["q"]) - 2, 1)
        number = int(month) if month.isdigit() else next(n for n, m in enumerate(_MONTHS, 1) if m.startswith(month))
        return date(year, number, int(parts.get("d") or 1))
    return None


def readings(text: str) -> dict[str, date]:
    """The date under each order that fits. A week, month or quarter is its first day, and a plain year is no date.

    dateutil would take "12" and "1.5" for dates, and swap day and month from one cell to the next.
    """
    if not 5 < len(text) < 60:
        return {}
    text = _TIME.sub("", _WEEKDAY.sub("", text.lower().removeprefix("'")))
    if digits := _IN_DIGITS.fullmatch(text):
        orders = ORDERS if len(digits[1]) == len(digits[4]) else ORDERS[:2]
        found = {order: _date(dict(zip(order, digits.group(1, 3, 4), strict=True))) for order in orders}
        return {order: day for order, day in found.items() if day}
    for pattern in _OF_ONE_READING:
        if (parts := pattern.fullmatch(text)) and (day := _date(parts.groupdict())):
            return dict.fromkeys(ORDERS, day)
    return {}


def part_of_day(text: str) -> float:
    """From 0 to 1, as the clock is written. A time zone is ignored."""
    if re.fullmatch(r"[12]\d{9}(?:\d{3}|\.\d+)?", text):  # Unix time
        return int(text[:10]) % 86400 / 86400
    if not (clock := re.search(r"(\d\d?):(\d\d)(?::(\d\d))?[.,\d]* ?([ap]m)?", text.lower())):
        return 0.0
    hour = int(clock[1]) % 12 + 12 * (clock[4] == "pm") if clock[4] else int(clock[1])
    return (3600 * hour + 60 * int(clock[2]) + int(clock[3] or 0)) / 86400


def from_serial(number: float) -> date:
    """The day that a spreadsheet counts as `number`."""
    return date(1899, 12, 30) + timedelta(int(number))


def _is_regular(days: Sequence[date]) -> bool:
    """Whether they run one way in even steps, of days or of months."""
    days = [day for day, _ in itertools.groupby(days)]

    def even(count: Callable[[date], int]) -> bool:
        return len({count(later) - count(earlier) for earlier, later in itertools.pairwise(days)}) == 1

    monthly = len({day.day for day in days}) == 1 or all((day + timedelta(1)).day == 1 for day in days)
    return len(days) > 2 and (even(date.toordinal) or (monthly and even(lambda day: 12 * day.year + day.month)))


def likely_order(texts: Sequence[str], by_order: dict[str, list[date]]) -> str | None:
    """Among orders that all fit a column, and give it different dates."""
    regular = [order for order, days in by_order.items() if _is_regular(days)]
    if len({tuple(by_order[order]) for order in regular}) == 1:
        return regular[0]
    marks = {found[2] for text in texts if (found := _IN_DIGITS.search(text))}
    # Where dots are written the day comes first, and a two-digit year comes first only with hyphens.
    usual = ["dmy"] if marks == {"."} else [order for order in by_order if order != "ymd" or "-" in marks]
    usual = [order for order in usual if order in by_order]
    return usual[0] if len({tuple(by_order[order]) for order in usual}) == 1 else None
