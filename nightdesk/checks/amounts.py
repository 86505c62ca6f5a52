"""Read one number or one sum of money, with its unit, its period and its bounds. Where there is doubt, read none."""

import re
from typing import Literal

from nightdesk.domain.quantities import YEAR, Quantity, quantities
from nightdesk.domain.values import Value
from nightdesk.domain.words import count_words, plain

_PERIODS = {
    "month": r"(?:/|per |a |each |every ) ?(?:month|mo)\b|\bmonthly\b",
    "year": r"(?:/|per |a |each |every ) ?(?:year|yr|annum)\b|\b(?:yearly|annual|annually|p\.a)\b",
    "quarter": r"(?:/|per |a ) ?quarter\b|\bquarterly\b",
    "week": r"(?:/|per |a ) ?(?:week|wk)\b|\bweekly\b",
    "day": r"(?:/|per |a ) ?day\b|\bdaily\b",
    "hour": r"(?:/|per |an ) ?(?:hour|hr|h)\b|\bhourly\b",
}
_PERIOD = re.compile("|".join(f"(?P<{name}>{signs})" for name, signs in _PERIODS.items()), re.IGNORECASE)
_PER = re.compile(r"(?:/ ?|\bper |\bfor each )((?:[\d.,]+[kKM]? |(?:thousand|million) )?[^\W\d]{2,})", re.IGNORECASE)
_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "Rs": "₹"}
_CURRENCY = re.compile(
    r"\b(?:USD|EUR|GBP|JPY|INR|CHF|CAD|AUD|CNY|SEK|NOK|DKK|PLN|BRL|Rs|kr|zł)\b|(?:\b[A-Z]{1,2})?[$€£¥₹₩₽]"
)
_LEAST = r"[>≥]|\b(?:from|starting|starts|over|more than|at least|above)\b"
_MOST = r"[<≤]|\b(?:up to|under|below|(?:less|fewer) than|at most)\b"
_ROUGH = r"[~≈]|\b(?:about|around|approx\w*|roughly|nearly|some|circa)\b"
_RANGE = re.compile(r" ?(?:[-–—]|to) ?")
_ALSO = re.compile(r".*(?:\bor |\()\D{0,12}$")  # before the same sum, put another way
_SCALED = re.compile(r"\(.*?(?:(?<![^\W\d])(k|m|bn)\b|(thousand|million|billion)s?).*\)", re.IGNORECASE)
_MEASURE = re.compile(
    r"[^\W\d]{1,3}|mile|met(?:er|re)|\w*(?:gram|metre|meter|watt)|inche?|feet|pound|day|week|month|years"
)
_LEAD_IN = 3  # words before the amount


def _english(text: str) -> str:
    """With its marks as the reader of quantities knows them: "1.234,50", "€1.200", "1 200" and "9,99"."""
    dotted = r"[1-9]\d{0,2}(?:\.\d{3})+"
    grouped = rf"(?<![\d.,])(?:{dotted}(?=,\d|\.\d{{3}}| ?(?:€|EUR))|(?<=€){dotted}|\d{{1,3}}(?:[ '’]\d{{3}})+)(?!\d)"
    text = re.sub(rf"[1-9]\d{{0,2}}(?:\.\d{{3}}){{2,}}|{grouped}", lambda found: re.sub(r"\D", "", found[0]), text)
    return _CURRENCY.sub("$", re.sub(r"(?<=\d),(?=\d\d?(?!\d))", ".", text))


def _bound(before: str, after: str) -> Literal["", "least", "most"]:
    if re.search(_LEAST, before, re.IGNORECASE) or after.startswith("+"):
        return "least"
    return "most" if re.search(_MOST, before, re.IGNORECASE) else ""


def _middle(first: Quantity, upper: Quantity) -> tuple[float, float]:
    """And half the width. In "5-10 million", both are millions."""
    low = first.value * (upper.scale if first.scale == 1 and first.value * upper.scale <= upper.value else 1)
    return (low + upper.value) / 2, abs(upper.value - low) / 2


def read_amount(kind: Literal["number", "money"], given: str, label: str) -> Value | None:
    if kind == "money" and plain(given) in ("free", "free of charge"):
        return Value(type="money", text=given, amount=0)
    scale = _SCALED.search(label) if re.fullmatch(r"\W?[\d.,]+", given) else None
    text = _english(given + ("" if not scale else scale[1].replace("m", "M") if scale[1] else f" {scale[2]}"))
    units = [found.span() for found in _PER.finditer(text)]
    found = [q for q in quantities(text) if not any(start < q.start < end for start, end in units)]
    amounts = [q for q in found if q.unit != YEAR] or [q for q in found[:1] if count_words(text[: q.start]) == 0]
    if not amounts or count_words(before := text[: amounts[0].start]) > _LEAD_IN or "(" in before:
        return None
    first, *rest = amounts
    upper = rest.pop(0) if rest and _RANGE.fullmatch(text[first.end : rest[0].start]) else None
    sign = _CURRENCY.search(f"{given} {label}")
    if rest and not (kind == "money" and (_ALSO.match(text[: rest[0].start]) or not any(q.is_money for q in rest))):
        return None
    if kind == "money" and not (first.is_money or (first.unit in ("", YEAR) and (sign or not before.strip()))):
        return None
    amount, slack = (
        _middle(first, upper) if upper else (first.value, first.slack * (kind == "number" or first.scale > 1))
    )
    after = f"{text[first.end : rest[0].start if rest else None]} {label}"
    period, per = _PERIOD.search(f"{after} {before}"), _PER.search(_PERIOD.sub("", after))
    years = [q for q in (*found, *quantities(label.lower())) if q.unit == YEAR and q != first]
    measure = (upper or first).unit
    is_measure = first.is_money or measure in ("%", "byte") or bool(_MEASURE.fullmatch(measure))
    return Value(
        type=kind,
        text=f"{given} ({label})" if any(sign.search(label) for sign in (_SCALED, _CURRENCY, _PERIOD)) else given,
        amount=-amount if re.search(r"(?<!\w)[-−]$", before) else amount,
        slack=max(slack, 0.1 * amount * bool(re.search(_ROUGH, before, re.IGNORECASE))),
        bound="" if upper else _bound(before, after),
        unit=_SIGNS.get(sign[0], sign[0]) if sign else measure * is_measure,
        per=per[1].lower().replace("seat", "user").removesuffix("s") if per else "",
        period=period.lastgroup if period else "",
        as_of=int(years[0].value) if years else None,
    )


def amounts_in(kind: Literal["number", "money"], sentence: str) -> list[str]:
    """Each with the words that qualify it."""
    found = [q for q in quantities(sentence) if q.unit != YEAR and q.is_money == (kind == "money")]
    lead = re.compile(rf"(?:(?:{_LEAST}|{_MOST}|{_ROUGH}) ?)?$", re.IGNORECASE)
    trail = re.compile(rf"\+?(?: ?(?:{_PERIOD.pattern}|{_PER.pattern}|(?:in|as of) (?:19|20)\d\d\b))*", re.IGNORECASE)
    spans = ((lead.search(sentence[: q.start]), trail.match(sentence, q.end)) for q in found)
    return [sentence[before.start() : after.end()] for before, after in spans if before and after]
