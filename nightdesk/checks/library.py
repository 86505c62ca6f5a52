"""Look for what sources say of a statement, for it or against it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nightdesk.checks.grounding import setting
from nightdesk.checks.selection import Text, select
from nightdesk.checks.support import Assessment, Checker
from nightdesk.domain.claim import Evidence, Stance
from nightdesk.domain.source import Snapshot, Source, context_of
from nightdesk.domain.words import coverage, plain, without_digits
from nightdesk.store.index import Hit, Index

_HITS, _RIVALS = 30, 2
_PASSAGES_OF_A_SOURCE, _PASSAGES_OF_A_CITATION = 2, 12
_ON_THE_POINT = 0.4  # of the statement's words, in one sentence


class Reading(NamedTuple):
    assessment: Assessment
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True)
class Library:
    load: Callable[[Iterable[str]], Mapping[str, tuple[Source, Snapshot]]]
    checker: Checker
    indexes: Sequence[Index] = ()
    _own_indexes: dict[str, Index] = field(default_factory=dict)

    def _texts(self, hits: Sequence[Hit]) -> list[Text]:
        sources = self.load({hit.source_id for hit in hits})
        texts = []
        for hit in hits:
            source, snapshot = sources[hit.source_id]
            context = setting(context_of(source.title, snapshot.block_at(hit.start)), source)
            texts.append(Text(snapshot.text[hit.start : hit.end], context))
        return texts

    def read(
        self, key: str, statement: str, hits: Sequence[Hit], *, subject: str = "", strict: bool = False
    ) -> Reading:
        """`strict` is for attacks and rechecks, which keep only the readings that support or contradict."""
        found = self.checker.assess(key, statement, self._texts(hits), subject=subject, strict=strict, decisive=strict)
        stance: Stance = (
            "related" if not found.pieces else "contradicts" if found.support == "contradicted" else "supports"
        )
        pieces = found.pieces[: 1 if stance == "contradicts" else None] or filter(None, [found.nearest])
        evidence = [
            Evidence(
                source_id=hits[piece.of].source_id,
                start=hits[piece.of].start + piece.start,
                end=hits[piece.of].start + piece.end,
                quote=piece.text,
                stance=stance,
            )
            for piece in pieces
        ]
        return Reading(found, tuple(evidence))

    def passages_of(self, source_id: str, statement: str, points_at: Sequence[str] = ()) -> list[Hit]:
        """Of one source: those that a link points at, and those that have most of the statement's words."""
        source, snapshot = self.load([source_id])[source_id]
        if source_id not in self._own_indexes:
            self._own_indexes[source_id] = Index().fill([(source, snapshot)])
        index = self._own_indexes[source_id]
        pointed = [hit for words in points_at for hit in index.search(words, 1)]
        return sorted({*pointed, *index.search(statement, _PASSAGES_OF_A_CITATION)})

    def search(self, query: str) -> list[Hit]:
        return [hit for index in self.indexes for hit in index.search(query, _HITS)]

    def candidates(
        self,
        statement: str,
        queries: Sequence[str],
        most: int,
        leaving_out: Collection[str] = (),
        rivals: Sequence[Hit] = (),
    ) -> list[list[Hit]]:
        """For each source that speaks to the point, its passages. Copies of one sentence take one of the `most`
        places between them, so that they cannot crowd out a lone dissenter.

        Those who agree share the most words, so the first `rivals`, other answers to the question, are read as well.
        """
        hits = [hit for query in (statement, *queries) for hit in self.search(query)]
        ranked = sorted(self._on_the_point(statement, hits, leaving_out))
        kept = list(dict.fromkeys(found[0][1] for found in ranked))[:most]
        groups = [sorted(hit for *_, hit in found) for found in ranked if found[0][1] in kept]
        taken = {*leaving_out, *(group[0].source_id for group in groups)}
        return groups + [[found[0][2]] for found in self._on_the_point(statement, rivals, taken)[:_RIVALS]]

    def _on_the_point(
        self, statement: str, hits: Sequence[Hit], leaving_out: Collection[str]
    ) -> list[list[tuple[float, str, Hit]]]:
        """By source, its best passages: how little each lacks of the statement, and its nearest sentence."""
        hits = [hit for hit in dict.fromkeys(hits) if hit.source_id not in leaving_out]
        point = without_digits(statement)  # whoever disagrees gives another figure
        by_source: dict[str, list[tuple[float, str, Hit]]] = defaultdict(list)
        for hit, text in zip(hits, self._texts(hits), strict=True):
            if (chosen := select(point, [text], None)) and (
                share := coverage(point, chosen.best.text)
            ) >= _ON_THE_POINT:
                by_source[hit.source_id].append((-share, plain(chosen.best.text), hit))
        return [sorted(found)[:_PASSAGES_OF_A_SOURCE] for found in by_source.values()]
