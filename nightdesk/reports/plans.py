"""A plan as people read it, in a dry run, an approval or a run's folder."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from nightdesk.domain.base import Frozen, Several
from nightdesk.domain.brief import Brief, Budget
from nightdesk.domain.plan import Plan
from nightdesk.domain.plan_rules import assumptions
from nightdesk.domain.survey import Entity
from nightdesk.domain.words import clean
from nightdesk.estimates import Estimate, estimate, of_survey
from nightdesk.reports.markup import bullets, inert


def _said(value: object) -> object:
    """Unquoted, "Heron: costs" is a mapping to YAML, and 2025 is a number."""
    if isinstance(value, dict) and len(value) == 1:
        return "".join(f"{name}: {'' if rest is None else rest}" for name, rest in value.items())
    return value if isinstance(value, list | dict) else "" if value is None else str(value)


Line = Annotated[str, BeforeValidator(_said), AfterValidator(clean)]
Lines = Several[Line]
Word = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class PlannedTask(Frozen):
    role: Annotated[str, Word]
    searches: Annotated[Literal["web", "documents", "services"] | None, Word] = None
    questions: Lines
    out_of_scope: Line = ""
    step: Line = ""


class Preview(Frozen):
    """A plan, as people read and edit it."""

    question: str
    tasks: tuple[PlannedTask, ...]
    entities: tuple[Entity, ...] = ()
    fields: tuple[str, ...] = ()
    assumptions: tuple[str, ...]
    clarifications: tuple[str, ...]
    models: tuple[str, ...]
    budget: Budget
    estimate: Estimate
    is_final: bool  # or else a model will make the real one


def preview(brief: Brief, plan: Plan, *, is_final: bool = True) -> Preview:
    return Preview(
        question=brief.question,
        tasks=[
            PlannedTask(
                role=a.role,
                searches="documents" if a.in_documents else "services" if a.private else "web",
                questions=a.questions,
                out_of_scope=a.out_of_scope,
                step=a.step,
            )
            for a in plan.assignments
        ],
        entities=plan.entities,
        fields=tuple(brief.survey.fields) if brief.survey else (),
        assumptions=(*plan.assumptions, *assumptions(brief)),
        clarifications=plan.clarifications,
        models=tuple(map(str, brief.models)),
        budget=brief.budget,
        estimate=of_survey(brief, plan.entities, is_final=is_final)
        if brief.survey
        else estimate(brief, plan.assignments, is_final=is_final),
        is_final=is_final,
    )


def caps(budget: Budget) -> str:
    money = [f"${budget.cost_usd:.4g}"] if budget.cost_usd else []
    money += [f"{budget.tokens:,} tokens"] if budget.tokens else []
    hours, minutes = budget.seconds / 3600, budget.seconds / 60
    time = (
        f"{hours:g} h"
        if hours.is_integer()
        else f"{minutes:g} min"
        if minutes.is_integer()
        else f"{budget.seconds:g} s"
    )
    return " and ".join(filter(None, (", ".join(money), f"{time} of work")))


def as_typed(text: str) -> str:
    return inert(text, keep_addresses=True)


def plan_blocks(plan: Preview) -> Iterator[str]:
    for n, task in enumerate(plan.tasks, 1):
        where, step = "the web" if task.searches == "web" else f"your {task.searches}", as_typed(task.step)
        yield f"**{n}. {task.role}**, searching {where}{step and f', in the step {step}'}"
        yield bullets(
            map(as_typed, [*task.questions, *filter(None, [task.out_of_scope and f"Leaves out: {task.out_of_scope}"])])
        )
    if plan.fields:
        named = [f"{e.name}{e.domain and f' ({e.domain})'}" for e in plan.entities]
        yield f"**Fields:** {as_typed(', '.join(plan.fields))}"
        yield from (f"**Entities: {len(named)}**", bullets(map(as_typed, named))) if named else ()
    yield from ("**It assumes**", bullets(map(as_typed, plan.assumptions)))
    if plan.clarifications:
        yield from ("**It would help to know**", bullets(map(as_typed, plan.clarifications)))
    if not plan.is_final and plan.fields:
        yield "The entities to be discovered are not known yet; `--approve plan` shows them before they are researched."
    elif not plan.is_final:
        yield "No model was asked. Its planner will divide the work its own way; `--approve plan` shows that first."
    yield f"Estimate: {plan.estimate}. Capped at {caps(plan.budget)}."
