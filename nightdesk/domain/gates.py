"""Gates: pure functions from the ledger to pass (None), add tasks, or stop."""

from collections.abc import Callable
from dataclasses import dataclass

from nightdesk.domain.floors import Progress, lacking
from nightdesk.domain.plan import Query, Task
from nightdesk.domain.recipe import GateName, Step
from nightdesk.domain.run import Status


@dataclass(frozen=True)
class Facts:
    progress: Progress
    queries: list[Query]
    failing_sentences: int  # in the latest draft

    @property
    def next_version(self) -> int:
        return 1 + max(state.task.version for state in self.progress.tasks)


@dataclass(frozen=True)
class Add:
    tasks: list[Task]


@dataclass(frozen=True)
class Launch:
    tasks: list[Task]


@dataclass(frozen=True)
class Stop:
    status: Status
    reason: str


def floors(facts: Facts, step: Step) -> Add | None:
    """Respawn each specialist that is below a floor and could still find more."""
    respawned = [
        standing.tasks[0].task.model_copy(
            update={
                "id": f"{standing.specialist}.{len(standing.tasks) + 1}",
                "version": facts.next_version,
                "lacks": lacking(standing.counted, standing.floor),
            }
        )
        for standing in facts.progress.standings()
        if standing.can_go_on and len(standing.tasks) <= facts.progress.brief.recipe.respawns
    ]
    return Add(respawned) if respawned else None


def evidence(facts: Facts, step: Step) -> Stop | None:
    """No report without evidence. Finding none is an answer only when the searching worked."""
    if any(claim.support == "supported" for claim in facts.progress.claims):
        return None
    worked = [query for query in facts.queries if not query.error]
    causes = [s.cause for s in facts.progress.standings() if s.cause]
    if causes or not worked:
        return Stop("failed", f"No evidence could be gathered: {causes[0] if causes else 'no search ran'}")
    searched = list(dict.fromkeys(query.text for query in worked))
    where = ", ".join(dict.fromkeys(query.connector for query in worked))
    shown = "; ".join(searched[:5]) + (f"; and {len(searched) - 5} more" if len(searched) > 5 else "")
    closed = len({url for r in facts.progress.rounds for url in r.inaccessible})
    note = f" Pages that could not be read: {closed}." if closed else ""
    return Stop("no_evidence", f"Nothing relevant was found.{note} Searched {where} for: {shown}")


def revision(facts: Facts, step: Step) -> Add | None:
    """Send failed sentences back to the writer, a bounded number of times."""
    done = sum(state.task.kind == "revise" for state in facts.progress.tasks)
    if not facts.failing_sentences or done >= facts.progress.brief.recipe.revisions:
        return None
    version = facts.next_version
    revise = Task(id=f"revise.{done + 1}", step=step.id, kind="revise", version=version)
    check = Task(id=f"{step.id}.{done + 2}", step=step.id, kind="check", version=version, depends_on=(revise.id,))
    return Add([revise, check])


GATES: dict[GateName, Callable[[Facts, Step], Add | Stop | None]] = {
    "floors": floors,
    "evidence": evidence,
    "revision": revision,
}


def next_move(facts: Facts) -> Add | Launch | Stop:
    """Walk the recipe. A step is behind us once its tasks have ended and its gates pass."""
    states = facts.progress.tasks
    for state in states:
        if state.status == "failed" and state.task.kind != "research":
            return Stop("failed", f"The {state.task.kind} step failed: {state.error}")
    ended = {state.task.id for state in states if state.status != "pending"}
    passed: set[str] = set()
    ready: list[Task] = []
    for step in facts.progress.brief.recipe.steps:
        if not passed.issuperset(step.depends_on):
            continue
        if pending := [s.task for s in states if s.task.step == step.id and s.status == "pending"]:
            ready += [task for task in pending if ended.issuperset(task.depends_on)]
            continue
        for name in step.gates:
            if decision := GATES[name](facts, step):
                return decision
        passed.add(step.id)
    return Launch(ready) if ready else Stop("failed", "The recipe ended without publishing a report.")
