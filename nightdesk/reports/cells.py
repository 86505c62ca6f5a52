"""A survey's cells as data: for the JSON export, for spreadsheets, for `status` and for `review`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, get_args

from nightdesk.domain.base import Frozen
from nightdesk.domain.cells import Completeness, Line, State, completeness, tally
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.entities import tokens
from nightdesk.domain.floors import Progress
from nightdesk.domain.plan import current, entities_of
from nightdesk.domain.survey import Entity
from nightdesk.domain.tabling import lines_of
from nightdesk.store.record import Record

_MOST_ATTACKED = 5
_HIGH = 0.5  # of a field's or an entity's cells, not found


class Phase(Frozen):
    name: str
    ended: int
    tasks: int


class SurveyStatus(Frozen):
    phases: tuple[Phase, ...]
    completeness: float
    # These take reading the evidence, so the live view goes without them.
    cells: dict[State, int] | None = None
    entities: dict[Completeness, int] | None = None
    most_attacked: dict[str, int] | None = None  # each with the number of its values on which an attack landed


def table_of(record: Record, dossier: Dossier) -> Sequence[Line]:
    """As it was published, or else as it stands."""
    assert record.brief.survey
    report = record.published() if record.run().ended_at else None
    return report.annex.lines if report else lines_of(record.brief.survey, record.progress(), dossier)


def under_way(progress: Progress) -> SurveyStatus:
    assert progress.brief.survey
    steps = {
        step.id: [s for s in current(progress.tasks) if s.task.step == step.id]
        for step in progress.brief.recipe.steps_of("fill", "challenge")
    }
    filled = {(claim.entity, claim.field) for claim in progress.claims if claim.method != "quote"}
    entities = {state.task.specialist for state in progress.tasks if state.task.entity}
    return SurveyStatus(
        phases=[
            Phase(name=name, ended=sum(s.status in ("done", "failed") for s in tasks), tasks=len(tasks))
            for name, tasks in steps.items()
        ],
        completeness=round(len(filled) / (len(entities) * len(progress.brief.survey.fields) or 1), 3),
    )


def in_full(status: SurveyStatus, lines: Sequence[Line], dossier: Dossier) -> SurveyStatus:
    hit = Counter(claim.entity for claim in dossier.claims if dossier.appraisals[claim.id].landed)
    rows = {name: sum(line.status == name for line in lines) for name in get_args(Completeness)}
    counts = {"cells": tally(lines), "entities": rows, "most_attacked": dict(hit.most_common(_MOST_ATTACKED))}
    return status.model_copy(update=counts | {"completeness": completeness(lines)})


def as_rows(lines: Sequence[Line], dossier: Dossier) -> list[dict[str, Any]]:
    rows = []
    for entity, cell in ((line.entity, cell) for line in lines for cell in line.cells):
        values = [
            {
                "claim": claim.id,
                "value": claim.value and claim.value.as_json,
                "text": str(claim.value),
                "verdict": dossier.appraisals[claim.id].verdict,
                "tag": dossier.appraisals[claim.id].tag,
                "source": dossier.source(claim.evidence[0]).url,
                "quote": claim.evidence[0].quote,
            }
            for claim in map(dossier.by_id.__getitem__, cell.claims)
        ]
        one = values[0]["value"] if values and cell.state != "CONFLICTING" else None
        rows.append({"entity": entity, **cell.model_dump(exclude={"claims"}), "value": one, "values": values})
    return rows


def _duplicates(entities: Sequence[Entity], lines: Sequence[Line], dossier: Dossier) -> Iterator[dict[str, Any]]:
    marks = defaultdict(list)
    for entity in entities:
        for name in {"".join(tokens(text)) for text in (entity.name, *entity.aliases)}:
            marks["a name or an alias", name].append(entity.name)
        marks["a domain", entity.domain.lower().rpartition("//")[2].removeprefix("www.")].append(entity.name)
    for line in lines:
        values = [str(dossier.by_id[cell.claims[0]].value) for cell in line.cells if cell.has_value]
        quotes = [dossier.by_id[cell.claims[0]].evidence[0] for cell in line.cells if cell.has_value]
        marks["every value", repr(values) * (len({*values}) > 2)].append(line.entity)
        marks["every passage", repr([(e.source_id, e.start) for e in quotes] + values) * (len(quotes) > 1)].append(
            line.entity
        )
    pairs = {pair: what for (what, mark), names in reversed(marks.items()) if mark for pair in combinations(names, 2)}
    yield from ({"entities": list(pair), "share": what} for pair, what in sorted(pairs.items()))


def review(record: Record) -> dict[str, Any]:
    """What a person should look at before relying on the table."""
    assert record.brief.survey
    dossier = record.appraised()
    lines = table_of(record, dossier)
    entities = entities_of(record.tasks())
    cells = [(line.entity, cell) for line in lines for cell in line.cells]

    def rates(groups: dict[str, list[State]]) -> dict[str, float]:
        found = {name: round(states.count("NOT_FOUND") / len(states), 2) for name, states in groups.items() if states}
        return {name: rate for name, rate in found.items() if rate >= _HIGH}

    by_field = {field: [cell.state for _, cell in cells if cell.field == field] for field in record.brief.survey.fields}
    return {
        "id": record.id,
        "completeness": completeness(lines),
        "missing": [
            {
                "entity": name,
                "field": cell.field,
                "state": cell.state,
                "note": "only a passage" if cell.is_passage else cell.note,
            }
            for name, cell in cells
            if not cell.has_value
        ],
        "conflicts": [row for row in as_rows(lines, dossier) if row["state"] == "CONFLICTING"],
        "duplicates": list(_duplicates(entities, lines, dossier)),
        "high_not_found": {
            "fields": rates(by_field),
            "entities": rates({line.entity: [cell.state for cell in line.cells] for line in lines}),
        },
    }
