"""From claims to a published report: analyse, write, check, revise, publish."""

from dataclasses import replace
from typing import get_args

from nightdesk.checks.drafts import check_draft, checks_by_place, cleared
from nightdesk.domain import ideas
from nightdesk.domain.annex import Annex, gathered
from nightdesk.domain.base import Nothing
from nightdesk.domain.changes import Change
from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.critiques import to_fix
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.gaps import gaps
from nightdesk.domain.plan import Round, latest
from nightdesk.domain.recipe import Annexing
from nightdesk.domain.report import PUBLISHED_ID, Outline, Report
from nightdesk.domain.tabling import lines_of
from nightdesk.errors import Ended
from nightdesk.reports import survey
from nightdesk.reports.method import losses, method, shortfalls
from nightdesk.reports.reviews import reviews, unchecked, unheard, unreviewed
from nightdesk.research.desk import Job
from nightdesk.research.recalling import take_in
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
        take_in(job, list(questions))
        asked = questions or dict.fromkeys(claim.question for claim in job.record.all(Claim))
        return job.analyst.analyse(job.at.key("analyse"), _dossier(job), list(asked)), []

    job.record.once(job.at.key("analyse"), Outline, work)


def ideate(job: Job) -> None:
    def work() -> tuple[Annex, list[Row]]:
        if not (reply := job.reviewer.ideas(job.at.key("ideate"), _dossier(job))):
            job.record.end("failed", "The model gave no usable ideas, or the budget ran out. The notes give the cause.")
            raise Ended("There are no ideas.")
        said = [f"{reply[1]} proposed and ranked the ideas."]
        if job.brief.recipe.has("research") and reply[0][0].private:
            said.append("They draw on private material, so the first was validated only in what had been read already.")
        return Annex(ideas=reply[0], method=said), []

    job.record.once(job.at.key("ideate"), Annex, work)


def _draft(job: Job) -> Report:
    dossier = _dossier(job)
    if job.brief.recipe.has("ideate"):
        own = {standing.specialist for standing in job.record.progress().standings()}
        found = [claim for claim in dossier.claims if claim.specialist in own] if own else None
        # What validation found again may now lead the claim that an idea cites.
        leads = {name: a.claim for a in dossier.appraisals.values() for name in (a.claim, *a.merged)}
        made = [
            idea.model_copy(update={part: [leads[n] for n in getattr(idea, part)] for part in ("premises", "why_now")})
            for idea in gathered(job.record.annexes().values()).ideas
        ]
        return ideas.as_report(made, dossier, found)
    analysed = job.at.model_copy(update={"task": latest(job.record.tasks(), "analyse").id})
    return job.analyst.write(job.at.key("write"), dossier, job.record.result(analysed.key("analyse"), Outline))


def write(job: Job) -> None:
    def work() -> tuple[Nothing, list[Report]]:
        return Nothing(), [_draft(job).model_copy(update={"id": job.task.id})]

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
    report = ideas.only_whole(report) if job.brief.recipe.has("ideate") else report
    planned = [s.assignment for s in record.progress().standings()]
    left = gaps(job.brief, planned, dossier, record.today)
    notes = {
        "shortfalls": (*shortfalls(record), *losses(drafts, report), *unreviewed(record, report, dossier)),
        "method": (*method(record, checks.values()), *reviews(record)),
        "gaps": tuple(dict.fromkeys(gap.said for gap in left if gap.kind not in ("question", "dimension"))),
    }
    return report.model_copy(update=notes)


def _annexed(job: Job, report: Report) -> Report:
    annex, last = (
        gathered([report.annex, *job.record.annexes().values()]),
        {state.task.kind: state for state in job.record.tasks()},
    )
    failed = [kind for kind in get_args(Annexing) if kind in last and last[kind].status == "failed"]
    only = f"--phases left out {', '.join(job.brief.left_out)}. Code alone did what a report cannot do without."
    missing = [only] * bool(job.brief.left_out) + [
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
        elif job.brief.survey:
            dossier = record.appraised(also=(name for entry in record.all(Round) for name in entry.read[:3]))
            annex = Annex(lines=lines_of(job.brief.survey, record.progress(), dossier))
            report = Report(id="", annex=annex, shortfalls=[*survey.lacks(record)], method=[*survey.method(record)])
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
