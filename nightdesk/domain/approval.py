"""What a person is asked, and what they decide. A decision names the version that it is about."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, Self

from pydantic import Field, PositiveInt, ValidationError, model_validator

from nightdesk.domain.base import Frozen, has_words
from nightdesk.domain.brief import Subject
from nightdesk.domain.plan import Assignment
from nightdesk.domain.survey import Entities
from nightdesk.domain.words import clean

Action = Literal["approve", "reject", "revise"]
PAST: dict[Action, str] = {"approve": "approved", "reject": "rejected", "revise": "sent back"}
LONGEST_FEEDBACK = 2000
_LARGEST_INPUT = 200_000  # characters


class Decision(Frozen):
    action: Action
    version: PositiveInt = 1
    by: str = Field("a Temporal signal", min_length=1, max_length=200)
    text: str = Field("", max_length=LONGEST_FEEDBACK)
    # Edits, in place of what was shown.
    assignments: tuple[Assignment, ...] | None = None
    searches: dict[str, tuple[str, ...]] | None = None
    entities: Entities | None = None
    id: str = ""  # of the update or signal, so that a repeated activity is not taken for a second decision

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.action == "revise" and not has_words(self.text):
            raise ValueError("say what should change")
        if self.action != "approve" and (self.assignments, self.searches, self.entities) != (None, None, None):
            raise ValueError("only an approval can carry edits")
        return self


def decision_of(action: Action, given: Sequence[object]) -> Decision:
    """From the input of an update or a signal: an object, or just the version, or just the text.

    With no version it is about the first, so it can never approve a later one that its sender has not seen.
    """
    value = given[0] if given else None
    is_version = type(value) is int or (isinstance(value, str) and value.strip().isdecimal())
    fields = {"version": value} if is_version else {"text": value} if isinstance(value, str) else value or {}
    if len(given) > 1 or not isinstance(fields, dict) or len(str(fields)) > _LARGEST_INPUT:
        raise ValueError('Give one small object, such as {"version": 1, "by": "ana", "text": "…"}.')
    try:
        decision = Decision.model_validate(fields | {"action": action})
    except ValidationError as error:
        problem = error.errors()[0]
        said = [*map(str, problem["loc"]), problem["msg"].removeprefix("Value error, ")]
        raise ValueError(f"It is not a decision ({clean(': '.join(said))[:200]}).") from None
    return decision.model_copy(update={"by": clean(decision.by), "text": clean(decision.text)})


class Approval(Frozen):
    """Versions count up through a run, whatever their subjects, and at most one is undecided."""

    version: int
    subject: Subject
    items: dict[str, tuple[str, ...]]  # the plan's or the report's id; or for each step that asks, its searches
    asked_at: datetime
    reminders: int = 0
    decision: Decision | None = None
    decided_at: datetime | None = None

    @property
    def item(self) -> str:
        return next(iter(self.items))


def refusal(decision: Decision, approvals: list[Approval]) -> str:
    """Why a decision does not apply, if it doesn't."""
    waiting = next((approval for approval in approvals if not approval.decision), None)
    now = f"Version {waiting.version} ({waiting.subject}) is waiting." if waiting else "Nothing is waiting."
    if not (meant := next((approval for approval in approvals if approval.version == decision.version), None)):
        return f"There is no version {decision.version} to decide on. {now}"
    if earlier := meant.decision:
        when = f"{meant.decided_at:%Y-%m-%d %H:%M:%S} UTC"
        return f"Version {meant.version} was already {PAST[earlier.action]} by {earlier.by}, at {when}. {now}"
    if (decision.assignments, decision.entities) != (None, None) and meant.subject != "plan":
        return f"An edited plan does not fit what is asked. {now}"
    if decision.searches is not None and (meant.subject != "queries" or decision.searches.keys() - meant.items.keys()):
        return f"The edited searches do not fit what is asked. {now}"
    return ""
