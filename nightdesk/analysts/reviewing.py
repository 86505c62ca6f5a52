"""What language models are asked where code has its own way or none: opinions, sums, critiques, cells and ideas.

Each method gives None where the model gave nothing usable. That is never taken for a pass.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, Field

from nightdesk.analysts import shapes
from nightdesk.analysts.asking import Ask, Asker, NoUsableReply
from nightdesk.analysts.calculating import Sum, carried_out
from nightdesk.analysts.exhibits import Exhibits
from nightdesk.analysts.planner import context_notes
from nightdesk.checks.applications import Match
from nightdesk.checks.cells import Entry
from nightdesk.checks.support import Opinion
from nightdesk.domain.annex import Idea
from nightdesk.domain.bias import JudgedBias
from nightdesk.domain.calculations import Calculation
from nightdesk.domain.claim import Check, Claim, Outcome
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.plan import ADVERSARY, CALCULATOR, CHECKER, SURVEYOR
from nightdesk.domain.profile import Fit
from nightdesk.domain.recipe import Critic
from nightdesk.domain.source import Passage
from nightdesk.domain.submission import Line, Submission
from nightdesk.domain.survey import Column, Entity
from nightdesk.domain.words import clean, stems, without_addresses
from nightdesk.errors import Miscalculation, OverBudget
from nightdesk.models.replies import BadReply
from nightdesk.store.record import Record

T = TypeVar("T")

_LINES_PER_CALL = 60
_LONGEST_QUERY, _LONGEST_REASON = 200, 400
_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "warn": "warned", "fail": "failed"}


class Grade(BaseModel):
    number: int
    reason: str
    score: float = Field(ge=0, le=10)


class Grades(BaseModel):
    grades: list[Grade]


class Reviewer:
    def __init__(self, record: Record, asker: Asker, share: float) -> None:
        """`share` is how much of the run's budget its calls may take the run up to."""
        self._record = record
        self._brief = record.brief
        self._asker = asker
        self._share = share

    def _ask(self, key: str, ask: Ask[Any, T]) -> tuple[T, str] | None:
        """The answer, and the model that gave it."""
        if ask.role not in self._brief.cast:
            return None
        try:
            answer = self._asker.ask(key, replace(ask, values={"brief": self._brief, **ask.values}, share=self._share))
        except (NoUsableReply, OverBudget) as error:
            self._record.log("review_not_run", key, str(error), once=True)
            return None
        return answer, str(self._brief.cast[ask.role].models[0])

    def second_opinion(self, key: str, statement: str, evidence: str) -> Opinion | None:
        values = {"statement": statement, "evidence": evidence}
        found = self._ask(key, Ask("opinion", CHECKER, shapes.Opinion, lambda reply, _: reply, 400, values))
        return found and Opinion(found[0].support, found[0].quote, found[1])

    def counter_searches(self, key: str, statements: Sequence[str]) -> dict[str, list[str]]:
        """For as many of the statements as the model got to."""

        def accept(reply: shapes.Attacks, shown: int) -> dict[str, list[str]]:
            return {
                statements[attack.number - 1]: [
                    without_addresses(query, "")
                    for query in attack.queries
                    if stems(query) and len(query) <= _LONGEST_QUERY
                ]
                for attack in reply.attacks
                if 0 < attack.number <= shown
            }

        found = self._ask(key, Ask("attack", ADVERSARY, shapes.Attacks, accept, 900, {}, list(statements)))
        return found[0] if found else {}

    def calculations(self, key: str, sums: Sequence[Sum]) -> list[Calculation]:
        """Those that ran. The others are in the notes, and are neither a pass nor a flag."""

        def accept(reply: shapes.Calculations, shown: int) -> dict[int, shapes.Calculation]:
            return {entry.number - 1: entry for entry in reply.calculations if 0 < entry.number <= shown}

        found, made = (
            self._ask(key, Ask("calculate", CALCULATOR, shapes.Calculations, accept, 1200, {}, list(sums))),
            [],
        )
        for n, proposal in found[0].items() if found else ():
            try:
                made.append(carried_out(proposal, sums[n], found[1], self._brief.recipe.rules.tolerance))  # type: ignore[index]
            except Miscalculation as error:
                self._record.log("calculation_not_run", f"{key}/{n}", f"{error}: {proposal.code[:300]}", once=True)
        return made

    def applications(self, key: str, matches: Sequence[Match]) -> tuple[list[shapes.Application], str] | None:
        def accept(reply: shapes.Applications, shown: int) -> list[shapes.Application]:
            return [entry for entry in reply.applications if 0 < entry.number <= shown]

        return self._ask(key, Ask("apply", "analyst", shapes.Applications, accept, 2000, {}, list(matches)))

    def entries(
        self, key: str, entity: Entity, columns: Sequence[Column], passages: Sequence[Passage], refused: dict[str, str]
    ) -> list[Entry] | None:
        """Each field's best passage comes first. What does not fit in one call is read in the next."""
        numbers = {column.name.lower(): n for n, column in enumerate(columns)}

        def accept(reply: shapes.Cells, shown: int) -> tuple[list[Entry], int]:
            if stray := [cell.field for cell in reply.cells if cell.field.lower() not in numbers]:
                raise BadReply(f"{stray[0][:40]!r} is not the name of a field")
            said = [(cell, _written(cell.value)) for cell in reply.cells[:60]]
            return [
                Entry(field=numbers[cell.field.lower()], value=value, statement=clean(cell.statement), quote=cell.quote)
                for cell, value in said
                if value
            ], shown

        turns = zip_longest(*([p for p in passages if p.question == n] for n in range(len(columns))))
        waiting = list({(p.source_id, p.start): p for turn in turns for p in turn if p}.values())
        values = {"entity": entity, "columns": columns, "refused": refused, "role": self._brief.roles[SURVEYOR]}
        entries: list[Entry] = []
        while waiting:
            ask = Ask("cells", SURVEYOR, shapes.Cells, accept, 2500, values, waiting)
            if not (found := self._ask(f"{key}/{len(waiting)}", ask)):
                return None
            entries, waiting = entries + found[0][0], waiting[found[0][1] :]
        return entries

    def entities(self, key: str, texts: Sequence[str], most: int) -> list[str] | None:
        def accept(reply: shapes.Names, _: int) -> list[str]:
            return list(map(clean, reply.names))

        found = self._ask(
            key, Ask("entities", SURVEYOR, shapes.Names, accept, 300 + 15 * most, {"most": most}, list(texts))
        )
        return found[0] if found else None

    def bearings(self, key: str, claims: Sequence[Claim]) -> tuple[list[Fit], str] | None:
        entries = self._brief.profile.entries

        def accept(reply: shapes.Bearings, shown: int) -> list[Fit]:
            found = [b for b in reply.bearings if 0 < b.number <= shown and 0 < b.entry <= len(entries)]
            return [Fit(claim=claims[b.number - 1].id, applies=b.applies, entry=entries[b.entry - 1]) for b in found]

        return self._ask(key, Ask("fit", "analyst", shapes.Bearings, accept, 1000, {}, [c.text for c in claims]))

    def ideas(self, key: str, dossier: Dossier) -> tuple[list[Idea], str] | None:
        exhibits = Exhibits(dossier)
        private = bool(self._brief.reader) or any(source.private for source, _ in dossier.sources.values())

        def sound(labels: list[str]) -> list[str]:
            return [name for name in exhibits.ids(labels) if dossier.appraisals[name].verdict != "refuted"]

        def accept(reply: shapes.Ideas, _: int) -> list[Idea]:
            made = [
                Idea(
                    **{part: clean(getattr(entry, part)) for part in ("title", "idea", "pre_mortem", "test")},
                    premises=sound([*entry.claims, *entry.why_now]),
                    why_now=sound(entry.why_now)[:2],
                    difficulty=entry.difficulty,
                    private=private,
                )
                for entry in reply.ideas[:8]
            ]
            if not (
                whole := [i for i in made if i.why_now and all(map(stems, (i.title, i.idea, i.pre_mortem, i.test)))]
            ):
                raise BadReply("each idea needs all its parts, and in `why_now` the label of a claim, such as C1")
            return whole

        values = {"today": self._record.today, "context_notes": context_notes(self._record, "analyst")}
        return self._ask(key, Ask("ideas", "analyst", shapes.Ideas, accept, 2500, values, exhibits.most_needed_first()))

    def objections(self, key: str, critic: Critic, work: Submission) -> list[Check] | None:
        """A long report is read in parts. The verdict is code's: a serious objection to a real sentence fails it."""
        checks: list[Check] = []
        start, by = 0, ""
        while start < len(work.lines):
            batch = work.lines[start : start + _LINES_PER_CALL]
            values = {"critic": critic, "work": work, "whole": len(batch) == len(work.lines)}
            found = self._ask(
                f"{key}/{start}", Ask("critique", critic, shapes.Critique, _numbered, 1500, values, batch)
            )
            if found is None:
                return None
            (objections, shown), by = found
            for objection in objections:
                outcome: Outcome = "failed" if objection.serious else "warned"
                line, reason = batch[objection.sentence - 1], objection.reason[:_LONGEST_REASON]
                checks.append(_with_quotes(work.check(critic, objection.flaw, outcome, reason, line, by), [line]))
            start += shown
        serious = any(check.outcome == "failed" for check in checks)
        return [*checks, work.check(critic, "", "failed" if serious else "warned" if checks else "passed", "", by=by)]

    def biases(self, key: str, work: Submission) -> list[Check] | None:
        def accept(reply: shapes.Biases, shown: int) -> shapes.Biases:
            if any(entry.result != "pass" and not 0 < entry.sentence <= shown for _, entry in reply):
                raise BadReply("a warning or a failure needs the number of the sentence that shows it")
            return reply

        if not (found := self._ask(key, Ask("bias", "bias", shapes.Biases, accept, 700, {"work": work}, work.lines))):
            return None
        checks = []
        for name in get_args(JudgedBias):
            entry: shapes.Bias = getattr(found[0], name)
            check = work.check("bias", name, _OUTCOMES[entry.result], entry.reason[:_LONGEST_REASON], by=found[1])
            shown = {} if entry.result == "pass" else {"text": work.lines[entry.sentence - 1].text}
            checks.append(_with_quotes(check.model_copy(update=shown), work.lines))
        return checks

    def _grades(self, key: str, work: Submission) -> list[Check] | None:
        """None too where the report does not fit the model's window: a grade for part of it would mislead."""
        rubric = self._brief.rubric

        def accept(reply: Grades, shown: int) -> list[Grade]:
            grades = sorted(reply.grades, key=lambda grade: grade.number)
            if [grade.number for grade in grades] != list(range(1, len(rubric) + 1)):
                raise BadReply(f"give exactly one grade for each criterion, numbered from 1 to {len(rubric)}")
            return grades if shown == len(work.lines) else []

        found = self._ask(key, Ask("rubric", "judge", Grades, accept, 200 + 100 * len(rubric), {}, work.lines))
        return found and [
            _with_quotes(
                work.check("judge", f"criterion {grade.number}", "passed", grade.reason[:_LONGEST_REASON], by=found[1]),
                work.lines,
            ).model_copy(update={"score": grade.score})
            for grade in found[0]
        ]

    def scores(self, key: str, work: Submission, critiques: Sequence[Check]) -> list[Check] | None:
        if self._brief.rubric:
            return self._grades(key, work)
        values = {"work": work, "critiques": critiques[:15]}
        if not (found := self._ask(key, Ask("judge", "judge", shapes.Scores, lambda r, _: r, 700, values, work.lines))):
            return None
        (reply, by), least = found, self._brief.recipe.rules.actionability
        scores = [
            work.check("judge", name, "passed" if score >= least else "warned", "", by=by).model_copy(
                update={"score": score}
            )
            for name, score in reply
            if name != "reasons"
        ]
        return [*scores, _with_quotes(work.check("judge", "", "passed", reply.reasons[:800], by=by), work.lines)]


def _written(value: str | float | bool | list[str]) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return (
        ("yes" if value else "no")
        if isinstance(value, bool)
        else f"{value:.15g}"
        if isinstance(value, float)
        else value
    )


def _numbered(reply: shapes.Critique, shown: int) -> tuple[list[shapes.Objection], int]:
    if any(not 0 < objection.sentence <= shown for objection in reply.objections):
        raise BadReply(f"each objection needs the number of a sentence, from 1 to {shown}")
    return reply.objections[:20], shown


def _with_quotes(check: Check, lines: Sequence[Line]) -> Check:
    """What the critic's words may draw on. Views show them only if they add no figure or quotation to this."""
    quotes = [entry.quote for line in lines[:1] for a in line.appraisals for entry in (*a.support, *a.against)]
    return check.model_copy(update={"quote": " … ".join([*(line.text for line in lines), *quotes])})
