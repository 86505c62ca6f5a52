"""The memories of all runs."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from nightdesk.domain.memory import Memory, Recalled, freshness, relevance, sought, weights
from nightdesk.store import schema
from nightdesk.store.database import Database

_M, _W = schema.memories.c, schema.withdrawals.c
_AT_ONCE = 500  # values in one query


def _row(memory: Memory) -> dict[str, object]:
    return {
        "id": memory.id,
        "run": memory.run,
        "level": memory.level,
        "snapshot": memory.source.snapshot if memory.source else "",
        "stored_at": time.time(),
        "rests_on": " ".join(memory.rests_on),
        "words": " ".join(sorted(memory.words)),
        "body": memory.model_dump(mode="json"),
    }


class Memories:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, run: str, memories: Iterable[Memory], refuted: Iterable[str] = (), used: Sequence[str] = ()) -> None:
        """What is learned again is replaced by its newer reading. Adding a run twice counts no use twice."""
        rows = list({memory.id: _row(memory) for memory in memories}.values())
        with self._database.write() as connection:
            self._database.lock(connection, "memories")
            if used and not connection.execute(sa.select(_M.seq).where(_M.run == run).limit(1)).first():
                connection.execute(sa.update(schema.memories).where(_M.id.in_(used)).values(uses=_M.uses + 1))
            for row in (row for row in rows if row["level"] == "summary"):  # a retry's is indexed afresh
                connection.execute(sa.delete(schema.memories).where(_M.id == row["id"], _M.words != row["words"]))
            for start in range(0, len(rows), _AT_ONCE):
                part = {row["id"]: row for row in rows[start : start + _AT_ONCE]}
                for old in connection.execute(sa.select(_M.id, _M.run, _M.uses).where(_M.id.in_(part))).all():
                    renewed = {name: value for name, value in part[old.id].items() if name != "words"}
                    uses = old.uses + (old.run != run)
                    connection.execute(sa.update(schema.memories).where(_M.id == old.id).values(**renewed, uses=uses))
                self._database.insert_new(connection, schema.memories, [row | {"uses": 0} for row in part.values()])
            marks = [{"mark": mark, "run": run, "stored_at": time.time()} for mark in refuted]
            self._database.insert_new(connection, schema.withdrawals, marks)

    def withdrawn(self, marks: Collection[str]) -> dict[str, str]:
        """Of these, those that were refuted, each with the run that did it."""
        return dict(map(tuple, self._database.read(sa.select(_W.mark, _W.run).where(_W.mark.in_(marks)))))

    def recall(
        self, query: str, folder: Path, limit: int, *, since: float = 0, keep: Callable[[Memory], bool] = bool
    ) -> list[Recalled]:
        """The best first. `folder` is for this machine's index."""
        from nightdesk.store.memory_index import opened

        if not (wanted := sought(query)):
            return []
        with opened(folder, self._database) as index:
            shares, numbers = weights(wanted, index.rarity), index.search(wanted)
        these = sa.select(_M.words, _M.uses, _M.body).where(_M.seq.in_(numbers), _M.stored_at >= since)
        found, now = [], datetime.now(UTC)
        for row in self._database.read(these):
            if share := relevance(shares, row.words.split()):
                memory = Memory.model_validate(row.body)
                fresh = round(freshness(memory, now), 3)
                found.append(Recalled(memory=memory, relevance=round(share, 3), freshness=fresh, uses=row.uses))
        gone = self.withdrawn({mark for entry in found for mark in entry.memory.rests_on})
        found = [entry for entry in found if not gone.keys() & entry.memory.rests_on and keep(entry.memory)]
        summed = {entry.memory.run for entry in found if entry.memory.level == "summary"}
        found = [entry for entry in found if entry.memory.level != "run" or entry.memory.run not in summed]
        # Among equals, a run before its claims, and the newer first.
        found.sort(key=lambda e: (-round(e.score, 2), bool(e.memory.claim), -e.memory.at.timestamp(), e.memory.id))
        return found[:limit]

    def counts(self) -> dict[str, int]:
        return dict(map(tuple, self._database.read(sa.select(_M.level, sa.func.count()).group_by(_M.level))))

    def listed(self, name: str | None, limit: int) -> list[tuple[Memory, int]]:
        """With their uses: one memory, or those of one run, or else the newest."""
        query = sa.select(_M.body, _M.uses).order_by(_M.seq.desc()).limit(limit)
        rows = self._database.read(query if name is None else query.where((_M.id == name) | (_M.run == name)))
        return [(Memory.model_validate(row.body), row.uses) for row in rows]

    def forget(self, name: str) -> int:
        """One memory, or those of one run. What that run refuted stays withdrawn."""
        with self._database.write() as connection:
            return connection.execute(sa.delete(schema.memories).where((_M.id == name) | (_M.run == name))).rowcount

    def clear(self, before: float) -> int:
        """A withdrawal goes only once no memory rests on it."""
        with self._database.write() as connection:
            count = connection.execute(sa.delete(schema.memories).where(_M.stored_at < before)).rowcount
            needed = sa.exists().where(_M.rests_on.contains(_W.mark))
            connection.execute(sa.delete(schema.withdrawals).where(_W.stored_at < before, ~needed))
            return count
