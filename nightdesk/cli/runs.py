"""The commands that start research, and say where it stands."""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightdesk.cli import naming
from nightdesk.cli.base import AsJson, Detach, DryRun, MaxCost, MaxTokens, RunId, open_client, print_json, show
from nightdesk.cli.options import filters, research, taking
from nightdesk.cli.terminal import put
from nightdesk.cli.waiting import follow, follow_batch, start
from nightdesk.errors import InputError

if TYPE_CHECKING:
    from nightdesk.request import Request
    from nightdesk.store.ledger import Selection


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


def wait(run_id: Annotated[str, naming.argument(also="a batch's id")], as_json: AsJson = False) -> int:
    """Follow a run to its end and print the report, or a batch and print its digest."""
    with open_client() as client:
        run_id = naming.run_or_batch(client, run_id)
        return (follow_batch if client.ledger.batches.get(run_id) else follow)(client, run_id, as_json)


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


@taking(which=filters)
def list_runs(*, which: "Selection", as_json: AsJson = False) -> None:
    """List the runs, newest first."""
    from nightdesk.cli import printing
    from nightdesk.client import EVERY_RUN

    with open_client(logging=False) as client:
        printing.print_runs(
            client.runs(which), as_json, "There are no runs yet." if which == EVERY_RUN else "No run matches."
        )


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
