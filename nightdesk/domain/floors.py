"""Depth floors, counted from the ledger."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from nightdesk.domain.brief import Brief
from nightdesk.domain.claim import Claim, findings
from nightdesk.domain.plan import Assignment, Round, TaskState
from nightdesk.domain.platforms import PLATFORMS, WEB
from nightdesk.domain.recipe import Counts
from nightdesk.domain.words import count_words

UNITS = {"words": "words of findings", "sources": "sources read", "quotes": "quotes", "pairs": "query pairs"}
UNITS |= {name: platform.unit for name, platform in PLATFORMS.items()}
State = Literal["working", "met", "exhausted", "short", "failed"]


def lacking(have: Counts, floor: Counts) -> str:
    """The floors that are missed, in words. Empty when all are met."""
    return ", ".join(
        f"{getattr(have, name)} of {getattr(floor, name)} {unit}"
        for name, unit in UNITS.items()
        if getattr(have, name) < getattr(floor, name)
    )


def applies(platform: str, brief: Brief) -> bool:
    return any(name in brief.connectors or (name == WEB and brief.open_web) for name in PLATFORMS[platform].connectors)


def floor_of(assignment: Assignment, brief: Brief) -> Counts:
    if assignment.fills or (assignment.step and "floors" not in brief.recipe.step(assignment.step).gates):
        return Counts()
    own = () if assignment.private else brief.roles[assignment.role].platforms
    waived = {name: 0 for name in PLATFORMS if name not in own or not applies(name, brief)}
    return brief.recipe.floors[brief.depth].model_copy(update=waived)


@dataclass(frozen=True)
class Standing:
    """Where one specialist stands, over its first task and its respawns."""

    specialist: str
    assignment: Assignment
    tasks: list[TaskState]
    own: Counts
    counted: Counts  # over local documents, the whole run's
    floor: Counts
    state: State
    cause: str  # the fault or budget that held it back
    can_go_on: bool


@dataclass(frozen=True)
class Progress:
    """The rows of a run's ledger that floors and gates are computed from."""

    brief: Brief
    tasks: list[TaskState]
    rounds: list[Round]
    claims: list[Claim]

    def count(self, specialists: Collection[str]) -> Counts:
        rounds = [r for r in self.rounds if r.specialist in specialists]
        found = findings(claim for claim in self.claims if claim.specialist in specialists)
        quotes = {evidence.quote for claim in found for evidence in claim.evidence}
        return Counts(
            words=sum(map(count_words, quotes)),
            sources=len({source for r in rounds for source in r.read}),
            quotes=len(quotes),
            pairs=sum(r.pairs for r in rounds),
            **{name: len({mark for r in rounds for mark in r.platforms.get(name, ())}) for name in PLATFORMS},
        )

    def standings(self, step: str = "") -> list[Standing]:
        """Of one step's specialists, or of all."""
        assigned = {s.task.specialist: s.task.assignment for s in self.tasks if s.task.assignment}
        documents = self.count([name for name, assignment in assigned.items() if assignment.in_documents])
        wanted = {s.task.specialist for s in self.tasks if step in ("", s.task.step)}
        return [self._standing(name, assignment, documents) for name, assignment in assigned.items() if name in wanted]

    def _standing(self, name: str, assignment: Assignment, documents: Counts) -> Standing:
        tasks = [state for state in self.tasks if state.task.specialist == name]
        # What held it back before a retry no longer does.
        current = {state.task.id for state in tasks if state.task.edition == tasks[-1].task.edition}
        rounds = [r for r in self.rounds if r.task in current]
        own, floor = self.count([name]), floor_of(assignment, self.brief)
        counted = documents if assignment.in_documents and not assignment.fills else own
        exhausted = bool(rounds) and rounds[-1].exhausted
        over_budget = rounds[-1].over_budget if rounds else ""
        cause = tasks[-1].error or over_budget or next((r.fault for r in reversed(rounds) if r.fault), "")
        state: State
        if tasks[-1].status != "done":
            state = "failed" if tasks[-1].status == "failed" else "working"
        elif not lacking(counted, floor) and (own.quotes or not cause):
            state = "met"
        else:
            state = "exhausted" if exhausted and not cause else "short"
        # With nothing found and no search answered, the service was never there: say so now, not three respawns on.
        can_go_on = state == "short" and not exhausted and not over_budget and any(r.tried or r.read for r in rounds)
        return Standing(name, assignment, tasks, own, counted, floor, state, cause, can_go_on)

    def has_enough(self, specialist: str) -> bool:
        """Whether a specialist may stop after the round that it has just finished."""
        everyone = self.standings()
        me = next(standing for standing in everyone if standing.specialist == specialist)
        if not me.assignment.in_documents or len(me.tasks) > 1:
            return not lacking(me.counted, me.floor)
        # Its own share of the run's floors, so that what it reads doesn't depend on its siblings' speed.
        sharing = sum(standing.assignment.in_documents and not standing.assignment.fills for standing in everyone)
        return not lacking(me.own, Counts(**{name: -(-value // sharing) for name, value in me.floor}))
