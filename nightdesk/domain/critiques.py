"""Read the critics' checks: what each last said, which objections stand, and whether the report is kept."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, get_args

from nightdesk.domain.claim import Check, Outcome
from nightdesk.domain.plan import Task
from nightdesk.domain.recipe import Critic, Rules

CRITIC_NAMES: dict[Critic, str] = {
    "red_team": "red team",
    "skeptic": "skeptic",
    "regulator": "regulator",
    "practitioner": "practitioner",
    "bias": "bias audit",
    "judge": "judge",
}
ANNEXED = "annex"  # begins the place of a line that critics read and the writer cannot revise
CRASHED = "nobody"
ENSEMBLE: tuple[Critic, ...] = ("skeptic", "regulator", "practitioner")


def draft_of(check: Check) -> str:
    return check.subject.partition("/")[0]


def place_of(check: Check) -> str:
    return check.subject.partition("/")[2]


def to_fix(draft: str, checks: Iterable[Check]) -> dict[str, str]:
    """What is wrong at each place of a draft, worded to follow "it"."""
    problems: dict[str, list[str]] = defaultdict(list)
    for check in checks:
        if (
            check.outcome == "failed"
            and draft_of(check) == draft
            and place_of(check).partition(".")[0] not in ("", ANNEXED)
        ):
            objection = f"drew an objection on {check.topic} ({check.reason})"
            problems[place_of(check)].append(check.reason if check.kind == "grounding" else objection)
    return {place: ", and ".join(found) for place, found in problems.items()}


def unread(task: Task) -> Check:
    """For a critic that crashed, so that its word on an earlier draft is not taken for its word on this one."""
    assert task.critic
    reason = "It failed to run; the notes give the cause."
    return Check(id=task.id, kind=task.critic, subject=task.targets[0], outcome="not_run", by=CRASHED, reason=reason)


class Objection(NamedTuple):
    """What one or more critics hold against one sentence, or against the whole."""

    checks: list[Check]  # the gravest first

    @property
    def critics(self) -> list[str]:
        return list(dict.fromkeys(check.kind for check in self.checks))

    @property
    def is_serious(self) -> bool:
        return self.checks[0].outcome == "failed"


@dataclass(frozen=True)
class Critiques:
    checks: Sequence[Check]  # all of the run's, in order

    @cached_property
    def _latest(self) -> dict[str, list[Check]]:
        """Each critic's checks of the last draft that it read."""
        mine = [check for check in self.checks if check.kind in get_args(Critic)]
        last = {check.kind: draft_of(check) for check in mine}
        return {kind: [c for c in mine if c.kind == kind and draft_of(c) == draft] for kind, draft in last.items()}

    def of(self, critic: Critic) -> list[Check]:
        return self._latest.get(critic, [])

    def has_failed(self, critic: Critic) -> bool:
        """Whether the critic failed the report."""
        return any(check.outcome == "failed" for check in self.of(critic))

    def is_unheard(self, critic: Critic, needs_model: bool) -> bool:
        lost = [check.by for check in self.of(critic) if check.outcome == "not_run" and check.by != "code"]
        return CRASHED in lost or (needs_model and bool(lost))

    def outcome(self, critic: Critic) -> Outcome:
        """A pass only if its language model ran too."""
        outcomes = {check.outcome for check in self.of(critic) if (check.outcome, check.by) != ("not_run", "code")}
        worst_first: tuple[Outcome, ...] = ("failed", "warned", "not_run", "passed")
        return next((outcome for outcome in worst_first if outcome in outcomes), "not_run")

    def objections(self, critics: Iterable[Critic] = ("red_team", *ENSEMBLE)) -> list[Objection]:
        """Those on which most critics agree come first."""
        groups: dict[str, list[Check]] = defaultdict(list)
        for check in (check for critic in critics for check in self.of(critic)):
            if check.topic and check.outcome in ("failed", "warned"):
                groups[check.text or check.topic].append(check)
        found = [Objection(sorted(group, key=lambda check: check.outcome != "failed")) for group in groups.values()]
        return sorted(found, key=lambda objection: (-len(objection.critics), not objection.is_serious))

    @property
    def scores(self) -> dict[str, float]:
        return {check.topic: check.score for check in self.of("judge") if check.score is not None}

    def grounds_to_discard(self, rules: Rules, mean_probability: float) -> list[str]:
        grounds = [
            f"the {CRITIC_NAMES[critic]} failed it" for critic in ("red_team", *ENSEMBLE) if self.has_failed(critic)
        ]
        least = rules.actionability + (mean_probability < rules.shaky_probability)
        if (score := self.scores.get("actionability")) is not None and score < least:
            grounds.append(f"the judge gave {score:g} of 10 for actionability, and it needs {least:g}")
        return grounds

    @property
    def failed_biases(self) -> list[Check]:
        return [check for check in self.of("bias") if check.outcome == "failed" and not place_of(check)]
