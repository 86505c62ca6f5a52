"""Numbers as people write them. Which mark is the decimal one is settled for a whole column."""

import math
import re
import unicodedata
from collections.abc import Sequence

UNDER_ONE = "<1"  # how Google Trends writes a small value that isn't zero
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN|BRL"
_CURRENCY = re.compile(rf"(?:[A-Z]{{1,2}})?\$|[€£¥₹₩₽]|{_CODES}|kr\.?|zł")
_SCALES = {"k": 3, "K": 3, "M": 6, "B": 9, "bn": 9}
_PARTS = re.compile(r"([-+]?) ?([\d.,](?:[\d.,'’ ]*[\d.,])?)(?:[eE]([-+]?\d{1,3}))? ?(k|K|M|B|bn)? ?%?(-?)")
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:(?:[{group}'’ ]\d{{3}})+|(?:,\d\d)+,\d{{3}}))(?:[{mark}]\d*)?")
    for mark, group in (".,", ",.")
}
_FULL_WIDTH = re.compile("[！-～￥]+")
_MINUS = str.maketrans("−–‐‑", "----")


def readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that fits. "12%" is 12."""
    if text.replace(" ", "") == UNDER_ONE:
        return dict.fromkeys(".,", 0.5)
    text = _FULL_WIDTH.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    text = _CURRENCY.sub("", text, count=1).translate(_MINUS).strip().removeprefix("'")
    if bracketed := re.fullmatch(r"\((.*)\)(%?)", text):
        text = f"-{bracketed[1].strip()}"
    if not (parts := _PARTS.fullmatch(text)) or not re.search(r"\d", parts[2]):
        return {}
    minus, power = "-" * ("-" in parts[1] + parts[5]), int(parts[3] or 0) + _SCALES.get(parts[4], 0)
    found = {
        mark: float(minus + re.sub(rf"[^\d{mark}]", "", parts[2]).replace(",", ".") + f"e{power}")
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(parts[2])
    }
    return {mark: value for mark, value in found.items() if math.isfinite(value)}


def currency(text: str) -> str:
    return found[0] if (found := _CURRENCY.search(text)) else ""


def likely_mark(texts: Sequence[str]) -> str | None:
    """For a column in which every mark is followed by three digits, as in "1,234"."""
    marks = {mark for text in texts for mark in ".," if mark in text}
    bare = [len(re.sub(r"\D", "", text)) for text in texts if not marks & set(text)]
    if any(currency(text) in ("$", "£") for text in texts):
        return "."
    if len(marks) != 1 or max(bare, default=0) < 3:
        return None
    # Beside 1234 the mark doesn't group thousands, and beside 987 it does.
    return marks.pop() if max(bare) > 3 else ({".", ","} - marks).pop()
