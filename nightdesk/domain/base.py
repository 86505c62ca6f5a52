"""What all domain types share."""

import hashlib
from datetime import date
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

from nightdesk.domain.words import clean

T = TypeVar("T")


def _words(value: object) -> object:
    """Unquoted, "Heron: costs" is a mapping to YAML, and 2025 is a number."""
    if isinstance(value, dict) and len(value) == 1 and not isinstance(rest := next(iter(value.values())), dict | list):
        return clean(f"{next(iter(value))}: {'' if rest is None else rest}")
    is_scalar = isinstance(value, str | int | float | date) and not isinstance(value, bool)
    return clean(str(value)) if is_scalar else value


def _several(value: object) -> object:
    """One item needs no brackets, and a key may be left empty."""
    return () if value is None else value if isinstance(value, list | tuple) else (value,)


# For what people write in YAML.
Words = Annotated[str, BeforeValidator(_words)]
Several = Annotated[tuple[T, ...], BeforeValidator(_several)]


class Frozen(BaseModel):
    # Validators are built on first use: a command needs few of the types that it imports.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Nothing(Frozen):
    """The result of a step whose work is all in the rows that it adds."""


def has_words(text: str) -> bool:
    """Whether it has a letter or a digit, in any script."""
    return any(map(str.isalnum, text))


def digest(*parts: object) -> str:
    """A short id that depends only on `parts`, so that a repeated step derives the same rows."""
    return hashlib.sha256("\x1f".join(map(str, parts)).encode()).hexdigest()[:16]
