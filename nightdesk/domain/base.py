"""What all domain types share."""

import hashlib

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Nothing(Frozen):
    """The result of a step whose work is all in the rows that it adds."""


def digest(*parts: object) -> str:
    """A short id that depends only on `parts`, so that a repeated step derives the same rows."""
    return hashlib.sha256("\x1f".join(map(str, parts)).encode()).hexdigest()[:16]
