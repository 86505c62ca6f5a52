"""The steps that decide what a run does next: making the plan, and applying the gates."""

from collections import Counter
from collections.abc import Sequence

from nightdesk.domain.base import Nothing
from nightdesk.domain.claim import Check
from nightdesk.domain.critiques import unread
from nightdesk.domain.gates import Add, Facts, Stop, next_move
from nightdesk.domain.manuscript import Manuscript
from nightdesk.domain.messages import Finished, Ready
from nightdesk.domain.plan import Query, Task, without_repeats
from nightdesk.domain.report import Report
from nightdesk.domain.run import UNFINISHED
from nightdesk.research.desk import Job


def plan(job: Job) -> None:
    def work() -> tuple[Nothing, list[Task]]:
        step = job.brief.recipe.step_of("research").id
        tasks, counts = [], Counter[str]()
        for assignment in without_repeats(job.analyst.plan(job.at.key("plan"))):
            counts[assignment.role] += 1
            name = f"{assignment.role}-{counts[assignment.role]}"
            tasks.append(Task(id=name, step=step, kind="research", assignment=assignment, specialist=name))
        return Nothing(), tasks

    job.record.once(job.at.key("plan"), Nothing, work)


def _facts(job: Job) -> Facts:
    record = job.record
    manuscripts, reports = record.all(Manuscript), record.all(Report)
    return Facts(
        record.progress(), record.all(Query), record.all(Check), manuscripts or reports, record.today, record.appraised
    )


def advance(job: Job, finished: Sequence[Finished]) -> list[Ready]:
    """Note the tasks that ended, apply the gates, and give the tasks that can run. None: the run is over."""
    for entry in finished:
        status = "failed" if entry.error else "done"
        if entry.error:
            job.record.add([unread(task) for task in job.record.all(Task, [entry.task]) if task.critic])
        job.record.update_task(entry.task, status=status, error=entry.error, doing="", waiting="")
    if job.record.run().status not in UNFINISHED:
        return []
    while isinstance(move := next_move(_facts(job)), Add):
        job.record.add(move.tasks)
    if isinstance(move, Stop):
        job.record.end(move.status, move.reason)
        return []
    return [
        Ready(task=task.id, kind=task.kind, private=bool(task.assignment and task.assignment.private))
        for task in move.tasks
    ]
