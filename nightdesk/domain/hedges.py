"""Hedges and attribution: the words by which a source says less than a statement does, or disowns it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nightdesk.domain.patterns import pattern
from nightdesk.domain.words import any_of, stems

CLAUSE_END = pattern(r"[;:]\s|, (?:but|while|whereas|although|though|and|which)\b| and (?=will\b)|$")

_INTENTION = any_of(
    r"(?:plan|aim|hope|intend|expect|want|promise|pledge|seek)(?:s|d|ed|ned|ning|ing)? to|propos(?:es?|ing)|proposed to"
    r"|(?:projected|predicted|forecast|scheduled|set|slated|due) to(?= (?:be|reach|grow|rise|fall|launch|open|ship))"
    r"|(?:goal|target|aim|plan) (?:is|was|that)"
)
_POSSIBILITY = pattern(r"\b(?:may|might|could(?! not)|possibly|perhaps)\b")
_FUTURE = pattern(r"\bwill(?= \w+ (?:[\w-]+ ){0,3}(?:by |to )[$€£¥]?\d)")  # a result, not a rule
_HEARSAY = any_of(
    r"(?:claims?|claimed|alleges?|alleged|asserts?)(?= that | to (?:be|have) | it (?:is|was|has|had|can) )"
    r"|claims(?= its )|allegedly|reportedly|purportedly|supposedly|rumou?red"
    r"|(?:vendor|maker|manufacturer|critics) (?:says?|said|claims?)"
)
_SELF_PRAISE = any_of(
    r"(?:says?|said|claims?)(?= (?:that )?(?:it|its|their)\b[^.;]{0,80}"
    r"(?:est\b|er than|as \w+ as|\bmost\b|\bleading\b|\d ?[x×%]))"
)
_SOURCED = any_of(
    r"according to (?:the |its |a )?(?:vendor|company|maker|manufacturer|unconfirmed|rumou?r|anonymous)\w*"
)
_SETTING = any_of(
    r"in (?:\w+[- ]){0,2}(?:mice|rats|rodents|monkeys|zebrafish|animals|(?:mouse|animal) (?:models?|stud\w+)"
    r"|simulations?|test tubes?)|in vitro"
)
_ANY_SETTING = any_of(
    r"mice|mouse|murine|rats?|rodents?|monkeys?|zebrafish|animals?|simulat\w+|vitro|test tubes?|labs?|laboratory"
)
_ANY_DOUBT = any_of(
    r"(?-i:may)|might|could|can|would|will|should|possibl[ey]|perhaps|potential(?:ly)?|likely|plan(?:s|ned|ning)?"
    r"|aim(?:s|ed|ing)?|hop(?:es?|ed|ing)|inten(?:ds?|ded|tion)|expect\w*|want(?:s|ed)?|promis\w+|pledg\w+|seeks?"
    r"|propos\w+|project(?:ed|ions?)|predict\w*|forecast\w*|scheduled|slated|goals?|targets?|hypothes\w+|suggest\w*"
    r"|whether|set to|due to|allow(?:s|ed)?|optional(?:ly)?|future"
)
_ANY_SPEAKER = any_of(
    r"claim(?:s|ed)?|alleg\w+|assert(?:s|ed)?|report(?:s|ed|edly)?|purport\w+|supposedly|rumou?r\w*|says?|said"
    r"|according|(?-i:states?|stated)|argue[sd]?|accus\w+"
)
_SPEAKER = r"[A-Z][\w&-]+(?: [A-Z][\w&-]+){0,3}"
_CREDITED = pattern(
    rf"[Aa]ccording to (?:the |an? )?({_SPEAKER})|\b({_SPEAKER})(?<!s) (?:says|said|reports|reported|found) that\b"
)
_TAKES_BACK = pattern(
    r"\W*(?:(?:however|but|yet|in fact|sadly|unfortunately),? )?(?:this|that|these|those|it)(?: \w+){0,2} "
    r"(?:(?:is|was|are|were|has been|turned out to be|proved(?: to be)?) (?:simply |completely |later |just )?"
    r"(?:false|wrong|untrue|incorrect|not true|a myth|an error|retracted|debunked)\b"
    r"(?! (?:if|when|unless|for|to|by default))"
    r"|could not be (?:replicated|reproduced))",
    re.IGNORECASE,
)
_MYTH = pattern(r"(?:^|[.\n,] ?)\W*(?:myth|misconception|false claim)(?: ?#?\d+)?\W*(?:\(\d{4}\))?$", re.IGNORECASE)


class Hedge(NamedTuple):
    sign: re.Pattern[str]  # in the evidence
    kept: re.Pattern[str]  # what answers to it in a statement
    whole: bool = False  # it governs its whole sentence, and not only the rest of its clause


HEDGES = (
    Hedge(_INTENTION, _ANY_DOUBT),
    Hedge(_POSSIBILITY, _ANY_DOUBT),
    Hedge(_FUTURE, _ANY_DOUBT),
    Hedge(_HEARSAY, _ANY_SPEAKER),
    Hedge(_SELF_PRAISE, _ANY_SPEAKER),
    Hedge(_SOURCED, _ANY_SPEAKER, whole=True),
    Hedge(_SETTING, _ANY_SETTING, whole=True),
)


def is_intention(text: str) -> bool:
    return bool(_INTENTION.search(text))


def is_tentative(text: str) -> bool:
    """Whether `text` gives a plan, a guess or a question, which no fact can contradict."""
    return is_intention(text) or bool(_POSSIBILITY.search(text)) or text.rstrip().endswith("?")


def is_disowned(before: str, after: str) -> bool:
    """Whether the words between these two are given only to be denied."""
    return bool(_TAKES_BACK.match(after) or _MYTH.search(before[-200:]))


def dropped_hedge(statement: str, nearest: str, others: Sequence[str]) -> str | None:
    """A hedge matters when what the statement says is found under it, and nowhere else."""
    wanted = stems(statement)
    for sign, kept, whole in HEDGES:
        if not (found := sign.search(nearest)):
            continue
        start, end = 0, len(nearest)
        if not whole and (stop := CLAUSE_END.search(nearest, found.end())):
            start, end = found.end(), stop.start()
        scope = stems(nearest[start:end])
        # A hedge further on in the statement does not reach back.
        clauses = CLAUSE_END.split(statement)
        last = len(clauses) if whole else max(range(len(clauses)), key=lambda n: len(stems(clauses[n]) & scope))
        if kept.search(statement if kept is _ANY_SPEAKER else " ".join(clauses[: last + 1])):
            continue
        free = stems(" ".join([nearest[:start], nearest[end:], *(s for s in others if not sign.search(s))]))
        if len((wanted & scope) - free) >= max(1 + (len(wanted) > 3), len(wanted) / 3):
            return f"drops “{found[0]}” from its evidence"
    return None


def other_speaker(statement: str, known: str) -> str | None:
    """Whether the statement credits someone whom the source never mentions."""
    credited = (a or b for a, b in _CREDITED.findall(statement))
    name = next((name for name in credited if stems(name) and not stems(name) & stems(known)), None)
    return name and f"credits {name}, whom its source does not mention"
