"""What all runs and workers know of a provider: its rate limits, its requests to wait, and its outages."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import sqlalchemy as sa

from nightdesk.domain.brief import Notifying, Rate
from nightdesk.domain.notice import notice
from nightdesk.store import notices, schema
from nightdesk.store.database import Database

MINUTE = 60.0
FORGOTTEN_AFTER = 600.0  # seconds; an outage that no run has come up against for this long may well be over
_C, _T = schema.providers.c, schema.turns.c


class Condition(NamedTuple):
    reason: str = ""
    held_until: float = 0.0  # once an outage is over, the moment it ended
    answered: bool = False  # any run, ever
    down_since: float | None = None

    @property
    def wait(self) -> float:
        return max(0.0, self.held_until - time.time())

    @property
    def is_down(self) -> bool:
        return self.down_since is not None and time.time() < self.held_until + FORGOTTEN_AFTER


class Providers:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._columns = sa.select(*(_C[name] for name in Condition._fields))

    def condition(self, name: str) -> Condition:
        return next((Condition(*row) for row in self._database.read(self._columns.where(_C.name == name))), Condition())

    def down(self) -> dict[str, Condition]:
        rows = self._database.read(self._columns.add_columns(_C.name).where(_C.down_since.is_not(None)))
        return {row.name: found for row in rows if (found := Condition(*row[:-1])).is_down}

    def _locked(self, connection: sa.Connection, name: str) -> Condition:
        self._database.lock(connection, f"provider {name}")
        self._database.insert_new(connection, schema.providers, [Condition()._asdict() | {"name": name, "answered": 0}])
        return Condition(*connection.execute(self._columns.where(_C.name == name)).one())

    def _set(self, connection: sa.Connection, name: str, **values: object) -> None:
        connection.execute(sa.update(schema.providers).where(_C.name == name).values(values))

    def hold(self, name: str, reason: str, seconds: float) -> None:
        with self._database.write() as connection:
            until = max(self._locked(connection, name).held_until, time.time() + seconds)
            self._set(connection, name, reason=reason, held_until=until)

    def take_probe(self, name: str, seconds: float) -> bool:
        """Whether it is the caller who tries next. The others wait `seconds` more."""
        with self._database.write() as connection:
            if self._locked(connection, name).wait:
                return False
            self._set(connection, name, held_until=time.time() + seconds)
            return True

    def went_down(self, name: str, reason: str, seconds: float, sent_at: float, to: Notifying | None) -> None:
        """A request sent before the last outage ended says nothing of a new one."""
        with self._database.write() as connection:
            before = self._locked(connection, name)
            if before.down_since is None and sent_at < before.held_until:
                return
            since = before.down_since if before.is_down else time.time()
            self._set(connection, name, reason=reason, held_until=time.time() + seconds, down_since=since)
            text = f"{name} is down ({reason}). The runs that need it are held, and will go on by themselves."
            notices.queue(self._database, connection, notice("provider.down", (name, since), text, provider=name), to)

    def answered(self, name: str, sent_at: float, to: Notifying | None) -> None:
        """A request sent before an outage began does not end it."""
        if (known := self.condition(name)).answered and known.down_since is None:
            return
        with self._database.write() as connection:
            before = self._locked(connection, name)
            self._set(connection, name, answered=1)
            if before.down_since and before.down_since <= sent_at:
                self._set(connection, name, down_since=None, held_until=time.time())
                made = notice("provider.up", (name, before.down_since), f"{name} answers again.", provider=name)
                notices.queue(self._database, connection, made, to)

    def take_turn(self, rates: Mapping[str, Rate], tokens: int) -> float:
        """Count a request against each of these limits and give 0, or give the seconds until all have room for it."""
        with self._database.write() as connection:
            self._database.lock(connection, "turns")
            now, wait = time.time(), 0.0
            connection.execute(sa.delete(schema.turns).where(_T.at <= now - MINUTE))
            for name, rate in rates.items():
                turns = connection.execute(sa.select(_T.at, _T.tokens).where(_T.name == name).order_by(_T.at)).all()
                count, used = len(turns) + 1, sum(turn.tokens for turn in turns) + tokens
                for turn in turns:  # a request that is over the limit by itself gets a minute of its own
                    if count > (rate.requests or count) or used > (rate.tokens or used):
                        count, used, wait = count - 1, used - turn.tokens, max(wait, turn.at + MINUTE - now)
            if not wait:
                connection.execute(sa.insert(schema.turns), [{"name": n, "at": now, "tokens": tokens} for n in rates])
            return wait
