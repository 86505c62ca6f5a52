"""Pre-registration: what the user fixed before the first search."""

import hashlib
import re
from collections.abc import Sequence
from typing import Annotated, NamedTuple, get_args

from pydantic import AliasChoices, BeforeValidator, Field, StringConstraints

from nightdesk.domain.base import Frozen
from nightdesk.domain.claim import Check, Evidence, Stance
from nightdesk.domain.patterns import pattern
from nightdesk.domain.words import clean, coverage


def _listed(value: object) -> object:
    """One line needs no dash, and a heading may be left empty."""
    return () if value is None else [value] if isinstance(value, str) else value


def _cleaned(value: object) -> object:
    return clean(str(value)) if isinstance(value, str | int | float) else value


Line = Annotated[str, StringConstraints(max_length=500, pattern=r"\w"), BeforeValidator(_cleaned)]
Lines = Annotated[tuple[Line, ...], Field(max_length=20), BeforeValidator(_listed)]
_LEAD_IN = pattern(
    r"^(?:(?:do not|don't|never) \w+|exclude|ignore|skip|omit|leave out|no|anything|nothing)\b(?: (?:about|on))?",
    re.IGNORECASE,
)
_DOMAIN = pattern(r"(?:[a-z0-9-]+\.)+(?!js$|py$)[a-z]{2,}")


class Registration(Frozen):
    dimensions: Lines = ()
    exclusions: Lines = ()
    glossary: Annotated[dict[Line, Line], BeforeValidator(lambda value: value or {})] = Field(default_factory=dict)
    falsifiers: Lines = Field((), validation_alias=AliasChoices("falsifiers", "falsify", "falsification"))

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()

    @property
    def excluded_domains(self) -> list[str]:
        return [entry for entry in self.exclusions if _DOMAIN.fullmatch(entry)]

    @property
    def hypotheses(self) -> dict[str, str]:
        """The falsifiers, by the ids that their checks carry."""
        return {f"falsifier.{n}": text for n, text in enumerate(self.falsifiers, 1)}

    def excludes(self, text: str) -> str | None:
        """The exclusion of which `text` has every word."""
        return next((entry for entry in self.exclusions if coverage(_LEAD_IN.sub("", entry), text) == 1), None)


class Test(NamedTuple):
    """What the search for one falsifier found."""

    name: str
    text: str
    ran: bool
    support: list[Evidence]
    against: list[Evidence]
    related: list[Evidence]


def tested(registration: Registration | None, checks: Sequence[Check]) -> list[Test]:
    tests = []
    for name, text in (registration.hypotheses if registration else {}).items():
        mine = [check for check in checks if check.subject == name]
        sides = ([e for check in mine for e in check.evidence if e.stance == side] for side in get_args(Stance))
        tests.append(Test(name, text, any(check.outcome != "not_run" for check in mine), *sides))
    return tests
