"""The ledger: every run, and the way in to each one's rows."""

import secrets
import time
from collections.abc import Sequence

import sqlalchemy as sa

from nightdesk.domain.brief import Brief
from nightdesk.domain.plan import first_tasks
from nightdesk.domain.run import Run
from nightdesk.errors import InputError
from nightdesk.store import schema
from nightdesk.store.database import Database
from nightdesk.store.record import Record, Row, run_of
from nightdesk.store.snapshots import Snapshots


class Ledger:
    def __init__(self, address: str) -> None:
        self.database = Database(address)
        self.id = self.database.id
        self.snapshots = Snapshots(self.database)

    def close(self) -> None:
        self.database.close()

    def create(self, brief: Brief, rows: Sequence[Row] = ()) -> Record:
        record = self.record(f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}")
        row = {"id": record.id, "status": "running", "reason": "", "created_at": time.time()}
        with self.database.write() as connection:
            connection.execute(sa.insert(schema.runs).values(**row, brief=brief.model_dump(mode="json")))
            record.insert(connection, [*first_tasks(brief.recipe), *rows])
        return record

    def record(self, run_id: str) -> Record:
        return Record(self.database, self.snapshots, run_id)

    def find(self, run_id: str) -> Record:
        if not run_id.isprintable() or not self.database.read(
            sa.select(schema.runs.c.id).where(schema.runs.c.id == run_id)
        ):
            raise InputError(f"There is no run {run_id!r}. `nightdesk list` shows the runs.")
        return self.record(run_id)

    def runs(self, limit: int | None = None) -> list[Run]:
        """Newest first."""
        query = sa.select(schema.runs).order_by(schema.runs.c.created_at.desc()).limit(limit)
        return [run_of(row) for row in self.database.read(query)]
