"""The steps that decide what a run does next: making the plan, applying the gates, and taking a person's decision."""

from collections.abc import Sequence

from nightdesk.analysts.analyst import Feedback
from nightdesk.analysts.extractive import Extractive, in_services
from nightdesk.domain.approval import Decision
from nightdesk.domain.base import Nothing
from nightdesk.domain.critiques import unread
from nightdesk.domain.gates import Add, Ask, Stop, next_move
from nightdesk.domain.messages import Attention, Finished, Move, Ready
from nightdesk.domain.plan import Plan, Task, failures_in_a_row, without_repeats
from nightdesk.domain.plan_rules import plan_fault
from nightdesk.domain.run import UNFINISHED
from nightdesk.errors import Asking, Paused
from nightdesk.research.desk import Job

# Task failures in a row.
SLOW_DOWN_AFTER, PAUSE_AFTER = 3, 6


def plan(job: Job) -> None:
    def work() -> tuple[Nothing, list[Plan]]:
        notes = [state.task.feedback for state in job.record.tasks() if state.task.feedback]
        feedback = Feedback(job.record.all(Plan)[-1], notes) if notes else None
        # A model has nothing to plan where the recipe fixes the questions, or there are only private services.
        brief = job.brief
        analyst = job.analyst if (brief.connectors or brief.documents) and not brief.asks else Extractive(brief)
        made = analyst.plan(job.at.key("plan"), feedback)
        assignments = without_repeats([*made.assignments, *in_services(brief)])
        return Nothing(), [made.model_copy(update={"id": job.task.id, "assignments": tuple(assignments)})]

    job.record.once(job.at.key("plan"), Nothing, work)


def advance(job: Job, finished: Sequence[Finished]) -> Move:
    """Note the tasks that ended, apply the gates, and give the tasks that can run. None: the run is over."""
    record = job.record
    for entry in (entry for entry in finished if not entry.stopped):
        if entry.error:
            record.add([unread(task) for task in record.all(Task, [entry.task]) if task.critic])
        record.finish_task(entry.task, entry.error)
    if (status := record.run().status) not in UNFINISHED:
        return Move(status=status)
    while isinstance(move := next_move(record.facts()), Add):
        record.add(move.tasks)
    if isinstance(move, Ask):
        record.approvals.ask(move.subject, move.item)
        raise Asking(f"The {move.subject} awaits approval.")
    if isinstance(move, Stop):
        record.end(move.status, move.reason, move.report)
        return Move(status=record.run().status)
    tasks = record.tasks()
    if (failures := failures_in_a_row(tasks, record.last_told("resume", "retry"))) >= PAUSE_AFTER:
        last = max(tasks, key=lambda state: state.ended_at or 0).error.rstrip(".")
        reason = f"{failures} tasks failed in a row, the last with {last}. To go on: nightdesk resume {record.id}"
        record.pause(reason)
        raise Paused(reason)
    ready = [
        Ready(task=t.id, kind=t.kind, private=bool(t.assignment and t.assignment.in_documents)) for t in move.tasks
    ]
    return Move(status=status, ready=ready, at_once=1 if failures >= SLOW_DOWN_AFTER else job.brief.recipe.parallel)


def attend(job: Job) -> Attention:
    return job.record.approvals.attend()


def decide(job: Job, decision: Decision) -> str:
    """Gives the reason for refusing it, if there is one."""
    fault = "" if decision.assignments is None else plan_fault(job.brief, decision.assignments)
    return job.record.approvals.decide(decision, fault and f"The edited plan cannot run: {fault}.")
