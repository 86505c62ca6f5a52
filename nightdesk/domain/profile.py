"""The user's profile. It is private: no step that chooses web searches ever sees it."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from nightdesk.domain.base import Frozen, Several, Words
from nightdesk.domain.inputs import listed
from nightdesk.domain.patterns import pattern
from nightdesk.domain.words import any_of, coverage, stems

Line = Annotated[Words, Field(max_length=500)]
Lines = Annotated[Several[Line], BeforeValidator(listed), Field(max_length=30)]
Appetite = Annotated[Literal["", "low", "medium", "high"], BeforeValidator(lambda value: str(value or "").lower())]
LABELS = {
    "role": "role",
    "stack": "stack",
    "scale": "scale",
    "non_goals": "non-goal",
    "appetite": "appetite for new technology",
    "pain_points": "pain point",
    "decision": "decision",
}
_UNPROVEN = any_of(r"experimental|(?:alpha|beta) (?:release|version|stage|quality)|in (?:alpha|beta|preview)|prototype")
_SETTLED = pattern(r"\b(?:no longer|not|n't) (?:\w+ ){0,2}experimental", re.IGNORECASE)
_LEAD_IN = pattern(r"^(?:no|not|never|avoid\w*|(?:moving|migrating|switching) to|supporting|adopting) ", re.I)


class Entry(NamedTuple):
    field: str
    text: str

    def __str__(self) -> str:
        return f"{LABELS[self.field]}: {self.text}"


class Profile(Frozen):
    role: Line = ""
    stack: Lines = ()
    scale: Line = ""
    non_goals: Lines = ()
    appetite: Appetite = ""
    pain_points: Lines = ()

    @property
    def entries(self) -> list[Entry]:
        values = ((name, (value,) if isinstance(value, str) else value) for name, value in self)
        return [Entry(name, text) for name, texts in values for text in texts if text]


class Fit(Frozen):
    """How a finding bears on the profile. Only the user's own words are ever shown for it."""

    claim: str
    applies: bool
    entry: Entry


def by_words(profile: Profile, claim: str, text: str, question: str) -> Iterator[Fit]:
    """What code can tell with no model. Whatever the user has asked about is no non-goal today."""
    for entry in profile.entries:
        wanted = _LEAD_IN.sub("", entry.text)
        if (entry.field == "non_goals" and coverage(wanted, text) == 1 and not stems(wanted) <= stems(question)) or (
            entry == ("appetite", "low") and _UNPROVEN.search(text) and not _SETTLED.search(text)
        ):
            yield Fit(claim=claim, applies=False, entry=entry)
        elif entry.field in ("stack", "pain_points") and coverage(wanted, text) > 0.6:
            yield Fit(claim=claim, applies=True, entry=entry)
