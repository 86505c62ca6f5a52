"""A run's report as Markdown, and its whole ledger as JSON."""

from collections import Counter
from typing import Any

from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.plan import Query, Round
from nightdesk.domain.report import PUBLISHED_ID, Report
from nightdesk.domain.run import PUBLISHED
from nightdesk.domain.source import Source
from nightdesk.reports.markdown import render
from nightdesk.store.record import Record

FORMAT_VERSION = 1


def _published(record: Record) -> Report | None:
    return record.all(Report, [PUBLISHED_ID])[0] if record.run().status in PUBLISHED else None


def _cited(report: Report | None) -> set[str]:
    return {name for placed in report.sentences() for name in placed.sentence.claims} if report else set()


def as_markdown(record: Record) -> str | None:
    report = _published(record)
    return render(report, record.brief, record.dossier(record.all(Claim, _cited(report)))) if report else None


def _sources(record: Record, rounds: list[Round]) -> list[dict[str, Any]]:
    """Every page that was fetched, and of the user's documents those that were read."""
    read = {name for entry in rounds for name in entry.read}
    exported = []
    for source in record.all(Source):
        if source.id in read or not source.private:
            snapshot = record.snapshots.load(source.snapshot)
            content = {"text": snapshot.text, "sha256": snapshot.sha256, "extractor": snapshot.extractor}
            exported.append(source.model_dump(mode="json") | content | {"tier": None, "read": source.id in read})
    return exported


def _claims(record: Record, cited: set[str]) -> list[dict[str, Any]]:
    claims = record.all(Claim)
    dossier = record.dossier(claims)
    exported = []
    for claim in claims:
        entry = claim.model_dump(mode="json")
        for evidence, shown in zip(claim.evidence, entry["evidence"], strict=True):
            block = dossier.block(evidence)
            shown |= {"page": block.page, "line": block.line, "heading": block.heading}
        unset = dict.fromkeys(("entity", "field", "value", "tag"))
        exported.append(entry | unset | {"verdict": "pending", "in_report": claim.id in cited})
    return exported


def as_json(record: Record) -> dict[str, Any]:
    run, report, rounds, tasks = record.run(), _published(record), record.all(Round), record.tasks()
    events = record.events()
    counts = Counter(event.kind for event in events)
    return {
        "format_version": FORMAT_VERSION,
        "id": run.id,
        "status": run.status,
        "reason": run.reason,
        "brief": run.brief.model_dump(mode="json") | {"sha256": run.brief.sha256},
        "plan": {
            "version": max(state.task.version for state in tasks),
            "tasks": [s.task.model_dump(mode="json") | {"status": s.status, "error": s.error} for s in tasks],
        },
        "report": as_markdown(record),
        "report_tree": report and report.model_dump(mode="json"),
        "queries": [query.model_dump(mode="json") for query in record.all(Query)],
        "sources": _sources(record, rounds),
        "inaccessible": [{"url": url, "cause": cause} for r in rounds for url, cause in r.inaccessible.items()],
        "claims": _claims(record, _cited(report)),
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
