"""What the critics and the judge are asked. Each gives None where its model gave nothing usable, which is no pass."""

from collections.abc import Sequence
from typing import get_args

from pydantic import BaseModel, Field

from nightdesk.analysts import shapes
from nightdesk.analysts.asking import Ask
from nightdesk.analysts.reviewing import Reviewer
from nightdesk.domain.bias import JudgedBias
from nightdesk.domain.claim import Check, Outcome
from nightdesk.domain.recipe import Critic
from nightdesk.domain.submission import Line, Submission
from nightdesk.models.replies import BadReply

_LINES_PER_CALL = 60
_LONGEST_REASON = 400
_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "warn": "warned", "fail": "failed"}


class Grade(BaseModel):
    number: int
    reason: str
    score: float = Field(ge=0, le=10)


class Grades(BaseModel):
    grades: list[Grade]


def objections(reviewer: Reviewer, key: str, critic: Critic, work: Submission) -> list[Check] | None:
    """A long report is read in parts. The verdict is code's: a serious objection to a real sentence fails it."""
    checks: list[Check] = []
    start, by = 0, ""
    while start < len(work.lines):
        batch = work.lines[start : start + _LINES_PER_CALL]
        values = {"critic": critic, "work": work, "whole": len(batch) == len(work.lines)}
        found = reviewer.ask(f"{key}/{start}", Ask("critique", critic, shapes.Critique, _numbered, 1500, values, batch))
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


def biases(reviewer: Reviewer, key: str, work: Submission) -> list[Check] | None:
    def accept(reply: shapes.Biases, shown: int) -> shapes.Biases:
        if any(entry.result != "pass" and not 0 < entry.sentence <= shown for _, entry in reply):
            raise BadReply("a warning or a failure needs the number of the sentence that shows it")
        return reply

    if not (found := reviewer.ask(key, Ask("bias", "bias", shapes.Biases, accept, 700, {"work": work}, work.lines))):
        return None
    checks = []
    for name in get_args(JudgedBias):
        entry: shapes.Bias = getattr(found[0], name)
        check = work.check("bias", name, _OUTCOMES[entry.result], entry.reason[:_LONGEST_REASON], by=found[1])
        shown = {} if entry.result == "pass" else {"text": work.lines[entry.sentence - 1].text}
        checks.append(_with_quotes(check.model_copy(update=shown), work.lines))
    return checks


def _grades(reviewer: Reviewer, key: str, work: Submission) -> list[Check] | None:
    """None too where the report does not fit the model's window: a grade for part of it would mislead."""
    rubric = reviewer.brief.rubric

    def accept(reply: Grades, shown: int) -> list[Grade]:
        grades = sorted(reply.grades, key=lambda grade: grade.number)
        if [grade.number for grade in grades] != list(range(1, len(rubric) + 1)):
            raise BadReply(f"give exactly one grade for each criterion, numbered from 1 to {len(rubric)}")
        return grades if shown == len(work.lines) else []

    found = reviewer.ask(key, Ask("rubric", "judge", Grades, accept, 200 + 100 * len(rubric), {}, work.lines))
    return found and [
        _with_quotes(
            work.check("judge", f"criterion {grade.number}", "passed", grade.reason[:_LONGEST_REASON], by=found[1]),
            work.lines,
        ).model_copy(update={"score": grade.score})
        for grade in found[0]
    ]


def scores(reviewer: Reviewer, key: str, work: Submission, critiques: Sequence[Check]) -> list[Check] | None:
    if reviewer.brief.rubric:
        return _grades(reviewer, key, work)
    values = {"work": work, "critiques": critiques[:15]}
    if not (found := reviewer.ask(key, Ask("judge", "judge", shapes.Scores, lambda r, _: r, 700, values, work.lines))):
        return None
    (reply, by), least = found, reviewer.brief.recipe.rules.actionability
    scores = [
        work.check("judge", name, "passed" if score >= least else "warned", "", by=by).model_copy(
            update={"score": score}
        )
        for name, score in reply
        if name != "reasons"
    ]
    return [*scores, _with_quotes(work.check("judge", "", "passed", reply.reasons[:800], by=by), work.lines)]


def _numbered(reply: shapes.Critique, shown: int) -> tuple[list[shapes.Objection], int]:
    if any(not 0 < objection.sentence <= shown for objection in reply.objections):
        raise BadReply(f"each objection needs the number of a sentence, from 1 to {shown}")
    return reply.objections[:20], shown


def _with_quotes(check: Check, lines: Sequence[Line]) -> Check:
    """What the critic's words may draw on. Views show them only if they add no figure or quotation to this."""
    quotes = [entry.quote for line in lines[:1] for a in line.appraisals for entry in (*a.support, *a.against)]
    return check.model_copy(update={"quote": " … ".join([*(line.text for line in lines), *quotes])})
