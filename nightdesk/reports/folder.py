"""A run's folder: its plan, its notes and its report, rendered from the ledger."""

from collections.abc import Callable, Iterator
from pathlib import Path

from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.floors import UNITS
from nightdesk.domain.plan import Query, Round
from nightdesk.domain.run import PUBLISHED, UNFINISHED, Run
from nightdesk.files import write_whole
from nightdesk.reports.export import as_markdown
from nightdesk.reports.markup import inert, link
from nightdesk.store.record import Record

REPORT = "report.md"


def _text(text: str) -> str:
    return inert(text, keep_addresses=True)


def _plan(record: Record) -> Iterator[str]:
    brief = record.brief
    yield f"# Plan: {_text(brief.question)}\n"
    yield f"Recipe {_text(brief.recipe.name)}, {brief.depth} depth. Brief `{brief.sha256}`."
    for standing in record.progress().standings():
        yield f"\n## {standing.specialist}: {standing.state}\n"
        yield from (f"- {_text(question)}" for question in standing.assignment.questions)
        if standing.assignment.out_of_scope:
            yield f"- Out of scope: {_text(standing.assignment.out_of_scope)}"
        yield "\n" + ", ".join(
            f"{getattr(standing.counted, name)} of {getattr(standing.floor, name)} {unit}"
            for name, unit in UNITS.items()
        )
        yield from (f"\nRespawned at {state.task.lacks}." for state in standing.tasks[1:])
        if standing.cause:
            yield f"\nHeld back by: {_text(standing.cause)}"


def _listed(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield f"\n{title}\n"
        yield from (f"- {line}" for line in dict.fromkeys(lines))


def _notes(record: Record, run: Run) -> Iterator[str]:
    claims, queries, standings = record.all(Claim), record.all(Query), record.progress().standings()
    dossier = record.dossier(claims)
    yield f"# Notes: {_text(run.brief.question)}\n"
    yield f"Status: {run.status}. {_text(run.reason)}\n"
    yield "Working notes. Unlike the report, they include text that failed its checks."
    for standing in standings:
        yield f"\n## {standing.specialist}" + (f"\n\nHeld back by: {_text(standing.cause)}" if standing.cause else "")
        found = []
        for claim in claims:
            if claim.specialist == standing.specialist and claim.support == "supported":
                evidence, source = claim.evidence[0], dossier.source(claim.evidence[0])
                statement = "" if claim.method == "quote" else f"{_text(claim.text)} "
                found.append(f"{statement}“{_text(evidence.quote)}” — {link(source.title, source.url)}")
        yield from _listed("### Findings", found)
        mine = [query for query in queries if query.specialist == standing.specialist]
        searches = [f"{q.text} ({q.connector}, {q.purpose}): {q.error or f'{q.hits} results'}" for q in mine]
        yield from _listed("### Searches", list(map(_text, searches)))
    failed = [f"“{check.text}” {check.reason}." for check in record.all(Check) if check.outcome != "passed"]
    yield from _listed("## Failed or unchecked text", list(map(_text, failed)))
    closed = [f"{url}: {cause}" for entry in record.all(Round) for url, cause in entry.inaccessible.items()]
    yield from _listed("## Could not be read", list(map(_text, [*run.brief.unreadable, *closed])))
    yield from _listed("## Events", [_text(f"{e.kind} at {e.key}: {e.text}") for e in record.events()])


def write_folder(record: Record, run: Run, folder: Path) -> None:
    """Once the run has ended, only missing files are written, so that a reader's own marks survive."""
    final = folder / ".final"
    views: dict[str, Callable[[], str]] = {
        "plan.md": lambda: "\n".join(_plan(record)) + "\n",
        "notes.md": lambda: "\n".join(_notes(record, run)) + "\n",
    }
    if run.status in PUBLISHED:
        views[REPORT] = lambda: as_markdown(record) or ""
    for name, view in views.items():
        if not (final.exists() and (folder / name).exists()):
            write_whole(folder / name, view())
    if run.status not in UNFINISHED:
        final.touch()
