"""Recipes and roles: the data that says how a kind of research goes."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt

from nightdesk.domain.base import Frozen, Several, Words

Depth = Literal["quick", "standard", "deep"]
Tier = Literal["fast", "standard", "strong"]
# The steps whose result is an annex to the report.
Annexing = Literal["walk", "tally", "measure", "compute", "apply", "recall", "fit", "ideate"]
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
    "discover",
    "fill",
    "challenge",
    "improve",
    "publish",
    Annexing,
]
GateName = Literal[
    "floors", "completeness", "evidence", "statements", "revision", "adversary", "escalation", "critics", "judge"
]
Critic = Literal["red_team", "skeptic", "regulator", "practitioner", "bias", "judge"]
Tag = Literal["Verified", "Likely", "Speculative", "Contested", "Unknown"]
View = Literal["general", "annotated", "critique", "trends", "table"]
Probability = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*(-[a-z][a-z0-9_]*)*$")]
Given = bool | str | tuple[str, ...]  # the value of an input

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
    title: Words
    instructions: Words
    weaknesses: Several[Words] = Field((), description="Mistakes that it is known to make, and is told to avoid.")
    version: NonNegativeInt = Field(0, description="Of those two. 0 is the role's file; `improve` makes the others.")
    tier: Tier = "standard"
    scope: Words = ""
    exclusions: Words = ""
    connectors: Several[str] = Field(("web",), description="`web` is every connector that searches all sites.")
    kinds: dict[str, Several[str]] = Field(default_factory=dict, description="Of record to ask a connector for.")
    sites: Several[str] = Field((), description="Searched a few in each round, with a site filter.")
    feeds: dict[str, str] = Field(default_factory=dict, description="RSS or Atom, by name.")
    cues: Several[Words] = Field((), description="Words in a question that call for this role.")
    search_terms: Several[Words] = Field((), description="Added to queries when no model writes them.")
    platforms: Several[str] = Field((), description="Floors that only a platform's connector can count.")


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


class Input(Frozen):
    description: Words = ""
    type: Annotated[Literal["text", "boolean", "list"], BeforeValidator(lambda value: str(value).lower())] = "text"
    default: bool | Words | Several[Words] | None = None
    choices: Several[Words] = ()
    required: bool = False


class When(Frozen):
    """On an input, or on the outcome of an earlier step's gate."""

    input: str = ""
    equals: bool | Words | None = Field(None, description="By default, anything but false or empty will do.")
    gate: GateName | None = None
    step: str = ""
    outcome: Literal["passed", "failed"] = "failed"


class Step(Frozen):
    id: Name
    kind: Kind
    depends_on: Several[str] = ()
    gates: Several[GateName] = ()
    when: Annotated[When | None, BeforeValidator(lambda v: {"input": v} if isinstance(v, str) else v)] = None
    model: bool = Field(True, description="Whether it may use the language model.")
    # For research. With neither roles nor questions, the planner chooses both.
    roles: Several[Name] = ()
    questions: Several[Words] = Field((), max_length=10)
    searches: Literal["all", "documents", "web"] = "all"

    @property
    def is_planned(self) -> bool:
        return self.kind == "research" and not (self.roles or self.questions)


class Recipe(Frozen):
    """`recipe_rules` says whether one can run."""

    name: Words
    description: Words = ""
    inputs: dict[Name, Annotated[Input, BeforeValidator(lambda value: value or {})]] = Field(default_factory=dict)
    depth: Depth = "standard"
    template: str = Field("", description="Over the setting, and under --template.")
    needs: Literal["codebase", "run"] | None = None
    roles: Several[Name] = Field(min_length=1)
    connectors: Several[str] = Field((), description="Those that it is made for, and uses beside a SearXNG too.")
    specialists: PositiveInt = 5
    parallel: PositiveInt = Field(5, le=50)
    rounds: PositiveInt = 3
    respawns: NonNegativeInt = 3
    reformulate: bool = Field(True, description="Whether searches go beyond the questions as they were asked.")
    revisions: NonNegativeInt = 3
    fill_ins: NonNegativeInt = 3
    escalations: NonNegativeInt = 3
    attacks: NonNegativeInt = 3
    critics: dict[Depth, Several[Critic]] = Field(default_factory=dict)
    discard: bool = False
    registration: dict[str, object] = Field(default_factory=dict, description="As in a file for --register.")
    rules: Rules = Rules()
    floors: dict[Depth, Counts]
    steps: tuple[Step, ...]  # each after those that it depends on
    view: View = "general"

    def has(self, kind: Kind) -> bool:
        return any(step.kind == kind for step in self.steps)

    def has_gate(self, gate: GateName) -> bool:
        return any(gate in step.gates for step in self.steps)

    def step(self, name: str) -> Step:
        return next(step for step in self.steps if step.id == name)

    def steps_of(self, *kinds: Kind) -> list[Step]:
        return [step for step in self.steps if step.kind in kinds]

    def step_of(self, kind: Kind) -> Step:
        return self.steps_of(kind)[-1]

    def before(self, name: str) -> set[str]:
        """The steps that one waits for, directly or not."""
        found = {name}
        for step in reversed(self.steps):
            found.update(step.depends_on if step.id in found else ())
        return found - {name}

    def without(self, names: Collection[str]) -> Self:
        """What waited for those steps waits for what they waited for. What hung on their gates goes too."""
        gone: dict[str, tuple[str, ...]] = {}
        kept = []
        for step in self.steps:
            before = tuple(dict.fromkeys(new for name in step.depends_on for new in gone.get(name, (name,))))
            if step.id in names or (step.when and step.when.step in gone):
                gone[step.id] = before
            else:
                kept.append(step.model_copy(update={"depends_on": before}))
        return self.model_copy(update={"steps": tuple(kept)})

    def with_step(self, kind: Kind, before: Step, name: str = "") -> Self:
        """A step of that kind, between `before` and all that it waits for."""
        new = Step(id=name or kind, kind=kind, depends_on=before.depends_on)
        after = before.model_copy(update={"depends_on": (*before.depends_on, new.id)})
        steps = (part for step in self.steps for part in ((new, after) if step.id == before.id else (step,)))
        return self.model_copy(update={"steps": tuple(steps)})
