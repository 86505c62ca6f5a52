"""An experiment: every variant on every question, over the same sources. Its runs are a batch of the same id."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from nightdesk.domain.base import Frozen, Several, Words
from nightdesk.domain.brief import Brief
from nightdesk.domain.recipe import Recipe, Tag
from nightdesk.domain.run import Status
from nightdesk.domain.suite import Case
from nightdesk.errors import Misplaced

BASELINE = "baseline"
Purpose = Literal["eval", "ablate", "improve"]
# A variant that needs other steps names another recipe.
OVERRIDABLE = tuple(
    "specialists parallel rounds respawns reformulate revisions fill_ins escalations attacks floors rules".split()
)


class Variant(Frozen):
    """What it leaves out is as in the baseline."""

    name: Words
    recipe: Words = ""
    overrides: dict[str, Any] = Field(default_factory=dict, description="Of the recipe's fields.")
    focus: Several[Words] = ()
    model: Words = ""
    depth: Words = ""
    adversary: bool | None = None
    memory: bool = Field(False, description="Whether it recalls. No trial is ever remembered.")
    instructions: dict[str, Words] = Field(default_factory=dict, description="By role, in place of its own.")


def _merged(old: object, new: object) -> object:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}
    return new


def varied(brief: Brief, variant: Variant) -> Brief:
    """With the variant's overrides and instructions. Its other parts go into the request that a brief is made from."""
    for name in variant.overrides.keys() - OVERRIDABLE:
        raise Misplaced(f"{name} cannot be set; choose from {', '.join(OVERRIDABLE)}", "overrides", name)
    for name in variant.instructions.keys() - brief.roles.keys():
        raise Misplaced(f"the run has no role {name}; choose from {', '.join(brief.roles)}", "instructions", name)
    recipe = Recipe.model_validate(_merged(brief.recipe.model_dump(), variant.overrides))
    told = {name: brief.roles[name].model_copy(update={"instructions": t}) for name, t in variant.instructions.items()}
    return brief.model_copy(update={"recipe": recipe, "roles": brief.roles | told})


class Trial(Frozen):
    case: str
    variant: str
    run: str


class Experiment(Frozen):
    id: str
    purpose: Purpose
    name: str  # of the suite
    cases: tuple[Case, ...]
    variants: tuple[Variant, ...]  # the first is what the others are compared with
    setup: str = Field("", description="The first variant's recipe, depth and models, in words.")
    grading: Brief | None = Field(None, description="Of the runs that grade reports by their rubrics.")
    live: bool = Field(False, description="Whether its runs search the real web, in place of frozen sources.")
    accepted: bool = Field(False, description="Whether later evaluations are held to it, even if it has regressed.")
    prompts: dict[str, dict[str, Any]] = Field(default_factory=dict, description="A benchmark's own, by case.")
    created_at: datetime
    # These are filled in when it is stored.
    suite: str = ""  # the fingerprint of its cases
    sources: str = ""  # the id of the frozen ones
    trials: tuple[Trial, ...] = ()


class Tally(Frozen):
    """A report's claims of one tag. The suite can judge only those that it has a label for."""

    probability: float
    claims: int = 0
    right: int = 0
    wrong: int = 0


class Score(Frozen):
    """Of one run. It outlives the run."""

    run: str
    case: str
    variant: str
    status: Status
    reason: str = ""
    left_out: str = ""  # why it says nothing of its variant
    values: dict[str, float | None] = Field(default_factory=dict)  # by metric; None where one does not apply
    tags: dict[Tag, Tally] = Field(default_factory=dict)
    missed: tuple[str, ...] = ()  # what the suite expected and the report lacks
    grading: str = ""  # the run that grades this one; for that run itself, its own id
