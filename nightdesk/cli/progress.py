"""What a person sees while a run works: a live table on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from textwrap import shorten
from typing import TextIO

from markdown_it import MarkdownIt
from rich.console import Console, Group
from rich.live import Live
from rich.markdown import Markdown
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from nightdesk.cli.base import print_json
from nightdesk.client import outline
from nightdesk.domain.brief import Brief
from nightdesk.domain.run import UNFINISHED
from nightdesk.reports import digest
from nightdesk.reports.approvals import Pending, Preview, as_markdown, caps, plan_blocks
from nightdesk.reports.digest import BatchStatus
from nightdesk.reports.markup import counted, inert
from nightdesk.reports.scrutiny import trust_line
from nightdesk.reports.status import RunStatus, RunSummary, SpecialistStatus, spend
from nightdesk.store.ledger import Ledger, Selection

_WORTH_SHOWING = 1.0  # seconds
_MOST_DECISIONS = 5
_UNITS = ((86400, "days"), (3600, "hours"), (60, "min"), (1, "s"))
_DOING = {
    "choose": "choosing searches",
    "search": "searching",
    "fetch": "fetching",
    "rank": "ranking",
    "draw": "drawing claims",
    "ground": "checking claims",
    **dict.fromkeys(("aim", "probe", "confront"), "under attack"),
}


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Reading:
    """Progress through the documents that are new or changed."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._said = -1
        self._began: float | None = None

    def __call__(self, done: int, total: int) -> None:
        self._began = self._began or time.monotonic()
        if time.monotonic() - self._began < _WORTH_SHOWING:
            return
        if not sys.stderr.isatty():
            if (quarter := 4 * done // total) > self._said:
                self._said = quarter
                say(f"Reading documents: {done} of {total}")
            return
        if self._bar is None:
            self._bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True))
            self._bar.add_task("Reading documents", total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done)
        if done == total:
            self._bar.stop()


def _doing(specialist: SpecialistStatus) -> str:
    if specialist.state == "working":
        return _DOING.get(specialist.doing, specialist.doing or "starting")
    return {"met": "floors met", "short": "below a floor"}.get(specialist.state, specialist.state)


def _rows(status: RunStatus) -> Iterator[tuple[str, dict[str, str], SpecialistStatus | None]]:
    """A name and its counts. Specialists that share floors each show their part, and then comes the sum."""

    def toward_floors(specialist: SpecialistStatus) -> dict[str, str]:
        return {name: f"{have}/{getattr(specialist.floor, name)}" for name, have in specialist.have}

    sharing = [specialist for specialist in status.specialists if specialist.shares_floors]
    sharing = sharing if len(sharing) > 1 else []
    for specialist in status.specialists:
        own = {name: str(count) for name, count in specialist.own}
        yield specialist.name, own if specialist in sharing else toward_floors(specialist), specialist
    if sharing:
        yield "all documents", toward_floors(sharing[0]), None


def _phase(status: RunStatus) -> str:
    ended, total = status.tasks
    return f"verify, {ended} of {total} parts done" if status.phase == "verify" else status.phase


def _view(status: RunStatus) -> Group:
    table = Table("specialist", "words", "sources", "quotes", "pairs", "", box=None, pad_edge=False)
    for name, counts, specialist in _rows(status):
        table.add_row(name, *counts.values(), Text(_doing(specialist) if specialist else ""))
    phase = f" ({_phase(status)})" if status.phase else ""
    lines = [Text(f"{status.status}{phase} · {spend(status.usage)}", style="bold")]
    lines += [Text(f"Waiting for {status.waiting}", style="yellow")] if status.waiting else []
    return Group(*lines, *([table] if status.specialists else []))


def _lines(status: RunStatus) -> Iterator[str]:
    if status.phase:
        yield f"Phase: {_phase(status)}"
    if status.waiting:
        yield f"Waiting for {status.waiting}"
    for name, counts, specialist in _rows(status):
        ending = f"; {_doing(specialist)}" if specialist and specialist.state != "working" else ""
        if specialist and specialist.doing.startswith("indexing"):
            yield f"{name}: {specialist.doing}"
        elif ending or any(not count.startswith("0") for count in counts.values()):
            yield f"{name}: {', '.join(f'{count} {unit}' for unit, count in counts.items())}{ending}"
    if status.usage.model_calls and not status.usage.estimated_calls:
        yield f"Spend: {spend(status.usage)}"


def watch(statuses: Iterator[RunStatus]) -> RunStatus:
    """Show the statuses as they come, and give the last."""
    status = next(statuses)
    if status.status != "running":
        return status
    if sys.stderr.isatty():
        with Live(_view(status), console=Console(stderr=True), auto_refresh=False, redirect_stdout=False) as live:
            for status in statuses:
                live.update(_view(status), refresh=True)
        return status
    shown: set[str] = set()
    for status in statuses:
        lines = list(_lines(status))
        for line in lines:
            if line not in shown:
                say(line)
        shown = set(lines)
    return status


def watch_batch(statuses: Iterator[BatchStatus]) -> BatchStatus:
    """Say each run's news, and give the last status."""
    shown: set[str] = set()
    for status in statuses:
        lines = [f"Waiting for {status.waiting}"] if status.waiting else []
        for n, run in enumerate(status.runs, 1):
            lines += (
                [] if run.queued else [f"{n} of {len(status.runs)}, {run.id}, {run.state}: {shorten(run.question, 80)}"]
            )
        for line in lines:
            if line not in shown:
                say(line)
        shown = set(lines)
    return status


def _models(brief: Brief) -> str:
    return ", ".join(map(str, brief.models)) or "no language model"


def say_started(run_id: str, brief: Brief) -> None:
    what = f"{brief.depth} depth" if brief.recipe.view == "general" else brief.recipe.name
    say(f"Run {run_id}: {what}, {_models(brief)}, capped at {caps(brief.budget)}.")
    if brief.is_written:
        say(f"Estimate: {outline(brief).estimate}.")
    if brief.registration:
        say(f"Registered, with SHA-256 {brief.registration.sha256}.")


def say_submitted(ledger: Ledger, name: str) -> None:
    batch = ledger.batches.find(name)
    briefs, terms = [run.brief for run in ledger.runs(Selection(UNFINISHED, name))], batch.terms
    kept = f", of which {len(batch.runs) - len(briefs)} are finished already" * (len(briefs) < len(batch.runs))
    say(f"Batch {name}: {counted(len(batch.runs), 'row')}{kept}; {terms.concurrency} at a time.")
    if briefs and briefs[0].is_written:
        estimates = [outline(brief).estimate for brief in briefs]
        cost = terms.cost_usd or sum(brief.budget.cost_usd or 0 for brief in briefs)
        tokens = terms.tokens or sum(brief.budget.tokens or 0 for brief in briefs)
        total = " and ".join(filter(None, (cost and f"${cost:g}", tokens and f"{tokens:,} tokens")))  # type: ignore[arg-type]
        say(f"{_models(briefs[0])}, capped at {total} in all. Estimate: {sum(estimates[1:], estimates[0])}.")


def _to_decide(status: RunStatus) -> Iterator[str]:
    if not (pending := status.approval):
        return
    edit = "" if pending.subject == "report" else f"; or edit {pending.path} and add --plan FILE"
    yield f"To approve: nightdesk approve {status.id} --version {pending.version}{edit}."
    yield f'Or else: nightdesk revise {status.id} "what should change"; nightdesk reject {status.id}.'
    if pending.timeout_at:
        yield f"It stops waiting {_when(pending.timeout_at)}."


def say_outcome(status: RunStatus) -> None:
    say(f"Run {status.id} is {status.status} ({spend(status.usage)}). {status.reason}".strip())
    say(f"Report: {status.report_path}" if status.report_path else f"Notes: {status.folder}")
    for line in _to_decide(status):
        say(line)


def print_markdown(markdown: str, stream: TextIO | None = None) -> None:
    if not (stream := stream or sys.stdout).isatty():
        print(markdown, end="", file=stream)
        return
    parser, page = MarkdownIt().enable("table"), Markdown("")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # it would leave file: links as markup
    page.parsed = parser.parse(markdown)
    Console(width=min(Console(file=stream).width, 110), file=stream).print(page)


def print_approval(pending: Pending) -> None:
    print_markdown(as_markdown(pending))


def print_preview(preview: Preview) -> None:
    models = f"Models: {', '.join(preview.models) or 'none'}. This was a dry run: nothing was started or spent."
    blocks = [f"# Plan: {inert(preview.question, keep_addresses=True)}", *plan_blocks(preview), inert(models)]
    print_markdown("\n\n".join(blocks) + "\n")


def print_digest(status: BatchStatus) -> None:
    print_markdown(digest.render(status))
    if status.waiting:
        say(f"Waiting for {status.waiting}")


def print_runs(runs: Sequence[RunSummary], as_json: bool, otherwise: str) -> None:
    if as_json:
        print_json([run.model_dump(mode="json") for run in runs])
    else:
        width = max((len(run.state) for run in runs), default=0)
        print("\n".join(f"{run.id}  {run.state:<{width}}  {run.question[:100]}" for run in runs) or otherwise)


def _when(moment: datetime) -> str:
    away = abs(ahead := moment.timestamp() - time.time())
    size, unit = next((size, unit) for size, unit in _UNITS if away >= 2 * size or size == 1)
    return f"in {away / size:.0f} {unit}" if ahead > 0 else f"{away / size:.0f} {unit} ago"


def _health(status: RunStatus) -> Iterator[str]:
    if not status.ended_at:
        for title, moment in (("Last progress", status.last_progress), ("Last error", status.last_error)):
            yield from [f"{title}: {_when(moment.at)}, {moment.text}"] if moment else []
        yield from [f"Next retry: {_when(status.next_retry_at)}"] if status.next_retry_at else []
        yield f"Workers: { {True: 'polling', False: 'none is polling', None: 'unknown'}[status.worker_polling] }"
    for title, moments in (("Decided", status.decisions), ("Refused", status.refused)):
        yield from (f"{title} {_when(moment.at)}: {moment.text}" for moment in moments[-_MOST_DECISIONS:])


def print_status(status: RunStatus) -> None:
    print(f"Run {status.id}: {status.question}")
    Console().print(_view(status))
    if status.trust and status.trust.claims:
        print(trust_line(status.trust))
        for entry in status.trust.most_attacked:
            print(f"  {entry.verdict}: {shorten(entry.text, 160)} ({'; '.join(entry.reasons)})")
    counts = {"Claims": status.findings, "Changes": status.changes, "Critics": status.critics, "Judge": status.scores}
    for title, results in counts.items():
        if said := [
            f"{name} {value}".replace("_", " ")
            for name, value in (results or {}).items()
            if value != 0 or title == "Judge"
        ]:
            print(f"{title}: {', '.join(said)}")
    for line in filter(None, (*_health(status), status.reason, status.report_path and f"Report: {status.report_path}")):
        print(line)
    if status.approval:
        print()
        print_approval(status.approval)
        print("", *_to_decide(status), sep="\n")
