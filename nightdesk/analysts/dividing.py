"""The assignments that code makes: all of them without a language model, and beside one those that are fixed."""

from collections.abc import Sequence

from nightdesk.analysts.aspects import split
from nightdesk.domain.assigning import questions_of, shared_out
from nightdesk.domain.brief import Brief
from nightdesk.domain.plan import SERVICES, Assignment
from nightdesk.domain.recipe import Step


def by_code(brief: Brief, step: Step, added: Sequence[str] = ()) -> list[Assignment]:
    questions = questions_of(brief, step) if step.questions else split(brief.question, brief.recipe.specialists)
    return shared_out(brief, step, list(dict.fromkeys([*questions, *added])))


def beside_the_planner(brief: Brief) -> list[Assignment]:
    """Those of the steps that the recipe fixes. And the user's private services get the question as it was asked."""
    made = [(step, assignment) for step in brief.recipe.steps_of("research") for assignment in by_code(brief, step)]
    return [assignment for step, assignment in made if not step.is_planned or assignment.role == SERVICES]
