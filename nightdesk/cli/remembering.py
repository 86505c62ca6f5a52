"""The commands for what is kept between runs: memory, and the user's profile."""

from typing import Annotated

import typer

from nightdesk.cli import naming
from nightdesk.cli.base import AsJson, open_client, print_json
from nightdesk.cli.terminal import put
from nightdesk.errors import InputError

memory = typer.Typer(help="Read memory, or take things out of it.", no_args_is_help=False)
profile = typer.Typer(help="Who the reports are for. It stays private.", no_args_is_help=False)
Limit = Annotated[int, typer.Option(min=1, max=1000, help="The most to show.")]
Several = Annotated[list[str] | None, typer.Option(metavar="TEXT,...")]


def recall(
    query: Annotated[str, typer.Argument(help="A question, or a few words.")],
    limit: Limit = 10,
    as_json: AsJson = False,
) -> None:
    """Find the earlier runs and checked claims that bear on a query. Starts nothing."""
    from nightdesk.reports.memories import lines

    with open_client() as client:
        found = client.memory.recall(query, limit)
    if as_json:
        print_json(found)
    else:
        put("\n\n".join("\n".join(lines(row)) for row in found) or "Nothing is remembered on that.")


@memory.command("show")
def show_memory(
    name: Annotated[str | None, naming.argument("[ID|RUN]", "a memory's id")] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """Show one memory, those of one run, or the newest."""
    from nightdesk.reports.markup import counted
    from nightdesk.reports.memories import lines

    with open_client() as client:
        found = client.memory.show(name and naming.run_or_else(client, name), limit)
    if as_json:
        print_json(found)
    else:
        counts = ", ".join(counted(count, level) for level, count in found["counts"].items())
        put(f"Memory holds {counts or 'nothing'}.", *("\n".join(lines(row)) for row in found["memories"]), sep="\n\n")


def _say_forgotten(count: int, as_json: bool) -> None:
    print_json({"forgotten": count}) if as_json else put(f"Memories forgotten: {count:,}.")


@memory.command()
def forget(names: Annotated[list[str], naming.argument("ID|RUN...", "a memory's id")], as_json: AsJson = False) -> None:
    """Forget these memories, or all that these runs left. The runs themselves stay."""
    with open_client() as client:
        _say_forgotten(client.memory.forget([naming.run_or_else(client, name) for name in names]), as_json)


@memory.command("clear")
def clear_memory(
    older_than: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 90d.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Whatever its age.")] = False,
    as_json: AsJson = False,
) -> None:
    """Forget what was last learned longer ago than this."""
    if (older_than is None) != everything:
        raise InputError("Say what to forget: either --older-than 90d, or --all.")
    with open_client() as client:
        _say_forgotten(client.memory.clear(older_than), as_json)


@profile.command("set")
def set_profile(
    role: Annotated[str | None, typer.Option(help="Such as `backend lead`.")] = None,
    stack: Several = None,
    scale: Annotated[str | None, typer.Option(help="Such as `50 servers, a team of 6`.")] = None,
    non_goals: Annotated[list[str] | None, typer.Option("--non-goals", "--non-goal", metavar="TEXT,...")] = None,
    appetite: Annotated[str | None, typer.Option(help="For new technology: low, medium or high.")] = None,
    pain_points: Annotated[list[str] | None, typer.Option("--pain-points", "--pain-point", metavar="TEXT,...")] = None,
    as_json: AsJson = False,
) -> None:
    """Change the parts that are given. An empty value removes a part."""
    from nightdesk import profiles

    lists = {"stack": stack, "non_goals": non_goals, "pain_points": pain_points}
    given = {"role": role, "scale": scale, "appetite": appetite} | {k: v and ";".join(v) for k, v in lists.items()}
    with open_client() as client:
        profiles.change(client.settings, {name: value for name, value in given.items() if value is not None})
    show_profile(as_json)


@profile.command("show")
def show_profile(as_json: AsJson = False) -> None:
    """Show the profile."""
    from nightdesk import profiles

    with open_client() as client:
        found = profiles.read(client.settings)
    if as_json:
        print_json(found.model_dump())
    else:
        put("\n".join(map(str, found.entries)) or "There is no profile. `nightdesk profile set` makes one.")


@profile.command("clear")
def clear_profile(as_json: AsJson = False) -> None:
    """Remove the profile. Runs and schedules that have a copy keep it."""
    with open_client() as client:
        client.settings.profile_path.unlink(missing_ok=True)
    show_profile(as_json)
