"""The assignments that code makes: those of the steps whose roles or questions a recipe fixes."""

from collections.abc import Sequence

from nightdesk.domain.brief import Brief
from nightdesk.domain.inputs import filled
from nightdesk.domain.plan import DOCUMENTS, SERVICES, Assignment, Plan
from nightdesk.domain.recipe import Given, Step
from nightdesk.domain.words import stems

_MOST_QUESTIONS = 10


def questions_of(brief: Brief, step: Step, ideas: Sequence[str] = ()) -> list[str]:
    values: dict[str, Given] = {**brief.inputs.given, "question": brief.question, "idea": tuple(ideas)}
    return list(dict.fromkeys(text for form in step.questions for text in filled(form, values)))[:_MOST_QUESTIONS]


def shared_out(brief: Brief, step: Step, questions: Sequence[str]) -> list[Assignment]:
    """Over documents, specialists divide the questions, unless roles are named. On the web, each role has them all."""
    named, made = step.roles or brief.focus, list[Assignment]()
    if brief.documents and step.searches != "web":
        made += [Assignment(role=role, questions=questions, private=True) for role in named]
        made += [Assignment(role=DOCUMENTS, questions=(text,), private=True) for text in questions if not named]
    if brief.connectors and step.searches != "documents":
        first, *others = named or brief.recipe.roles
        cued = [role for role in others if stems(" ".join(brief.roles[role].cues)) & stems(brief.question)]
        roles = named or (first, *cued)[: brief.recipe.specialists]
        made += [Assignment(role=r, questions=questions, out_of_scope=brief.roles[r].exclusions) for r in roles]
    if brief.services and step.searches == "all":
        made.append(Assignment(role=SERVICES, questions=questions, private=True))
    where = {"step": "" if step.is_planned else step.id}
    return [assignment.model_copy(update=where) for assignment in made if questions]


def step_for(brief: Brief, assignment: Assignment) -> str:
    steps = brief.recipe.steps_of("research")
    return assignment.step or next((step for step in steps if step.is_planned), steps[0]).id


def of_plan(brief: Brief, step: Step, plan: Plan) -> list[Assignment]:
    return [assignment for assignment in plan.assignments if step_for(brief, assignment) == step.id]
