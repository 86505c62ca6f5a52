"""From claims to a published report: analyse, write, check, revise, publish."""

from dataclasses import replace
from typing import get_args

from nightdesk.checks.drafts import check_draft, checks_by_place, cleared
from nightdesk.domain.annex import gathered
from nightdesk.domain.base import Nothing
from nightdesk.domain.changes import Change
from nightdesk.domain.claim import Check
from nightdesk.domain.critiques import to_fix
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.gaps import gaps
from nightdesk.domain.plan import latest
from nightdesk.domain.recipe import Annexing
from nightdesk.domain.report import PUBLISHED_ID, Outline, Report
from nightdesk.reports.method import losses, method, shortfalls
from nightdesk.reports.reviews import reviews, unchecked, unheard, unreviewed
from nightdesk.research.desk import Job
from nightdesk.research.rechecking import comparison
from nightdesk.store.record import Row

_REFUTED = 3.0  # logits of relevance


def _dossier(job: Job) -> Dossier:
    """A refuted claim is still there to be cited, with its mark, but no longer leads."""
    dossier = job.record.appraised()
    claims = [
        claim.model_copy(update={"relevance": claim.relevance - _REFUTED})
        if dossier.appraisals[claim.id].verdict == "refuted"
        else claim
        for claim in dossier.claims
    ]
    return replace(dossier, claims=sorted(claims, key=lambda claim: -claim.relevance))


def analyse(job: Job) -> None:
    def work() -> tuple[Outline, list[Report]]:
        assignments = [state.task.assignment for state in job.record.tasks() if state.task.assignment]
        questions = dict.fromkeys(question for assignment in assignments for question in assignment.questions)
        return job.analyst.analyse(job.at.key("analyse"), _dossier(job), list(questions)), []

    job.record.once(job.at.key("analyse"), Outline, work)


def write(job: Job) -> None:
    def work() -> tuple[Nothing, list[Report]]:
        analysed = job.at.model_copy(update={"task": latest(job.record.tasks(), "analyse").id})
        outline = job.record.result(analysed.key("analyse"), Outline)
        draft = job.analyst.write(job.at.key("write"), _dossier(job), outline)
        return Nothing(), [draft.model_copy(update={"id": job.task.id})]

    job.record.once(job.at.key("write"), Nothing, work)


def check(job: Job) -> None:
    def work() -> tuple[Nothing, list[Check]]:
        draft, earlier, grounding = job.record.drafts()[-1], job.record.all(Check), job.grounding("writer")
        return Nothing(), check_draft(
            job.at.key("check"), draft, _dossier(job), grounding, earlier, job.brief.registration
        )

    job.record.once(job.at.key("check"), Nothing, work)


def revise(job: Job) -> None:
    def work() -> tuple[Nothing, list[Report]]:
        draft = job.record.drafts()[-1]
        failures = to_fix(draft.id, job.record.all(Check))
        revised = job.analyst.revise(job.at.key("revise"), _dossier(job), draft, failures)
        return Nothing(), [revised.model_copy(update={"id": job.task.id})]

    job.record.once(job.at.key("revise"), Nothing, work)


def _research_report(job: Job, dossier: Dossier) -> Report:
    record, drafts = job.record, job.record.drafts()
    drafts = drafts[[draft.id for draft in drafts].index(latest(record.tasks(), "write").id) :]
    checks = checks_by_place(drafts[-1], record.all(Check))
    report = cleared(drafts[-1], checks, dossier)
    planned = [s.assignment for s in record.progress().standings()]
    left = gaps(job.brief, planned, dossier, record.today)
    notes = {
        "shortfalls": (*shortfalls(record), *losses(drafts, report), *unreviewed(record, report, dossier)),
        "method": (*method(record, checks.values()), *reviews(record)),
        "gaps": tuple(dict.fromkeys(gap.said for gap in left if gap.kind not in ("question", "dimension"))),
    }
    return report.model_copy(update=notes)


def _annexed(job: Job, report: Report) -> Report:
    annex, last = gathered(job.record.annexes().values()), {state.task.kind: state for state in job.record.tasks()}
    failed = [kind for kind in get_args(Annexing) if kind in last and last[kind].status == "failed"]
    missing = [
        f"The {kind} step failed, so its part of the report is missing. The notes give the cause." for kind in failed
    ]
    notes = {"shortfalls": (*report.shortfalls, *annex.shortfalls, *missing), "method": (*report.method, *annex.method)}
    return report.model_copy(update=notes | {"annex": annex})


def publish(job: Job) -> None:
    """Make the report as it will be read. The last gate releases it."""
    record, edition = job.record, job.task.edition

    def work() -> tuple[Nothing, list[Row]]:
        if (view := job.brief.recipe.view) == "general":
            report = _research_report(job, dossier := _dossier(job))
        elif view == "trends":
            dossier, report = record.appraised(), Report(id=PUBLISHED_ID)
        else:
            dossier = record.appraised()
            lacks = unchecked(record) if view == "annotated" else unheard(record)
            report = Report(id=PUBLISHED_ID, shortfalls=tuple(lacks), method=tuple(reviews(record)))
        name = PUBLISHED_ID + (f".{edition}" if edition > 1 else "")
        report = _annexed(job, report).model_copy(
            update={"id": name, "appraisals": dossier.appraisals, "ratings": dossier.ratings}
        )
        compared = job.brief.previous and job.desk.ledger.has(job.brief.previous)
        return Nothing(), [report, *(comparison(job).new(report, record.all(Change)) if compared else [])]

    record.once(job.at.key("publish"), Nothing, work)
