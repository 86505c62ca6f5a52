"""Recipes and roles: the data that says how a kind of research goes."""

from typing import Literal, Self, get_args

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from nightdesk.domain.base import Frozen

Depth = Literal["quick", "standard", "deep"]
Tier = Literal["fast", "standard", "strong"]
Kind = Literal["plan", "research", "analyse", "write", "revise", "check", "publish"]
GateName = Literal["floors", "evidence", "revision"]

# A step of the first kind reads what a step of the second kind stored.
NEEDS: dict[Kind, Kind] = {
    "research": "plan",
    "analyse": "research",
    "write": "analyse",
    "check": "write",
    "publish": "check",
}


class Counts(Frozen):
    """Both what a depth demands and what a specialist has."""

    words: NonNegativeInt = 0
    sources: NonNegativeInt = 0
    quotes: NonNegativeInt = 0
    pairs: NonNegativeInt = 0


class Role(Frozen):
    title: str
    tier: Tier
    instructions: str
    scope: str = ""
    exclusions: str = ""
    connectors: tuple[str, ...] = Field((), description="Empty: every configured connector.")
    cues: tuple[str, ...] = Field((), description="Words in a question that call for this role.")
    search_terms: tuple[str, ...] = Field((), description="Added to queries when no model writes them.")
    platforms: tuple[str, ...] = Field((), description="Floors that only a platform's connector can count.")


class Step(Frozen):
    id: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    kind: Kind
    depends_on: tuple[str, ...] = ()
    gates: tuple[GateName, ...] = ()


class Recipe(Frozen):
    name: str
    roles: tuple[str, ...] = Field(min_length=1)
    specialists: PositiveInt = 5
    parallel: PositiveInt = 5
    rounds: PositiveInt = 3
    respawns: NonNegativeInt = 3
    revisions: NonNegativeInt = 3
    floors: dict[Depth, Counts]
    steps: tuple[Step, ...]
    view: Literal["general"] = "general"

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if missing := [depth for depth in get_args(Depth) if depth not in self.floors]:
            raise ValueError(f"floors has no entry for {', '.join(missing)}")
        behind: dict[str, set[Kind]] = {}
        for step in self.steps:
            if step.id in behind:
                raise ValueError(f"two steps are called {step.id}")
            if unknown := [name for name in step.depends_on if name not in behind]:
                raise ValueError(f"step {step.id} depends on {unknown[0]}, which is not an earlier step")
            behind[step.id] = {step.kind}.union(*(behind[name] for name in step.depends_on))
            if step.kind in NEEDS and NEEDS[step.kind] not in behind[step.id]:
                raise ValueError(f"step {step.id} must depend on a step of kind {NEEDS[step.kind]}")
        if sorted(step.kind for step in self.steps) != sorted(["plan", *NEEDS]):
            raise ValueError(f"a recipe needs one step of each kind: plan, {', '.join(NEEDS)}")
        if "evidence" not in self.step_of("research").gates:
            raise ValueError("the research step needs the evidence gate, or a report could rest on nothing")
        return self

    def step_of(self, kind: Kind) -> Step:
        return next(step for step in self.steps if step.kind == kind)
