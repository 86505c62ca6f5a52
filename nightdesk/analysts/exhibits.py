"""Claims as a model sees them, under short labels, and its writing turned back into the report's types."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from nightdesk.analysts import shapes
from nightdesk.domain.appraisal import Appraisal
from nightdesk.domain.claim import Claim
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.report import BLANK, Paragraph, Sentence, Table
from nightdesk.domain.source import Source
from nightdesk.domain.words import sentences
from nightdesk.models.replies import BadReply

_CITATION = re.compile(r"\s*[\[(]\s*C\d+(?:\s*[,;]\s*C\d+)*\s*[\])]")
_EMPHASIS = re.compile(r"\*\*(?=\S)(.+?)(?<=\S)\*\*|`([^`]+)`")
_CONTEXT_CHARS = 200


@dataclass(frozen=True)
class Exhibit:
    label: str
    claim: Claim
    source: Source
    context: str
    before: str
    quote: str
    after: str
    appraisal: Appraisal | None


def _unmarked(text: str) -> str:
    return _EMPHASIS.sub(lambda found: found[1] or found[2], _CITATION.sub("", text)).strip()


class Exhibits:
    def __init__(self, dossier: Dossier) -> None:
        self.dossier = dossier
        self._labels = {claim.id: f"C{n}" for n, claim in enumerate(dossier.claims, 1)}
        self._ids = {label: name for name, label in self._labels.items()}

    def ids(self, labels: Iterable[str]) -> tuple[str, ...]:
        """Labels that stand for no claim are dropped, which leaves their sentence uncited."""
        numbers = (number for label in labels for number in re.findall(r"\b[Cc]?(\d+)\b", label))
        return tuple(dict.fromkeys(self._ids[f"C{n}"] for n in numbers if f"C{n}" in self._ids))

    def of(self, ids: Iterable[str]) -> list[Exhibit]:
        found = []
        for name in dict.fromkeys(ids):
            claim, dossier = self.dossier.by_id[name], self.dossier
            evidence = claim.evidence[0]
            before, after = dossier.surroundings(evidence, _CONTEXT_CHARS)
            source, context = dossier.source(evidence), dossier.context(evidence)
            label, appraisal = self._labels[name], dossier.appraisals.get(name)
            found.append(Exhibit(label, claim, source, context, before, evidence.quote, after, appraisal))
        return found

    def most_needed_first(self) -> list[Exhibit]:
        """If not all fit: caveats and conflicts take every other place, and the questions share the rest."""
        claims = self.dossier.claims
        questions = dict.fromkeys(claim.question for claim in claims)
        disputed = {name for name, appraisal in self.dossier.appraisals.items() if appraisal.against}
        caveats = sorted((c for c in claims if c.caveat or c.id in disputed), key=lambda claim: not claim.caveat)
        by_question = ([c for c in claims if c.question == q and c not in caveats] for q in questions)
        plain = [claim for turn in itertools.zip_longest(*by_question) for claim in turn if claim]
        turns = itertools.zip_longest(caveats, plain)
        return self.of(claim.id for turn in turns for claim in turn if claim)

    def sentences(self, written: shapes.Written, *, whole: bool = False) -> list[Sentence]:
        """Several sentences passed off as one are checked one by one, except in a table's cell."""
        claims = self.ids([*written.claims, *_CITATION.findall(written.text)])
        text = _unmarked(written.text)
        parts = [text] if whole else [text[start:end] for start, end in sentences(text)]
        return [Sentence(kind=written.kind, text=part, claims=claims) for part in parts if part]

    def accept_prose(self, prose: shapes.Prose, _: int) -> tuple[tuple[Paragraph, ...], Table | None]:
        paragraphs = [
            Paragraph(sentences=said, bullet=paragraph.bullet)
            for paragraph in prose.paragraphs[:20]
            if (said := tuple(s for written in paragraph.sentences[:12] for s in self.sentences(written)))
        ]
        table = self._table(prose.table) if isinstance(prose, shapes.ProseWithTable) and prose.table else None
        if not table and not any(s.claims for paragraph in paragraphs for s in paragraph.sentences):
            raise BadReply("no sentence cites a claim by its label, such as C1")
        return tuple(paragraphs), table

    def _table(self, table: shapes.WrittenTable) -> Table:
        if any(len(row.cells) != len(table.columns) - 1 for row in table.rows):
            raise BadReply("each row of the table needs a label, and one cell for each column after the first")

        def label(text: str) -> Sentence:
            return Sentence(kind="label", text=_unmarked(text))

        def cell(written: shapes.Written) -> Sentence:
            return next(iter(self.sentences(written, whole=True)), BLANK)

        rows = tuple((label(row.label), *map(cell, row.cells)) for row in table.rows[:30])
        return Table(columns=tuple(map(label, table.columns)), rows=rows)
