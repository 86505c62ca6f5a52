"""Turn what passages seem to say into the values of a survey's cells: located, of the field's type, and checked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from nightdesk.checks.grounding import Grounding, Ruling
from nightdesk.checks.values import NEGATION, read_value, values_in
from nightdesk.domain.base import Frozen, digest
from nightdesk.domain.claim import Check, Claim, Evidence, Proposal
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.entities import Names
from nightdesk.domain.fields import is_described, share_of
from nightdesk.domain.plan import Task
from nightdesk.domain.quotes import locate
from nightdesk.domain.source import Passage
from nightdesk.domain.survey import Column
from nightdesk.domain.values import Value, agree
from nightdesk.domain.words import Span, plain, sentences

_WE = re.compile(r"\b(?:we|our)\b", re.IGNORECASE)
_LONGEST_PASSAGE = 400  # characters of a cell


class Entry(Frozen):
    """What a model says a cell holds. Nothing in it is trusted."""

    field: int
    value: str
    statement: str
    quote: str


def cell_claim(
    task: Task,
    column: Column,
    value: Value,
    evidence: Evidence,
    method: Literal["quote", "paraphrase", "labelled"],
    relevance: float,
) -> Claim:
    """Of values that agree, the more exact leads."""
    return Claim(
        id=digest(task.specialist, column.name, evidence.source_id, evidence.start, value.type, value.text),
        task=task.id,
        specialist=task.specialist,
        question=f"{task.specialist}: {column.meaning}",
        text=value.text if value.type == "passage" else f"{task.specialist}, {column.words}: {value.text}",
        evidence=(evidence,),
        support="supported",
        method=method,
        relevance=round(
            relevance + (len(value.normal) if value.type == "date" else 0) - bool(value.slack or value.bound), 3
        ),
        entity=task.specialist,
        field=column.name,
        value=value,
    )


def _has(text: str, words: str) -> bool:
    return (bool(plain(words)) and f" {plain(words)} " in f" {plain(text)} ") or (not words.isascii() and words in text)


def _states(column: Column, value: Value, text: str) -> bool:
    """Whether `text` gives this very value, with its currency and its period."""
    if column.type == "boolean":
        return (value.normal == "no") == bool(NEGATION.search(text))
    if column.type in ("number", "money", "date") and (said := values_in(column, text)):
        others = filter(None, (read_value(column, words) for words in said))
        terms = ("unit", "bound", "normal", "period", "per")
        return any(
            agree(value, other) and all(getattr(other, t) == getattr(value, t) for t in terms) for other in others
        ) and (_has(text, value.text) or column.type == "date")
    return all(_has(text, words) for words in value.items or [str(value) if column.type == "choice" else value.text])


@dataclass(frozen=True)
class Filling:
    """One task's passages, for one entity."""

    task: Task
    names: Names
    sources: Dossier
    grounding: Grounding

    def _evidence(self, passage: Passage, span: Span) -> Evidence:
        quote = self.sources.sources[passage.source_id][1].text[span[0] : span[1]]
        return Evidence(source_id=passage.source_id, start=span[0], end=span[1], quote=quote)

    def _named(self, text: str) -> set[str]:
        return {name for name, *_ in self.names.mentions(text, in_prose=True)}

    def _fault(self, column: Column, entry: Entry, value: Value, evidence: Evidence) -> str:
        entity, header = self.task.specialist, self.sources.block(evidence).header
        if entity not in self._named(entry.statement) or share_of(column, entry.statement, entity) < 0.5:
            return "its statement must name the entity, and the field in the field's own words"
        if not _states(column, value, entry.statement):
            return "its statement does not give that value"
        if column.type not in ("boolean", "choice") and not _states(column, value, evidence.quote):
            return "its value is not in its quote, as written there"
        named = self._named(f"{header} {evidence.quote}")
        return "its quote is about another entity" if named and entity not in named else ""

    def proposed(
        self, key: str, column: Column, entry: Entry, passages: Sequence[Passage]
    ) -> tuple[Claim | None, Check]:
        found, value = (
            locate(Proposal(text=entry.statement, quote=entry.quote), passages),
            read_value(column, entry.value),
        )
        claim, evidence = None, found and self._evidence(*found)
        if not (found and evidence and value):
            ruling = Ruling(
                "failed", reason="its quote is in no passage" if value else f"it is not of type {column.type}"
            )
        elif fault := self._fault(column, entry, value, evidence):
            ruling = Ruling("failed", reason=fault)
        elif (ruling := self.grounding.judge(key, entry.statement, [evidence], self.sources)).outcome == "passed":
            claim = cell_claim(self.task, column, value, evidence, "paraphrase", found[0].score)
        subject, said = claim.id if claim else key, f"{column.name} = {entry.value}: {entry.statement}"[:1000]
        return claim, Check(
            id=key, subject=subject, text=said, quote=evidence.quote if evidence else "", **vars(ruling)
        )

    def _sentences(self, column: Column, passage: Passage) -> Iterator[Evidence]:
        """Those that have the field's words, and name no other entity."""
        for start, end in sentences(passage.text):
            text = passage.text[start:end]
            if share_of(column, text, self.task.specialist) == 1 and self._named(text) <= {self.task.specialist}:
                yield self._evidence(passage, (passage.start + start, passage.start + end))

    def plainly_stated(self, key: str, column: Column, passage: Passage) -> tuple[Claim, Check] | None:
        """With no language model: a sentence with the entity, the field and one value, if the checker agrees."""
        entity = self.task.specialist
        for n, evidence in enumerate(self._sentences(column, passage)):
            is_its_own = _WE.search(evidence.quote) and self.names.owner(self.sources.source(evidence)) == entity
            said = values_in(column, evidence.quote)
            if (
                len(said) == 1
                and (self._named(evidence.quote) or is_its_own)
                and (value := read_value(column, said[0]))
            ):
                for m, form in enumerate(("The {1} of {0} is {2}.", "{0}, {1}: {2}.")):
                    text = form.format(entity, column.words.lower(), said[0])
                    ruling = self.grounding.judge(f"{key}.{n}.{m}", text, [evidence], self.sources)
                    if ruling.outcome == "passed":
                        claim = cell_claim(self.task, column, value, evidence, "paraphrase", passage.score)
                        return claim, Check(
                            id=claim.id, subject=claim.id, text=text, quote=evidence.quote, **vars(ruling)
                        )
        return None

    def best_passage(self, column: Column, passage: Passage, *, is_headed: bool) -> Claim | None:
        if is_headed or self.sources.sources[passage.source_id][1].block_at(passage.start).kind == "row":
            ends = [end for _, end in sentences(passage.text)] or [len(passage.text)]
            end = max([end for end in ends if end <= _LONGEST_PASSAGE], default=ends[0])
            found = [self._evidence(passage, (passage.start, passage.start + end))]
        else:
            found = [e for e in self._sentences(column, passage) if is_described(column, e.quote, self.task.specialist)]
        for evidence in found:
            if column.type not in ("number", "money", "date") or values_in(column, evidence.quote):
                value = Value(type="passage", text=" ".join(evidence.quote.split()))
                return cell_claim(self.task, column, value, evidence, "quote", passage.score)
        return None
