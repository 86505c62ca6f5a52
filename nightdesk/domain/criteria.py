"""A user's own tests of what a role found on one task. Each passes or fails."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, model_validator

from nightdesk.domain.base import Frozen, Several, Words
from nightdesk.domain.claim import Claim
from nightdesk.domain.words import count_words
from nightdesk.errors import Misplaced

Measure = Literal["findings", "sources", "caveats", "words"]
Phrases = Several[Annotated[Words, Field(min_length=1)]]
_TESTS = ("every_finding", "some_finding", "no_finding", "at_least", "at_most")


class Criterion(Frozen):
    """With no test for code to make, its name is a sentence for a model to judge."""

    name: Annotated[Words, Field(min_length=1, max_length=300)]
    every_finding: Phrases = ()
    some_finding: Phrases = ()
    no_finding: Phrases = ()
    at_least: dict[Measure, NonNegativeInt] = Field(default_factory=dict)
    at_most: dict[Measure, NonNegativeInt] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_a_sentence(cls, value: object) -> object:
        if isinstance(value, dict) and len(value) == 1 and next(iter(value)) not in cls.model_fields:
            return {"name": value}  # a sentence with a colon in it
        if isinstance(value, dict):
            for key in (key for key in _TESTS if key in value and value[key] in (None, "")):
                raise Misplaced("it is empty", key)
        return value if isinstance(value, dict | Criterion) else {"name": value}

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        for measure in (name for name, least in self.at_least.items() if least > self.at_most.get(name, least)):
            raise Misplaced("it is below at_least", "at_most", measure)
        return self

    @property
    def is_graded(self) -> bool:
        return not any(getattr(self, test) for test in _TESTS)

    def holds(self, findings: Sequence[Claim]) -> bool:
        """Finding nothing passes no test, not even one of what must be absent."""
        texts = [claim.text.casefold() for claim in findings]
        measured: dict[Measure, int] = {
            "findings": len(findings),
            "sources": len({entry.source_id for claim in findings for entry in claim.evidence}),
            "caveats": sum(claim.caveat for claim in findings),
            "words": sum(map(count_words, texts)),
        }

        def having(phrases: Sequence[str]) -> int:
            return sum(any(phrase.casefold() in text for phrase in phrases) for text in texts)

        return (
            bool(findings)
            and (not self.every_finding or having(self.every_finding) == len(texts))
            and (not self.some_finding or having(self.some_finding) > 0)
            and not having(self.no_finding)
            and all(measured[name] >= least for name, least in self.at_least.items())
            and all(measured[name] <= most for name, most in self.at_most.items())
        )


def _distinct(criteria: tuple[Criterion, ...]) -> tuple[Criterion, ...]:
    names = [criterion.name for criterion in criteria]
    for n in (n for n, name in enumerate(names) if name in names[:n]):
        raise Misplaced("another criterion has this name", n)
    return criteria


Criteria = Annotated[Several[Criterion], Field(max_length=20), AfterValidator(_distinct)]
