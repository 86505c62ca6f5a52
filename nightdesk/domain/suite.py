"""A suite: questions, and what a good report on each holds."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nightdesk.domain.base import Frozen, Several, Words, digest
from nightdesk.domain.figures import Figure, figures
from nightdesk.domain.words import plain
from nightdesk.errors import Misplaced


def _said(text: str) -> str:
    if not plain(text):
        raise ValueError("it has no words")
    return text


def _some(options: tuple[str, ...]) -> tuple[str, ...]:
    if not options:
        raise ValueError("it is empty")
    return options


Said = Annotated[Words, AfterValidator(_said)]
AnyOf = Annotated[Several[Said], AfterValidator(_some)]


def amounts(text: str) -> list[Figure]:
    return sorted(figure for figure in figures(text) if re.fullmatch(r"[\d.]+", figure.value))


class Expected(Frozen):
    """A figure that a report should give."""

    value: Said = Field(description="One amount, with its unit.")
    about: Words = Field("", description="Words that the same sentence must have.")
    tolerance: float = Field(0.1, ge=0, le=1)

    @model_validator(mode="after")
    def _has_one_amount(self) -> Self:
        if len(amounts(self.value)) != 1:
            raise ValueError(
                f"{self.value!r} must hold one amount, in digits; other words and numbers go under `about`"
            )
        return self


def _expected(given: object) -> object:
    return given if isinstance(given, dict | Expected) else {"value": given}


class Case(Frozen):
    id: Words = ""
    question: Said
    facts: Several[AnyOf] = ()
    wrong: Several[AnyOf] = Field((), description="Statements that are false.")
    figures: Several[Annotated[Expected, BeforeValidator(_expected)]] = ()
    gold: Several[AnyOf] = Field((), description="Passages that it should quote.")
    topics: Several[AnyOf] = ()
    unanswerable: bool = False
    rubric: Several[Said] = Field((), max_length=20)

    @model_validator(mode="after")
    def _expects_what_it_can(self) -> Self:
        for key in ("facts", "figures", "gold", "topics") if self.unanswerable else ():
            if getattr(self, key):
                raise Misplaced("an unanswerable question can have none", key)
        return self


def _case(given: object) -> object:
    """A question alone needs no key, even if it has a colon in it."""
    is_split = isinstance(given, dict) and len(given) == 1 and " " in str(next(iter(given)))
    return given if isinstance(given, dict | Case) and not is_split else {"question": given}


class Suite(Frozen):
    name: Said
    description: Words = ""
    docs: Several[Said] = Field((), description="Relative to the suite's file.")
    depth: Words = ""
    rubric: Several[Said] = Field((), max_length=20, description="For each answerable question without its own.")
    questions: Several[Annotated[Case, BeforeValidator(_case)]]

    @model_validator(mode="after")
    def _has_distinct_ids(self) -> Self:
        if not self.questions:
            raise Misplaced("there are none", "questions")
        seen = set()
        for n, case in enumerate(self.cases):
            if case.id in seen:
                raise Misplaced(f"the id {case.id} is taken", "questions", n, "id")
            seen.add(case.id)
        return self

    @property
    def cases(self) -> list[Case]:
        def filled(n: int, case: Case) -> dict[str, Any]:
            return {"id": case.id or str(n), "rubric": case.rubric or (() if case.unanswerable else self.rubric)}

        return [case.model_copy(update=filled(n, case)) for n, case in enumerate(self.questions, 1)]


def fingerprint(cases: Sequence[Case]) -> str:
    """Results are comparable where this is the same. Order and ids don't change what is measured."""
    return digest(*sorted(case.model_dump_json(exclude={"id"}, exclude_defaults=True) for case in cases))
