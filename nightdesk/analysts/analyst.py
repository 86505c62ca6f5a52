"""The judgement steps. An analyst only proposes: code searches, locates, checks and counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from nightdesk.domain.base import Frozen
from nightdesk.domain.claim import Proposal
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.plan import Assignment, Lead, Plan
from nightdesk.domain.report import Outline, Report
from nightdesk.domain.source import Passage


@dataclass(frozen=True)
class Notebook:
    """All that a specialist sees before a round. One that searches the web sees nothing private."""

    assignment: Assignment
    found: Dossier
    searched: list[str]
    links: dict[str, str]  # URL to anchor text
    lacks: str
    pairs_wanted: int
    steering: list[str]
    earlier: Sequence[str] = ()  # the best findings of the steps that its own has waited for


@dataclass(frozen=True)
class Feedback:
    plan: Plan  # the last that was sent back
    notes: list[str]  # all that has been said, of it and of those before


class Leads(Frozen):
    searches: tuple[Lead, ...]
    links: tuple[str, ...] = ()


class Analyst(Protocol):
    """`key` is the step's position, from which the keys of its calls are made."""

    def plan(self, key: str, feedback: Feedback | None) -> Plan: ...

    def choose(self, key: str, notebook: Notebook) -> Leads: ...

    def draw(self, key: str, assignment: Assignment, passages: Sequence[Passage]) -> list[Proposal]: ...

    def analyse(self, key: str, dossier: Dossier, questions: Sequence[str]) -> Outline: ...

    def write(self, key: str, dossier: Dossier, outline: Outline) -> Report: ...

    def revise(self, key: str, dossier: Dossier, draft: Report, failures: dict[str, str]) -> Report: ...
