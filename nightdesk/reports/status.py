"""Where a run stands, for `status`, `list` and the live view."""

from datetime import datetime

from nightdesk.domain.base import Frozen
from nightdesk.domain.claim import Check, Outcome
from nightdesk.domain.critiques import Critiques
from nightdesk.domain.manuscript import Finding, Manuscript
from nightdesk.domain.recipe import Counts, Critic
from nightdesk.domain.run import UNFINISHED, Run, Status, Usage
from nightdesk.domain.trust import Trust, trust
from nightdesk.reports.annotated import findings, tally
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
    tasks: tuple[int, int]  # of this phase: ended, and in all
    waiting: str
    specialists: tuple[SpecialistStatus, ...]
    usage: Usage
    # These take reading the evidence, so the live view goes without them.
    trust: Trust | None = None
    findings: dict[Finding, int] | None = None  # of a fact-check
    critics: dict[Critic, Outcome] | None = None
    scores: dict[str, float] | None = None  # the judge's


def summary(run: Run) -> RunSummary:
    return RunSummary(question=run.brief.question, **run.model_dump(exclude={"brief"}))


def with_verdicts(status: RunStatus, record: Record) -> RunStatus:
    dossier, checks, brief = record.appraised(), record.all(Check), record.brief
    manuscripts = record.all(Manuscript) if brief.recipe.view == "annotated" else []
    critiques = Critiques(checks)
    verdicts = {
        "trust": trust(dossier),
        "findings": next((tally(findings(manuscript, checks, dossier)) for manuscript in manuscripts), None),
        "critics": {critic: critiques.outcome(critic) for critic in brief.critics},
        "scores": critiques.scores,
    }
    return status.model_copy(update=verdicts)


def status_of(record: Record, run: Run) -> RunStatus:
    progress = record.progress()
    live = run.status in UNFINISHED
    steps = [step.id for step in run.brief.recipe.steps]
    pending = [state for state in progress.tasks if state.status == "pending" and live]
    pending.sort(key=lambda state: steps.index(state.task.step))
    alike = [state for state in progress.tasks if pending and state.task.kind == pending[0].task.kind]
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
        phase=pending[0].task.kind if pending and len(progress.tasks) > 1 else "",
        tasks=(sum(state.status != "pending" for state in alike), len(alike)),
        waiting=next((state.waiting for state in pending if state.waiting), ""),
        specialists=tuple(specialists),
        usage=record.calls.usage(),
    )
