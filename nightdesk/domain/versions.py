"""The versions of a role's instructions. Version 0 is its file, and is not stored."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field

from nightdesk.domain.base import Frozen
from nightdesk.domain.contest import Verdict
from nightdesk.domain.criteria import Criterion
from nightdesk.domain.recipe import Role
from nightdesk.domain.run import Spend

State = Literal["on_trial", "kept", "rejected", "restored"]


class Wording(Frozen):
    instructions: str
    weaknesses: tuple[str, ...] = ()

    @classmethod
    def of(cls, role: Role) -> "Wording":
        return cls(instructions=role.instructions, weaknesses=role.weaknesses)


class Version(Frozen):
    role: str
    number: int = 0  # the store gives it
    parent: int  # the one that was current
    state: State
    reason: str = ""
    restores: int | None = None
    wording: Wording
    base: Wording  # what the role's file said. Once that says something else, the file counts again
    by: str
    created_at: datetime
    # Of its contest with its parent.
    patterns: dict[str, int] = Field(default_factory=dict)
    learned_from: tuple[str, ...] = ()  # the keys of tasks
    held_out: tuple[str, ...] = ()
    level: float | None = None
    criteria: tuple[Criterion, ...] = ()
    experiment: str = ""
    survey: str = ""  # the run between whose passes it was made
    verdict: Verdict | None = None
    spent: Spend = Spend()

    def worn_by(self, role: Role) -> Role:
        return role.model_copy(update={**dict(self.wording), "version": self.number})


def base_of(role: Role, versions: Sequence[Version]) -> Wording:
    return next((version.base for version in versions if version.number == role.version), Wording.of(role))


def current(base: Wording, versions: Sequence[Version]) -> Version | None:
    """`versions` are one role's, the oldest first."""
    return next((v for v in reversed(versions) if v.base == base and v.state in ("kept", "restored")), None)


def up_to_date(role: Role, versions: Sequence[Version]) -> Role:
    found = current(base_of(role, versions), versions)
    return found.worn_by(role) if found else role


def before(number: int, versions: Sequence[Version]) -> int | None:
    """The one that it was made from. Reverting again and again goes further back, and never forward."""
    found = next((version for version in versions if version.number == number), None)
    if not found:
        return None
    return found.parent if found.restores is None else before(found.restores, versions)


def uses(versions: Sequence[Version]) -> Counter[str]:
    """How many contests each task has been held out for, whatever became of them."""
    return Counter(key for version in versions for key in version.held_out)
