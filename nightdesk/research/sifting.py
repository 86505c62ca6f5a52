"""The second step of a survey's task: take what is labelled, and rank the passages that may hold the rest."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from pydantic import Field

from nightdesk.analysts.labelled import labelled
from nightdesk.analysts.merits import is_back_matter
from nightdesk.checks.cells import cell_claim
from nightdesk.checks.values import read_value
from nightdesk.domain.base import Frozen
from nightdesk.domain.claim import Claim, Evidence
from nightdesk.domain.entities import Names
from nightdesk.domain.fields import label_fit, share_of
from nightdesk.domain.plan import DOCUMENTS, SURVEYOR, Query, entities_of
from nightdesk.domain.source import Passage, Snapshot, Source, context_of
from nightdesk.domain.survey import Column
from nightdesk.domain.words import is_english
from nightdesk.research.desk import Job
from nightdesk.research.querying import query_row
from nightdesk.research.searching import own_rounds
from nightdesk.research.seeking import Sought, columns_of, entity_of
from nightdesk.store.ledger import Ledger

_FEW_DOCUMENTS = 30  # are all looked at
_HITS, _SOURCES_PER_SEARCH, _MOST_OWNED = 60, 8, 40
_CANDIDATES, _KEPT = 10, 4  # passages for a field
_LABELLED, _OWN = 20.0, 2.0  # of relevance
HEADED = 12.0  # the score of a passage under a heading that names the field


class Sifted(Frozen):
    claims: tuple[Claim, ...] = ()
    passages: tuple[Passage, ...] = ()  # whose `question` is the number of a field
    about: tuple[str, ...] = ()  # the sources that speak of the entity
    refused: dict[str, str] = Field(default_factory=dict)


@lru_cache(maxsize=8)
def _names(ledger: Ledger, run_id: str) -> Names:
    record = ledger.record(run_id)
    assert record.brief.survey
    words = " ".join(f"{c.words} {c.description} {' '.join(c.labels)}" for c in record.brief.survey.fields.values())
    return Names(entities_of(record.tasks()), words)


def names_of(job: Job) -> Names:
    """The first pass gives every entity its task at once, so all tasks of a survey can share these."""
    return _names(job.desk.ledger, job.record.id)


def passage_key(column: Column, passage: Passage) -> str:
    return f"{column.name}:{passage.source_id}:{passage.start}"


class _Reading:
    """What one source has on one entity."""

    def __init__(self, names: Names, entity: str, source: Source, snapshot: Snapshot) -> None:
        self.source, self._snapshot, self._entity, self._names = source, snapshot, entity, names
        self._scopes = names.scopes(source, snapshot)
        self.is_own = entity in self._scopes
        self._lines = list(labelled(names, entity, snapshot, self._scopes))
        self._passages = [span for span in snapshot.passages() if self._is_on_it(*span)]

    def _is_on_it(self, start: int, end: int) -> bool:
        at, text = self._snapshot.index_at(start), self._snapshot.text[start:end]
        block = self._snapshot.blocks[at]
        named = (name for name, *_ in self._names.mentions(f"{block.header} {text}", in_prose=True))
        return self._scopes[at] == self._entity or (not is_back_matter(block) and self._entity in named)

    @property
    def speaks_of_it(self) -> bool:
        return bool(self._lines or self._passages)

    def value(self, job: Job, column: Column) -> Claim | str:
        """The best that is labelled; or else why what is labelled will not do, if anything is."""
        fits = [(fit, line) for line in self._lines if (fit := label_fit(column, line.label, self._entity))]
        for _, line in sorted(fits, key=lambda entry: (-entry[0], -entry[1].rank)):
            if value := read_value(column, line.text, line.label):
                quote = self._snapshot.text[line.start : line.end]
                evidence = Evidence(source_id=self.source.id, start=line.start, end=line.end, quote=quote)
                return cell_claim(job.task, column, value, evidence, "labelled", _LABELLED + _OWN * self.is_own)
        return f"what a source gives for it is not of type {column.type}" * bool(fits)

    def passages(self, number: int, column: Column) -> Iterator[Passage]:
        """Each scored by its words."""
        for start, end in self._passages:
            block, text = self._snapshot.block_at(start), self._snapshot.text[start:end].replace("\n", " ")
            in_scope = self._scopes[self._snapshot.index_at(start)] == self._entity
            opens = (
                self._snapshot.blocks[max(0, self._snapshot.index_at(start) - 1)].kind == "heading"
                and start == block.start
            )
            is_headed = in_scope and opens and label_fit(column, block.heading.rpartition(" › ")[2], self._entity) > 1
            score = HEADED if is_headed else share_of(column, f"{block.heading} {block.header} {text}", self._entity)
            context = context_of(self.source.title, block)
            yield Passage(
                source_id=self.source.id,
                start=start,
                end=end,
                text=text,
                context=context,
                question=number,
                score=score + 0.1 * in_scope,
            )


def _documents(job: Job, names: Names, sought: Sought) -> tuple[list[str], list[Query]]:
    """Those that are about it by their titles, and those that its searches find."""
    if not (documents := job.documents):
        return [], []
    entity, index, rows = entity_of(job), job.stored_index(documents), []
    found = [source.id for source in documents if names.owner(source) == entity.name][:_MOST_OWNED]
    for lead in sought.leads:
        hits = index.search(lead.text, _HITS)
        found += list(dict.fromkeys(hit.source_id for hit in hits))[:_SOURCES_PER_SEARCH]
        rows.append(query_row(job, lead, DOCUMENTS, len(hits)))
    for text in (entity.name, *entity.aliases):
        found += list(dict.fromkeys(hit.source_id for hit in index.search(text, _HITS)))[:_SOURCES_PER_SEARCH]
    return [*found, *(source.id for source in documents if len(documents) <= _FEW_DOCUMENTS)], rows


def _ranked(job: Job, column: Column, found: Sequence[Passage]) -> list[Passage]:
    """With no language model to read them, only those that have the field's words."""
    question = f"What is the {column.meaning.rstrip('.?')} of {entity_of(job).name}?"
    least = 0 if SURVEYOR in job.brief.cast and job.task.kind == "fill" else 1
    best = sorted((passage for passage in found if passage.score >= least), key=lambda p: -p.score)[:_CANDIDATES]
    read = [passage for passage in best if passage.score < HEADED and is_english(passage.text) and is_english(question)]
    logits = job.desk.models.relevance(job.brief.ranker, [(question, f"{p.context}: {p.text}") for p in read])
    scores = dict(zip(read, logits, strict=True))
    scored = [passage.model_copy(update={"score": round(scores.get(passage, passage.score), 3)}) for passage in best]
    return sorted(scored, key=lambda passage: -passage.score)[:_KEPT]


def sift(job: Job) -> None:
    def work() -> tuple[Sifted, list[Query]]:
        sought, rounds, names = job.record.result(job.at.key("seek"), Sought), own_rounds(job), names_of(job)
        documents, rows = _documents(job, names, sought)
        ids = dict.fromkeys([*(name for entry in rounds for name in entry.fetched), *sought.sources, *documents])
        sources = job.record.sources(ids)
        readings = [_Reading(names, entity_of(job).name, *sources[name]) for name in ids]
        readings = sorted((entry for entry in readings if entry.speaks_of_it), key=lambda entry: not entry.is_own)
        seen, claims, passages, refused = {key for entry in rounds for key in entry.ranked}, [], [], dict[str, str]()
        for number, column in enumerate(columns_of(job)):
            found = {reading: reading.value(job, column) for reading in readings}
            claims += [claim for claim in found.values() if isinstance(claim, Claim)]
            refused |= [(column.name, cause) for cause in found.values() if cause and isinstance(cause, str)]
            unread = (p for r in readings if isinstance(found[r], str) for p in r.passages(number, column))
            passages += _ranked(job, column, [p for p in unread if passage_key(column, p) not in seen])
        about = tuple(reading.source.id for reading in readings[:_SOURCES_PER_SEARCH])
        return Sifted(claims=claims, passages=passages, about=about, refused=refused), rows

    job.record.once(job.at.key("sift"), Sifted, work)
