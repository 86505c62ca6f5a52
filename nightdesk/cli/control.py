"""The commands that act on runs under way. Each takes one RUN, a batch's id, or the filters of `list`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightdesk.cli import naming
from nightdesk.cli.base import AsJson, open_client, show
from nightdesk.cli.options import amendments, filters, taking
from nightdesk.cli.terminal import say
from nightdesk.errors import InputError

if TYPE_CHECKING:
    from nightdesk.client import Client
    from nightdesk.service.control import Changes
    from nightdesk.store.ledger import Selection

Target = Annotated[str | None, naming.argument("[RUN]", "a batch's id")]
Words = Annotated[list[str], naming.argument("[RUN] TEXT", "a batch's id. Then the text, in quotes")]
Version = Annotated[int | None, typer.Option(min=1, help="The version that you read. By default, the last shown here.")]
By = Annotated[str, typer.Option(metavar="NAME", help="Who decides. By default, your user name.")]


def _apply(name: str | None, which: "Selection", verb: str, act: Callable[["Client", str], None], as_json: bool) -> int:
    """Of several runs, those that the verb fits are acted on. One refusal stops no other."""
    from nightdesk.cli import printing
    from nightdesk.client import EVERY_RUN

    if (name is None) == (which == EVERY_RUN):
        raise InputError("Give either RUN, or filters such as --batch and --status.")
    with open_client() as client:
        if name is not None and not client.ledger.batches.get(name):
            act(client, run_id := client.ledger.resolve(name))
            show(client, run_id, as_json, asking=False)
            return 0
        refusals: list[InputError] = []
        chosen = replace(which, batch=name or which.batch)
        done = client.control.each(chosen, verb, lambda run: act(client, run), refusals.append)
        for error in refusals:
            say(str(error))
        printing.print_runs(client.summaries(done), as_json, "No run was changed.")
    return 1 if refusals else 0


def _split(words: list[str], which: "Selection") -> tuple[str | None, str]:
    from nightdesk.client import EVERY_RUN

    if len(words) != (2 if which == EVERY_RUN else 1):
        raise InputError("Give RUN and then TEXT, in quotes. With filters, give only TEXT.")
    return words[0] if len(words) == 2 else None, words[-1]


@taking(which=filters)
def approve(
    run_id: Target = None,
    plan: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your edit of the plan, or of the searches.")
    ] = None,
    version: Version = None,
    by: By = "",
    *,
    which: "Selection",
    as_json: AsJson = False,
) -> int:
    """Approve the plan, the searches or the report that a run has shown. `wait` follows it."""

    def act(client: "Client", run: str) -> None:
        if plan and (run_id is None or client.ledger.batches.get(run_id)):
            raise InputError("--plan is for one run.")
        client.control.decide(run, "approve", version=version, by=by, edits=plan)

    return _apply(run_id, which, "decide", act, as_json)


@taking(which=filters)
def reject(
    run_id: Target = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")] = "",
    version: Version = None,
    by: By = "",
    *,
    which: "Selection",
    as_json: AsJson = False,
) -> int:
    """Refuse what a run has shown. The run ends, and its evidence is kept."""

    def act(client: "Client", run: str) -> None:
        client.control.decide(run, "reject", reason, version=version, by=by)

    return _apply(run_id, which, "decide", act, as_json)


@taking(which=filters)
def revise(words: Words, version: Version = None, by: By = "", *, which: "Selection", as_json: AsJson = False) -> int:
    """Send back what a run has shown, saying what should change. It will ask again."""
    run_id, text = _split(words, which)

    def act(client: "Client", run: str) -> None:
        client.control.decide(run, "revise", text, version=version, by=by)

    return _apply(run_id, which, "decide", act, as_json)


@taking(which=filters)
def pause(run_id: Target = None, *, which: "Selection", as_json: AsJson = False) -> int:
    """Hold a run once its calls in flight have finished."""
    return _apply(run_id, which, "pause", lambda client, run: client.control.pause(run), as_json)


@taking(which=filters, changes=amendments)
def resume(run_id: Target = None, *, changes: "Changes", which: "Selection", as_json: AsJson = False) -> int:
    """Let a paused run go on, with the keys now in the environment, and any new budget or model."""

    def act(client: "Client", run: str) -> None:
        client.control.resume(run, changes)

    return _apply(run_id, which, "resume", act, as_json)


@taking(which=filters, changes=amendments)
def retry(run_id: Target = None, *, changes: "Changes", which: "Selection", as_json: AsJson = False) -> int:
    """Redo what a partial or failed run lacks, and nothing else. `wait` follows it."""
    return _apply(run_id, which, "retry", lambda client, run: client.control.retry(run, changes), as_json)


@taking(which=filters)
def steer(words: Words, *, which: "Selection", as_json: AsJson = False) -> int:
    """Tell a run's specialists what else to look into, from their next round."""
    run_id, text = _split(words, which)
    return _apply(run_id, which, "steer", lambda client, run: client.control.steer(run, text), as_json)


@taking(which=filters)
def cancel(run_id: Target = None, *, which: "Selection", as_json: AsJson = False) -> int:
    """End a run, and keep its evidence."""
    return _apply(run_id, which, "cancel", lambda client, run: client.control.cancel(run), as_json)


COMMANDS = (approve, reject, revise, pause, resume, retry, steer, cancel)
