"""What a person can do with memory: search it, read it, and take things out."""

import time
from typing import Any

from nightdesk.budgeting import seconds
from nightdesk.domain.base import has_words
from nightdesk.domain.words import clean
from nightdesk.errors import InputError, NotFound
from nightdesk.reports.memories import as_row, described
from nightdesk.service.site import Site


class Remembering:
    def __init__(self, site: Site) -> None:
        self._settings, self._memories = site.settings, site.ledger.memories

    def _removed(self, count: int) -> int:
        if count:
            from nightdesk.store.memory_index import clear

            clear(self._settings.memory_index)
        return count

    def expire(self) -> int:
        retention = self._settings.memory_retention
        return (
            self._removed(self._memories.clear(time.time() - seconds(retention, "memory_retention")))
            if retention
            else 0
        )

    def recall(self, query: str, limit: int = 10) -> list[dict[str, Any]]:
        if not has_words(query):
            raise InputError("The query is empty.")
        self.expire()
        return list(map(as_row, self._memories.recall(clean(query), self._settings.memory_index, limit)))

    def show(self, name: str | None, limit: int) -> dict[str, Any]:
        """One memory, those of one run, or else the newest."""
        self.expire()
        found = self._memories.listed(name and clean(name), limit)
        if name is not None and not found:
            raise NotFound(f"Nothing is remembered under {name!r}. Give a memory's id, or a run's.")
        gone = self._memories.withdrawn({mark for memory, _ in found for mark in memory.rests_on})
        rows = [
            described(memory) | {"uses": uses, "withdrawn_by": next(filter(None, map(gone.get, memory.rests_on)), None)}
            for memory, uses in found
        ]
        return {"counts": self._memories.counts(), "memories": rows}

    def forget(self, names: list[str]) -> int:
        for name in names:
            self.show(name, 1)
        return self._removed(sum(self._memories.forget(clean(name)) for name in names))

    def clear(self, age: str | None) -> int:
        """With no age, everything."""
        return self._removed(self._memories.clear(time.time() - (0 if age is None else seconds(age, "--older-than"))))
