"""Read a value of a field's type from a source's words. Whatever is not of that type is no value."""

import re
from collections.abc import Iterator

from nightdesk.checks.amounts import amounts_in, read_amount
from nightdesk.domain.inputs import TRUTHS, listed
from nightdesk.domain.survey import Column
from nightdesk.domain.values import Value
from nightdesk.domain.words import clean, count_words, plain
from nightdesk.tables.dates import readings

NEGATION = re.compile(r"\b(?:no|not|never|without|lacks?|cannot|neither|nor)\b|n['’]t\b", re.IGNORECASE)
_LONGEST = 1500
_LEAD_IN = 2  # words before a date
_BLANK = re.compile(
    r"\W*$|\W*(?:n/?a|tb[adc]|unknown|undisclosed|unclear|null|nan|contact (?:us|sales)|on request"
    r"|no (?:data|information)|not (?:yet )?(?:known|disclosed|stated|applicable|available|found|listed|given|sure))"
    r"\s*(?:$|[^\w\s-]|- )",
    re.IGNORECASE,
)
_TRUTHS = {word: truth for word, truth in TRUTHS.items() if word != "x"}  # a tick to some, and a cross to others
_TRUTHS |= dict.fromkeys(("supported", "available", "included", "enabled", "✓", "✔", "✅"), True)
_TRUTHS |= dict.fromkeys(("unsupported", "unavailable", "none", "disabled", "✗", "✘", "❌"), False)
_IN_A_DATE = re.compile(r"[^\s(),;]+")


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
    if len(text) > _LONGEST or (_BLANK.match(text) and not (text and _choice(column, text))):
        return None
    if column.type in ("number", "money"):
        return read_amount(column.type, text, label)
    if column.type == "list":
        items = listed(re.sub(r",? (?:and|&) (?=[^,;]*$)", ", ", text.rstrip(".")))
        return Value(type="list", text=text, items=items)
    if column.type == "text":
        return Value(type="text", text=text)
    days = (day for written, day in dates_in(text) if count_words(text.partition(written)[0]) <= _LEAD_IN)
    normal = _choice(column, text) if column.type == "choice" else next(days, None)
    return Value(type=column.type, text=text, normal=normal) if normal else None


def values_in(column: Column, sentence: str) -> list[str]:
    """The words of a sentence that could be the field's value. Text has no form to be known by."""
    if column.type == "date":
        return [written for written, _ in dates_in(sentence)]
    if column.type == "choice":
        return list(filter(None, [_choice(column, sentence)]))
    return amounts_in(column.type, sentence) if column.type in ("number", "money") else []
