"""Fit a recipe to one request: its inputs, the steps that have a use, and the template of its report."""

from collections.abc import Mapping, Sequence
from typing import get_args

from pydantic import ValidationError

from nightdesk.domain.brief import Inputs
from nightdesk.domain.inputs import given, holds
from nightdesk.domain.plan import PASSES
from nightdesk.domain.recipe import Given, Kind, Recipe, Step
from nightdesk.domain.recipe_rules import OPTIONAL
from nightdesk.domain.template import Citations, SourceList, Template
from nightdesk.errors import InputError
from nightdesk.files import describe
from nightdesk.recipes import Library
from nightdesk.settings import Settings

# The inputs that a kind of step reads, whether or not its recipe declares them.
_READ_BY: dict[Kind, tuple[str, ...]] = {
    "walk": ("count", "traverse_depth"),
    "tally": ("window_days", "companies", "investors"),
    "compute": ("method",),
}


def inputs_for(recipe: Recipe, values: Mapping[str, object]) -> Inputs:
    built_in = [name for kind, names in _READ_BY.items() if recipe.has(kind) for name in names]
    if unknown := [name for name in values if name not in (*recipe.inputs, *built_in)]:
        known = ", ".join(name for name in dict.fromkeys([*recipe.inputs, *built_in]) if name != "method")
        raise InputError(f"--input {unknown[0]}: the recipe {recipe.name} takes {known or 'no inputs'}.")
    declared: dict[str, Given] = {}
    for name, entry in recipe.inputs.items():
        try:
            declared[name] = given(entry, values.get(name, entry.default))
        except ValueError as error:
            raise InputError(f"--input {name}: {error}.") from None
        if entry.required and (name not in values or declared[name] in ("", ())):
            raise InputError(f"The recipe {recipe.name} needs --input {name}=…. {entry.description}".strip())
    try:
        return Inputs.model_validate({name: values[name] for name in built_in if name in values} | {"given": declared})
    except ValidationError as error:
        name, cause = describe(error)
        raise InputError(f"--{name.replace('_', '-')}: {cause}.") from None


def for_inputs(recipe: Recipe, values: Mapping[str, Given]) -> Recipe:
    """With every `when` on an input settled."""
    asking = {step.id: step.when for step in recipe.steps if step.when and step.when.input}
    off = [name for name, when in asking.items() if not holds(when, recipe.inputs[when.input], values[when.input])]
    steps = (step.model_copy(update={"when": None}) if step.id in asking else step for step in recipe.steps)
    return recipe.model_copy(update={"steps": tuple(steps)}).without(off)


def in_phases(recipe: Recipe, phases: Sequence[str]) -> tuple[Recipe, list[str]]:
    """With the steps that were not named. Those that no report can do without are done by code alone."""
    wanted = {name.strip().lower() for name in phases} - {""}
    if not wanted:
        return recipe, []
    if unknown := wanted - {name for step in recipe.steps for name in (step.id, step.kind)}:
        raise InputError(f"--phases {min(unknown)}: choose from {', '.join(step.id for step in recipe.steps)}.")
    others = [step for step in recipe.steps if not wanted & {step.id, step.kind}]
    if (finding := recipe.steps_of("research", "fill")) and all(step in others for step in finding):
        names = ", ".join(step.id for step in finding)
        raise InputError(f"--phases must name a step that finds evidence: {names}. --dry-run shows just a plan.")

    def bare(step: Step) -> Step:
        return step.model_copy(update={"model": False, "gates": ()}) if step in others else step

    gone = [step.id for step in others if step.kind in (*OPTIONAL, "fill")]
    cut = recipe.model_copy(update={"steps": tuple(map(bare, recipe.steps))}).without(gone)
    kept = {step.id for step in cut.steps if step.model or step.kind in ("plan", "discover", "publish")}
    return cut, [step.id for step in recipe.steps if step.id not in kept and (step in others or step.model)]


def improving(recipe: Recipe, is_asked: bool) -> Recipe:
    """With a step of kind improve between each two passes of a survey."""
    if not is_asked:
        raise InputError("Criteria are for --auto-improve. Add that, or leave them out.")
    if not (later := recipe.steps_of(*PASSES)[1:]):
        raise InputError(
            "--auto-improve works between the passes of a survey. For other runs, use `nightdesk improve`."
        )
    for step in later:
        recipe = recipe.with_step("improve", step, f"improve-{step.id}")
    return recipe


def template_for(library: Library, recipe: Recipe, settings: Settings, name: str, **styles: str) -> Template:
    """A flag stands over a setting, and a setting over the template's own style."""
    template = library.template(name or recipe.template or settings.template, "--template" if name else "template")
    chosen: dict[str, str] = {}
    for key, choices in (("citation_style", get_args(Citations)), ("source_list", get_args(SourceList))):
        if (value := styles[key].lower() or getattr(settings, key)) and value not in choices:
            raise InputError(f"--{key.replace('_', '-')} {value}: choose from {', '.join(choices)}.")
        chosen |= {key: value} if value else {}
    return template.model_copy(update=chosen)
