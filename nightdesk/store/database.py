"""Connections to SQLite or PostgreSQL, migrated to the current schema."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock

from nightdesk.errors import InputError, SetupError
from nightdesk.store import schema

MIGRATIONS = Path(__file__).parent / "migrations"
HEAD = max(path.name.split("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
_MIGRATION_LOCK = 0x6E696768


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `write` begins its own transactions
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")


def _engine(address: str) -> sa.Engine:
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise InputError("NIGHTDESK_DATABASE_URL is not a URL such as postgresql://user@host/db.") from None
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        engine = sa.create_engine(url, connect_args={"timeout": 60}, pool_size=8, max_overflow=-1)
        sa.event.listen(engine, "connect", _prepare_sqlite)
        return engine
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError(f"NIGHTDESK_DATABASE_URL must be a postgresql:// URL, not {url.drivername}://.")
    try:
        url = url.set(drivername="postgresql+psycopg")
        return sa.create_engine(url, pool_pre_ping=True, pool_size=10, connect_args={"connect_timeout": 10})
    except ImportError:
        raise InputError('PostgreSQL needs the postgres extra: pip install ".[postgres]"') from None


class Database:
    def __init__(self, address: str) -> None:
        self.engine = _engine(address)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        try:
            # SQLite doesn't wait for a lock when two first runs both switch a new file to WAL.
            with FileLock(f"{self.engine.url.database}.lock") if self.is_sqlite else nullcontext():
                self._migrate()
            self.id: str = self.read(sa.select(schema.identity))[0].id
        except sa.exc.DBAPIError as error:
            self.close()
            cause = str(error.orig).splitlines()[0]
            raise SetupError(f"Cannot open the ledger at {self.engine.url!r}: {cause}") from error
        except SetupError:
            self.close()
            raise

    def close(self) -> None:
        self.engine.dispose()

    def read(self, query: sa.Executable) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        with self.engine.connect() as connection:
            return connection.execute(query).all()

    @contextmanager
    def write(self, run_id: str | None = None) -> Iterator[sa.Connection]:
        """A short transaction, the only one on `run_id`. Never hold it across a network call."""
        with self.engine.begin() as connection:
            if self.is_sqlite:
                # A read-then-write transaction fails at once if another commits first, whatever the timeout.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif run_id:
                row = sa.select(schema.runs.c.id).where(schema.runs.c.id == run_id)
                connection.execute(row.with_for_update(key_share=True))
            yield connection

    def lock(self, connection: sa.Connection, name: str) -> None:
        """Until the transaction ends, for a rule that spans runs. SQLite has only one writer anyway."""
        if not self.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtextextended(name, 0))))

    def insert_new(self, connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        """Insert the rows that aren't there yet: the first commit wins."""
        if rows:
            insert = import_module(f"sqlalchemy.dialects.{self.engine.dialect.name}").insert(table)
            connection.execute(insert.on_conflict_do_nothing(), rows)

    def _migrate(self) -> None:
        if sa.inspect(self.engine).has_table("alembic_version"):
            version = self.read(sa.text("SELECT version_num FROM alembic_version"))[0][0]
            if version == HEAD:
                return
            if version > HEAD:
                raise SetupError(f"The ledger has format {version}, newer than this nightdesk's. Upgrade it.")
        # Imported late: most commands find the ledger current.
        from alembic import command
        from alembic.config import Config

        with self.write() as connection:
            if not self.is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")
