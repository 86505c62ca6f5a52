"""What a worker has for all runs, and what a step has for one."""

from dataclasses import dataclass, field
from functools import cached_property, partial

from nightdesk.analysts.analyst import Analyst
from nightdesk.analysts.asking import Asker
from nightdesk.analysts.extractive import Extractive
from nightdesk.analysts.generative import Generative
from nightdesk.checks.grounding import Checker
from nightdesk.domain.brief import Model
from nightdesk.domain.messages import Position
from nightdesk.domain.plan import Assignment, Task
from nightdesk.gateway import Gateway
from nightdesk.models.local import LocalModels
from nightdesk.models.providers import find_key
from nightdesk.settings import Settings
from nightdesk.sources.pacing import Pacing
from nightdesk.sources.transport import Guard
from nightdesk.sources.web import Web
from nightdesk.store.ledger import Ledger


@dataclass(frozen=True)
class Desk:
    settings: Settings
    ledger: Ledger
    models: LocalModels
    pacing: Pacing = field(default_factory=Pacing)
    guard: Guard = field(default_factory=Guard)

    def key(self, model: Model) -> str | None:
        """Read for every call, so that a key replaced during a pause is used on resuming."""
        return find_key(model.provider, self.settings.environment) or self.settings.stored_keys().get(model.url)


class Job:
    """One step's position in its run, with the tools set to that run's brief."""

    def __init__(self, desk: Desk, at: Position) -> None:
        self.desk = desk
        self.at = at
        self.record = desk.ledger.record(at.run)
        self.brief = self.record.brief

    @cached_property
    def task(self) -> Task:
        return self.record.all(Task, [self.at.task])[0]

    @property
    def assignment(self) -> Assignment:
        assert self.task.assignment, "only research tasks have rounds"
        return self.task.assignment

    @property
    def analyst(self) -> Analyst:
        if not self.brief.cast:
            return Extractive(self.brief)
        return Generative(self.record, Asker(self.record, Gateway(self.record), self.desk.key))

    @property
    def web(self) -> Web:
        return Web(self.record, Gateway(self.record), self.desk.pacing, self.desk.guard)

    @property
    def checker(self) -> Checker:
        name = self.brief.checker
        models = self.desk.models
        return Checker(name, partial(models.entailment, name), partial(models.is_word, name), self.brief.question)
