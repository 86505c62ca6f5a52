"""Whether a recipe can run. Each fault names its place in the file."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import get_args

from nightdesk.domain.inputs import PLACEHOLDER, given
from nightdesk.domain.recipe import Depth, GateName, Kind, Recipe, Step, View
from nightdesk.errors import Misplaced

# For each view: the kinds of step that it needs one of, and those that it can have besides.
_KINDS: dict[View, tuple[tuple[Kind, ...], tuple[Kind, ...]]] = {
    "general": (
        ("write", "check", "publish"),
        ("plan", "research", "analyse", "ideate", "walk", "tally", "compute", "apply"),
    ),
    "annotated": (("verify", "publish"), ()),
    "critique": (("critique", "publish"), ()),
    "trends": (("measure", "publish"), ()),
    "table": (("discover", "plan", "fill", "publish"), ("challenge",)),
}
_REPEATABLE: tuple[Kind, ...] = ("research", "fill")
OPTIONAL: tuple[Kind, ...] = ("research", "walk", "tally", "compute", "apply", "challenge")
# A step of the first kind reads what every step of the other kinds has stored.
_AFTER: dict[Kind, tuple[Kind, ...]] = {
    "plan": ("discover",),
    "walk": ("plan",),
    "research": ("plan", "ideate"),
    "tally": ("research",),
    "compute": ("research",),
    "analyse": ("research",),
    "write": ("analyse", "ideate", "research"),
    "check": ("write",),
    "apply": ("write",),
    "fill": ("plan",),
    "challenge": ("fill",),
    "publish": tuple(kind for kind in get_args(Kind) if kind != "publish"),
}
_GATES: dict[Kind, tuple[GateName, ...]] = {
    "research": ("floors", "completeness", "evidence"),
    "check": ("revision", "adversary", "escalation", "critics", "judge"),
    "verify": ("statements",),
    "critique": ("critics", "judge"),
}
_WITH_OUTCOMES: tuple[GateName, ...] = ("floors", "evidence", "completeness", "adversary", "critics")
_RESERVED = ("recall", "fit", "recheck")  # code adds these


def _ordered(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    names = [step.id for step in steps]
    for n, step in enumerate(steps):
        if names.index(step.id) != n or step.id in _RESERVED:
            raise Misplaced(f"the id {step.id} is taken", "steps", n, "id")
        if unknown := [name for name in step.depends_on if name not in names]:
            raise Misplaced(
                f"there is no step {unknown[0]!r}; choose from {', '.join(names)}", "steps", n, "depends_on"
            )
    try:
        order = list(TopologicalSorter({step.id: step.depends_on for step in steps}).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        said = f"these steps form a cycle, each waiting for the next: {' → '.join(cycle)}"
        raise Misplaced(said, "steps", names.index(cycle[0]), "depends_on") from None
    is_ordered = all(names.index(name) < n for n, step in enumerate(steps) for name in step.depends_on)
    return steps if is_ordered else tuple(steps[names.index(name)] for name in order)


def _lacks(recipe: Recipe) -> Iterator[str]:
    needed = _KINDS[recipe.view][0]
    yield from (f"it needs a step of kind {kind}" for kind in needed if not recipe.has(kind))
    if recipe.view == "general":
        if recipe.has("analyse") == recipe.has("ideate"):
            yield "it needs one step of kind analyse"
        if not recipe.has("research") and recipe.needs != "run":
            yield "it needs a step of kind research"
        if not recipe.has("plan") and any(step.is_planned or step.kind == "walk" for step in recipe.steps):
            yield "it needs a step of kind plan, unless every research step has its own roles or questions"


def _faults(recipe: Recipe, step: Step) -> Iterator[tuple[str, str]]:
    """Each a key of the step, and a cause."""
    kinds, alike = [kind for group in _KINDS[recipe.view] for kind in group], recipe.steps_of(step.kind)
    if step.kind not in kinds:
        yield "kind", f"the {recipe.view} view has no use for it; choose from {', '.join(kinds)}"
    if step != alike[0] and step.kind not in _REPEATABLE:
        yield "kind", f"there can be only one step of kind {step.kind}"
    if step.is_planned and step != next(other for other in alike if other.is_planned):
        yield "kind", "only one research step can be left to the planner; give this one roles or questions"
    for gate in step.gates:
        if gate not in _GATES.get(step.kind, ()):
            yield "gates", f"a step of kind {step.kind} cannot have the {gate} gate"
        if gate == "completeness" and step != next(other for other in recipe.steps if gate in other.gates):
            yield "gates", "only one step can have the completeness gate"
    for key in ("roles", "questions", "searches"):
        if key in step.model_fields_set and step.kind != "research":
            yield key, "only a research step can have this"
    for other in recipe.steps_of(*_AFTER.get(step.kind, ())):
        if other.id not in recipe.before(step.id):
            yield "depends_on", f"step {step.id} must come after step {other.id}, directly or through others"
    known = {"question", *recipe.inputs, *["idea"] * recipe.has("ideate")}
    for name in (name for question in step.questions for name in PLACEHOLDER.findall(question)):
        if name not in known:
            yield "questions", f"{{{name}}} is not among the inputs; choose from {', '.join(sorted(known))}"
    if step.kind == "fill" and step != alike[0] and alike[alike.index(step) - 1].id not in recipe.before(step.id):
        yield "depends_on", "each pass must come after the one before"
    yield from (("when", cause) for cause in _when(recipe, step))


def _gated(recipe: Recipe, step: Step) -> list[str]:
    """The earlier steps that have the gate which `step` asks about."""
    assert step.when
    earlier = [other for other in recipe.steps if other.id in recipe.before(step.id)]
    return [other.id for other in earlier if step.when.gate in other.gates and step.when.step in ("", other.id)]


def _when(recipe: Recipe, step: Step) -> Iterator[str]:
    if not (when := step.when):
        return
    own = {"input", "equals"} if when.input else {"gate", "step", "outcome"}
    if step.kind not in OPTIONAL:
        yield f"a report cannot do without its {step.kind} step, so that can have no `when`"
    elif not (when.input or when.gate) or when.model_fields_set - own:
        yield "give either `input` and perhaps `equals`, or `gate` and perhaps `step` and `outcome`"
    elif when.input and when.input not in recipe.inputs:
        yield f"{when.input!r} is not among the inputs. It takes a name, and no expression"
    elif when.input and when.equals is not None:
        try:
            given(recipe.inputs[when.input], when.equals)
        except ValueError as error:
            yield f"{when.input} can never equal that: {error}"
    elif when.gate and when.gate not in _WITH_OUTCOMES:
        yield f"the {when.gate} gate has no outcome; choose from {', '.join(_WITH_OUTCOMES)}"
    elif when.gate and not _gated(recipe, step):
        yield f"step {step.id} must come after a step {when.step} with the {when.gate} gate".replace("  ", " ")


def runnable(recipe: Recipe) -> Recipe:
    """With its steps in order, and the step of each `when` spelled out. Raises `Misplaced`."""
    if missing := [depth for depth in get_args(Depth) if depth not in recipe.floors]:
        raise Misplaced(f"it has no entry for {', '.join(missing)}", "floors")
    for name, entry in recipe.inputs.items():
        if name in ("question", "idea") or not re.fullmatch(r"\w+", name):
            raise Misplaced("an input cannot have this name", "inputs", name)
        try:
            given(entry, entry.default)
        except ValueError as error:
            raise Misplaced(str(error), "inputs", name, "default") from None
    ordered = recipe.model_copy(update={"steps": _ordered(recipe.steps)})
    for n, step in enumerate(recipe.steps):
        for key, cause in _faults(ordered, step):
            raise Misplaced(cause, "steps", n, key)
    for cause in _lacks(ordered):
        raise Misplaced(cause, "steps")

    def spelled(step: Step) -> Step:
        if not (step.when and step.when.gate):
            return step
        return step.model_copy(update={"when": step.when.model_copy(update={"step": _gated(ordered, step)[-1]})})

    return ordered.model_copy(update={"steps": tuple(map(spelled, ordered.steps))})
