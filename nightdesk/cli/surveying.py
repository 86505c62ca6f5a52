"""The commands for surveys and specs, and `validate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nightdesk.cli.base import AsJson, Detach, DryRun, MaxCost, MaxTokens, RunId, open_client, print_json
from nightdesk.cli.options import research, taking
from nightdesk.cli.terminal import put, say
from nightdesk.cli.waiting import start

if TYPE_CHECKING:
    from nightdesk.request import Request


@taking(request=research)
def survey(
    spec: Annotated[Path, typer.Argument(metavar="SPEC.yaml", help="The question, its entities and its fields.")],
    deadline: Annotated[str | None, typer.Option(metavar="TIME", help="Publish by then, such as 07:00 or 8h.")] = None,
    auto_improve: Annotated[
        bool, typer.Option("--auto-improve", help="Between its passes, try to improve the surveyor's instructions.")
    ] = False,
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    *,
    request: "Request",
    dry_run: DryRun = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Fill a table of entities and fields, with a source and a quote for each cell."""
    from nightdesk.service.specs import read_spec

    request = replace(request, deadline=deadline, auto_improve=auto_improve, max_cost=max_cost, max_tokens=max_tokens)
    return start(read_spec(spec, request), dry_run, as_json, detach)


def _review_lines(found: dict[str, Any]) -> dict[str, list[str]]:
    missing: dict[str, list[str]] = {}
    for cell in found["missing"]:
        said = f"{cell['field']} ({cell['note'] or cell['state']})"
        missing.setdefault(cell["entity"], []).append(said)
    rates = found["high_not_found"]
    return {
        "Fields that were mostly not found; other `labels` or sources may help": [
            f"{n}: {r:.0%}" for n, r in rates["fields"].items()
        ],
        "Entities that were mostly not found; a `domain` or `aliases` may help": [
            f"{n}: {r:.0%}" for n, r in rates["entities"].items()
        ],
        "Possible duplicates": [
            f"{' and '.join(pair['entities'])} share {pair['share']}" for pair in found["duplicates"]
        ],
        "Conflicts": [
            f"{c['entity']}, {c['field']}: {' or '.join(v['text'] for v in c['values'])}" for c in found["conflicts"]
        ],
        "Missing fields": [f"{name}: {', '.join(cells)}" for name, cells in missing.items()],
    }


def review(run_id: RunId, as_json: AsJson = False) -> None:
    """List a survey's missing fields, conflicts, duplicates and high not-found rates."""
    with open_client() as client:
        found = client.review(client.ledger.resolve(run_id))
    if as_json:
        print_json(found)
        return
    parts = ["\n  ".join([f"{title}:", *lines]) for title, lines in _review_lines(found).items() if lines]
    put(f"{found['completeness']:.0%} of the cells have a value.", *(parts or ["Nothing needs a look."]), sep="\n\n")


def validate(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Recipes, roles, templates or specs.")
    ] = None,
    recipe: Annotated[list[str] | None, typer.Option(metavar="NAME|FILE", help="The same, for a recipe.")] = None,
    as_json: AsJson = False,
) -> int:
    """Check files of your own. With none, the settings and the files in the home. Starts nothing."""
    from nightdesk import validating

    with open_client() as client:
        found = list(validating.validate([*(files or []), *(recipe or [])], client.settings))
    if as_json:
        print_json({"ok": not any(entry.error for entry in found), "files": [entry._asdict() for entry in found]})
    for entry in () if as_json else found:
        say(f"nightdesk: {entry.error}") if entry.error else put(f"ok  {entry.file} ({entry.kind})")
    return 2 * any(entry.error for entry in found)
