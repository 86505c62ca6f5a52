"""Recipes and roles: the data that says how a kind of research goes."""

from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, model_validator

from nightdesk.domain.base import Frozen

Depth = Literal["quick", "standard", "deep"]
Tier = Literal["fast", "standard", "strong"]
Annexing = Literal["walk", "tally", "measure", "compute", "apply"]  # the steps whose result is an annex to the report
Kind = Literal[
    "plan",
    "research",
    "recheck",
    "attack",
    "analyse",
    "write",
    "revise",
    "check",
    "verify",
    "critique",
    "publish",
    Annexing,
]
GateName = Literal[
    "floors", "completeness", "evidence", "statements", "revision", "adversary", "escalation", "critics", "judge"
]
Critic = Literal["red_team", "skeptic", "regulator", "practitioner", "bias", "judge"]
Tag = Literal["Verified", "Likely", "Speculative", "Contested", "Unknown"]
View = Literal["general", "annotated", "critique", "trends"]
Probability = Annotated[float, Field(ge=0, le=1)]

# A step of the first kind reads what a step of the second kind stored.
NEEDS: dict[Kind, Kind] = {
    "research": "plan",
    "analyse": "research",
    "write": "analyse",
    "check": "write",
    "publish": "check",
}
# A report of research can do without these.
_OPTIONAL: dict[Kind, Kind] = {"walk": "plan", "tally": "research", "compute": "research", "apply": "check"}
# The steps that each view is made from, and the gates that each kind of step can have.
_STEPS: dict[View, tuple[Kind, ...]] = {
    "general": ("plan", *NEEDS),
    "annotated": ("verify", "publish"),
    "critique": ("critique", "publish"),
    "trends": ("measure", "publish"),
}
_GATES: dict[Kind, tuple[GateName, ...]] = {
    "research": ("floors", "completeness", "evidence"),
    "check": ("revision", "adversary", "escalation", "critics", "judge"),
    "verify": ("statements",),
    "critique": ("critics", "judge"),
}
_PROBABILITIES: dict[Tag, float] = {"Verified": 0.95, "Likely": 0.75, "Speculative": 0.45, "Contested": 0.5}


class Counts(Frozen):
    """Both what a depth demands and what a specialist has."""

    words: NonNegativeInt = 0
    sources: NonNegativeInt = 0
    quotes: NonNegativeInt = 0
    pairs: NonNegativeInt = 0
    # These bind only the roles that name them.
    papers: NonNegativeInt = 0
    reddit_threads: NonNegativeInt = 0
    subreddits: NonNegativeInt = 0
    hn_comments: NonNegativeInt = 0
    hn_stories: NonNegativeInt = 0
    x_threads: NonNegativeInt = 0
    long_posts: NonNegativeInt = 0


class Role(Frozen):
    title: str
    tier: Tier
    instructions: str
    scope: str = ""
    exclusions: str = ""
    connectors: tuple[str, ...] = Field(("web",), description="`web` is every connector that searches all sites.")
    kinds: dict[str, tuple[str, ...]] = Field(default_factory=dict, description="Of record to ask a connector for.")
    sites: tuple[str, ...] = Field((), description="Searched a few in each round, with a site filter.")
    feeds: dict[str, str] = Field(default_factory=dict, description="RSS or Atom, by name.")
    cues: tuple[str, ...] = Field((), description="Words in a question that call for this role.")
    search_terms: tuple[str, ...] = Field((), description="Added to queries when no model writes them.")
    platforms: tuple[str, ...] = Field((), description="Floors that only a platform's connector can count.")


class Rules(Frozen):
    """The numbers of the method."""

    probabilities: Annotated[dict[Tag, Probability], AfterValidator(_PROBABILITIES.__or__)] = _PROBABILITIES
    weakening: Probability = Field(0.3, description="What a weakened claim loses of its probability.")
    volatile_months: PositiveInt = Field(12, description="Beyond this age, a source weakens a volatile claim.")
    stale_months: PositiveInt = Field(18, description="Beyond this age, data that can change is a gap.")
    origins: NonNegativeInt = Field(3, description="Fewer independent origins than this are a gap, on the web.")
    actionability: float = Field(6, ge=0, le=10, description="The least that the judge's gate lets through.")
    tolerance: Probability = Field(0.05, description="A recomputed figure that differs by more is flagged.")
    shaky_probability: Probability = Field(0.6, description="Under this mean, the gate asks for one point more.")


class Step(Frozen):
    id: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    kind: Kind
    depends_on: tuple[str, ...] = ()
    gates: tuple[GateName, ...] = ()


class Recipe(Frozen):
    name: str
    roles: tuple[str, ...] = Field(min_length=1)
    connectors: tuple[str, ...] = Field((), description="Those that it is made for, and uses beside a SearXNG too.")
    # In place of a planner's: for the question and for each of these inputs, questions with {} where it goes.
    asks: dict[Literal["question", "companies", "investors"], tuple[str, ...]] = Field(default_factory=dict)
    specialists: PositiveInt = 5
    parallel: PositiveInt = 5
    rounds: PositiveInt = 3
    respawns: NonNegativeInt = 3
    revisions: NonNegativeInt = 3
    fill_ins: NonNegativeInt = 3
    escalations: NonNegativeInt = 3
    attacks: NonNegativeInt = 3
    critics: dict[Depth, tuple[Critic, ...]] = Field(default_factory=dict)
    discard: bool = False
    rules: Rules = Rules()
    floors: dict[Depth, Counts]
    steps: tuple[Step, ...]
    view: View = "general"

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
            if stray := [gate for gate in step.gates if gate not in _GATES.get(step.kind, ())]:
                raise ValueError(f"step {step.id} is of a kind that cannot have the {stray[0]} gate")
            needed = (NEEDS | _OPTIONAL).get(step.kind) if self.view == "general" else None
            if needed and needed not in behind[step.id]:
                raise ValueError(f"step {step.id} must depend on a step of kind {needed}")
        optional = [kind for kind in _OPTIONAL if self.view == "general" and self.has(kind)]
        if sorted(step.kind for step in self.steps) != sorted([*_STEPS[self.view], *optional]):
            raise ValueError(f"a recipe needs one step of each kind: {', '.join(_STEPS[self.view])}")
        if self.view == "general" and "evidence" not in self.step_of("research").gates:
            raise ValueError("the research step needs the evidence gate, or a report could rest on nothing")
        if stray_kinds := set(optional) - behind[self.step_of("publish").id]:
            raise ValueError(f"the publish step must come after the {min(stray_kinds)} step")
        return self

    def has(self, kind: Kind) -> bool:
        return any(step.kind == kind for step in self.steps)

    def without(self, kind: Kind) -> Self:
        """What waited for that step waits for what it waited for."""
        gone = {step.id: step.depends_on for step in self.steps if step.kind == kind}

        def rewired(step: Step) -> Step:
            before = dict.fromkeys(new for name in step.depends_on for new in gone.get(name, (name,)))
            return step.model_copy(update={"depends_on": tuple(before)})

        return self.model_copy(update={"steps": tuple(rewired(step) for step in self.steps if step.id not in gone)})

    def has_gate(self, gate: GateName) -> bool:
        return any(gate in step.gates for step in self.steps)

    def step(self, name: str) -> Step:
        return next(step for step in self.steps if step.id == name)

    def step_of(self, kind: Kind) -> Step:
        return next(step for step in self.steps if step.kind == kind)
