"""From claims to a published report: analyse, write, check, revise, publish."""

from nightdesk.checks.drafts import check_draft, checks_by_place, cleared
from nightdesk.domain.base import Nothing
from nightdesk.domain.claim import Check, Claim, findings
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.report import PUBLISHED_ID, Outline, Report
from nightdesk.reports.method import losses, method, shortfalls
from nightdesk.research.desk import Job


def _dossier(job: Job) -> Dossier:
    return job.record.dossier(findings(job.record.all(Claim)))


def analyse(job: Job) -> None:
    def work() -> tuple[Outline, list[Report]]:
        assignments = [state.task.assignment for state in job.record.tasks() if state.task.assignment]
        questions = dict.fromkeys(question for assignment in assignments for question in assignment.questions)
        return job.analyst.analyse(job.at.key("analyse"), _dossier(job), list(questions)), []

    job.record.once(job.at.key("analyse"), Outline, work)


def write(job: Job) -> None:
    def work() -> tuple[Nothing, list[Report]]:
        analysed = job.at.model_copy(update={"task": job.brief.recipe.step_of("analyse").id})
        outline = job.record.result(analysed.key("analyse"), Outline)
        draft = job.analyst.write(job.at.key("write"), _dossier(job), outline)
        return Nothing(), [draft.model_copy(update={"id": job.task.id})]

    job.record.once(job.at.key("write"), Nothing, work)


def check(job: Job) -> None:
    def work() -> tuple[Nothing, list[Check]]:
        return Nothing(), check_draft(job.record.all(Report)[-1], _dossier(job), job.checker)

    job.record.once(job.at.key("check"), Nothing, work)


def revise(job: Job) -> None:
    def work() -> tuple[Nothing, list[Report]]:
        draft = job.record.all(Report)[-1]
        checks = checks_by_place(draft, job.record.all(Check))
        failures = {place: entry.reason for place, entry in checks.items() if entry.outcome == "failed"}
        revised = job.analyst.revise(job.at.key("revise"), _dossier(job), draft, failures)
        return Nothing(), [revised.model_copy(update={"id": job.task.id})]

    job.record.once(job.at.key("revise"), Nothing, work)


def publish(job: Job) -> None:
    record = job.record

    def work() -> tuple[Nothing, list[Report]]:
        drafts = record.all(Report)
        draft = drafts[-1]
        checks = checks_by_place(draft, record.all(Check))
        report = cleared(draft, checks, _dossier(job))
        lacks = (*shortfalls(record), *losses(drafts, report))
        notes = {"shortfalls": lacks, "method": tuple(method(record, checks.values()))}
        return Nothing(), [report.model_copy(update=notes)]

    record.once(job.at.key("publish"), Nothing, work)
    (report,) = record.all(Report, [PUBLISHED_ID])
    record.end("partial" if report.shortfalls else "done", " ".join(report.shortfalls))
