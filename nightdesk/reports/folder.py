"""A run's folder: its plan, its notes and its report, rendered from the ledger."""

from collections.abc import Callable, Iterator
from pathlib import Path

from nightdesk.domain.changes import Change
from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.critiques import CRITIC_NAMES
from nightdesk.domain.floors import UNITS
from nightdesk.domain.own_work import NOTES
from nightdesk.domain.plan import Plan, Query, Round
from nightdesk.domain.platforms import PLATFORMS
from nightdesk.domain.run import Run
from nightdesk.files import write_whole
from nightdesk.reports import changes
from nightdesk.reports.critique import WORDS
from nightdesk.reports.export import artifacts_of, as_markdown
from nightdesk.reports.markup import inert, link
from nightdesk.reports.page import mark_of
from nightdesk.reports.plans import plan_blocks, preview
from nightdesk.reports.sheets import as_csv
from nightdesk.store.record import Record

REPORT = "report.md"
_ROUTINE = ("created", "started", "step", "task_done", "task_failed", "ended")


def _text(text: str) -> str:
    return inert(text, keep_addresses=True)


def _plan(record: Record) -> Iterator[str]:
    brief = record.brief
    yield f"# Plan: {_text(brief.question)}\n"
    yield f"Recipe {_text(brief.recipe.name)}, {brief.depth} depth. Brief `{record.run().original.sha256}`."
    if (waiting := record.approvals.waiting()) and waiting.subject == "plan":
        yield from (f"\n{block}" for block in plan_blocks(preview(brief, record.all(Plan, [waiting.item])[0])))
    for state in (state for state in record.tasks() if state.task.entity):
        fields = ", ".join(state.task.targets)
        yield f"- {state.task.id}, {state.status}: {_text(f'{state.task.specialist} ({fields})')}"
    for standing in record.progress().standings():
        yield f"\n## {standing.specialist}: {standing.state}\n"
        yield from (f"- {_text(question)}" for question in standing.assignment.questions)
        if standing.assignment.out_of_scope:
            yield f"- Out of scope: {_text(standing.assignment.out_of_scope)}"
        yield "\n" + ", ".join(
            f"{getattr(standing.counted, name)} of {getattr(standing.floor, name)} {unit}"
            for name, unit in UNITS.items()
            if getattr(standing.floor, name) or name not in PLATFORMS
        )
        yield from (f"\nRespawned at {state.task.lacks}." for state in standing.tasks[1:])
        if standing.cause:
            yield f"\nHeld back by: {_text(standing.cause)}"


def _listed(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield f"\n{title}\n"
        yield from (f"- {line}" for line in dict.fromkeys(lines))


def _search(query: Query) -> str:
    return _text(f"{query.text} ({query.connector}, {query.purpose}): {query.error or f'{query.hits} results'}")


def _notes(record: Record, run: Run) -> Iterator[str]:
    claims, queries, standings = record.all(Claim), record.all(Query), record.progress().standings()
    dossier, checks = record.appraised(), record.all(Check)
    appraisals = {name: a for a in dossier.appraisals.values() for name in (a.claim, *a.merged)}
    yield f"# Notes: {_text(run.brief.question)}\n"
    yield f"Status: {run.status}. {_text(run.reason)}\n"
    yield NOTES
    for standing in standings:
        yield f"\n## {standing.specialist}" + (f"\n\nHeld back by: {_text(standing.cause)}" if standing.cause else "")
        found = []
        for claim in claims:
            if claim.specialist == standing.specialist and claim.support == "supported":
                evidence, source = claim.evidence[0], dossier.source(claim.evidence[0])
                statement = "" if claim.method == "quote" else f"{_text(claim.text)} "
                mark = mark_of(appraisals[claim.id]) if claim.id in appraisals else ""
                found.append(f"{statement}“{_text(evidence.quote)}” — {link(source.title, source.url)} {mark}")
        yield from _listed("### Findings", found)
        yield from _listed("### Searches", [_search(q) for q in queries if q.specialist == standing.specialist])
    specialists = {standing.specialist for standing in standings}
    yield from _listed(
        "## Searches" if run.brief.survey else "## The adversary's searches",
        [_search(q) for q in queries if q.specialist not in specialists],
    )
    failed = [f"“{c.text}” {c.reason}." for c in checks if c.kind == "grounding" and c.outcome != "passed"]
    yield from _listed("## Failed or unchecked text", list(map(_text, failed)))
    critiques = [
        f"{CRITIC_NAMES[c.kind]} ({c.by}) on {c.subject}, {c.topic or 'overall'}, "
        f"{WORDS[c.outcome]}: {c.text} {c.reason}"
        for c in checks
        if c.kind in CRITIC_NAMES and c.reason
    ]
    yield from _listed("## Critiques", list(map(_text, critiques)))
    yield from _listed("## Failed tasks", [_text(f"{s.task.id}: {s.error}") for s in record.tasks() if s.error])
    closed = [f"{url}: {cause}" for entry in record.all(Round) for url, cause in entry.inaccessible.items()]
    yield from _listed("## Could not be read", list(map(_text, [*run.brief.unreadable, *closed])))
    if changed := record.all(Change):
        yield from (f"\n{block}" for block in ("## What has changed", *changes.blocks(run.brief.previous, changed)))
    events = [e for e in record.events() if e.kind not in _ROUTINE]
    yield from _listed("## Events", [_text(f"{e.kind}{e.key and f' at {e.key}'}: {e.text}") for e in events])


def write_folder(record: Record, run: Run, folder: Path) -> None:
    """Once the run has ended, only missing files are written, so that a reader's own marks survive."""
    final = folder / ".final"
    written_at = final.read_text() or "0" if final.exists() else None  # the count of retries then
    is_final = written_at == str(run.retries)
    views: dict[str, Callable[[], str]] = {
        "plan.md": lambda: "\n".join(_plan(record)) + "\n",
        "notes.md": lambda: "\n".join(_notes(record, run)) + "\n",
    }
    if run.report and (run.ended_at or not (folder / REPORT).exists()):
        views[REPORT] = lambda: as_markdown(record) or ""
        views |= {"table.csv": lambda: as_csv(record)} if run.brief.survey else {}
        views |= {name: text.__str__ for name, text in artifacts_of(record).items()}
        earlier = folder / f"report-before-retry-{int(written_at or 0) + 1}.md"
        if written_at and not is_final and (folder / REPORT).exists() and not earlier.exists():
            (folder / REPORT).replace(earlier)
    for name, view in views.items():
        if not (is_final and (folder / name).exists()):
            write_whole(folder / name, view())
    if run.ended_at and not is_final:
        write_whole(final, str(run.retries))
