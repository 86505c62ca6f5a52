"""One run's rows in the ledger."""

import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import sqlalchemy as sa

from nightdesk.domain.appraisal import Appraiser
from nightdesk.domain.base import Frozen
from nightdesk.domain.brief import Brief
from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.floors import Progress
from nightdesk.domain.manuscript import Manuscript
from nightdesk.domain.origins import rate
from nightdesk.domain.plan import Query, Round, Task, TaskState
from nightdesk.domain.report import PUBLISHED_ID, REVIEWED_ID, Report
from nightdesk.domain.run import UNFINISHED, Run, Status, union_seconds
from nightdesk.domain.source import Snapshot, Source
from nightdesk.domain.words import clean
from nightdesk.store import schema
from nightdesk.store.calls import Calls
from nightdesk.store.database import Database
from nightdesk.store.snapshots import Snapshots

Row = Task | Query | Round | Source | Claim | Check | Report | Manuscript
R = TypeVar("R", bound=Row)
T = TypeVar("T", bound=Frozen)
TABLES: dict[type[Frozen], sa.Table] = {
    Task: schema.tasks,
    Query: schema.queries,
    Round: schema.rounds,
    Source: schema.sources,
    Claim: schema.claims,
    Check: schema.checks,
    Report: schema.reports,
    Manuscript: schema.manuscripts,
}


class Event(NamedTuple):
    at: float
    kind: str
    key: str
    text: str


def run_of(row: sa.Row[Any]) -> Run:
    return Run(
        id=row.id,
        status=row.status,
        reason=row.reason,
        brief=Brief.model_validate(row.brief),
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        ended_at=row.ended_at and datetime.fromtimestamp(row.ended_at, UTC),
    )


class Record:
    def __init__(self, database: Database, snapshots: Snapshots, run_id: str) -> None:
        self.id = run_id
        self.snapshots = snapshots
        self.calls = Calls(database, run_id)
        self._database = database

    def _select(self, table: sa.Table) -> sa.Select[Any]:
        return sa.select(table).where(table.c.run_id == self.id)

    def run(self) -> Run:
        return run_of(self._database.read(sa.select(schema.runs).where(schema.runs.c.id == self.id))[0])

    @cached_property
    def brief(self) -> Brief:
        return self.run().brief

    @cached_property
    def today(self) -> date:
        """The day on which the run began, so that a repeated step judges ages as the first attempt did."""
        return self.run().created_at.date()

    def end(self, status: Status, reason: str = "") -> None:
        """The first ending stands."""
        unfinished = (schema.runs.c.id == self.id) & schema.runs.c.status.in_(UNFINISHED)
        with self._database.write(self.id) as connection:
            values = {"status": status, "reason": clean(reason), "ended_at": time.time()}
            connection.execute(sa.update(schema.runs).where(unfinished).values(values))

    def control(self, action: Literal["pause", "resume", "steer"], text: str = "") -> None:
        """Add the next version of what the run has been told."""
        with self._database.write(self.id) as connection:
            version = 1 + len(connection.execute(self._select(schema.controls)).all())
            row = {"run_id": self.id, "version": version, "action": action, "text": clean(text)}
            connection.execute(sa.insert(schema.controls).values(**row, at=time.time()))
            if action != "steer":
                before, after = ("running", "paused") if action == "pause" else ("paused", "running")
                update = sa.update(schema.runs).where(schema.runs.c.id == self.id, schema.runs.c.status == before)
                connection.execute(update.values(status=after, reason=clean(text)))

    def steering(self) -> list[str]:
        rows = self._database.read(self._select(schema.controls).order_by(schema.controls.c.version))
        return [row.text for row in rows if row.action == "steer"]

    def insert(self, connection: sa.Connection, rows: Sequence[Row]) -> None:
        for kind, table in TABLES.items():
            bodies = [row.model_dump(mode="json") for row in rows if isinstance(row, kind)]
            values = [{"run_id": self.id, "id": body["id"], "body": body} for body in bodies]
            self._database.insert_new(connection, table, values)

    def add(self, rows: Sequence[Row]) -> None:
        with self._database.write(self.id) as connection:
            self.insert(connection, rows)

    def all(self, kind: type[R], ids: Iterable[str] | None = None) -> list[R]:
        table = TABLES[kind]
        query = self._select(table).order_by(table.c.seq)
        rows = self._database.read(query if ids is None else query.where(table.c.id.in_(set(ids))))
        return [kind.model_validate(row.body) for row in rows]  # type: ignore[misc]

    def sources(self, ids: Iterable[str]) -> dict[str, tuple[Source, Snapshot]]:
        return {source.id: (source, self.snapshots.get(source.snapshot)) for source in self.all(Source, ids)}

    def dossier(self, claims: list[Claim]) -> Dossier:
        return Dossier(claims, self.sources(entry.source_id for claim in claims for entry in claim.evidence))

    def published(self) -> Report | None:
        return next(iter(self.all(Report, [PUBLISHED_ID])), None)

    def appraised(self) -> Dossier:
        """The findings, or a manuscript's claims, with all the evidence for and against them and where they stand."""
        claims, checks = self.all(Claim), self.all(Check)
        sources = self.sources(entry.source_id for rows in (claims, checks) for row in rows for entry in row.evidence)
        if fixed := [report for report in self.all(Report, [REVIEWED_ID, PUBLISHED_ID]) if report.appraisals]:
            appraisals, ratings = fixed[-1].appraisals, fixed[-1].ratings
        else:
            ratings = rate(sources, self.brief.question)
            appraisals = Appraiser(sources, ratings, self.brief.recipe.rules, self.today).appraise(claims, checks)
        by_id = {claim.id: claim for claim in claims}
        return Dossier([by_id[name] for name in appraisals], sources, appraisals, ratings)

    def tasks(self) -> list[TaskState]:
        return [
            TaskState(task=row.body, status=row.status, error=row.error, doing=row.doing, waiting=row.waiting)
            for row in self._database.read(self._select(schema.tasks).order_by(schema.tasks.c.seq))
        ]

    def update_task(self, task_id: str, **values: str) -> None:
        """Tasks that have ended stay as they are."""
        columns = schema.tasks.c
        pending = (columns.run_id == self.id) & (columns.id == task_id) & (columns.status == "pending")
        with self._database.write() as connection:
            connection.execute(sa.update(schema.tasks).where(pending).values({k: clean(v) for k, v in values.items()}))

    def progress(self) -> Progress:
        return Progress(self.brief, self.tasks(), self.all(Round), self.all(Claim))

    def result(self, key: str, kind: type[T]) -> T:
        """What an earlier step committed."""
        (row,) = self._database.read(self._select(schema.steps).where(schema.steps.c.key == key))
        return kind.model_validate(row.result)

    def once(self, key: str, kind: type[T], work: Callable[[], tuple[T, Sequence[Row]]]) -> T:
        """Do a step unless it is done. Its result and its rows commit together, and the first commit wins."""
        done = self._select(schema.steps).where(schema.steps.c.key == key)
        if not self._database.read(done):
            started = time.monotonic()  # stands still while the machine sleeps
            result, rows = work()
            with self._database.write(self.id) as connection:
                if connection.execute(done).first() is None:
                    step = {"run_id": self.id, "key": key, "result": result.model_dump(mode="json")}
                    timing = {"seconds": time.monotonic() - started, "ended_at": time.time()}
                    connection.execute(sa.insert(schema.steps).values(step | timing))
                    self.insert(connection, rows)
        return self.result(key, kind)

    def work_seconds(self) -> float:
        """Time spent on steps that finished. Crashes, waits and sleep are not in it."""
        columns = schema.steps.c
        rows = self._database.read(sa.select(columns.ended_at, columns.seconds).where(columns.run_id == self.id))
        return union_seconds([(row.ended_at - row.seconds, row.ended_at) for row in rows])

    def log(self, kind: str, key: str, text: str, *, once: bool = False) -> None:
        same = self._select(schema.events).where(schema.events.c.kind == kind, schema.events.c.key == key)
        with self._database.write(self.id) as connection:
            if not (once and connection.execute(same).first()):
                event = Event(time.time(), kind, key, clean(text))
                connection.execute(sa.insert(schema.events).values(run_id=self.id, **event._asdict()))

    def events(self) -> list[Event]:
        rows = self._database.read(self._select(schema.events).order_by(schema.events.c.seq))
        return [Event(row.at, row.kind, row.key, row.text) for row in rows]
