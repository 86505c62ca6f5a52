"""What an entailment model overlooks: units, dates, negation, hedges and attribution, compared by code."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation

from nightdesk.domain.figures import Figure, figures
from nightdesk.domain.words import ANALYZER, coverage, stems


def _any(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


NEGATION = re.compile(r"\b(?:no|not(?! only| just)|never|without|cannot|neither|nor)\b|n['’]t\b", re.IGNORECASE)
_OTHER_DENIAL = _any(r"lack\w*|fail\w*|absen\w+|un\w{3,}|non-?\w+|\w+less|independent\w*|free|only|none|declin\w+")
_INTENTION = _any(
    r"(?:plan|aim|hope|intend|expect|want|promise|pledge|seek)(?:s|d|ed|ned|ning|ing)? to|propos(?:e|es|ed|ing)"
    r"|(?:projected|predicted|forecast|scheduled|set|slated|due) to(?= (?:be|reach|grow|rise|fall|launch|open|ship))"
    r"|(?:goal|target|aim|plan) (?:is|was|that)"
)
_POSSIBILITY = re.compile(r"\b(?:may|might|could(?! not)|possibly|perhaps)\b")
_HEARSAY = _any(
    r"(?:claims?|claimed|alleges?|alleged|asserts?|boasts?)(?= that| to | its | it | the )|allegedly|reportedly"
    r"|purportedly|supposedly|rumou?red|(?:vendor|company|maker|manufacturer|critics|spokes\w+) (?:says?|said|claims?)"
)
_SOURCED = _any(r"according to (?:the |its |a )?(?:vendor|company|maker|manufacturer|unconfirmed|rumou?r|anonymous)\w*")
_SPEAKER = r"[A-Z][\w&-]+(?: [A-Z][\w&-]+){0,3}"
_CREDITED = re.compile(
    rf"[Aa]ccording to (?:the |an? )?({_SPEAKER})"
    rf"|\b({_SPEAKER})(?<!s) (?:says|said|reports|reported|estimates|found) that\b"
)
_SETTING = _any(
    r"in (?:\w+[- ]){0,2}(?:mice|rats|rodents|monkeys|zebrafish|animals|(?:mouse|animal) (?:models?|stud\w+)"
    r"|simulations?|test tubes?)|in vitro"
)
_ANY_SETTING = _any(r"mice|mouse|murine|rats?|rodents?|monkeys?|zebrafish|animals?|simulat\w+|vitro|test tubes?|lab\w*")
_ANY_DOUBT = _any(
    r"may|might|could|can|would|will|should|possibl\w+|perhaps|potential\w*|likely|plan\w*|aim\w*|hop\w+|inten\w+"
    r"|expect\w*|want\w*|promis\w+|pledg\w+|seek\w*|propos\w+|project\w+|predict\w*|forecast\w*|schedul\w+|slated"
    r"|goals?|targets?|hypothes\w+|suggest\w*|whether|set to|due to"
)
_ANY_SPEAKER = _any(
    r"claim\w*|alleg\w+|assert\w*|boast\w*|report\w*|purport\w+|supposedly|rumou?r\w*|says?|said|according|states?"
    r"|stated|argu\w+|accus\w+"
)
# What must be in the evidence, what in the statement answers to it, and whether it governs the whole sentence.
_QUALIFIERS = (
    (_INTENTION, _ANY_DOUBT, False),
    (_POSSIBILITY, _ANY_DOUBT, False),
    (_HEARSAY, _ANY_SPEAKER, False),
    (_SOURCED, _ANY_SPEAKER, True),
    (_SETTING, _ANY_SETTING, True),
)
# Stems leave these out, though they can turn a claim around.
_DIRECTION = _any(r"more|most|only|all|some|before|after|over|above|up|against|must|should")
_CLAUSE_END = re.compile(r"[;:]\s|, (?:but|while|whereas|although|though|and|which)\b|$")

_NUMBER = r"\d+(?:[.,]\d+)*"
_AT_MOST = r"up to|at most|as (?:much|many|high) as|no more than|less than|fewer than|under|below|a maximum of"
_AT_LEAST = r"at least|(?<!no )more than|over|above|a minimum of"
_BOUNDED = re.compile(rf"(?:\b(?:({_AT_MOST})|({_AT_LEAST})) (?:about |a )?)?[$€£¥]?({_NUMBER})", re.IGNORECASE)
_ANY_CEILING = _any(rf"{_AT_MOST}|max\w*|limit\w*|cap\w*|ceiling|within|exceed\w*|nearly|almost")
_ABOUT = _any(r"about|around|approx\w*|roughly|nearly|almost|some|over|more than|under|less than|close to")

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
_AMOUNT = re.compile(
    rf"({_NUMBER})(?:[- ]?(?!(?:per|an?|each|every)\b)(?P<unit>[a-zµ°]+)\b)?"
    r"(?: (?:per|a|each) \w+)??(?:(?: (?:per|an?|each|every) |/)(?P<period>second|minute|hour|day|week|month|year)\b)?",
    re.IGNORECASE,
)
_MONTH = (
    r"(Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?\b"
_DATE = re.compile(rf"\b(?:{_DAY} (?:of )?)?{_MONTH}(?: {_DAY})?(?:,? ((?:1\d|20)\d\d)\b)?")


def is_intention(text: str) -> bool:
    return bool(_INTENTION.search(text))


def is_tentative(text: str) -> bool:
    """Whether `text` gives a plan, a guess or a question, which no fact can contradict."""
    return is_intention(text) or bool(_POSSIBILITY.search(text)) or text.rstrip().endswith("?")


def differ(first: str, second: str) -> bool:
    """Whether two texts of nearly the same words differ in a negation, a qualifier, or who does what to whom."""
    signs = (NEGATION, _ANY_CEILING, _DIRECTION, *(entry[0] for entry in _QUALIFIERS))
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
    clause = max(_CLAUSE_END.split(nearest), key=lambda clause: coverage(statement, clause))
    if coverage(statement, clause) < 0.8:
        return None
    for one, other in ((statement, clause), (clause, statement)):
        single = len(NEGATION.findall(one)) == 1  # "not without a restart" is "needs a restart"
        if single and _denied(one) & stems(other) and not (NEGATION.search(other) or _OTHER_DENIAL.search(other)):
            return "differs from its evidence in a negation"
    return None


def _dropped(statement: str, nearest: str, others: Sequence[str]) -> str | None:
    """A qualifier matters when what the statement says is found under it, and nowhere else."""
    wanted = stems(statement)
    for sign, kept, whole in _QUALIFIERS:
        if kept.search(statement) or not (found := sign.search(nearest)):
            continue
        start, end = 0, len(nearest)
        if not whole and (stop := _CLAUSE_END.search(nearest, found.end())):
            start, end = found.end(), stop.start()
        free = stems(" ".join([nearest[:start], nearest[end:], *(s for s in others if not sign.search(s))]))
        if len((wanted & stems(nearest[start:end])) - free) >= max(1 + (len(wanted) > 3), len(wanted) / 3):
            return f"drops “{found[0]}” from its evidence"
    return None


def other_speaker(statement: str, known: str) -> str | None:
    """Whether the statement credits someone whom the source never mentions."""
    credited = (a or b for a, b in _CREDITED.findall(statement))
    name = next((name for name in credited if stems(name) and not stems(name) & stems(known)), None)
    return name and f"credits {name}, whom its source does not mention"


def mismatch(statement: str, evidence: Sequence[str]) -> str | None:
    """How `statement` says more than the sentences of `evidence`, or something else."""
    nearest, text = max(evidence, key=lambda sentence: coverage(statement, sentence)), " ".join(evidence)
    return (
        _other_unit(statement, text)
        or _other_date(statement, text)
        or _other_bound(statement, text)
        or _other_polarity(statement, nearest)
        or _dropped(statement, nearest, [sentence for sentence in evidence if sentence != nearest])
    )
