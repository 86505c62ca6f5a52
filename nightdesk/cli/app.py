"""The commands that run and control research, and the entry to all of them."""

import errno
import json
import os
import sys
import time
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightdesk.cli import (
    checking,
    control,
    evaluating,
    examples,
    exporting,
    following,
    improving,
    instruments,
    interview,
    measuring,
    naming,
    overnight,
    remembering,
    serving,
    surveying,
)
from nightdesk.cli.base import (
    AsJson,
    Detach,
    DryRun,
    MaxCost,
    MaxTokens,
    RunId,
    app,
    follow,
    follow_batch,
    open_client,
    print_json,
    show,
    start,
)
from nightdesk.cli.options import filters, research, taking
from nightdesk.cli.terminal import put, say
from nightdesk.errors import InputError, NightdeskError

__all__ = ["app", "invoke"]

if TYPE_CHECKING:
    from nightdesk.request import Request
    from nightdesk.store.ledger import Selection


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        put(f"nightdesk {version('nightdesk')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


@app.command(rich_help_panel="Research")
@taking(request=research)
def run(
    question: Annotated[str | None, typer.Argument(help="What to find out.")] = None,
    spec: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The question and options, as `new` writes them.")
    ] = None,
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    *,
    request: "Request",
    dry_run: DryRun = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Research a question and print the report."""
    if question is None and not spec:
        raise InputError('The question is missing. Ask one, as in: nightdesk run "How does X work?"')
    request = replace(request, question=question or "", max_cost=max_cost, max_tokens=max_tokens)
    if spec:
        from nightdesk.service.specs import read_spec

        request = read_spec(spec, request)
    return start(request, dry_run, as_json, detach)


@app.command(rich_help_panel="Research")
def wait(run_id: Annotated[str, naming.argument(also="a batch's id")], as_json: AsJson = False) -> int:
    """Follow a run to its end and print the report, or a batch and print its digest."""
    with open_client() as client:
        run_id = naming.run_or_batch(client, run_id)
        return (follow_batch if client.ledger.batches.get(run_id) else follow)(client, run_id, as_json)


@app.command(rich_help_panel="Research")
def status(
    run_id: Annotated[str | None, naming.argument("[RUN]", "a batch's id")] = None, as_json: AsJson = False
) -> None:
    """Show where a run or a batch stands, and what awaits approval. Without RUN, the latest run."""
    from nightdesk.cli import printing
    from nightdesk.store.ledger import Selection

    with open_client(logging=False) as client:
        run_id = run_id and naming.run_or_batch(client, run_id)
        latest = [] if run_id else client.ledger.runs(Selection(limit=1))
        if run_id and client.ledger.batches.get(run_id):
            batch = client.batches.status(run_id)
            print_json(batch.model_dump(mode="json")) if as_json else printing.print_digest(batch)
        elif run_id or latest:
            show(client, run_id or latest[0].id, as_json)
        else:
            put("null" if as_json else "There are no runs yet.")


@app.command("list", rich_help_panel="Research")
@taking(which=filters)
def list_runs(*, which: "Selection", as_json: AsJson = False) -> None:
    """List the runs, newest first."""
    from nightdesk.cli import printing
    from nightdesk.client import EVERY_RUN

    with open_client(logging=False) as client:
        printing.print_runs(
            client.runs(which), as_json, "There are no runs yet." if which == EVERY_RUN else "No run matches."
        )


@app.command(rich_help_panel="Research")
def logs(
    run_id: RunId,
    tail: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the run ends.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print an array; with --follow, JSON Lines.")] = False,
) -> int:
    """Print what has happened in a run."""
    with open_client(logging=False) as client:
        events = client.events(client.ledger.resolve(run_id), follow=tail)
        if as_json and not tail:
            print_json([event._asdict() for event in events])
        try:
            for event in events:
                said = f"{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(event.at))}  {event.kind:<11}"
                line = "  ".join(filter(None, (said, event.key, event.text)))
                put(json.dumps(event._asdict()) if as_json else line)
        except KeyboardInterrupt:
            return 130
    return 0


app.command("open", rich_help_panel="Research")(exporting.open_report)
app.command(rich_help_panel="Research")(exporting.export)
_command: Callable[..., object]
for _command in (surveying.survey, surveying.review, interview.new, surveying.validate):
    app.command(rich_help_panel="Surveys and specs")(_command)
for _command in (*following.COMMANDS, remembering.recall):
    app.command(rich_help_panel="Building on runs")(_command)
app.add_typer(remembering.memory, name="memory", rich_help_panel="Building on runs")
app.add_typer(remembering.profile, name="profile", rich_help_panel="Building on runs")
for _command in instruments.COMMANDS:
    app.command(rich_help_panel="Papers and numbers")(_command)
for _command in (checking.check, checking.verify, checking.critique, checking.audit):
    app.command(rich_help_panel="Checking")(_command)


for _command in control.COMMANDS:
    app.command(rich_help_panel="Control")(_command)
for _command in (overnight.batch, overnight.diff):
    app.command(rich_help_panel="Overnight")(_command)
app.add_typer(overnight.schedule, name="schedule", rich_help_panel="Overnight")
for _module in (evaluating, improving, measuring):
    _module.register(app, "Quality")
for _command in (serving.serve, serving.mcp, serving.init):
    app.command(rich_help_panel="Browsers and agents")(_command)


@app.command(rich_help_panel="Stack")
def prune(
    older_than: Annotated[
        str | None, typer.Option(metavar="TIME", help="Such as 90d. By default, the `retention` setting.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete runs that ended long ago, with their folders and the snapshots that only they used."""
    from nightdesk.reports.markup import counted

    with open_client() as client:
        pruned = client.prune(older_than, dry_run=dry_run)
    if as_json:
        print_json(pruned.model_dump() | {"dry_run": dry_run})
    else:
        snapshots = f"{counted(pruned.snapshots, 'snapshot')} ({pruned.snapshot_bytes / 1e6:.1f} MB)"
        runs = f"{counted(len(pruned.runs), 'run')}, {counted(len(pruned.batches), 'batch')}"
        put(f"{'Would remove' if dry_run else 'Removed'} {runs} and {snapshots}.")


@app.command(rich_help_panel="Stack")
def up(as_json: AsJson = False) -> int:
    """Start the background server and worker. Unfinished runs go on."""
    with open_client() as client:
        client.refresh_keys()
        client.up()
    return doctor(as_json)


@app.command(rich_help_panel="Stack")
def down(as_json: AsJson = False) -> None:
    """Stop the background server and worker. Unfinished runs go on after `up`."""
    with open_client(logging=False) as client:
        stopped = client.down()
        if stopped and client.ledger.schedules.all():
            client.say("No schedule fires until `nightdesk up`.")
    print_json({"stopped": stopped}) if as_json else put("Stopped." if stopped else "Nothing was running.")


@app.command(rich_help_panel="Stack")
def doctor(as_json: AsJson = False) -> int:
    """Check the settings, the ledger, the stack and the models. Starts nothing."""
    from nightdesk.cli.doctor import examine

    with open_client() as client:
        found = examine(client)
    if as_json:
        print_json(found)
    else:
        parts = {name: part for name, part in found.items() if isinstance(part, dict)}
        for name, part in parts.items():
            put(f"{'ok' if part['ok'] else 'FIX':<4}{name:<11}{part['detail']}")
            for inner, state in part.get("each", {}).items():
                put(f"{'':<15}{inner:<18}{state['detail']}")
    return 0 if found["ok"] else 1


def _narrowed(arguments: list[str]) -> typer.Typer:
    """Typer would work out the options of every command. Those that are not named need only their line of help."""
    narrow = copy(app)
    narrow.registered_commands = [copy(command) for command in app.registered_commands]
    for command in narrow.registered_commands:
        if command.callback and (name := command.name or command.callback.__name__) not in arguments:
            command.name, command.help = name, command.help or command.callback.__doc__
            command.callback = lambda: None
    return narrow


def invoke(arguments: list[str]) -> int:
    """Run a command. An expected error is one line, and never a traceback."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    examples.attach(app)
    commands = app if "_NIGHTDESK_COMPLETE" in os.environ else _narrowed(arguments)
    try:
        return int(commands(arguments or ["--help"], prog_name="nightdesk", standalone_mode=False) or 0)
    except typer.TyperException as error:
        message, code = f"{error.format_message()} See `nightdesk --help`.", 2
    except NightdeskError as error:
        message, code = str(error), 2 if isinstance(error, InputError) else 1
    except OSError as error:
        message, code = f"{error.filename or 'The system'}: {error.strerror or error}.", 1
        message += " Free some space, then run this again." * (error.errno in (errno.ENOSPC, errno.EDQUOT))
    say(f"nightdesk: {' '.join(message.split())}")
    return code
