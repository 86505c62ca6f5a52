"""The commands that run a recipe made for one kind of question: papers, trends, funding, and calculations."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nightdesk.cli.base import AsJson, Detach, MaxCost, MaxTokens, open_client, print_json
from nightdesk.cli.options import research, taking
from nightdesk.cli.terminal import put
from nightdesk.cli.waiting import follow_new
from nightdesk.errors import InputError

if TYPE_CHECKING:
    from nightdesk.domain.calculations import Calculation
    from nightdesk.request import Request

Names = Annotated[list[str] | None, typer.Option(metavar="NAME,...", help="Only deals with these. Repeatable.")]


def _run(request: "Request", recipe: str, as_json: bool, detach: bool, **fields: Any) -> int:
    """`--recipe` can name a file of the user's own in its place."""
    from nightdesk.recipes import DEFAULT

    fields["inputs"] = {**fields["inputs"], **request.inputs}
    request = replace(request, recipe=recipe if request.recipe == DEFAULT else request.recipe, **fields)
    with open_client() as client:
        return follow_new(client, client.start(request), as_json, detach)


@taking(request=research)
def papers(
    topic: Annotated[str, typer.Argument(help="What the papers are about.")],
    count: Annotated[int, typer.Option(min=1, max=100, help="Papers in the reading order.")] = 12,
    traverse_depth: Annotated[int, typer.Option(min=0, max=3, help="Steps along references and citations.")] = 1,
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    *,
    request: "Request",
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Find the papers on a topic, with their critics and retractions, and give a reading order."""
    inputs = {"count": count, "traverse_depth": traverse_depth}
    return _run(
        request, "papers", as_json, detach, question=topic, inputs=inputs, max_cost=max_cost, max_tokens=max_tokens
    )


@taking(request=research)
def funding(
    subject: Annotated[str, typer.Argument(help="A sector, or a company.")],
    window_days: Annotated[int, typer.Option(min=1, max=36_500, help="How far back to look.")] = 365,
    companies: Names = None,
    investors: Names = None,
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    *,
    request: "Request",
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """List funding rounds and layoffs, cross-checked between filings and the press."""
    inputs = {
        "window_days": window_days,
        "companies": ",".join(companies or []),
        "investors": ",".join(investors or []),
    }
    return _run(
        request, "funding", as_json, detach, question=subject, inputs=inputs, max_cost=max_cost, max_tokens=max_tokens
    )


def trends(
    subjects: Annotated[
        list[str],
        typer.Argument(metavar="SUBJECT...", help="A name, owner/repo, npm:NAME, pypi:NAME, hiring:WORD, or a file."),
    ],
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Fit only what came after this.")] = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Fit and chart stars, commits, downloads, job posts, or your own data."""
    from nightdesk.request import Request

    with open_client() as client:
        return follow_new(client, client.trends(subjects, Request("", since=since)), as_json, detach)


def _print(made: list["Calculation"], as_json: bool) -> None:
    from nightdesk.reports.numbers import as_result

    if as_json:
        print_json(as_result(made))
        return
    for calculation in made:
        series = calculation.series
        name = f"{series.name}: " if series else ""
        note = f" {series.note}" if series and series.note else ""
        put(f"{'FLAGGED ' * (calculation.outcome == 'failed')}{name}{calculation.summary}{note}")


@taking(request=research)
def compute(
    method: Annotated[str, typer.Argument(help="recompute, trend, montecarlo, survey or benchmark.")],
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="CSV, XLSX or JSON.")] = None,
    inputs: Annotated[
        list[str] | None, typer.Option("--input", metavar="NAME=VALUE", help="One figure. Repeatable.")
    ] = None,
    claim: Annotated[str | None, typer.Option(metavar="TEXT", help="Find this claim's figures, and check it.")] = None,
    x: Annotated[str | None, typer.Option("--x", metavar="COLUMN", help="For trend: the dates or numbers.")] = None,
    y: Annotated[str | None, typer.Option("--y", metavar="COLUMN", help="For trend: the values.")] = None,
    formula: Annotated[str, typer.Option(help="For montecarlo. By default, the sum of the ranges.")] = "",
    seed: Annotated[int, typer.Option(help="For montecarlo.")] = 0,
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    *,
    request: "Request",
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Check numbers by code: on your data, or on a claim. The options for research apply to finding a claim's data."""
    from nightdesk import computing

    named = computing.method_named(method)
    if (claim is not None) == bool(data or inputs):
        raise InputError("Give figures with --data or --input, or else a --claim to find them for.")
    if claim is None:
        made = computing.on_figures(named, computing.Figures(data, inputs or [], x, y, formula, seed))
    elif not (made := computing.on_claim(named, claim)):
        asked = {"question": claim, "inputs": {"method": named}, "max_cost": max_cost, "max_tokens": max_tokens}
        return _run(request, "compute", as_json, detach, **asked)
    _print(made, as_json)
    return 0


COMMANDS = (papers, trends, funding, compute)
