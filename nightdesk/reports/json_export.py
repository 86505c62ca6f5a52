"""A run's whole ledger as JSON."""

from collections import Counter
from typing import Any

from nightdesk.domain.annex import gathered
from nightdesk.domain.appraisal import Appraisal
from nightdesk.domain.base import digest
from nightdesk.domain.cells import Cell
from nightdesk.domain.changes import Change
from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.manuscript import Manuscript
from nightdesk.domain.origins import rate
from nightdesk.domain.plan import Plan, Query, Round
from nightdesk.domain.report import Report
from nightdesk.domain.source import Source
from nightdesk.domain.tabling import ranking
from nightdesk.domain.trust import trust
from nightdesk.reports import annotated, cells, numbers
from nightdesk.reports.export import page_for, rendered
from nightdesk.reports.memories import as_row
from nightdesk.reports.page import Page
from nightdesk.reports.scrutiny import shown
from nightdesk.store.record import Record

FORMAT_VERSION = 1


def _sources(record: Record, rounds: list[Round], dossier: Dossier) -> list[dict[str, Any]]:
    """Every page that was fetched, and of the user's documents those that were read."""
    read = {name for entry in rounds for name in entry.read} | dossier.sources.keys()
    read |= {entry.source_id for claim in record.all(Claim) for entry in claim.evidence}
    read |= {seen.source_id for change in record.all(Change) for seen in change.after}
    sources = record.sources(source.id for source in record.all(Source) if source.id in read or not source.private)
    ratings = rate(sources, record.brief.question)
    # The ratings that tags were counted from stand, and the other sources join their origins.
    counted = {ratings[name].origin: rating.origin for name, rating in dossier.ratings.items()}
    exported = []
    for name, (source, snapshot) in sources.items():
        origin = counted.get(ratings[name].origin, ratings[name].origin)
        rating = dossier.ratings.get(name) or ratings[name].model_copy(update={"origin": origin})
        content = {"text": snapshot.text, "sha256": snapshot.sha256, "extractor": snapshot.extractor}
        exported.append(source.model_dump(mode="json") | content | rating.model_dump() | {"read": name in read})
    return exported


def _provenance(appraisal: Appraisal, dossier: Dossier) -> dict[str, Any]:
    origins = [
        {"origin": origin, "urls": [dossier.sources[name][0].url for name in ids]}
        for origin, ids in appraisal.origins.items()
    ]
    return appraisal.model_dump(mode="json", exclude={"claim", "support", "against"}) | {"origins": origins}


def _claims(record: Record, dossier: Dossier, report: Report | None) -> list[dict[str, Any]]:
    """Claims that repeat each other are one entry. One that failed its grounding was never a finding."""
    repeats = {name for appraisal in dossier.appraisals.values() for name in appraisal.merged}
    manuscript = next(iter(record.all(Manuscript)), None)
    statements = dict(manuscript.statements()) if manuscript else {}
    found = annotated.findings(manuscript, record.all(Check), dossier) if manuscript else {}
    printed = set(found or shown(report, dossier)) if report else set()
    printed |= {calculation.claim for calculation in numbers.on_show(report)} if report else set()
    lines = cells.table_of(record, dossier) if record.brief.survey else ()
    states = {name: cell.state for line in lines for cell in line.cells for name in cell.claims}
    printed = set(states if report else ()) if lines else printed
    exported = []
    order = {place: n for n, place in enumerate(found or (report.cited if report and not lines else ()))}
    for claim in sorted(
        (c for c in record.all(Claim) if c.id not in repeats), key=lambda c: order.get(c.id, len(order))
    ):
        entry: dict[str, Any] = claim.model_dump(mode="json") | dict.fromkeys(("entity", "field", "value"))
        if claim.value:
            entry |= {"entity": claim.entity, "field": claim.field, "value": claim.value.as_json}
            entry |= {
                "state": states.get(claim.id),
                "reading": claim.value.model_dump(mode="json", exclude_defaults=True),
            }
        appraisal = dossier.appraisals.get(claim.id)
        entry |= _provenance(appraisal, dossier) if appraisal else {"tag": "Unknown", "verdict": "unverifiable"}
        entry["evidence"] = []
        for evidence in (*appraisal.support, *appraisal.against) if appraisal else claim.evidence:
            block = dossier.block(evidence)
            place = {"page": block.page, "line": block.line, "heading": block.heading}
            entry["evidence"].append(evidence.model_dump() | place | {"own": evidence in claim.evidence})
        if claim.id in found:
            entry |= {"finding": found[claim.id], "citations": [c.model_dump() for c in statements[claim.id].citations]}
        exported.append(entry | {"in_report": claim.id in printed})
    return [
        *exported,
        *(_empty(line.entity, cell, bool(report)) for line in lines for cell in line.cells if not cell.claims),
    ]


def _empty(entity: str, cell: Cell, in_report: bool) -> dict[str, Any]:
    """An empty cell of a survey is a claim too: that nothing is known."""
    about = {"id": digest(entity, cell.field), "text": f"{entity}, {cell.field}: {cell.state}", "task": None}
    nothing: dict[str, Any] = {
        "value": None,
        "support": "unsupported",
        "verdict": "unverifiable",
        "tag": "Unknown",
        "evidence": [],
    }
    return about | {"entity": entity, "field": cell.field, "state": cell.state, "in_report": in_report} | nothing


def _survey(record: Record, dossier: Dossier) -> dict[str, Any]:
    if not record.brief.survey:
        return {}
    lines = cells.table_of(record, dossier)
    return {
        "cells": cells.as_rows(lines, dossier),
        "entities": [{"name": line.entity, "status": line.status, "sources": line.sources} for line in lines],
        "ranking": [entry._asdict() for entry in ranking(record.brief.survey, lines, dossier)],
    }


def as_json(record: Record) -> dict[str, Any]:
    run, report, rounds, tasks = record.run(), record.published(), record.all(Round), record.tasks()
    events, dossier, registration = record.events(), record.appraised(report), run.brief.registration
    annex = report.annex if report else gathered(record.annexes().values())
    counts = Counter(event.kind for event in events)
    return {
        "format_version": FORMAT_VERSION,
        "id": run.id,
        "status": run.status,
        "reason": run.reason,
        "brief": run.original.model_dump(mode="json") | {"sha256": run.original.sha256},
        "amendments": [amendment.model_dump(mode="json") for amendment in run.amendments],
        "approvals": [approval.model_dump(mode="json") for approval in record.approvals.all()],
        "batch": run.batch or None,
        "schedule": run.schedule or None,
        "plan": {
            "version": max(state.task.version for state in tasks),
            "tasks": [s.task.model_dump(mode="json") | {"status": s.status, "error": s.error} for s in tasks],
            "proposed": [plan.model_dump(mode="json") for plan in record.all(Plan)],
        },
        "changes": [change.model_dump(mode="json") for change in record.all(Change)],
        "report": report and rendered(record, report, page_for(record, report, Page, dossier)),
        "report_tree": report and report.model_dump(mode="json", exclude={"appraisals", "ratings", "annex"}),
        "registration": registration and registration.model_dump() | {"sha256": registration.sha256},
        "trust": trust(dossier).model_dump(mode="json"),
        "queries": [query.model_dump(mode="json") for query in record.all(Query)],
        "sources": _sources(record, rounds, dossier),
        "inaccessible": [{"url": url, "cause": cause} for r in rounds for url, cause in r.inaccessible.items()],
        "claims": _claims(record, dossier, report),
        **_survey(record, dossier),
        "calculations": list(map(numbers.exported, annex.calculations)),
        "papers": [reading.model_dump(mode="json") for reading in annex.readings],
        "deals": [deal.model_dump(mode="json") | {"in_total": deal.is_counted} for deal in annex.deals],
        "applications": [application.model_dump(mode="json") for application in annex.applications],
        "recalled": [as_row(entry) for entry in annex.recalled],
        "fits": [{"claim": fit.claim, "applies": fit.applies, **fit.entry._asdict()} for fit in annex.fits],
        "checks": [check.model_dump(mode="json") for check in record.all(Check)],
        "calls": [
            {"key": a.key, "model": a.service, "state": a.state, "estimated": a.estimated, **a.spend.model_dump()}
            for a in record.calls.attempts("model")
        ],
        "usage": record.calls.usage().model_dump(),
        "metrics": {
            "bad_replies": counts["bad_reply"],
            "model_fallbacks": counts["model_fallback"],
            "extractive_fallbacks": counts["extractive_fallback"],
            "respawns": sum(bool(s.task.assignment) and s.task.id != s.task.specialist for s in tasks),
            "work_seconds": round(record.work_seconds(), 1),
        },
        "events": [event._asdict() for event in events],
    }
