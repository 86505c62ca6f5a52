"""The commands that measure finished runs: calibration and metrics."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightdesk.cli import naming
from nightdesk.cli.base import AsJson, open_client, print_json
from nightdesk.cli.options import filters, taking
from nightdesk.cli.terminal import put, say
from nightdesk.errors import InputError

if TYPE_CHECKING:
    from nightdesk.domain.forecast import Forecast
    from nightdesk.reports.measures import RunMetrics
    from nightdesk.store.forecasts import Standing
    from nightdesk.store.ledger import Selection

calibration = typer.Typer(help="Log forecasts, settle them, and see how well they held.", no_args_is_help=False)
Plot = Annotated[Path | None, typer.Option(metavar="FILE.svg", help="Write the charts to this file.")]
_FORMATS = ("table", "json", "jsonl", "tsv")
_LISTED = 50


def _probability(text: str) -> float:
    if found := re.fullmatch(r"(-?(?:\d+[.,]?\d*|[.,]\d+)(?:e-\d+)?) ?(%?)", text.strip()):
        value = float(found[1].replace(",", "."))
        return round(value / 100, 12) if found[2] else value
    raise InputError(f"--probability {text}: give a number from 0 to 1, such as 0.7, or 70%.")


def _day(text: str) -> date:
    from nightdesk.budgeting import seconds
    from nightdesk.service.calibrating import today

    try:
        if re.fullmatch(r"\d+ ?[dw]", text := text.strip().lower()):
            return today() + timedelta(seconds=seconds(text, ""))
        return date.fromisoformat(text)
    except (ValueError, InputError):
        raise InputError(f"--resolves-by {text}: give a date such as 2027-03-31, or a time such as 90d.") from None


def _check_plot(path: Path | None) -> None:
    if path and path.suffix.lower() != ".svg":
        raise InputError(f"--plot {path}: the charts are SVG, so give a name that ends in .svg.")


def _save(path: Path, text: str) -> Path:
    try:
        (path := path.expanduser().absolute()).write_text(text, encoding="utf-8", newline="")
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot write {path}: {getattr(error, 'strerror', error)}.") from None
    return path


def _table(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """The first `left` columns and the last are words, and the rest figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    padded = ([c.ljust(widths[n]) if n < left else c.rjust(widths[n]) for n, c in enumerate(row[:-1])] for row in rows)
    return ["  ".join([*cells, row[-1]]).rstrip() for cells, row in zip(padded, rows, strict=True)]


def _print_forecasts(forecasts: Sequence["Forecast"]) -> None:
    from nightdesk.reports.calibration import GONE, standing
    from nightdesk.service.calibrating import today

    def row(f: "Forecast") -> list[str]:
        about = f.tag or (f"by {f.resolves_by}" if f.resolves_by else "")
        text = f.text if len(f.text) <= 200 else f"{f.text[:199]}…"
        return [f.id, standing(f, today()), f"{100 * f.probability:.4g}%", about, text or GONE]

    put(*_table(list(map(row, forecasts)), left=4))


def _print_one(forecast: "Forecast", as_json: bool) -> None:
    print_json(forecast.model_dump(mode="json")) if as_json else _print_forecasts([forecast])


@calibration.command()
def log(
    text: Annotated[str, typer.Argument(help="What will be true.")],
    probability: Annotated[str, typer.Option("--probability", "-p", metavar="P", help="From 0 to 1, or as 70%.")],
    resolves_by: Annotated[
        str | None, typer.Option(metavar="DATE", help="When it will be known: 2027-03-31, or 90d.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a forecast of your own. Published claims are logged without this."""
    from nightdesk.service.calibrating import Calibrating

    given = _probability(probability), None if resolves_by is None else _day(resolves_by)
    with open_client() as client:
        _print_one(Calibrating(client).log(text, *given), as_json)


@calibration.command("list")
def list_forecasts(
    run: Annotated[str | None, naming.argument("[RUN]")] = None,
    due: Annotated[bool, typer.Option("--due", help="Only those whose date has come.")] = False,
    resolved: Annotated[bool, typer.Option("--resolved", help="Only those that are settled.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Open and settled.")] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, metavar="N", help=f"{_LISTED} by default; all with --json or RUN.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the open forecasts with their ids, or those that one run published."""
    from nightdesk.service.calibrating import Calibrating

    if due + resolved + everything > 1:
        raise InputError("Give only one of --due, --resolved and --all.")
    standing: Standing = "due" if due else "resolved" if resolved else "all" if everything else "open"
    limit = limit or (None if as_json or run else _LISTED)
    with open_client() as client:
        found = Calibrating(client).listed(standing, run, limit and limit + 1)
    if as_json:
        print_json([forecast.model_dump(mode="json") for forecast in found[:limit]])
    else:
        _print_forecasts(found[:limit]) if found else put(f"No forecast is {standing.replace('all', 'logged')}.")
    if limit and len(found) > limit:
        say("There are more. Name a run, or raise --limit.")


@calibration.command()
def resolve(
    name: Annotated[str, typer.Argument(metavar="ID", help="A forecast's id, or the start of it.")],
    outcome: Annotated[str, typer.Option(metavar="true|false", help="Whether it came true.")],
    force: Annotated[bool, typer.Option("--force", help="Correct an outcome that was given before.")] = False,
    as_json: AsJson = False,
) -> None:
    """Settle a forecast, or a published claim."""
    from nightdesk.domain.inputs import TRUTHS
    from nightdesk.service.calibrating import Calibrating

    if (truth := TRUTHS.get(outcome.strip().lower())) is None:
        raise InputError(f"--outcome {outcome}: give true or false.")
    with open_client() as client:
        _print_one(Calibrating(client).resolve(name, truth, force=force), as_json)


@calibration.command()
def score(plot: Plot = None, as_json: AsJson = False) -> None:
    """Give the Brier score, reliability by decile and by tag, and a plot."""
    from nightdesk.files import write_whole
    from nightdesk.reports import plots
    from nightdesk.reports.calibration import HEADINGS, headline, rows
    from nightdesk.service.calibrating import Calibrating

    _check_plot(plot)
    with open_client() as client:
        found, path = Calibrating(client).score(), client.settings.home / "calibration.svg"
    drawn = plots.as_file("Calibration", plots.of_calibration(found))
    if plot:
        path = _save(plot, drawn)
    else:
        write_whole(path, drawn)
    if as_json:
        print_json(found.model_dump(mode="json") | {"plot": str(path)})
        return
    put(headline(found))
    for title, table in (("Decile", found.reliability), ("Tag", found.tags)) if found.resolved else ():
        put("", *_table([[title, *HEADINGS], *rows(table)]))
    put("", f"Plot: {path}")


@calibration.command()
def forget(
    names: Annotated[list[str], naming.argument("ID|RUN...", "a forecast's id")], as_json: AsJson = False
) -> None:
    """Take forecasts out of the log and the score: these, or all that these runs logged."""
    from nightdesk.service.calibrating import Calibrating

    with open_client() as client:
        count = Calibrating(client).forget(names)
    print_json({"forgotten": count}) if as_json else put(f"Forecasts forgotten: {count:,}.")


def _as_list(runs: Sequence["RunMetrics"]) -> list[str]:
    from nightdesk.reports.measures import HEADINGS, cells, warnings

    rows = [[run.id, run.status, *cells(run), run.question[:50]] for run in runs]
    heading, *lines = _table([["Run", "Status", *HEADINGS, "Question"], *rows], left=2)
    noted = ([line, *(f"  ! {said}" for said in warnings(run))] for line, run in zip(lines, runs, strict=True))
    return [heading, *(line for part in noted for line in part)]


def _in_full(run: "RunMetrics") -> list[str]:
    from nightdesk.reports.measures import HEADINGS, WHOLE, cells, details, warnings

    rows = [*([phase.phase, *cells(phase), ""] for phase in run.phases), [WHOLE, *cells(run), ""]]
    title = f"Run {run.id} ({run.status}; {run.recipe}, {run.depth}): {run.question}"
    return ["", title, *_table([["Phase", *HEADINGS, ""], *rows]), *details(run), *warnings(run)]


def _rendered(runs: Sequence["RunMetrics"], form: str, *, by_phase: bool) -> str:
    import json

    from nightdesk.reports.measures import as_json_lines, as_tsv

    if form == "json":
        return json.dumps([run.model_dump(mode="json") for run in runs], ensure_ascii=False, indent=2) + "\n"
    if form != "table":
        return as_tsv(runs) if form == "tsv" else as_json_lines(runs)
    lines = [line for run in runs for line in _in_full(run)][1:] if by_phase else _as_list(runs)
    return "\n".join(lines) + "\n" if runs else "There is no run to measure.\n"


@taking(which=filters)
def metrics(
    names: Annotated[list[str] | None, naming.argument("[RUN]...")] = None,
    form: Annotated[str | None, typer.Option("--format", help="table, json, jsonl or tsv.")] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Write to this file.")] = None,
    plot: Plot = None,
    experiments: Annotated[bool, typer.Option("--experiments", help="List and compare experiments' runs too.")] = False,
    *,
    which: "Selection",
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
) -> None:
    """Show each run's time, cost and faults, and flag regressions. With RUN, by phase. Starts nothing."""
    from nightdesk.client import EVERY_RUN
    from nightdesk.reports import plots
    from nightdesk.service.measuring import Measuring

    suffix = output.suffix[1:].lower() if output and output.suffix.lower() != ".txt" else ""
    chosen = (form or "").lower() or ("json" if as_json else suffix or "table")
    if chosen not in _FORMATS:
        given = f"--format {form}" if form else f"-o {output} names no format"
        raise InputError(f"{given}: choose from {', '.join(_FORMATS)}.")
    if as_json and chosen not in ("json", "jsonl"):
        raise InputError(f"Give either --json or --format {form}.")
    if names and which != EVERY_RUN:
        raise InputError("Give either runs or filters.")
    _check_plot(plot)
    with open_client() as client:
        measuring = Measuring(client, experiments=experiments)
        runs = measuring.named(list(map(client.ledger.resolve, names))) if names else measuring.listed(which)
    if plot:
        say(f"Wrote {_save(plot, plots.as_file('Metrics', plots.of_runs(runs)))}.")
    text = _rendered(runs, chosen, by_phase=bool(names))
    if output:  # the mark at its start makes Excel read it as UTF-8
        written = _save(output, "\ufeff" * (chosen == "tsv") + text)
        say(f"Wrote {written}.")
    else:
        put(text, end="")


def register(app: typer.Typer, panel: str) -> None:
    app.add_typer(calibration, name="calibration", rich_help_panel=panel)
    app.command(rich_help_panel=panel)(metrics)
