"""A new edition of a run: the tasks that make good what it lacks, or that answer a reader's feedback.

Finished work stays. Only the steps after the earliest one that is taken up again are done afresh.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from nightdesk.domain.critiques import Critiques
from nightdesk.domain.facts import Facts
from nightdesk.domain.floors import lacking
from nightdesk.domain.manuscript import Manuscript
from nightdesk.domain.plan import Assignment, Task, batches, current, latest, single_tasks
from nightdesk.domain.recipe import Kind
from nightdesk.domain.registration import tested
from nightdesk.domain.report import Report
from nightdesk.domain.words import is_english


@dataclass(frozen=True)
class Edition:
    tasks: list[Task] = field(default_factory=list)
    again: list[str] = field(default_factory=list)  # failed tasks, which go on from their last finished step
    dropped: list[str] = field(default_factory=list)  # tasks that the new ones replace
    void: list[str] = field(default_factory=list)  # checks that never ran, whose ids real ones will take


def _new(facts: Facts, task: Task, **changes: object) -> Task:
    edition = facts.edition + 1
    name = f"{task.id.partition('~')[0]}~{edition}"
    return task.model_copy(update={"id": name, "version": facts.next_version, "edition": edition} | changes)


def _first(facts: Facts, kind: Kind) -> Task:
    return _new(facts, next(task for task in single_tasks(facts.brief.recipe) if task.kind == kind))


def _completed(facts: Facts, edition: Edition, steps: Collection[str] = ()) -> Edition:
    """With a fresh task for each later step that has been begun."""
    states, touched = facts.progress.tasks, {*steps, *(task.step for task in edition.tasks)}
    touched |= {state.task.step for state in states if state.task.id in edition.again}
    later: set[str] = set()
    for step in facts.brief.recipe.steps:
        later |= {step.id} if (touched | later) & set(step.depends_on) else set()
    begun = {state.task.step for state in states if state.status != "pending"} & later
    fresh = {task.step: _new(facts, task) for task in single_tasks(facts.brief.recipe) if task.step in begun}
    overtaken = [s.task.id for s in states if s.task.step in fresh and s.status in ("pending", "failed")]
    return Edition(
        tasks=[*(task for task in edition.tasks if task.step not in fresh), *fresh.values()],
        again=[name for name in edition.again if name not in overtaken],
        dropped=[*edition.dropped, *overtaken],
        void=edition.void,
    )


def _research(facts: Facts, unweighed: bool) -> list[Task]:
    """`unweighed` says that the analysis or the writing went without its model."""
    short = [standing for standing in facts.progress.standings() if standing.state == "short"]
    tasks = [_new(facts, s.tasks[0].task, lacks=lacking(s.counted, s.floor) or "no findings") for s in short]
    untested = [test.name for test in tested(facts.brief.registration, facts.checks) if not test.ran]
    tasks += [_new(facts, s.task) for s in facts.progress.tasks if s.task.id in untested and s.status == "done"]
    return tasks + ([_first(facts, "analyse")] if unweighed and facts.brief.recipe.has("analyse") else [])


def _unreviewed(facts: Facts) -> bool:
    cited = facts.draft.cited if facts.drafts and isinstance(facts.draft, Report) and facts.brief.adversary else []
    dossier = facts.dossier
    return any(dossier.appraisals[n].verdict == "pending" and is_english(dossier.by_id[n].text) for n in cited)


def _unchecked(facts: Facts) -> tuple[list[Task], list[str]]:
    assert isinstance(facts.draft, Manuscript)
    ran = {check.subject for check in facts.checks if check.outcome != "not_run"}
    done = [state.task for state in facts.progress.tasks if state.task.kind == "verify" and state.status == "done"]
    places = list(dict.fromkeys(place for task in done for place in task.targets if place not in ran))
    parts = enumerate(batches(places), 1)
    return [_new(facts, done[0].model_copy(update={"id": f"verify.{n}"}), targets=part) for n, part in parts], places


def _unsurveyed(facts: Facts) -> list[Task]:
    """One that was dropped starts afresh: it may have stored the very timeout that made it late."""
    hampered = {entry.task for entry in facts.progress.rounds if entry.fault or entry.over_budget}
    return [
        _new(facts, state.task)
        for state in current(facts.progress.tasks)
        if (state.status == "dropped" and state.error)
        or (state.status == "done" and state.task.id in hampered)
        or (state.task.kind == "discover" and facts.plans and not facts.plan.entities)
    ]


def retried(facts: Facts, *, unweighed: bool) -> Edition | None:
    """None when more work would not help."""
    brief, states = facts.brief, facts.progress.tasks
    unheard = [critic for critic in brief.critics if Critiques(facts.checks).is_unheard(critic, critic in brief.cast)]
    dropped = [state.task.id for state in states if state.task.critic in unheard]
    void = [check.id for check in facts.checks if check.kind in unheard and check.outcome == "not_run"]
    again = [state.task.id for state in states if state.status == "failed" and state.task.id not in dropped]
    steps = {state.task.step for state in states if state.task.id in dropped}
    tasks: list[Task] = []
    if brief.recipe.view == "general":
        tasks = _research(facts, unweighed)
        steps |= {brief.recipe.step_of("check").id} if facts.reports and _unreviewed(facts) else set()
    elif brief.recipe.view == "annotated":
        tasks, void = _unchecked(facts)
    elif brief.survey:
        tasks = _unsurveyed(facts)
    short = {name for name, annex in facts.annexes().items() if annex.shortfalls}
    tasks += [_new(facts, state.task) for state in states if state.task.id in short]
    if not (tasks or again or steps or any(state.status == "pending" for state in states)):
        return None
    return _completed(facts, Edition(tasks, again, dropped, void), steps)


def revised(facts: Facts, question: str, feedback: str) -> list[Task]:
    """A reader sent the report back: research the point wherever the run has searched, then write again."""
    step, tasks = facts.brief.recipe.step(latest(facts.progress.tasks, "research").step), []
    assignments = [standing.assignment for standing in reversed(facts.progress.standings())]
    roles = {(assignment.private, assignment.in_documents): assignment.role for assignment in assignments}
    for n, ((private, _), role) in enumerate(sorted(roles.items()), 1):
        assignment = Assignment(role=role, questions=(question,), private=private, fills="feedback")
        task = _new(facts, facts.task(step, "research", f"feedback-{n}", assignment=assignment, feedback=feedback))
        tasks.append(task.model_copy(update={"specialist": task.id}))
    return _completed(facts, Edition(tasks)).tasks
