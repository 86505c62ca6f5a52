"""A survey's rows from its claims, and the shortlist that its weights give."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from nightdesk.domain.cells import Cell, Line, State, rounds_by_entity, when_empty
from nightdesk.domain.claim import Claim
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.floors import Progress
from nightdesk.domain.inputs import TRUTHS
from nightdesk.domain.survey import Column, Survey
from nightdesk.domain.values import Value
from nightdesk.domain.words import plain

_SOURCES = 3  # of an entity that no cell cites


def _filled(field: str, claims: Sequence[Claim], dossier: Dossier) -> Cell:
    values = [claim for claim in claims if claim.value and claim.value.type != "passage"]
    if not values:
        return Cell(field=field, state="UNVERIFIED", claims=(claims[0].id,), is_passage=True)
    values.sort(key=lambda c: (-((c.value and c.value.as_of) or 9999), -len(dossier.appraisals[c.id].origins)))
    appraisals = [dossier.appraisals[claim.id] for claim in values]
    state: State = "CORROBORATED" if len(appraisals[0].origins) > 1 else "UNVERIFIED"
    return Cell(
        field=field, state="CONFLICTING" if any(a.against for a in appraisals) else state, claims=[c.id for c in values]
    )


def lines_of(survey: Survey, progress: Progress, dossier: Dossier) -> list[Line]:
    claims, tasks, rounds = defaultdict(list), defaultdict(list), rounds_by_entity(progress.rounds)
    for claim in dossier.claims:
        claims[claim.entity, claim.field].append(claim)
    for state in progress.tasks:
        if state.task.entity:
            tasks[state.task.entity.name].append(state)
    lines = []
    for name in tasks or [entity.name for entity in survey.entities]:
        cells = [
            _filled(field, claims[name, field], dossier)
            if claims[name, field]
            else when_empty(field, tasks.get(name, []), rounds[name])
            for field in survey.fields
        ]
        cited = [e.source_id for cell in cells for claim in cell.claims for e in dossier.appraisals[claim].support]
        read = [source for entry in rounds[name] for source in entry.read][:_SOURCES]
        lines.append(Line(entity=name, cells=cells, sources=tuple(dict.fromkeys(cited or read))))
    return lines


class Ranked(NamedTuple):
    entity: str
    score: float  # from 0 to 1
    unscored: tuple[str, ...]  # the weighted fields that it has no usable value for, and which count as nothing


def _measure(value: Value) -> float:
    if value.amount is not None:
        return value.yearly(value.amount)
    year, month, day = map(int, (value.normal + "0000-07-01"[len(value.normal) :]).split("-"))
    return year + (month - 1) / 12 + day / 366


def _scores(column: Column, values: dict[str, Value]) -> dict[str, float]:
    wanted = [plain(text) for text in column.prefer]
    if column.type == "boolean":
        return {name: float((value.normal == "yes") == TRUTHS[(*wanted, "yes")[0]]) for name, value in values.items()}
    if column.type == "list":
        return {name: len({*wanted} & {*map(plain, value.items)}) / len(wanted) for name, value in values.items()}
    if column.type in ("text", "choice"):
        worth = {text: 1 - n / len(wanted) for n, text in enumerate(wanted)}
        return {name: worth.get(plain(str(value)), 0.0) for name, value in values.items()}
    # No currency is converted, so only the commonest kind of amount is compared. Nothing is nothing in any.
    kinds = Counter(value.dimension for value in values.values() if value.amount != 0)
    usual = max(kinds, key=kinds.__getitem__, default=None)
    measures = {
        name: _measure(value) for name, value in values.items() if value.dimension == usual or value.amount == 0
    }
    low, high = min(measures.values(), default=0), max(measures.values(), default=0)
    is_low_better = wanted == ["low"] or (not wanted and column.type == "money")
    return {
        name: ((high - x if is_low_better else x - low) / (high - low)) if high > low else 1.0
        for name, x in measures.items()
    }


def ranking(survey: Survey, lines: Sequence[Line], dossier: Dossier) -> list[Ranked]:
    """Empty without weights. A conflict is no value."""
    scores = {}
    for n, (field, column) in enumerate(survey.fields.items()):
        if column.weight:
            cells = {line.entity: line.cells[n] for line in lines if line.cells[n].has_value}
            values = {
                name: dossier.by_id[cell.claims[0]].value for name, cell in cells.items() if cell.state != "CONFLICTING"
            }
            scores[field] = _scores(column, {name: value for name, value in values.items() if value})
    whole = sum(column.weight for column in survey.fields.values())
    ranked = [
        Ranked(
            line.entity,
            round(
                sum(survey.fields[field].weight * found.get(line.entity, 0) for field, found in scores.items()) / whole,
                3,
            ),
            tuple(field for field, found in scores.items() if line.entity not in found),
        )
        for line in (lines if whole else ())
    ]
    return sorted(ranked, key=lambda entry: (-entry.score, len(entry.unscored)))
