"""What a role has done, as the ledger has it: the tasks that it can learn from or be tried on, and how each went."""

from collections import defaultdict
from collections.abc import Iterator

from nightdesk.domain import weaknesses
from nightdesk.domain.brief import Brief
from nightdesk.domain.claim import Claim
from nightdesk.domain.contest import Showing
from nightdesk.domain.facts import Facts
from nightdesk.domain.holdout import Exercise
from nightdesk.domain.plan import SERVICES, SURVEYOR, Task
from nightdesk.domain.run import PUBLISHED
from nightdesk.domain.source import Source
from nightdesk.service.trials import read_by
from nightdesk.store.record import Record


def sources_for(record: Record, role: str) -> list[Source]:
    """A role that worked only on the web is not handed the run's documents, nor the other way round."""
    tasks = [task for task in record.all(Task) if weaknesses.role_of(task) == role]
    private = {task.assignment.private for task in tasks if task.assignment} or {True, False}
    return [source for source in read_by([record]) if source.private in private]


def _may_be_shown(record: Record, role: str, today: Brief) -> bool:
    """Private sources go to no model provider that the user did not choose for them."""
    is_chosen = {model.url for model in today.models} <= {model.url for model in record.brief.models}
    return is_chosen or not any(source.private for source in sources_for(record, role))


def exercises(record: Record, today: dict[str, Brief]) -> Iterator[tuple[str, Exercise]]:
    """Each with its role. `today` has, for each role that is wanted, a brief with the models that would rerun it."""
    facts, brief, done = record.facts(), record.brief, defaultdict[tuple[str, str], set[str]](set)
    for task in facts.tasks:
        if (role := weaknesses.role_of(task)) in today and role != SERVICES:
            done[role, task.entity.name if task.entity else brief.question].add(task.id)
    has_read = {entry.task for entry in facts.progress.rounds if entry.read}
    shown = {role: _may_be_shown(record, role, today[role]) for role in {role for role, _ in done}}
    for (role, text), tasks in done.items():
        exercise = Exercise(text, record.id, is_repeatable=shown[role] and bool(tasks & has_read))
        if role in brief.cast:  # otherwise no model has read its instructions
            exercise.landed.update(weaknesses.landed(facts, tasks))
        yield role, exercise


def _tasks(facts: Facts, role: str) -> set[str]:
    return {task.id for task in facts.tasks if weaknesses.role_of(task) == role}


def answers(facts: Facts, role: str) -> list[Claim]:
    """A survey's best passage is no value."""
    found = weaknesses.findings_of(facts, _tasks(facts, role))
    return [claim for claim in found if role != SURVEYOR or claim.method != "quote"]


def showing(record: Record, role: str) -> Showing:
    """Of a rerun, before any criterion."""
    facts = record.facts()
    tasks, found = _tasks(facts, role), answers(facts, role)
    stood_in = record.events("over_budget", "extractive_fallback", "review_not_run")
    causes = [*(event.text for event in stood_in), *(entry.over_budget for entry in facts.progress.rounds)]
    return Showing(
        is_whole=record.run().status in (*PUBLISHED, "no_evidence")
        and all(state.status != "failed" for state in facts.progress.tasks)
        and not any(cause.endswith("budget ran out") for cause in causes),
        answers=len({claim.field or claim.id for claim in found}),
        landed=weaknesses.landed(facts, tasks),
        unchecked=weaknesses.unchecked(facts, tasks),
        fallbacks=len(stood_in),
    )
