"""What a person sees while a run works: a live table on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Iterable, Iterator
from textwrap import shorten
from typing import TYPE_CHECKING

from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from nightdesk.cli.terminal import harmless, say
from nightdesk.reports.cells import SurveyStatus
from nightdesk.reports.digest import BatchStatus, outcome
from nightdesk.reports.status import RunStatus, SpecialistStatus, spend

if TYPE_CHECKING:
    from rich.progress import Progress

    from nightdesk.reports.experiment import Progress as Trials

_WORTH_SHOWING = 1.0  # seconds
_COLUMNS = ("words", "sources", "quotes", "pairs")


def _text(text: str, style: str = "") -> Text:
    """rich would read markup in a plain string."""
    return Text(harmless(text), style=style)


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
            from rich.progress import MofNCompleteColumn, Progress

            self._bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True))
            self._bar.add_task("Reading documents", total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done)
        if done == total:
            self._bar.stop()


def _rows(status: RunStatus) -> Iterator[tuple[str, dict[str, str], SpecialistStatus | None]]:
    """A name and its counts. Specialists that share floors each show their part, and then comes the sum."""

    def toward_floors(specialist: SpecialistStatus) -> dict[str, str]:
        return {name: f"{getattr(specialist.have, name)}/{getattr(specialist.floor, name)}" for name in _COLUMNS}

    sharing = [specialist for specialist in status.specialists if specialist.shares_floors]
    sharing = sharing if len(sharing) > 1 else []
    for specialist in status.specialists:
        own = {name: str(getattr(specialist.own, name)) for name in _COLUMNS}
        yield specialist.name, own if specialist in sharing else toward_floors(specialist), specialist
    if sharing:
        yield "all documents", toward_floors(sharing[0]), None


def _phase(status: RunStatus) -> str:
    ended, total = status.tasks
    return f"verify, {ended} of {total} parts done" if status.phase == "verify" else status.phase


def _passes(survey: SurveyStatus) -> str:
    phases = (
        f"{phase.name} {phase.ended}/{phase.tasks}" if phase.tasks else f"{phase.name} –" for phase in survey.phases
    )
    return f"Passes: {', '.join(phases)}. Cells with a value: {survey.completeness:.0%}"


def view(status: RunStatus) -> Group:
    table = Table("specialist", *_COLUMNS, "", box=None, pad_edge=False)
    for name, counts, specialist in _rows(status):
        table.add_row(_text(name), *counts.values(), _text(specialist.activity if specialist else ""))
    phase = f" ({_phase(status)})" if status.phase else ""
    lines = [_text(f"{status.status}{phase} · {spend(status.usage)}", style="bold")]
    lines += [_text(f"Waiting for {status.waiting}", style="yellow")] if status.waiting else []
    lines += [_text(_passes(status.survey))] if status.survey else []
    return Group(*lines, *([table] if status.specialists else []))


def _lines(status: RunStatus) -> Iterator[str]:
    if status.phase:
        yield f"Phase: {_phase(status)}"
    if status.waiting:
        yield f"Waiting for {status.waiting}"
    if status.survey and all(phase.ended % 10 == 0 or phase.ended == phase.tasks for phase in status.survey.phases):
        yield from [_passes(status.survey)] * any(phase.ended for phase in status.survey.phases)
    for name, counts, specialist in _rows(status):
        ending = f"; {specialist.activity}" if specialist and specialist.state != "working" else ""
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
        from rich.live import Live

        with Live(view(status), console=Console(stderr=True), auto_refresh=False, redirect_stdout=False) as live:
            for status in statuses:
                live.update(view(status), refresh=True)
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


def watch_experiment(progress: Iterable["Trials"]) -> None:
    shown: list[str] = []
    for ended, runs, waiting in progress:
        lines = [f"{len(ended)} of {runs} runs have ended: {outcome(sorted(ended))}."] * bool(ended)
        lines += [f"Waiting for {waiting}"] * bool(waiting)
        for line in lines:
            if line not in shown:
                say(line)
        shown = lines
