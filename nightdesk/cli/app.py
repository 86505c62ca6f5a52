"""The commands that run and control research, and the entry to all of them."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nightdesk.cli import checking
from nightdesk.cli.base import (
    EXIT_CODES,
    AsJson,
    CriticModel,
    Detach,
    Ensemble,
    MaxCost,
    MaxTime,
    MaxTokens,
    RunId,
    app,
    follow,
    open_client,
    paths,
    print_json,
    show,
)
from nightdesk.errors import InputError, NightdeskError


@app.command(rich_help_panel="Research")
def run(
    question: Annotated[str, typer.Argument(help="What to find out.")],
    depth: Annotated[str, typer.Option(help="quick, standard or deep.")] = "standard",
    docs: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="A file or folder to research. Repeatable.")
    ] = None,
    web: Annotated[bool, typer.Option("--web", help="Search the web as well as --docs.")] = False,
    length: Annotated[str | None, typer.Option(help="short, medium, long, or a number of words.")] = None,
    focus: Annotated[str, typer.Option(metavar="ROLE,...", help="Use exactly these specialists.")] = "",
    recipe: Annotated[str, typer.Option(metavar="NAME|FILE", help="The steps, gates and floors.")] = "deep-research",
    include_domain: Annotated[list[str] | None, typer.Option(help="Read only these sites. Repeatable.")] = None,
    exclude_domain: Annotated[list[str] | None, typer.Option(help="Never read this site. Repeatable.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Skip sources dated before this.")] = None,
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    max_time: MaxTime = "3h",
    register: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fix dimensions, exclusions, glossary and falsifiers first.")
    ] = None,
    no_adversary: Annotated[bool, typer.Option("--no-adversary", help="Attack no claim. Faster.")] = False,
    no_gate: Annotated[bool, typer.Option("--no-gate", help="Publish whatever the judge and critics say.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Discard a report that fails the bias audit.")] = False,
    ensemble: Ensemble = False,
    critic_model: CriticModel = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Research a question and print the report."""
    from nightdesk.briefing import Request
    from nightdesk.cli import progress

    request = Request(
        question=question,
        depth=depth,
        recipe=recipe,
        focus=focus.split(","),
        docs=paths(docs),
        web=web,
        include_domains=include_domain or [],
        exclude_domains=exclude_domain or [],
        since=since,
        length=length,
        max_cost=max_cost,
        max_tokens=max_tokens,
        max_time=max_time,
        register=register,
        adversary=not no_adversary,
        gate=not no_gate,
        strict=strict,
        ensemble=ensemble,
        critic_model=critic_model,
    )
    with open_client() as client:
        run_id = client.start(request)
        progress.say_started(run_id, client.ledger.record(run_id).brief)
        return follow(client, run_id, as_json, detach)


@app.command(rich_help_panel="Research")
def wait(run_id: RunId, as_json: AsJson = False) -> int:
    """Follow a run to its end, and print the report."""
    with open_client() as client:
        return follow(client, run_id, as_json)


@app.command(rich_help_panel="Research")
def status(run_id: Annotated[str | None, typer.Argument(metavar="[RUN]")] = None, as_json: AsJson = False) -> None:
    """Show where a run stands. Without RUN, the latest."""
    with open_client() as client:
        latest = [] if run_id else client.ledger.runs(limit=1)
        if run_id or latest:
            show(client, run_id or latest[0].id, as_json)
        else:
            print("null" if as_json else "There are no runs yet.")


@app.command("list", rich_help_panel="Research")
def list_runs(as_json: AsJson = False) -> None:
    """List the runs, newest first."""
    with open_client() as client:
        runs = client.runs()
    if as_json:
        print_json([entry.model_dump(mode="json") for entry in runs])
    else:
        print("\n".join(f"{r.id}  {r.status:<11}  {r.question[:100]}" for r in runs) or "There are no runs yet.")


@app.command(rich_help_panel="Research")
def export(
    run_id: RunId,
    form: Annotated[str, typer.Option("--format", help="markdown, json, or bundle for `audit`.")] = "markdown",
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Write to this file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
) -> int:
    """Print a run's report, or its whole ledger."""
    with open_client() as client:
        if form.lower() == "bundle":
            content, fingerprint = client.bundle(run_id)
            output = output or (Path(f"{run_id}.zip") if sys.stdout.isatty() or as_json else None)
            _write(content, output)
            print(f"Wrote {output or 'the bundle'}, with the fingerprint {fingerprint}.", file=sys.stderr)
            if as_json:
                print_json({"id": run_id, "path": str(output), "fingerprint": fingerprint})
            return 0
        text = client.export(run_id, "json" if as_json else form)
        if text is None:
            ending = client.status(run_id).status
            print(f"Run {run_id} is {ending}, and has no report. --format json gives its evidence.", file=sys.stderr)
            return EXIT_CODES[ending] or 4
    _write(text.encode(), output)
    return 0


def _write(content: bytes, output: Path | None) -> None:
    try:
        output.write_bytes(content) if output else sys.stdout.buffer.write(content)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {output or 'the export'}: {error.strerror}.") from None


for _command in (checking.check, checking.verify, checking.critique, checking.audit):
    app.command(rich_help_panel="Checking")(_command)


@app.command(rich_help_panel="Control")
def pause(run_id: RunId, as_json: AsJson = False) -> None:
    """Hold a run once its calls in flight have finished."""
    with open_client() as client:
        client.pause(run_id)
        show(client, run_id, as_json)


@app.command(rich_help_panel="Control")
def resume(run_id: RunId, as_json: AsJson = False) -> None:
    """Let a paused run go on, with the keys now in the environment. `wait` follows it."""
    with open_client() as client:
        client.resume(run_id)
        show(client, run_id, as_json)


@app.command(rich_help_panel="Control")
def steer(run_id: RunId, text: str, as_json: AsJson = False) -> None:
    """Tell a run's specialists what else to look into, from their next round."""
    with open_client() as client:
        client.steer(run_id, text)
        show(client, run_id, as_json)


@app.command(rich_help_panel="Control")
def cancel(run_id: RunId, as_json: AsJson = False) -> None:
    """End a run, and keep its evidence."""
    with open_client() as client:
        client.cancel(run_id)
        show(client, run_id, as_json)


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
    with open_client() as client:
        stopped = client.down()
    print_json({"stopped": stopped}) if as_json else print("Stopped." if stopped else "Nothing was running.")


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
        print("\n".join(f"{'ok' if p['ok'] else 'FIX':<4}{name:<11}{p['detail']}" for name, p in parts.items()))
    return 0 if found["ok"] else 1


def invoke(arguments: list[str]) -> int:
    """Run a command. An expected error is one line, and never a traceback."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        return int(app(arguments or ["--help"], prog_name="nightdesk", standalone_mode=False) or 0)
    except typer.TyperException as error:
        message, code = f"{error.format_message()} See `nightdesk --help`.", 2
    except NightdeskError as error:
        message, code = str(error), 2 if isinstance(error, InputError) else 1
    except OSError as error:
        message, code = f"{error.filename or 'The system'}: {error.strerror or error}.", 1
    print(f"nightdesk: {' '.join(message.split())}", file=sys.stderr)
    return code
