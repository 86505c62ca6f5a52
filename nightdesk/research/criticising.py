"""One critic's reading of one draft: what code can count, and then what needs a language model."""

from typing import get_args

from nightdesk.analysts import critics
from nightdesk.checks.drafts import checks_by_place, cleared
from nightdesk.domain.annex import gathered
from nightdesk.domain.base import Nothing
from nightdesk.domain.bias import JudgedBias, counted_biases, places_to_fix
from nightdesk.domain.claim import Check
from nightdesk.domain.critiques import ANNEXED, Critiques
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.flaws import counted_flaws
from nightdesk.domain.manuscript import Manuscript
from nightdesk.domain.plan import Query
from nightdesk.domain.recipe import Critic
from nightdesk.domain.report import REVIEWED_ID, Paragraph, Report, designed
from nightdesk.domain.submission import Line, Submission, manuscript_lines, report_lines
from nightdesk.research.desk import Job


def _experiments(job: Job, dossier: Dossier) -> list[Line]:
    """Where the recipe designs them before the check."""
    recipe = job.brief.recipe
    if not any(step.id in recipe.before(job.task.step) for step in recipe.steps_of("apply")):
        return []
    said = designed(gathered(job.record.annexes().values()))
    lines = report_lines(Report(id="", answer=(Paragraph(sentences=said),)), dossier)
    return [line._replace(place=f"{ANNEXED}.{n}") for n, line in enumerate(lines)]


def _submission(job: Job) -> Submission:
    record, (name,) = job.record, job.task.targets
    dossier, today = record.appraised(), record.today
    for manuscript in record.all(Manuscript, [name]):
        return Submission(name, manuscript.title, manuscript_lines(manuscript, dossier), dossier, None, today)
    (draft,) = record.all(Report, [name])
    public = draft if name == REVIEWED_ID else cleared(draft, checks_by_place(draft, record.all(Check)), dossier)
    kept = {placed.text for placed in public.sentences()}  # the critics read only what would be published
    lines = [line for line in report_lines(draft, dossier) if line.text in kept]
    lines += _experiments(job, dossier)
    against = sum(query.purpose == "against" and not query.error for query in record.all(Query))
    return Submission(name, job.brief.question, lines, dossier, against, today)


def _not_run(job: Job, work: Submission, critic: Critic, topic: str = "") -> Check:
    cast = job.brief.cast.get(critic)
    reason = "It needs a language model." if not cast else "The model gave nothing usable, or the budget ran out."
    return work.check(critic, topic, "not_run", reason, by=str(cast.models[0]) if cast else "no model")


def _audit(job: Job, key: str, work: Submission) -> list[Check]:
    judged = work.lines and critics.biases(job.reviewer, key, work)
    checks = [*counted_biases(work), *(judged or [_not_run(job, work, "bias", name) for name in get_args(JudgedBias)])]
    lines = {line.place: line for line in work.lines}
    fixes = [
        work.check("bias", check.topic, "failed", check.reason, lines[place], check.by)
        for check in checks
        if check.outcome == "failed"
        for place in places_to_fix(check.topic, work)
    ]
    return [*checks, *fixes]


def critique(job: Job) -> None:
    def work() -> tuple[Nothing, list[Check]]:
        critic, submission, key = job.task.critic, _submission(job), job.at.key("critique")
        assert critic, "a critique task names its critic"
        if critic == "bias":
            return Nothing(), _audit(job, key, submission)
        if not submission.lines:
            judged = None
        elif critic == "judge":
            critiques = Critiques(job.record.all(Check))
            said = [*critiques.failed_biases, *(objection.checks[0] for objection in critiques.objections())]
            judged = critics.scores(job.reviewer, key, submission, said)
        else:
            judged = critics.objections(job.reviewer, key, critic, submission)
        counted = counted_flaws(submission) if critic == "red_team" else []
        return Nothing(), [*counted, *(judged or [_not_run(job, submission, critic)])]

    job.record.once(job.at.key("critique"), Nothing, work)
