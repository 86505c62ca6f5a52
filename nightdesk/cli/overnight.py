"""The commands for work that nobody watches: batches, schedules, and what changed."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nightdesk.cli.base import AsJson, Detach, RunId, open_client, print_json
from nightdesk.cli.options import research, shared_terms, taking
from nightdesk.cli.terminal import put
from nightdesk.cli.waiting import follow_batch
from nightdesk.errors import InputError

if TYPE_CHECKING:
    from nightdesk.domain.batch import Terms
    from nightdesk.reports.digest import BatchStatus
    from nightdesk.request import Request
    from nightdesk.service.schedules import ScheduleStatus

schedule = typer.Typer(help="Ask again and again, and hear what has changed.", no_args_is_help=False)
Name = Annotated[str, typer.Argument(metavar="NAME")]


@taking(request=research, terms=shared_terms)
def batch(
    file: Annotated[Path, typer.Argument(help="Text with a question on each line, CSV, XLSX, YAML or JSON Lines.")],
    *,
    terms: "Terms",
    request: "Request",
    fresh: Annotated[bool, typer.Option("--fresh", help="Redo the rows that were finished before, too.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the rows and estimate. Start nothing.")] = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Research each row of a file, and print a digest. The options are the rows' defaults."""
    from nightdesk.cli import printing

    with open_client() as client:
        if dry_run:
            previews = [client.preview(question.request) for question in client.batches.read(file, request)]
            if as_json:
                print_json({"id": None, "runs": [preview.model_dump(mode="json") for preview in previews]})
            else:
                put("\n".join(f"{preview.question[:100]}: {preview.estimate}" for preview in previews))
            return 0
        name = client.batches.submit(file, request, terms, fresh=fresh)
        printing.say_submitted(client.ledger, name)
        return follow_batch(client, name, as_json, detach)


def diff(earlier: RunId, later: RunId, as_json: AsJson = False) -> None:
    """Say what is new, overturned or no longer supported in the second run, against the first."""
    from nightdesk.cli import printing
    from nightdesk.domain.changes import tally
    from nightdesk.reports.changes import blocks

    with open_client() as client:
        earlier, later = map(client.ledger.resolve, (earlier, later))
        changes = client.diff(earlier, later)
    if as_json:
        by_fate = {str(fate): [c.model_dump(mode="json") for c in changes if c.fate == fate] for fate in tally(changes)}
        print_json({"earlier": earlier, "later": later, **by_fate})
    else:
        printing.print_markdown("\n\n".join([f"# What has changed in run {later}", *blocks(earlier, changes)]) + "\n")


def _firing(found: "BatchStatus") -> str:
    from nightdesk.reports.digest import changed, outcome

    compared = any(entry.changes and (entry.changes["holds"] or changed([entry])) for entry in found.runs)
    news = f"; {changed(found.runs) or 'no change'}" if compared else ""
    return f"{found.id}  {outcome(entry.state for entry in found.runs)}{news}"


def _print(found: list["ScheduleStatus"]) -> None:
    from zoneinfo import ZoneInfo

    notes = {
        "unknown": "not firing: Temporal is down",
        "lost": "lost: Temporal does not have it; remove it and add it again",
    }
    for entry in found:
        what = entry.questions[0][:100] if len(entry.questions) == 1 else f"{len(entry.questions)} questions"
        put(f"{entry.name}: {what}\n  {entry.cron} ({entry.zone}), {notes.get(entry.state, entry.state)}")
        for moment in entry.next_firings[:1]:
            put(f"  Next: {moment.astimezone(ZoneInfo(entry.zone)):%a %Y-%m-%d %H:%M:%S %Z}")
        for line in filter(
            None, (entry.last and f"Last: {_firing(entry.last)}", entry.missed and f"Missed: {entry.missed}")
        ):
            put(f"  {line}")


@schedule.command()
@taking(request=research, terms=shared_terms)
def add(
    words: Annotated[list[str] | None, typer.Argument(metavar="[NAME] [QUESTION]", show_default=False)] = None,
    *,
    cron: Annotated[str, typer.Option(help='When, such as "0 2 * * 1-5".')],
    file: Annotated[
        Path | None, typer.Option("--batch", metavar="FILE", help="Its rows, in place of a question.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="By default, it is made from the question.")] = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="By default, this machine's.")] = None,
    overlap: Annotated[str, typer.Option(help="If the last firing is still at work: skip, queue or allow.")] = "skip",
    catch_up: Annotated[str, typer.Option(metavar="TIME", help="How late a firing may still be made up.")] = "12h",
    terms: "Terms",
    request: "Request",
    as_json: AsJson = False,
) -> None:
    """Schedule a question or a batch. The caps are for each firing."""
    from nightdesk.service.schedules import When

    words = list(words or [])
    question = "" if file or not words else words.pop()
    if not (file or question) or len(words) + bool(name) > 1:
        raise InputError("Give either one question, in quotes, or --batch FILE. A name may come first.")
    if not file:  # one run has the whole of the firing's budget
        request = replace(request, question=question, max_cost=terms.cost_usd, max_tokens=terms.tokens)
    when = When(cron=cron, zone=timezone, overlap=overlap.lower(), catch_up=catch_up)
    with open_client() as client:
        found = client.schedules.status(
            client.schedules.add(name or next(iter(words), None), request, file, when, terms)
        )
    print_json(found.model_dump(mode="json")) if as_json else _print([found])


@schedule.command("list")
def list_schedules(as_json: AsJson = False) -> None:
    """Show each schedule, with its next firing, its last, and how many it has missed."""
    with open_client() as client:
        found = client.schedules.all()
    if as_json:
        print_json([entry.model_dump(mode="json") for entry in found])
    else:
        _print(found) if found else put("There are no schedules.")


@schedule.command()
def history(name: Name, as_json: AsJson = False) -> None:
    """List a schedule's firings, newest first. `status` prints the digest of one."""
    with open_client() as client:
        firings = client.schedules.history(name)
    if as_json:
        print_json([entry.model_dump(mode="json") for entry in firings])
    else:
        put("\n".join(map(_firing, firings)) or "It has not fired yet.")


def _telling(action: Literal["pause", "resume", "trigger", "remove"], text: str) -> None:
    @schedule.command(action, help=text)
    def tell(name: Name, as_json: AsJson = False) -> None:
        with open_client() as client:
            client.schedules.tell(name, action)
            if action == "remove":
                print_json({"name": name, "removed": True}) if as_json else put(f"Removed {name}. Its runs are kept.")
            else:
                found = client.schedules.status(name)
                print_json(found.model_dump(mode="json")) if as_json else _print([found])


_telling("pause", "Stop a schedule from firing.")
_telling("resume", "Let it fire again. What fell due meanwhile is not made up.")
_telling("trigger", "Fire it now, or as soon as its last firing has ended.")
_telling("remove", "Delete a schedule. Its runs are kept.")
