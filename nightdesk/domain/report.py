"""A report as a tree of typed sentences. Views render it; checks walk it."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from pydantic import Field

from nightdesk.domain.annex import Annex
from nightdesk.domain.appraisal import Appraisal
from nightdesk.domain.base import Frozen
from nightdesk.domain.claim import Claim, Evidence
from nightdesk.domain.origins import Rating

# finding: entailed by its evidence. analysis: our reasoning from cited premises. quote: the evidence itself.
# label: a heading or an open question. method: written by code.
SentenceKind = Literal["finding", "analysis", "quote", "label", "method"]


class Sentence(Frozen):
    kind: SentenceKind
    text: str
    claims: tuple[str, ...] = ()


def quoted(claim: Claim) -> Sentence:
    """A checked claim, as a sentence of a report."""
    return Sentence(kind="quote" if claim.method == "quote" else "finding", text=claim.text, claims=(claim.id,))


def designed(annex: Annex) -> list[Sentence]:
    """What a model has said of the user's code."""
    said = ((text, entry.claim) for entry in annex.applications for text in (entry.note, entry.experiment))
    return [Sentence(kind="analysis", text=text, claims=(claim,)) for text, claim in said if text]


class Paragraph(Frozen):
    sentences: tuple[Sentence, ...]
    bullet: bool = False


class Table(Frozen):
    columns: tuple[Sentence, ...]
    rows: tuple[tuple[Sentence, ...], ...]  # the first cell labels the row


class Example(Frozen):
    """Code that nobody has run: a source's, or else a model's."""

    code: str
    evidence: Evidence | None = None


class Section(Frozen):
    heading: Sentence
    paragraphs: tuple[Paragraph, ...] = ()
    table: Table | None = None
    example: Example | None = None


class OutlineSection(Frozen):
    heading: str
    purpose: str = ""
    claims: tuple[str, ...]
    table: bool = False
    code: bool = False


class Outline(Frozen):
    """What the analysis hands to the writer. Only its checked headings and questions are published."""

    position: str = ""
    sections: tuple[OutlineSection, ...]
    open_questions: tuple[str, ...] = ()
    nearby: tuple[str, ...] = ()  # the headings of the sections that hold no direct answer
    quoted: bool = False  # made by code, for a brief of quotations


class Placed(NamedTuple):
    place: str
    sentence: Sentence
    subject: tuple[str, ...] = ()  # for a cell: the labels of its row and column

    @property
    def text(self) -> str:
        return f"{', '.join(self.subject)}: {self.sentence.text}" if self.subject else self.sentence.text


Edit = Callable[[Placed], list[Sentence]]
REVIEWED_ID = "reviewed.report"  # another run's, copied for the critics
PUBLISHED_ID = "published.report"  # with its edition after the first; drafts have the ids of the tasks that wrote them
BLANK = Sentence(kind="method", text="")


class Report(Frozen):
    id: str
    answer: tuple[Paragraph, ...] = ()
    direct: bool = True  # False where it has only passages on the subject, and says so
    sections: tuple[Section, ...] = ()
    open_questions: tuple[Sentence, ...] = ()
    shortfalls: tuple[str, ...] = ()
    method: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    annex: Annex = Annex()
    labels: dict[str, str] = Field(default_factory=dict)  # from English into the question's language
    # Fixed on publishing, so that a later change to the rules changes no finished report.
    appraisals: dict[str, Appraisal] = Field(default_factory=dict)
    ratings: dict[str, Rating] = Field(default_factory=dict)

    @property
    def cited(self) -> list[str]:
        """The ids of its claims, the answer's first."""
        return list(dict.fromkeys(name for placed in self.sentences() for name in placed.sentence.claims))

    @property
    def decisive(self) -> list[str]:
        """The ids of the answer's claims, and of the premises of the last section, which is where a report advises."""
        last = f"s{len(self.sections) - 1}."
        found = (
            placed.sentence
            for placed in self.sentences()
            if placed.place.startswith("answer")
            or (placed.place.startswith(last) and placed.sentence.kind == "analysis")
        )
        return list(dict.fromkeys(name for sentence in found for name in sentence.claims))

    def sentences(self) -> Iterator[Placed]:
        found: list[Placed] = []

        def note(placed: Placed) -> list[Sentence]:
            found.append(placed)
            return [placed.sentence]

        self.edited(self.id, note)
        return iter(found)

    def edited(self, new_id: str, edit: Edit) -> "Report":
        """A copy with each sentence replaced by what `edit` returns, and emptied parts dropped."""
        answer = _paragraphs("answer", self.answer, edit)
        sections = [_section(f"s{n}", section, edit) for n, section in enumerate(self.sections)]
        questions = [new for n, old in enumerate(self.open_questions) for new in edit(Placed(f"open.{n}", old))]
        return self.model_copy(
            update={
                "id": new_id,
                "answer": answer,
                "sections": tuple(
                    section for section in sections if section.paragraphs or section.table or section.example
                ),
                "open_questions": tuple(questions),
            }
        )


def _paragraphs(place: str, paragraphs: tuple[Paragraph, ...], edit: Edit) -> tuple[Paragraph, ...]:
    edited = []
    for p, paragraph in enumerate(paragraphs):
        kept = [new for n, old in enumerate(paragraph.sentences) for new in edit(Placed(f"{place}.{p}.{n}", old))]
        if kept:
            edited.append(Paragraph(sentences=tuple(kept), bullet=paragraph.bullet))
    return tuple(edited)


def _one(placed: Placed, edit: Edit) -> Sentence:
    return next(iter(edit(placed)), BLANK)


def _table(place: str, table: Table, edit: Edit) -> Table | None:
    columns = [_one(Placed(f"{place}.column.{c}", label), edit) for c, label in enumerate(table.columns)]
    rows = []
    for r, row in enumerate(table.rows):
        subjects = [(), *((row[0].text, column.text) for column in table.columns[1:])]
        rows.append([_one(Placed(f"{place}.row{r}.{c}", cell, subjects[c]), edit) for c, cell in enumerate(row)])
    # A cell says nothing once the label of its row or column is gone.
    kept = [c for c, column in enumerate(columns) if c == 0 or column.text]
    filled = [tuple(row[c] for c in kept) for row in rows if row[0].text and any(row[c].text for c in kept[1:])]
    return Table(columns=tuple(columns[c] for c in kept), rows=tuple(filled)) if filled else None


def _section(place: str, section: Section, edit: Edit) -> Section:
    return Section(
        heading=_one(Placed(f"{place}.heading", section.heading), edit),
        table=section.table and _table(place, section.table, edit),
        paragraphs=_paragraphs(place, section.paragraphs, edit),
        example=section.example,
    )
