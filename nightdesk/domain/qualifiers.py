"""What an entailment model overlooks: figures, units, dates, bounds and negation, compared by code."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation

from nightdesk.domain.figures import Figure, figures
from nightdesk.domain.hedges import CLAUSE_END, HEDGES, dropped_hedge
from nightdesk.domain.patterns import pattern
from nightdesk.domain.words import ANALYZER, any_of, coverage, stems

NEGATION = pattern(r"\b(?:no|not(?! only| just)|never|without|cannot|neither|nor)\b|n['’]t\b", re.IGNORECASE)
_OTHER_DENIAL = any_of(r"lack\w*|fail\w*|absen\w+|un\w{3,}|non-?\w+|\w+less|independent\w*|free|only|none|declin\w+")
# Stems leave most of these out, though each can turn a claim around.
_DIRECTION = any_of(
    r"more|most|only|all|some|before|after|over|above|up|against|must|should|will|fail(?:s|ed)?|unable|rarely|hardly"
    r"|seldom|unlikely|barely|lacks?|lacked"
)

_NUMBER = r"\d+(?:[.,]\d+)*"
_AT_MOST = r"up to|at most|as (?:much|many|high) as|no more than|less than|fewer than|under|below|a maximum of"
_AT_LEAST = r"at least|(?<!no )more than|over|above|a minimum of"
_BOUNDED = pattern(rf"(?:\b(?:({_AT_MOST})|({_AT_LEAST})) (?:about |a )?)?[$€£¥]?({_NUMBER})", re.IGNORECASE)
_ANY_CEILING = any_of(
    rf"{_AT_MOST}|max(?:imum)?|limit(?:s|ed)?|cap(?:s|ped)?|ceiling|within|exceeds?|nearly|almost|or (?:less|fewer)"
    r"|(?:younger|lower|smaller|shorter|cheaper) than"
)
_ABOUT = any_of(r"about|around|approx\w*|roughly|nearly|almost|some|over|more than|under|less than|close to")

_CURRENCIES = {"dollar": "$", "USD": "$", "euro": "€", "EUR": "€", "pound": "£", "GBP": "£"}
_UNITS = {
    "time": "ns|nanosecond µs|microsecond ms|millisecond s|sec|second min|minute h|hr|hour day week month year",
    "data": "bit byte kb|kib|kilobyte mb|mib|megabyte gb|gib|gigabyte tb|tib|terabyte pb|petabyte",
    "mass": "µg|mcg|microgram mg|milligram g|gram kg|kilogram lb|pound ton|tonne",
    "length": "nm mm|millimeter|millimetre cm|centimeter|centimetre meter|metre "
    "km|kilometer|kilometre mile ft|foot|feet",
    "power": "w|watt kw|kilowatt mw|megawatt gw|gigawatt kwh mwh gwh twh",
    "heat": "°c|celsius °f|fahrenheit",
}
_UNIT_OF = {
    name: (dimension, unit) for dimension, units in _UNITS.items() for unit in units.split() for name in unit.split("|")
}
_AMOUNT = pattern(
    rf"({_NUMBER})(?:[- ]?(?!(?:per|an?|each|every)\b)(?P<unit>[a-zµ°]+)\b)?"
    r"(?: (?:per|a|each) \w+)??(?:(?: (?:per|an?|each|every) |/)(?P<period>second|minute|hour|day|week|month|year)\b)?",
    re.IGNORECASE,
)
_MONTH = (
    r"(Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?\b"
_DATE = pattern(rf"\b(?:{_DAY} (?:of )?)?{_MONTH}(?: {_DAY})?(?:,? ((?:1\d|20)\d\d)\b)?")


def differ(first: str, second: str) -> bool:
    """Whether two texts of nearly the same words differ in a negation, a qualifier, or who does what to whom."""
    signs = (NEGATION, _ANY_CEILING, _DIRECTION, *(hedge.sign for hedge in HEDGES))
    if any({*sign.findall(first.lower())} != {*sign.findall(second.lower())} for sign in signs):
        return True
    a, b = (ANALYZER.analyze(text) for text in (first, second))
    moved = [
        pair for pair in zip(*([w for w in x if w in y] for x, y in ((a, b), (b, a))), strict=False) if len({*pair}) > 1
    ]
    return any(pair[::-1] in moved for pair in moved)


def _rounds_to(exact: Figure, stated: Figure, slack: Decimal) -> bool:
    try:
        a, b = Decimal(exact.value), Decimal(stated.value)
    except InvalidOperation:
        return False
    if re.fullmatch(r"(19|20)\d\d", exact.value) and stated == (exact.value[2:], ""):  # the end of "2018–19"
        return True
    if exact.unit != stated.unit or re.fullmatch(r"(1\d|20)\d\d", stated.value):
        return False
    return abs(a - b) <= slack * b or (bool(stated.unit) and round(a, len(stated.value.partition(".")[2])) == b)


def missing_figures(statement: str, evidence: str) -> list[Figure]:
    """Those of the statement that the evidence neither gives nor rounds to."""
    given, slack = figures(evidence, every=True), Decimal("0.05" if _ABOUT.search(statement) else 0)
    given |= {
        Figure(f.value, sign) for f in given for word, sign in _CURRENCIES.items() if word in evidence and not f.unit
    }
    return sorted(f for f in figures(statement) - given if not any(_rounds_to(other, f, slack) for other in given))


def _amounts(text: str) -> Iterator[tuple[str, str, str]]:
    """Each number with a dimension and its unit in that dimension."""
    for found in _AMOUNT.finditer(text):
        word = (found["unit"] or "").lower()
        if unit := _UNIT_OF.get(word) or _UNIT_OF.get(word.removesuffix("s")):
            yield found[1], *unit
        if found["period"]:
            yield found[1], "period", found["period"].lower()


def _other_unit(statement: str, evidence: str) -> str | None:
    given = set(_amounts(evidence))
    for number, dimension, unit in set(_amounts(statement)) - given:
        if other := next((entry[2] for entry in sorted(given) if entry[:2] == (number, dimension)), None):
            said, meant = (name.rpartition("|")[2] for name in (unit, other))
            return f"gives {number} by the {said}, and its evidence by the {meant}"
    return None


def _dates(text: str) -> list[tuple[str, str, str]]:
    """Month, day and year, of which the last two may be empty."""
    found = _DATE.findall(text)
    return [(month[:3], (a or b).lstrip("0"), year) for a, month, b, year in found if a or b or year]


def _other_date(statement: str, evidence: str) -> str | None:
    given = _dates(evidence)
    for date in _dates(statement):
        differing = [sum(bool(a and b and a != b) for a, b in zip(date, other, strict=True)) for other in given]
        bare = any(month[:3] == date[0] and not (a or b or year) for a, month, b, year in _DATE.findall(evidence))
        if min(differing, default=0) == 1 and not bare:
            return "gives a date that differs from its evidence's"
    return None


def _other_bound(statement: str, evidence: str) -> str | None:
    given = _BOUNDED.findall(evidence)
    for ceiling, floor, number in _BOUNDED.findall(statement):
        same = [entry for entry in given if entry[2] == number and not re.fullmatch(r"(1\d|20)\d\d", number)]
        if same and all(entry[0] for entry in same) and (floor or not _ANY_CEILING.search(statement)):
            return f"drops “{same[0][0]}” from its evidence"
        if same and all(entry[1] for entry in same) and ceiling:
            return f"drops “{same[0][1]}” from its evidence"
    return None


def _denied(text: str) -> set[str]:
    """The first stem after each negation. "Without" gives a condition, and denies nothing."""
    ends = (found.end() for found in NEGATION.finditer(text) if found[0].lower() != "without")
    following = (next(filter(None, map(stems, text[end:].split()[:4])), ()) for end in ends)
    return {stem for group in following for stem in group}


def _other_polarity(statement: str, nearest: str) -> str | None:
    clause = max(CLAUSE_END.split(nearest), key=lambda clause: coverage(statement, clause))
    if coverage(statement, clause) < 0.8:
        return None
    for one, other in ((statement, clause), (clause, statement)):
        single = len(NEGATION.findall(one)) == 1  # "not without a restart" is "needs a restart"
        if single and _denied(one) & stems(other) and not (NEGATION.search(other) or _OTHER_DENIAL.search(other)):
            return "differs from its evidence in a negation"
    return None


def settled(statement: str, nearest: str) -> tuple[str, bool] | None:
    """For "over 10% slower" and "12% slower": the statement with the measured figure, and whether that is over 10."""
    bound = next((found for found in _BOUNDED.finditer(statement) if found[1] or found[2]), None)
    amount = bound and re.compile(rf"[$€£¥]?{_NUMBER}(?: ?%| (?:percent|thousand|million|billion)|[kMB]\b)?").match(
        statement, bound.end(1 if bound[1] else 2) + 1
    )
    if not bound or not amount or len(limits := figures(amount[0])) != 1 or amount[0].count(".") > 1:
        return None
    (limit,) = limits
    for found in amount.re.finditer(nearest):
        for measured in figures(found[0]):
            if measured.unit == limit.unit and not re.fullmatch(r"(19|20)\d\d|.*\..*\..*", measured.value):
                over = Decimal(measured.value) - Decimal(limit.value)
                inclusive = (bound[1] or bound[2]).lower() in ("at least", "at most", "up to", "no more than")
                holds = inclusive if over == 0 else (over > 0) == bool(bound[2])
                return statement[: bound.start()] + found[0] + statement[amount.end() :], holds
    return None


def mismatch(statement: str, evidence: Sequence[str]) -> str | None:
    """How `statement` says more than the sentences of `evidence`, or something else."""
    nearest, text = max(evidence, key=lambda sentence: coverage(statement, sentence)), " ".join(evidence)
    return (
        _other_unit(statement, text)
        or _other_date(statement, text)
        or _other_bound(statement, text)
        or _other_polarity(statement, nearest)
        or dropped_hedge(statement, nearest, [sentence for sentence in evidence if sentence != nearest])
    )
