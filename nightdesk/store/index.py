"""BM25 over the passages of a set of sources. An index is derived data: delete it and it is rebuilt."""

import math
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import tantivy
from filelock import FileLock

from nightdesk.domain.base import digest
from nightdesk.domain.source import Snapshot, Source
from nightdesk.domain.words import ANALYZER, stems, with_bigrams

_VERSION = 2
_KEPT_INDEXES = 12
_BOOSTS = {"text": 1.0, "heading": 0.5, "title": 0.6}


class Hit(NamedTuple):
    source_id: str
    start: int
    end: int


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in _BOOSTS:
        builder.add_text_field(name, tokenizer_name="stems", index_option="freq")
    builder.add_text_field("source", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_unsigned_field("span", stored=True)
    return builder.build()


class Index:
    def __init__(self, folder: Path | None = None) -> None:
        """In memory, unless given a folder."""
        self._index = tantivy.Index(_schema(), path=str(folder) if folder else None)
        self._index.register_tokenizer("stems", ANALYZER)

    def fill(self, sources: Iterable[tuple[Source, Snapshot]]) -> "Index":
        # One thread keeps the order of passages, and so the order of ties, the same in every build.
        writer = self._index.writer(heap_size=128_000_000, num_threads=1)
        for source, snapshot in sources:
            title = with_bigrams(source.title)
            for start, end in snapshot.passages():
                block = snapshot.block_at(start)
                document = tantivy.Document(
                    text=with_bigrams(snapshot.text[start:end]),
                    heading=with_bigrams(f"{block.heading} {block.header}"),
                    title=title,
                    source=source.id,
                )
                document.add_unsigned("span", start)
                document.add_unsigned("span", end)
                writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()
        return self

    def search(self, text: str, limit: int) -> list[Hit]:
        """`text` is taken as words, never as query syntax."""
        schema, query = self._index.schema, tantivy.Query
        clauses = [
            (tantivy.Occur.Should, query.boost_query(query.term_query(schema, field, stem, "freq"), boost))
            for stem in sorted(stems(text))
            for field, boost in _BOOSTS.items()
        ]
        searcher = self._index.searcher()
        found = searcher.search(query.boolean_query(clauses), limit, count=False).hits if clauses else []
        documents = (searcher.doc(address) for _, address in found)
        return [Hit(document["source"][0], *document["span"]) for document in documents]

    def share(self, topic: str, text: str) -> float:
        """How much of `topic` is in `text`, with rare words counting for more."""
        weights = {stem: self.rarity(stem) for stem in stems(topic)}
        return sum(weights[stem] for stem in weights.keys() & stems(text)) / (sum(weights.values()) or 1)

    def rarity(self, stem: str) -> float:
        """Inverse passage frequency."""
        searcher = self._index.searcher()
        return math.log(1 + (searcher.num_docs + 1) / (searcher.doc_freq("text", stem) + 1))


def clear_indexes(root: Path) -> None:
    """They hold the words of documents that may have been pruned."""
    if root.is_dir():
        with FileLock(root / "lock"):
            for folder in filter(Path.is_dir, root.iterdir()):
                shutil.rmtree(folder, ignore_errors=True)


def stored_index(
    root: Path, sources: Sequence[Source], load: Callable[[str], Snapshot], progress: Callable[[int], None]
) -> Index:
    """The index of exactly these sources, built on first use.

    Each set has its own, so that no other document can turn up in its results or shift its scores.
    """
    root.mkdir(parents=True, exist_ok=True)
    folder = root / digest(_VERSION, *sorted(source.id for source in sources))

    def loaded() -> Iterable[tuple[Source, Snapshot]]:
        for done, source in enumerate(sources):
            if done % 100 == 0:
                progress(done)
            yield source, load(source.snapshot)

    with FileLock(root / "lock"):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            Index(folder).fill(loaded())
        (folder / "complete").touch()
        for stale in sorted(root.glob("*/complete"), key=lambda mark: -mark.stat().st_mtime)[_KEPT_INDEXES:]:
            shutil.rmtree(stale.parent, ignore_errors=True)
        return Index(folder)
