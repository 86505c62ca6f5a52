"""Read a value of a field's type from a source's words. Whatever is not of that type is no value."""

import re
from collections.abc import Iterator

from nightdesk.domain.inputs import TRUTHS, listed
from nightdesk.domain.quantities import YEAR, Quantity, quantities
from nightdesk.domain.survey import Column
from nightdesk.domain.values import Value
from nightdesk.domain.words import any_of, clean, plain
from nightdesk.tables.dates import readings

NEGATION = re.compile(r"\b(?:no|not|never|without|lacks?|cannot|neither|nor)\b|n['’]t\b", re.IGNORECASE)
_LONGEST = 1500
_BLANK = re.compile(
    r"\W*(?:n/?a|tb[adc]|unknown|undisclosed|not (?:known|disclosed|stated|applicable)|null|nan)?\W*", re.I
)
_TRUTHS = {word: truth for word, truth in TRUTHS.items() if word != "x"}  # a tick to some, and a cross to others
_TRUTHS |= dict.fromkeys(("supported", "available", "included", "enabled", "✓", "✔", "✅"), True)
_TRUTHS |= dict.fromkeys(("unsupported", "unavailable", "none", "disabled", "✗", "✘", "❌"), False)
_PERIODS = {
    "month": r"(?:/|per |a |each |every ) ?(?:month|mo)\b|\bmonthly\b",
    "year": r"(?:/|per |a |each |every ) ?(?:year|yr|annum)\b|\b(?:yearly|annual|annually|p\.a)\b",
    "quarter": r"(?:/|per |a ) ?quarter\b|\bquarterly\b",
    "week": r"(?:/|per |a ) ?(?:week|wk)\b|\bweekly\b",
    "day": r"(?:/|per |a ) ?day\b|\bdaily\b",
    "hour": r"(?:/|per |an ) ?(?:hour|hr|h)\b|\bhourly\b",
}
_PERIOD = re.compile("|".join(f"(?P<{name}>{signs})" for name, signs in _PERIODS.items()), re.IGNORECASE)
_PER = re.compile(r"(?:/ ?|\bper |\bfor each )([^\W\d]{2,})", re.IGNORECASE)
_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_CURRENCY = re.compile(r"\b(?:USD|EUR|GBP|JPY|INR|CHF|CAD|AUD|CNY|SEK|NOK|DKK|PLN|BRL)\b|(?:\b[A-Z]{1,2})?[$€£¥₹]")
_LEAST, _MOST = any_of("from|starting|starts|over|more than|at least|above"), any_of("up to|under|less than|at most")
_ROUGH = re.compile(r"~|\b(?:about|around|approx\w*|roughly|nearly|some|circa)\b", re.IGNORECASE)
_RANGE = re.compile(r" ?(?:[-–—]|to) ?")
_SCALED = re.compile(r"\(.*?(?:(?<![^\W\d])(k|m|bn)\b|(thousand|million|billion)s?).*\)", re.IGNORECASE)
_IN_A_DATE = re.compile(r"[^\s(),;]+")


def _english(text: str) -> str:
    """ "1.234,50" and "9,99", as the reader of quantities knows them."""
    text = re.sub(
        r"(?<![\d.,])\d{1,3}(?:\.\d{3})+(?=,\d|\.\d{3}| ?(?:€|EUR))|\d{1,3}(?:\.\d{3}){2,}",
        lambda n: n[0].replace(".", ""),
        text,
    )
    text = re.sub(r"(?<![\d.,])\d{1,3}(?:[ '’]\d{3})+(?!\d)", lambda n: re.sub(r"\D", "", n[0]), text)
    return re.sub(r"(?<=\d),(?=\d\d?(?!\d))", ".", text)


def _figures(text: str, label: str) -> tuple[str, list[Quantity], int | None]:
    """The text as it was read, its amounts, and the year that it speaks of."""
    if (scale := _SCALED.search(label)) and re.fullmatch(r"\W?[\d.,]+", text):
        text += scale[1].replace("m", "M") if scale[1] else f" {scale[2]}"
    text = _CURRENCY.sub("$", text := _english(text)) if _CURRENCY.search(text) else _english(text)
    found = list(quantities(text))
    amounts = [entry for entry in found if entry.unit != YEAR] or found[:1]
    years = [entry for entry in (*found, *quantities(label.lower())) if entry.unit == YEAR and entry not in amounts]
    return text, amounts, int(years[0].value) if years else None


def _amount(column: Column, given: str, label: str) -> Value | None:
    if column.type == "money" and plain(given) in ("free", "free of charge"):
        return Value(type="money", text=given, amount=0)
    text, amounts, year = _figures(given, label)
    sign = _CURRENCY.search(f"{given} {label}")
    if column.type == "money":
        amounts = [entry for entry in amounts if entry.is_money] or [
            entry for entry in amounts if sign or entry.unit in ("", YEAR)
        ]
    if not amounts:
        return None
    first, *rest = amounts
    upper = next((q for q in quantities(text, first.end) if _RANGE.fullmatch(text[first.end : q.start])), None)
    if rest and not upper and column.type == "number":
        return None
    amount, slack = first.value, first.slack if column.type == "number" or first.scale > 1 else 0
    if upper:
        low = first.value * (upper.scale if first.scale == 1 and first.value * upper.scale <= upper.value else 1)
        amount, slack = (low + upper.value) / 2, abs(upper.value - low) / 2
    before, after = text[: first.start], f"{text[first.end : rest[0].start if rest and not upper else None]} {label}"
    period = _PERIOD.search(f"{after} {before}")
    unit = (
        _SIGNS.get(sign[0], sign[0]) if sign else first.unit * (first.is_money or first.unit in ("%", "x", "s", "byte"))
    )
    return Value(
        type=column.type,
        text=f"{given} ({label})"
        if _SCALED.search(label) or _CURRENCY.search(label) or _PERIOD.search(label)
        else given,
        amount=-amount if re.search(r"(?<!\w)[-−]$", before) else amount,
        slack=max(slack, 0.1 * amount * bool(_ROUGH.search(before))),
        bound="least"
        if not upper and (_LEAST.search(before) or after.startswith("+"))
        else "most"
        if _MOST.search(before)
        else "",
        unit=unit,
        per=next(iter(_PER.findall(_PERIOD.sub("", after))), "").lower().replace("seat", "user").removesuffix("s"),
        period=period.lastgroup if period else "",
        as_of=year,
    )


def dates_in(text: str) -> Iterator[tuple[str, str]]:
    """Each as written, and as far as it is known. One that can be read in two ways gives only its year."""
    words, at = list(_IN_A_DATE.finditer(text[:_LONGEST])), 0
    while at < len(words):
        for size in range(min(4, len(words) - at), 0, -1):
            written = text[words[at].start() : words[at + size - 1].end()].rstrip(".")
            days = {day.isoformat() for day in readings(written).values()} or {*re.findall(r"^[12]\d{3}$", written)}
            if len({day[:4] for day in days}) == 1:
                has_day = len(re.findall(r"\d+|[^\W\d]{3,}", written)) > 2 or len(written) == 8 == sum(
                    map(str.isdigit, written)
                )
                known = 4 if len(days) > 1 or re.search(r"(?i)q\d|w\d", written) else 10 if has_day else 7
                yield written, min(days)[:known]
                break
        at += size


def _choice(column: Column, text: str) -> str | None:
    if same := next((choice for choice in column.choices if plain(choice) == plain(text)), None):
        return same
    within = [choice for choice in column.choices if f" {plain(choice)} " in f" {plain(text)} "]
    within = [choice for choice in within if not any(plain(choice) in plain(o) for o in within if o != choice)]
    return within[0] if len(within) == 1 and not (NEGATION.search(text) or "non " in plain(text)) else None


def _truth(text: str) -> bool | None:
    first = re.split(r"[,;(.:\ufe0f]| [-–—] ", text.lower())[0].strip()
    return False if _TRUTHS.get(first.removeprefix("not ")) and first.startswith("not ") else _TRUTHS.get(first)


def read_value(column: Column, text: str, label: str = "") -> Value | None:
    """`label` may give the unit, the currency, the period or the year."""
    text = clean(text)
    if column.type == "boolean":
        truth = _truth(text)
        return None if truth is None else Value(type="boolean", text=text, normal="yes" if truth else "no")
    if len(text) > _LONGEST or (_BLANK.fullmatch(text) and not (text and _choice(column, text))):
        return None
    if column.type in ("number", "money"):
        return _amount(column, text, label)
    if column.type == "list":
        items = listed(re.sub(r",? (?:and|&) (?=[^,;]*$)", ", ", text.rstrip(".")))
        return Value(type="list", text=text, items=items)
    if column.type == "text":
        return Value(type="text", text=text)
    normal = _choice(column, text) if column.type == "choice" else next(dates_in(text), ("", None))[1]
    return Value(type=column.type, text=text, normal=normal) if normal else None


def values_in(column: Column, sentence: str) -> list[str]:
    """The words of a sentence that could be the field's value. Text has no form to be known by."""
    if column.type == "date":
        return [written for written, _ in dates_in(sentence)]
    if column.type == "choice":
        return list(filter(None, [_choice(column, sentence)]))
    if column.type not in ("number", "money"):
        return []
    found = [q for q in quantities(sentence) if q.unit != YEAR and q.is_money == (column.type == "money")]
    lead = r"(?:(?:from|about|around|roughly|nearly|up to|over|under|(?:more|less) than|at (?:least|most)) )?$"
    trail = rf"\+?(?: ?(?:{_PERIOD.pattern}|{_PER.pattern}|(?:in|as of) (?:19|20)\d\d\b))*"
    spans = (
        (re.search(lead, sentence[: q.start], re.I), re.compile(trail, re.I).match(sentence, q.end)) for q in found
    )
    return [sentence[before.start() : after.end()] for before, after in spans if before and after]
