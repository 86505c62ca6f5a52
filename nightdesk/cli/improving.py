"""The commands that improve the instructions of roles."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nightdesk.cli.base import AsJson, open_client, print_json
from nightdesk.cli.terminal import put, say

if TYPE_CHECKING:
    from nightdesk.service.versioning import Lineage

versions = typer.Typer(help="List, compare and revert the versions that `improve` makes.", no_args_is_help=False)
RoleName = Annotated[str, typer.Argument(metavar="ROLE", help="Such as documents, web_trends or surveyor.")]


def _number(text: str) -> Any:
    return typer.Argument(min=0, help=f"0 is the role's file. By default, {text}.")


def improve(
    cycles: Annotated[int, typer.Option(min=1, max=20, metavar="N", help="Proposals to make and try.")] = 1,
    role: Annotated[str, typer.Option(help="By default, the one on which most attacks recur.")] = "",
    criteria: Annotated[Path | None, typer.Option(metavar="FILE", help="Pass-or-fail tests of your own.")] = None,
    suite: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="Try it on these questions, in place of earlier runs' own.")
    ] = "",
    tasks: Annotated[int, typer.Option(min=6, max=100, metavar="N", help="The most held-out tasks in a cycle.")] = 12,
    max_cost: Annotated[float | None, typer.Option(metavar="USD", help="Cap on all the cycles together.")] = None,
    max_tokens: Annotated[int | None, typer.Option(metavar="N", help="The same, in tokens.")] = None,
    as_json: AsJson = False,
) -> int:
    """Change a role's instructions against the attacks that recur, and keep the change if it wins on other tasks."""
    from nightdesk.reports import versions as views
    from nightdesk.service.improving import Improving, Wish, read_criteria
    from nightdesk.service.versioning import Versioning

    wish = Wish(cycles, role, tasks, suite, read_criteria(criteria) if criteria else (), max_cost, max_tokens)
    rows: list[dict[str, Any]] = []
    with open_client() as client:
        improving = Improving(client, wish)
        try:
            for result in improving.cycles():
                state = "failed" if result.has_failed else "unchanged"
                lines, row = [result.reason], {"state": state, "reason": result.reason}
                if made := result.version:
                    lineage = Versioning(client).lineage(made.role)
                    changed = views.changes(lineage.wording(made.parent), made.wording)
                    lines, row = [views.outcome(made), *changed, *views.evidence(made)], _row(lineage, made.number)
                put(*[""] * bool(rows), *lines) if not as_json else None
                rows.append(row)
        except KeyboardInterrupt:
            say("Stopped. Reruns that have begun go on; `nightdesk improve` takes them up, and rules on them.")
            return 130
    if as_json:
        print_json({"cycles": rows, "spent": improving.spent.model_dump()})
    if rows[-1]["state"] == "on_trial":
        say(f"Its reruns are paused. After `nightdesk resume {rows[-1]['experiment']}`, run this again.")
    return {"on_trial": 4, "failed": 1}.get(rows[-1]["state"], 0)


def _row(lineage: "Lineage", number: int) -> dict[str, Any]:
    version = lineage.version(number)
    told = version.model_dump(mode="json", exclude={"number", "wording", "base"}) if version else {"state": "file"}
    about = {"role": lineage.role, "version": number, "current": number == lineage.current}
    return about | lineage.wording(number).model_dump(mode="json") | told


def _line(lineage: "Lineage", number: int) -> str:
    mark, version = "*" if number == lineage.current else " ", lineage.version(number)
    if not version:
        return f"{mark} {number:>3}  the role's file"
    said = version.reason or (f"version {version.restores}" if version.state == "restored" else version.experiment)
    stale = " (made before the file changed)" * (version.base != lineage.base)
    return f"{mark} {number:>3}  {version.created_at:%Y-%m-%d}  {version.state.replace('_', ' ')}: {said}{stale}"


@versions.command("list")
def list_versions(
    role: Annotated[str, typer.Argument(metavar="[ROLE]", help="By default, every role that has any.")] = "",
    as_json: AsJson = False,
) -> None:
    """List them. A star marks the one that new runs use."""
    from nightdesk.service.versioning import Versioning

    with open_client() as client:
        found = [Versioning(client).lineage(role)] if role else Versioning(client).lineages()
    if as_json:
        print_json([_row(lineage, n) for lineage in found for n in range(len(lineage.versions) + 1)])
        return
    parts = ["\n".join([one.role, *(_line(one, n) for n in range(len(one.versions) + 1))]) for one in found]
    put(*(parts or ["Every role is as its file has it. `nightdesk improve` makes versions."]), sep="\n\n")


@versions.command("show")
def show_version(
    role: RoleName, version: Annotated[int | None, _number("the current one")] = None, as_json: AsJson = False
) -> None:
    """Show a version's instructions, and how it did."""
    from nightdesk.reports import versions as views
    from nightdesk.service.versioning import Versioning

    with open_client() as client:
        lineage = Versioning(client).lineage(role)
    made = lineage.version(number := lineage.current if version is None else version)
    if as_json:
        print_json(_row(lineage, number))
    else:
        title = views.outcome(made) if made else f"Version 0 of {lineage.role} is its file."
        put(title, *views.in_full(lineage.wording(number)), *(views.evidence(made) if made else ()))


@versions.command()
def compare(
    role: RoleName,
    old: Annotated[int | None, _number("the one that NEW was made from")] = None,
    new: Annotated[int | None, _number("the current one")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what differs between two versions, and how they did if they were tried against each other."""
    from nightdesk.reports import versions as views
    from nightdesk.service.versioning import Versioning

    with open_client() as client:
        lineage = Versioning(client).lineage(role)
    new = lineage.current if new is None else new
    old = lineage.before(new) if old is None else old
    wordings = lineage.wording(old), lineage.wording(new)
    met = next((v for v in lineage.versions if v.verdict and {v.parent, v.number} == {old, new}), None)
    if as_json:
        contest = met and _row(lineage, met.number)
        print_json({"role": lineage.role, "old": old, "new": new, **views.differences(*wordings), "contest": contest})
        return
    said = [views.outcome(met), *views.evidence(met)] if met else ["They were never tried against each other."]
    put(f"{lineage.role}, from version {old} to {new}", *([*views.changes(*wordings)] or ["No difference."]), *said)


@versions.command()
def revert(
    role: RoleName,
    version: Annotated[int | None, _number("the one that the current one was made from")] = None,
    as_json: AsJson = False,
) -> None:
    """Have new runs use another version. None is removed."""
    from nightdesk.reports import versions as views
    from nightdesk.service.versioning import Versioning

    with open_client() as client:
        made = Versioning(client).revert(role, version)
        lineage = Versioning(client).lineage(role)
    if as_json:
        print_json(_row(lineage, made.number))
    else:
        put(f"{views.outcome(made)} New runs use it.", *views.changes(lineage.wording(made.parent), made.wording))


def register(app: typer.Typer, panel: str) -> None:
    """Add them to the application."""
    app.command(rich_help_panel=panel)(improve)
    app.add_typer(versions, name="versions", rich_help_panel=panel)
