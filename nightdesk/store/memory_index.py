"""BM25 over the ledger's memories. Each machine has its own, and brings it up to date whenever it looks."""

import json
import math
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
import tantivy
from filelock import FileLock

from nightdesk.store import schema
from nightdesk.store.database import Database

_VERSION = 1
_CANDIDATES = 200  # of claims, and as many again of runs, which the claims would crowd out
_M = schema.memories.c


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("claims", "runs"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    builder.add_unsigned_field("seq", stored=True)
    return builder.build()


class MemoryIndex:
    def __init__(self, index: tantivy.Index) -> None:
        self._schema, self._searcher = index.schema, index.searcher()

    def rarity(self, word: str) -> float:
        """From 0, for a word that every memory has, to 1."""
        count, total = sum(self._searcher.doc_freq(name, word) for name in ("claims", "runs")), self._searcher.num_docs
        return math.log((total + 2) / (count + 1)) / math.log(total + 2)

    def search(self, words: Collection[str]) -> list[int]:
        found = []
        for name in ("claims", "runs"):
            clauses = [(tantivy.Occur.Should, tantivy.Query.term_query(self._schema, name, w, "freq")) for w in words]
            found += self._searcher.search(tantivy.Query.boolean_query(clauses), _CANDIDATES, count=False).hits
        return [self._searcher.doc(address)["seq"][0] for _, address in found]


def _lock(folder: Path) -> FileLock:
    folder.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(f"{folder}.lock")


def clear(folder: Path) -> None:
    """It holds the words of what may have been forgotten."""
    with _lock(folder):
        shutil.rmtree(folder, ignore_errors=True)


def _is_sound(database: Database, state: list[object]) -> bool:
    """Whether the index has exactly the rows that the ledger has, up to the last that it took in."""
    if state[:2] != [_VERSION, database.id]:
        return False
    # Two counts, because a database counts a whole table much faster than most of one.
    count = sa.select(sa.func.count()).select_from(schema.memories)
    (row,) = database.read(sa.select(count.scalar_subquery() - count.where(_M.seq > state[2]).scalar_subquery()))
    return bool(row[0] == state[3])


@contextmanager
def opened(folder: Path, database: Database) -> Iterator[MemoryIndex]:
    marker = folder / "state.json"
    with _lock(folder):
        try:
            state = json.loads(marker.read_text())
            index = tantivy.Index.open(str(folder)) if _is_sound(database, state) else None
        except (OSError, ValueError):
            index = None
        if index is None:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(mode=0o700)
            state, index = [_VERSION, database.id, 0, 0], tantivy.Index(_schema(), path=str(folder))
        if new := database.read(sa.select(_M.seq, _M.level, _M.words).where(_M.seq > state[2]).order_by(_M.seq)):
            marker.unlink(missing_ok=True)
            writer = index.writer(num_threads=1)
            for row in new:
                document = tantivy.Document(**{"runs" if row.level in ("run", "summary") else "claims": row.words})
                document.add_unsigned("seq", row.seq)
                writer.add_document(document)
            writer.commit()
            writer.wait_merging_threads()
            index.reload()
            marker.write_text(json.dumps([*state[:2], new[-1].seq, state[3] + len(new)]))
        yield MemoryIndex(index)
