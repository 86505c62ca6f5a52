"""The calibration log. It outlives runs, so it holds no words from a private source: those are read from their run."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime
from typing import Any, Literal, TypeVar

import sqlalchemy as sa

from nightdesk.domain.claim import Claim
from nightdesk.domain.forecast import Forecast, Published, Settled, asserted, published
from nightdesk.domain.report import Report
from nightdesk.domain.source import Source
from nightdesk.store import schema
from nightdesk.store.database import Database

Standing = Literal["open", "due", "resolved", "all"]
R = TypeVar("R", Report, Claim, Source)
_F = schema.forecasts.c
_TABLES = {Report: schema.reports, Claim: schema.claims, Source: schema.sources}
_COLUMNS = {"id", "run", "probability", "outcome", "created_at"}
_AT_ONCE = 500  # values in one query
_OPEN, _BY = _F.outcome.is_(None), _F.body["resolves_by"].as_string()
# Its words went with its run, so nobody can resolve it.
_LAPSED = _OPEN & _F.body["private"].as_boolean() & ~sa.exists().where(schema.runs.c.id == _F.run)


def _among(
    connection: sa.Connection, query: sa.Select[Any], column: sa.Column[str], values: Collection[str]
) -> list[sa.Row[Any]]:
    listed = list(values)
    parts = (listed[start : start + _AT_ONCE] for start in range(0, len(listed), _AT_ONCE))
    return [row for part in parts for row in connection.execute(query.where(column.in_(part)))]


def _of_run(connection: sa.Connection, run: str, kind: type[R], ids: Collection[str]) -> dict[str, R]:
    columns = _TABLES[kind].c
    rows = _among(connection, sa.select(columns.body).where(columns.run_id == run), columns.id, ids)
    return {row.body["id"]: kind.model_validate(row.body) for row in rows}


def _evidence(connection: sa.Connection, run: str, ids: Collection[str]) -> tuple[dict[str, Claim], dict[str, Source]]:
    claims = _of_run(connection, run, Claim, ids)
    return claims, _of_run(connection, run, Source, {e.source_id for c in claims.values() for e in c.evidence})


def _published(connection: sa.Connection, run: str, report_id: str) -> list[Published]:
    if not (report := _of_run(connection, run, Report, [report_id]).get(report_id)):
        return []
    names = {name for lead in asserted(report) for name in (lead, *report.appraisals[lead].merged)}
    return list(published(run, report, *_evidence(connection, run, names), datetime.now(UTC)))


def _row(forecast: Forecast) -> dict[str, object]:
    kept = forecast.model_copy(update={"text": "", "source": ""}) if forecast.private else forecast
    return {
        "id": kept.id,
        "run": kept.run,
        "probability": kept.probability,
        "outcome": None if kept.outcome is None else int(kept.outcome),
        "created_at": kept.created_at.timestamp(),
        "body": kept.model_dump(mode="json", exclude=_COLUMNS),
    }


def _whole(connection: sa.Connection, rows: Sequence[sa.Row[Any]]) -> list[Forecast]:
    """With the words of the private ones, where their runs are still there."""
    found = [Forecast(**row.body, **{name: getattr(row, name) for name in _COLUMNS}) for row in rows]
    private = defaultdict[str, list[int]](list)
    for n, forecast in enumerate(found):
        private[forecast.run] += [n] * forecast.private
    for run, places in private.items():
        claims, sources = _evidence(connection, run, [found[n].claim for n in places])
        for n in places:
            if claim := claims.get(found[n].claim):
                words = {"text": claim.text, "source": sources[claim.evidence[0].source_id].url}
                found[n] = found[n].model_copy(update=words)
    return found


def _standing(standing: Standing, today: date) -> sa.ColumnElement[bool]:
    due = _OPEN & (today.isoformat() >= _BY)
    return {"open": _OPEN, "due": due, "resolved": ~_OPEN, "all": sa.true()}[standing] & ~_LAPSED


class Forecasts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, forecast: Forecast) -> None:
        with self._database.write() as connection:
            self._database.insert_new(connection, schema.forecasts, [_row(forecast)])

    def add_published(self, connection: sa.Connection, run: str, report_id: str) -> None:
        """In the transaction that publishes. What is logged already stays as it was first said."""
        if not (found := _published(connection, run, report_id)):
            return
        ids = {name for entry in found for name in entry.ids}
        self._database.lock(connection, "forecasts")
        logged = _among(connection, sa.select(_F.id, _LAPSED.label("lapsed")), _F.id, ids)
        for row in (row for row in logged if row.lapsed):
            connection.execute(sa.delete(schema.forecasts).where(_F.id == row.id))
        known = {row.id for row in logged if not row.lapsed}
        rows = [_row(entry.forecast) for entry in found if known.isdisjoint(entry.ids)]
        self._database.insert_new(connection, schema.forecasts, rows)

    def listed(self, standing: Standing, today: date, run: str = "", limit: int | None = None) -> list[Forecast]:
        """The user's own first, those that are due soonest leading; then the newest.

        Those of a run include what it published after another run had.
        """
        order = (_F.run != "", _BY.asc().nulls_last(), _F.created_at.desc(), _F.id)
        query = sa.select(schema.forecasts).where(_standing(standing, today)).order_by(*order)
        with self._database.engine.connect() as connection:
            if not run:
                return _whole(connection, connection.execute(query.limit(limit)).all())
            report = connection.scalar(sa.select(schema.runs.c.report).where(schema.runs.c.id == run))
            ids = dict.fromkeys(name for entry in _published(connection, run, report or "") for name in entry.ids)
            rows = [*_among(connection, query, _F.id, ids), *connection.execute(query.where(_F.run == run))]
            place = {name: n for n, name in enumerate(ids)}
            in_order = sorted({row.id: row for row in rows}.values(), key=lambda row: place.get(row.id, len(place)))
            return _whole(connection, in_order[:limit])

    def starting(self, start: str, limit: int) -> list[Forecast]:
        query = sa.select(schema.forecasts).where(_F.id.startswith(start, autoescape=True), ~_LAPSED)
        with self._database.engine.connect() as connection:
            return _whole(connection, connection.execute(query.order_by(_F.id).limit(limit)).all())

    def resolve(self, forecast: Forecast, *, overruling: bool) -> bool:
        """Whether it was stored: not where it has an outcome by now, unless `overruling`."""
        row = _row(forecast)
        update = (
            sa.update(schema.forecasts).where(_F.id == forecast.id).values(outcome=row["outcome"], body=row["body"])
        )
        with self._database.write() as connection:
            return bool(connection.execute(update if overruling else update.where(_OPEN)).rowcount)

    def forget(self, ids: Collection[str], runs: Collection[str]) -> int:
        with self._database.write() as connection:
            return connection.execute(sa.delete(schema.forecasts).where(_F.id.in_(ids) | _F.run.in_(runs))).rowcount

    def count(self, standing: Standing, today: date) -> int:
        query = sa.select(sa.func.count()).select_from(schema.forecasts).where(_standing(standing, today))
        return int(self._database.read(query)[0][0])

    def has_run(self, run: str) -> bool:
        return bool(run and self._database.read(sa.select(_F.id).where(_F.run == run).limit(1)))

    def settled(self) -> list[Settled]:
        rows = self._database.read(sa.select(_F.probability, _F.outcome, _F.body["tag"].as_string()).where(~_OPEN))
        return [Settled(probability, bool(outcome), tag) for probability, outcome, tag in rows]
