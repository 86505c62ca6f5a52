"""What gates know of a run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from nightdesk.domain.annex import Annex
from nightdesk.domain.approval import Approval, Decision
from nightdesk.domain.brief import Brief
from nightdesk.domain.claim import Check
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.floors import Progress
from nightdesk.domain.manuscript import Manuscript
from nightdesk.domain.plan import Plan, Query, Task
from nightdesk.domain.recipe import Kind, Step
from nightdesk.domain.report import Report


@dataclass(frozen=True)
class Facts:
    progress: Progress
    queries: list[Query]
    checks: list[Check]
    drafts: Sequence[Report | Manuscript]
    today: date
    appraise: Callable[[], Dossier]
    plans: Sequence[Plan] = ()
    reports: Sequence[Report] = ()  # finished, one for each edition
    approvals: Sequence[Approval] = ()
    annexes: Callable[[], Mapping[str, Annex]] = dict  # by task
    late: str = ""  # why a survey must publish what it has, if it must

    @cached_property
    def dossier(self) -> Dossier:
        return self.appraise()

    @property
    def draft(self) -> Report | Manuscript:
        return self.drafts[-1]

    @property
    def plan(self) -> Plan:
        """The last, with the edits of whoever approved it."""
        plan, decision = self.plans[-1], self.decision(self.plans[-1].id)
        edits = {name: getattr(decision, name, None) for name in ("assignments", "entities")}
        return plan.model_copy(update={name: edit for name, edit in edits.items() if edit})

    @property
    def brief(self) -> Brief:
        return self.progress.brief

    @property
    def tasks(self) -> list[Task]:
        return [state.task for state in self.progress.tasks]

    @property
    def next_version(self) -> int:
        return 1 + max(task.version for task in self.tasks)

    @property
    def edition(self) -> int:
        return max(task.edition for task in self.tasks)

    def task(self, step: Step, kind: Kind, name: str, **fields: Any) -> Task:
        return Task(id=name, step=step.id, kind=kind, version=self.next_version, edition=self.edition, **fields)

    def decision(self, item: str) -> Decision | None:
        return next((approval.decision for approval in self.approvals if item in approval.items), None)
