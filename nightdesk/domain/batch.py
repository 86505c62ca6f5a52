"""Batches of runs, and the schedules that fire them."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from nightdesk.domain.base import Frozen
from nightdesk.domain.brief import Brief, Budget
from nightdesk.domain.run import Spend
from nightdesk.domain.source import Source

Overlap = Literal["skip", "queue", "allow"]
ALLOTTER = "the batch's total budget"  # as the author of an amendment


class Terms(Frozen):
    """What the runs of a batch share."""

    concurrency: PositiveInt = 3
    cost_usd: PositiveFloat | None = None
    tokens: PositiveInt | None = None


class Batch(Frozen):
    id: str
    workflow: str
    origin: str  # the file, or the schedule's name
    fingerprint: str = ""  # of its rows, by which a moved file is known again
    schedule: str = ""
    terms: Terms = Terms()
    runs: dict[str, str] = Field(default_factory=dict)  # by the key of each row, in their order
    created_at: datetime
    submitted_at: datetime
    ended_at: datetime | None = None


class StandingQuestion(Frozen):
    """A question that a schedule asks at each firing."""

    key: str
    brief: Brief
    docs: tuple[str, ...] = ()  # paths in the embedded stack; elsewhere, names from the workers' `folders`
    context: tuple[Source, ...] = ()


class Schedule(Frozen):
    name: str
    cron: str
    zone: str
    overlap: Overlap
    catch_up: float
    terms: Terms
    questions: tuple[StandingQuestion, ...]
    created_at: datetime
    missed: int = 0  # firings that have been reported as missed


def allotted(own: Budget, spent: Spend, terms: Terms, committed: Collection[Spend], waiting: int) -> Budget | None:
    """A run's part of the batch's total: an equal share of what has neither been spent nor promised.

    So the last row gets no less than the first, and what a run leaves goes to those after it. None: nothing is left.
    """
    cost, tokens = own.cost_usd, own.tokens
    if terms.cost_usd:
        if (dollars := (terms.cost_usd - sum(entry.cost_usd or 0 for entry in committed)) / waiting) <= 1e-9:
            return None
        cost = min(cost or terms.cost_usd, (spent.cost_usd or 0) + dollars)
    if terms.tokens:
        if (share := (terms.tokens - sum(entry.tokens for entry in committed)) // waiting) <= 0:
            return None
        tokens = min(tokens or terms.tokens, spent.tokens + share)
    return own.model_copy(update={"cost_usd": cost, "tokens": tokens})
