"""The plan: tasks, and the record of what each specialist did."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import Field

from nightdesk.domain.base import Frozen
from nightdesk.domain.recipe import Critic, Kind, Recipe
from nightdesk.domain.survey import Entity
from nightdesk.domain.words import overlap

Purpose = Literal["explore", "for", "against"]
DOCUMENTS = "documents"  # the name of the role, and of the connector, for the user's own files
SERVICES = "services"  # the role that searches the user's private MCP servers
SURVEYOR = "surveyor"  # the role that fills a survey's cells
SEARCHER = "searcher"  # the role whose model's own web search is a connector
CALCULATOR = "calculator"  # the role that writes calculations
CHECKER = "checker"  # the role that gives second opinions
PROPOSER = "analyst"  # the role whose model proposes changes to the instructions of others
ADVERSARY = "adversary"  # the role, and the specialist of its queries
PAGES_PER_ROUND = {"quick": 12, "standard": 16, "deep": 20}
MOST_SEARCHES = 10  # in a round, besides the pairs
_BATCH = 8  # claims in a task
PASSES: tuple[Kind, ...] = ("fill", "challenge")  # of a survey
MANIFOLD: tuple[Kind, ...] = ("research", "verify", "critique", *PASSES)


class Assignment(Frozen):
    role: str
    questions: tuple[str, ...]
    out_of_scope: str = ""
    private: bool = False
    fills: str = ""  # the kind of gap that it is a fill-in for; it then has no floors
    hints: tuple[str, ...] = ()  # words to add to its searches
    step: str = ""  # in a plan, empty for the step that is left to the planner

    @property
    def in_documents(self) -> bool:
        """As opposed to searching through connectors."""
        return self.private and self.role != SERVICES


class Plan(Frozen):
    """What a planner proposed. It has the id of its task."""

    id: str = ""
    assignments: tuple[Assignment, ...] = ()
    entities: tuple[Entity, ...] = ()  # of a survey
    assumptions: tuple[str, ...] = ()
    clarifications: tuple[str, ...] = ()  # questions for the user


class Task(Frozen):
    id: str
    step: str
    kind: Kind
    version: int = 1  # of the plan, which grows whenever tasks are added
    edition: int = 1  # grows with each retry, and each time that a reader sends the report back
    depends_on: tuple[str, ...] = ()
    assignment: Assignment | None = None
    specialist: str = ""  # a respawned task keeps this, and with it all that was found
    entity: Entity | None = None  # of a survey
    lacks: str = ""
    targets: tuple[str, ...] = ()  # the claims to attack, the statements to verify, the draft to criticise, or fields
    thorough: bool = False  # an attack that also searches for its targets, in three phrasings
    critic: Critic | None = None
    feedback: str = ""  # from the person who sent back the plan or the report


class TaskState(Frozen):
    task: Task
    status: Literal["pending", "done", "failed", "dropped"] = "pending"
    error: str = ""
    doing: str = ""
    waiting: str = ""
    retry_at: float | None = None
    ended_at: float | None = None


class Lead(Frozen):
    """A search that a specialist wants, for one of its questions."""

    text: str
    question: int = 0
    purpose: Purpose = "explore"


class Query(Frozen):
    id: str
    task: str
    specialist: str
    text: str
    connector: str
    purpose: Purpose
    hits: int = 0
    error: str = ""


class Round(Frozen):
    id: str
    task: str
    specialist: str
    pairs: int = 0
    tried: tuple[str, ...] = ()  # URLs
    fetched: tuple[str, ...] = ()  # source ids
    ranked: tuple[str, ...] = ()  # passage keys
    read: tuple[str, ...] = ()  # source ids
    platforms: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # what those count for, by floor
    best: dict[int, float] = Field(default_factory=dict)  # the top passage score for each question
    links: dict[str, str] = Field(default_factory=dict)  # URL to anchor text, from relevant passages
    inaccessible: dict[str, str] = Field(default_factory=dict)  # URL to cause
    refused: dict[str, str] = Field(default_factory=dict)  # a survey's field to why what was found is no value of it
    fault: str = ""
    stalled: bool = False  # it found nothing new
    exhausted: bool = False  # and not for want of working searches
    over_budget: str = ""


def single_tasks(recipe: Recipe) -> list[Task]:
    """Of the steps that are one task each. Gates add the tasks of the others."""
    single = (step for step in recipe.steps if step.kind not in MANIFOLD)
    return [Task(id=step.id, step=step.id, kind=step.kind) for step in single]


def first_tasks(recipe: Recipe) -> list[Task]:
    """A step with a `when` gets its task once that holds."""
    return [task for task in single_tasks(recipe) if not recipe.step(task.step).when]


def research_tasks(assignments: Iterable[Assignment], step: str, version: int, earlier: Iterable[Task]) -> list[Task]:
    tasks, counts = [], Counter(task.assignment.role for task in earlier if task.assignment)
    for assignment in assignments:
        counts[assignment.role] += 1
        name, assignment = f"{assignment.role}-{counts[assignment.role]}", assignment.model_copy(update={"step": step})
        tasks.append(Task(id=name, step=step, kind="research", version=version, assignment=assignment, specialist=name))
    return tasks


def latest(states: Sequence[TaskState], kind: Kind) -> Task:
    return next(state.task for state in reversed(states) if state.task.kind == kind)


def current(states: Sequence[TaskState]) -> list[TaskState]:
    """Without those that a later edition has done again."""
    return list({state.task.id.partition("~")[0]: state for state in states}.values())


def entities_of(states: Sequence[TaskState]) -> list[Entity]:
    return list(dict.fromkeys(state.task.entity for state in states if state.task.entity))


def batches(names: Sequence[str]) -> list[tuple[str, ...]]:
    return [tuple(names[start : start + _BATCH]) for start in range(0, len(names), _BATCH)]


def failures_in_a_row(states: Iterable[TaskState], since: float) -> int:
    """Of the tasks that ended last. A person's resuming, at `since`, starts the count again."""
    ended = [state for state in states if state.status in ("done", "failed") and (state.ended_at or 0) > since]
    ended.sort(key=lambda state: -(state.ended_at or 0))
    return next((n for n, state in enumerate(ended) if state.status == "done"), len(ended))


def without_repeats(assignments: Iterable[Assignment]) -> list[Assignment]:
    """Drop an assignment whose step, role, material and questions repeat an earlier one."""
    kept: list[Assignment] = []
    for new in assignments:
        alike = (old for old in kept if (old.step, old.role, old.private) == (new.step, new.role, new.private))
        earlier = [question for old in alike for question in old.questions]
        if any(all(overlap(question, old) < 0.9 for old in earlier) for question in new.questions):
            kept.append(new)
    return kept
