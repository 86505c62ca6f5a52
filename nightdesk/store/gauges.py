"""Figures about the whole deployment. They come from the ledger, so every worker reports the same."""

from typing import NamedTuple, get_args

import sqlalchemy as sa

from nightdesk.domain.run import Status
from nightdesk.store import schema
from nightdesk.store.database import Database


class Gauge(NamedTuple):
    name: str
    meaning: str
    label: str  # empty for a gauge with one value, whose key is empty too
    values: dict[str, float]


def gauges(database: Database) -> list[Gauge]:
    runs = schema.runs.c
    counts = {
        status: count for status, count in database.read(sa.select(runs.status, sa.func.count()).group_by(runs.status))
    }
    return [
        Gauge("runs", "Runs in the ledger.", "status", {status: counts.get(status, 0) for status in get_args(Status)})
    ]
