"""What the commands share. Results go to standard output; progress and errors go to standard error."""

import json
import time
from collections.abc import Callable
from logging import WARNING
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from nightdesk.cli import naming
from nightdesk.cli.terminal import put, say
from nightdesk.errors import InputError, LedgerUnavailable

if TYPE_CHECKING:
    from nightdesk.client import Client
    from nightdesk.reports.status import RunStatus
    from nightdesk.request import Request

T = TypeVar("T")
_LOOK_AGAIN = 1.0  # seconds

app = typer.Typer(
    help="Ask a question, walk away, and come back to a report that cites the passage behind every fact.",
    rich_markup_mode="rich",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

EXIT_CODES = {"running": 0, "done": 0, "partial": 0, "failed": 1, "paused": 4, "awaiting_approval": 4}
EXIT_CODES |= dict.fromkeys(("no_evidence", "discarded", "rejected", "cancelled"), 3)
RunId = Annotated[str, naming.argument()]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Detach = Annotated[bool, typer.Option("--detach", help="Return at once, and leave the run going.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan and an estimate. Start nothing.")]
MaxCost = Annotated[float | None, typer.Option(metavar="USD", help="Cap on model spend.", rich_help_panel="Budget")]
MaxTokens = Annotated[int | None, typer.Option(metavar="N", help="Cap on model tokens.", rich_help_panel="Budget")]
MaxTime = Annotated[
    str | None, typer.Option(metavar="TIME", help="Cap on working time. 3h by default.", rich_help_panel="Budget")
]
TaskTime = Annotated[
    str | None, typer.Option(metavar="TIME", help="The same for each task. 10m by default.", rich_help_panel="Budget")
]
Ensemble = Annotated[
    bool, typer.Option("--ensemble", help="Add three critics: a skeptic, a regulator, a practitioner.")
]
CriticModel = Annotated[str | None, typer.Option(metavar="MODEL,...", help="The critics' model, or several.")]


def open_client(*, logging: bool = True) -> "Client":
    """Imported late, so that `--help` is quick. A command that runs nothing that logs is quicker without `logging`."""
    from nightdesk import settings
    from nightdesk.cli import progress
    from nightdesk.client import Client

    config = settings.load()
    if logging:
        from nightdesk.telemetry import logs

        logs.configure(WARNING, config)
    return Client(config, say, progress.Reading())


def print_json(value: object) -> None:
    put(json.dumps(value, ensure_ascii=False, indent=2))


def _outlasting(watch: Callable[[], T]) -> T:
    """Runs wait out a ledger that is restarted, locked or full, and so does the command that follows them."""
    said = ""
    while True:
        try:
            return watch()
        except LedgerUnavailable as error:
            if not said:
                say(said := f"{error} Waiting until it is back; Ctrl-C leaves.")
            time.sleep(_LOOK_AGAIN)


def show(client: "Client", run_id: str, as_json: bool, *, asking: bool = True) -> None:
    from nightdesk.cli import printing

    found = client.status(run_id, asking=asking)
    print_json(found.model_dump(mode="json")) if as_json else printing.print_status(found)


def follow(client: "Client", run_id: str, as_json: bool, detach: bool = False) -> int:
    from nightdesk.cli import asking, printing, progress

    def watch() -> "RunStatus":
        return progress.watch(client.follow(run_id))

    if detach:
        show(client, run_id, as_json) if as_json else put(run_id)
        say(f"To follow it: nightdesk wait {run_id}")
        return 0
    try:
        while (last := _outlasting(watch)).status == "awaiting_approval" and asking.is_possible():
            if last.approval and not asking.ask(client, run_id, last.approval):
                break
    except KeyboardInterrupt:
        say(f"Detached; the run goes on. Come back with `nightdesk wait {run_id}`, or stop it with `cancel`.")
        return 130
    if as_json:
        asked = last.calculations[0]["result"] if last.calculations and not last.calculations[0]["claim"] else {}
        print_json(asked | last.model_dump(mode="json"))  # as `compute` prints it when it needs no run
    elif last.approval:
        printing.print_approval(last.approval) if not asking.is_possible() else None
    elif last.ended_at and client.ledger.record(run_id).run().report:
        printing.print_markdown(client.export(run_id, "markdown") or "")
    printing.say_outcome(last)
    return EXIT_CODES[last.status]


def follow_new(client: "Client", run_id: str, as_json: bool, detach: bool) -> int:
    from nightdesk.cli import printing

    printing.say_started(run_id, client.ledger.record(run_id).brief)
    return follow(client, run_id, as_json, detach)


def start(request: "Request", dry_run: bool, as_json: bool, detach: bool) -> int:
    from nightdesk.cli import printing

    with open_client() as client:
        if not dry_run:
            return follow_new(client, client.start(request), as_json, detach)
        preview = client.preview(request)
    unstarted = {"id": None, "status": "dry_run", "reason": "", "report_path": None}
    print_json(unstarted | preview.model_dump(mode="json")) if as_json else printing.print_preview(preview)
    return 0


def follow_batch(client: "Client", name: str, as_json: bool, detach: bool = False) -> int:
    """A bad run is the digest's news, and no failure of the batch, unless all were bad."""
    from nightdesk.cli import printing, progress

    if client.ledger.batches.find(name).together:
        return follow_experiment(client, name, as_json, detach)
    try:
        last = _outlasting(
            lambda: client.batches.status(name) if detach else progress.watch_batch(client.batches.follow(name))
        )
    except KeyboardInterrupt:
        say(f"Detached; the batch goes on. Come back with `nightdesk wait {name}`, or stop it with `cancel`.")
        return 130
    if as_json:
        print_json(last.model_dump(mode="json"))
    else:
        put(name) if detach else printing.print_digest(last)
    say(f"To follow it: nightdesk wait {name}" if detach else f"Digest: {last.digest_path}")
    return 0 if detach else EXIT_CODES[last.status]


def follow_experiment(client: "Client", name: str, as_json: bool, detach: bool = False) -> int:
    from nightdesk.cli import printing, progress

    try:
        _outlasting(lambda: progress.watch_experiment([] if detach else client.experiments.follow(name)))
    except KeyboardInterrupt:
        say(f"Detached; the experiment goes on. Come back with `nightdesk wait {name}`, or stop it with `cancel`.")
        return 130
    if detach and not as_json:
        put(name)
    else:
        last = client.experiments.status(name)
        print_json(last.model_dump(mode="json")) if as_json else printing.print_digest(last)
    say(f"To follow it: nightdesk wait {name}" if detach else f"Results: {last.digest_path}")
    return 0 if detach else last.exit_code


def paths(given: list[str] | None, flag: str = "--docs") -> list[Path]:
    if not all(given or []):  # as from an unset variable; a Path would take it for the working folder
        raise InputError(f"{flag} is empty. Name a file or a folder.")
    return [Path(path) for path in given or []]
