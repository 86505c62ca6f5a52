"""The commands that run experiments: eval and ablate."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nightdesk.cli.base import AsJson, Detach, MaxTime, TaskTime, open_client, paths, print_json
from nightdesk.cli.options import Length, shared_terms, taking
from nightdesk.cli.terminal import put, say
from nightdesk.cli.waiting import follow_experiment
from nightdesk.errors import InputError

if TYPE_CHECKING:
    from nightdesk.client import Client
    from nightdesk.domain.batch import Terms
    from nightdesk.service.experiments import Design

_SUITE = "starter, a YAML or JSON file, or DeepResearch Bench's query.jsonl; or an experiment's id, to see it again."


def _in(panel: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


def _design(
    docs: Annotated[list[str] | None, _in("Sources", "In place of the suite's. Repeatable.", metavar="PATH")] = None,
    frozen: Annotated[
        list[str] | None, _in("Sources", "Only what these runs or batches read; or a folder.", metavar="RUN,...")
    ] = None,
    web: Annotated[bool, _in("Sources", "Search the live web as well as the documents.", "--web")] = False,
    depth: Annotated[str, _in("Runs", "quick, standard or deep. By default, the suite's.")] = "",
    recipe: Annotated[str, _in("Runs", "The steps, gates and floors.", metavar="NAME|FILE")] = "deep-research",
    focus: Annotated[str, _in("Runs", "Use exactly these specialists.", metavar="ROLE,...")] = "",
    model: Annotated[str, _in("Runs", "In place of NIGHTDESK_MODEL.")] = "",
    no_adversary: Annotated[bool, _in("Runs", "Attack no claim.", "--no-adversary")] = False,
    length: Length = None,
    grader: Annotated[str, typer.Option(metavar="MODEL", help="Grades the rubric. Never the writer.")] = "",
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N questions.")] = None,
    max_time: MaxTime = None,
    task_time: TaskTime = None,
) -> "Design":
    """With no suite yet."""
    from nightdesk.request import Request
    from nightdesk.service.experiments import Design

    names = [name.strip() for name in ",".join(frozen or []).split(",") if name.strip()]
    if frozen and not names:  # as from an unset variable, which would send the questions to the web
        raise InputError("--frozen is empty. Name a run.")
    folders = [name for name in names if Path(name).is_dir()]
    names, docs = [name for name in names if name not in folders], [*(docs or []), *folders]
    if folders and web:
        raise InputError("--frozen contacts nothing outside, so it cannot go with --web.")
    request = Request("", depth=depth, recipe=recipe, docs=paths(docs), web=web, adversary=not no_adversary)
    request = replace(request, focus=[name for name in focus.split(",") if name], length=length)
    request = replace(request, max_time=max_time, task_time=task_time)
    return Design("", request, model=model, frozen=names, grader=grader, limit=limit)


def _started(client: "Client", design: "Design") -> str:
    from nightdesk.cli import printing

    if client.ledger.experiments.get(design.suite):
        if design.variants:
            raise InputError(f"{design.suite} has its variants already. For others, name its suite.")
        if design.accept:
            client.ledger.experiments.accept(design.suite)
        return design.suite
    printing.say_experiment(client.ledger, name := client.experiments.start(design))
    return name


@taking(design=_design, terms=shared_terms)
def evaluate(
    suite: Annotated[str | None, typer.Argument(metavar="SUITE", help=_SUITE, show_default=False)] = None,
    *,
    design: "Design",
    terms: "Terms",
    accept: Annotated[bool, typer.Option("--accept", help="Make this the baseline, even if it regresses.")] = False,
    history: Annotated[bool, typer.Option("--history", help="List the earlier results. Start nothing.")] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="The reports, as DeepResearch Bench takes them."),
    ] = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Research a suite's questions, score the reports, and exit 1 if the scores have regressed."""
    from nightdesk.cli import printing
    from nightdesk.files import write_whole
    from nightdesk.reports.scorecard import render_history

    with open_client() as client:
        if history:
            found = client.experiments.history(suite)
            if as_json:
                print_json([entry.model_dump(mode="json") for entry in found])
            else:
                printing.print_markdown(render_history(found)) if found else put("There are no evaluations yet.")
            return 0
        if not suite:
            raise InputError("The suite is missing. Try: nightdesk eval starter")
        if output and (output.is_dir() or not output.absolute().parent.is_dir()):
            raise InputError(f"--output {output}: give a file, in a folder that exists.")
        name = _started(client, replace(design, suite=suite, terms=terms, accept=accept))
        code = follow_experiment(client, name, as_json, detach)
        if output and not detach and code not in (4, 130):
            write_whole(output, client.experiments.articles(name))
            say(f"Reports: {output}")
        elif output or client.ledger.experiments.find(name).prompts:
            say(f"For the benchmark's result file: nightdesk eval {name} -o {output or 'nightdesk.jsonl'}")
        return code


@taking(design=_design, terms=shared_terms)
def ablate(
    suite: Annotated[str, typer.Argument(metavar="SUITE", help=_SUITE, show_default=False)],
    variant: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CHANGE,...|FILE",
            help="no-adversary, no-floors, no-reformulation, memory, specialists=N, recipe=X, model=X, depth=X or "
            "focus=a+b. Repeatable.",
        ),
    ] = None,
    *,
    design: "Design",
    terms: "Terms",
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Run each variant and the baseline on the same questions and sources, and say what differs beyond chance."""
    from nightdesk.service.variants import read_variant

    variants = list(map(read_variant, variant or []))
    with open_client() as client:
        if not variants and not client.ledger.experiments.get(suite):
            raise InputError("Name what to compare with the baseline, as in: --variant no-adversary")
        name = _started(client, replace(design, suite=suite, terms=terms, variants=variants))
        return follow_experiment(client, name, as_json, detach)


def register(app: typer.Typer, panel: str) -> None:
    """Add them to the application."""
    app.command("eval", rich_help_panel=panel)(evaluate)
    app.command(rich_help_panel=panel)(ablate)
