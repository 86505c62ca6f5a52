"""Where a run stands, for `status`, `list` and the live view."""

from datetime import datetime

from nightdesk.domain.base import Frozen
from nightdesk.domain.recipe import Counts
from nightdesk.domain.run import UNFINISHED, Run, Status, Usage
from nightdesk.store.record import Record


class SpecialistStatus(Frozen):
    name: str
    questions: tuple[str, ...]
    state: str
    doing: str
    own: Counts
    have: Counts  # what counts toward its floors
    shares_floors: bool  # over documents, the floors are the whole run's
    floor: Counts


class RunSummary(Frozen):
    id: str
    status: Status
    reason: str
    question: str
    created_at: datetime
    ended_at: datetime | None


class RunStatus(RunSummary):
    report_path: str | None = None
    folder: str = ""
    phase: str
    waiting: str
    specialists: tuple[SpecialistStatus, ...]
    usage: Usage


def summary(run: Run) -> RunSummary:
    return RunSummary(question=run.brief.question, **run.model_dump(exclude={"brief"}))


def status_of(record: Record, run: Run) -> RunStatus:
    progress = record.progress()
    live = run.status in UNFINISHED
    steps = [step.id for step in run.brief.recipe.steps]
    pending = [state for state in progress.tasks if state.status == "pending" and live]
    pending.sort(key=lambda state: steps.index(state.task.step))
    specialists = [
        SpecialistStatus(
            name=standing.specialist,
            questions=standing.assignment.questions,
            state="stopped" if standing.state == "working" and not live else standing.state,
            doing=standing.tasks[-1].doing if live else "",
            own=standing.own,
            have=standing.counted,
            shares_floors=standing.assignment.private,
            floor=standing.floor,
        )
        for standing in progress.standings()
    ]
    return RunStatus(
        **dict(summary(run)),
        phase=pending[0].task.kind if pending else "",
        waiting=next((state.waiting for state in pending if state.waiting), ""),
        specialists=tuple(specialists),
        usage=record.calls.usage(),
    )
