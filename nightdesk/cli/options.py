"""Sets of options that several commands take. Each is a function from the options to one value."""

import inspect
import time
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from nightdesk.cli.base import CriticModel, Ensemble, MaxCost, MaxTime, MaxTokens, TaskTime, paths
from nightdesk.errors import InputError

if TYPE_CHECKING:
    from nightdesk.domain.batch import Terms
    from nightdesk.request import Request
    from nightdesk.service.control import Changes
    from nightdesk.store.ledger import Selection

Command = Callable[..., Any]


def taking(**sets: Command) -> Callable[[Command], Command]:
    """Put the options of each set in the place of the command's parameter of that name."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters
        options = {  # a parameter of the command's own stands in for an option of that name
            name: {key: option for key, option in inspect.signature(make).parameters.items() if key not in own}
            for name, make in sets.items()
        }

        @wraps(command)
        def call(**given: Any) -> Any:
            made = {
                name: make(**{option: given.pop(option) for option in options[name]}) for name, make in sets.items()
            }
            return command(**given, **made)

        every = [option for name in own for option in options.get(name, {name: own[name]}).values()]
        call.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in every])  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in every}
        return call

    return decorate


def _in(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel)


Template = Annotated[
    str, _in("Report", "general, technical, competitive, academic, executive, or your own.", metavar="NAME|FILE")
]
Length = Annotated[str | None, _in("Report", "short, medium, long, or a number of words.")]
NoMemory = Annotated[bool, typer.Option("--no-memory", help="Recall nothing, and remember nothing.")]
CitationStyle = Annotated[str, _in("Report", "footnotes, numbered, author-year or inline.", metavar="STYLE")]
SourceList = Annotated[str, _in("Report", "tiers, plain, all or none.", metavar="STYLE")]


def research(
    depth: Annotated[str, typer.Option(help="quick, standard or deep. Most recipes take standard.")] = "",
    docs: Annotated[
        list[str] | None, _in("Sources", "A file or folder to research. Repeatable.", metavar="PATH")
    ] = None,
    web: Annotated[bool, _in("Sources", "Search the web as well as --docs.", "--web")] = False,
    context: Annotated[
        list[str] | None,
        _in("Sources", "Private background for the plan and the analysis. Repeatable.", metavar="FILE"),
    ] = None,
    codebase: Annotated[
        str | None, _in("Sources", "Map the findings to this repository. It stays private.", metavar="PATH")
    ] = None,
    length: Length = None,
    focus: Annotated[str, typer.Option(metavar="ROLE,...", help="Use exactly these specialists.")] = "",
    recipe: Annotated[str, _in("Recipe", "The steps, gates and floors.", metavar="NAME|FILE")] = "deep-research",
    inputs: Annotated[
        list[str] | None, _in("Recipe", "One of the recipe's inputs. Repeatable.", "--input", metavar="KEY=VALUE")
    ] = None,
    phases: Annotated[list[str] | None, _in("Recipe", "Run only these of its steps.", metavar="STEP,...")] = None,
    sequential: Annotated[bool, _in("Recipe", "Run one task at a time.", "--sequential")] = False,
    template: Template = "",
    citation_style: CitationStyle = "",
    source_list: SourceList = "",
    no_memory: NoMemory = False,
    include_domain: Annotated[list[str] | None, _in("Sources", "Read only these sites. Repeatable.")] = None,
    exclude_domain: Annotated[list[str] | None, _in("Sources", "Never read this site. Repeatable.")] = None,
    since: Annotated[str | None, _in("Sources", "Skip sources dated before this.", metavar="DATE")] = None,
    max_time: MaxTime = None,
    task_time: TaskTime = None,
    approve: Annotated[
        list[str] | None, _in("People", "Wait for approval of these.", metavar="plan,queries,report")
    ] = None,
    approve_timeout: Annotated[
        str | None, _in("People", "Stop waiting after this, such as 2d.", metavar="TIME")
    ] = None,
    on_timeout: Annotated[str, _in("People", "What a timeout means: approve or reject.")] = "reject",
    notify: Annotated[str, _in("People", "What the webhook hears of: all, changes or none.")] = "all",
    register: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fix dimensions, exclusions, glossary and falsifiers first.")
    ] = None,
    no_adversary: Annotated[bool, typer.Option("--no-adversary", help="Attack no claim. Faster.")] = False,
    no_compute: Annotated[bool, typer.Option("--no-compute", help="Recompute no figures.")] = False,
    no_gate: Annotated[bool, typer.Option("--no-gate", help="Publish whatever the judge and critics say.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Discard a report that fails the bias audit.")] = False,
    ensemble: Ensemble = False,
    critic_model: CriticModel = None,
) -> "Request":
    """With no question yet, and no cap on spend."""
    from nightdesk.request import Request

    return Request(
        question="",
        depth=depth,
        recipe=recipe,
        inputs=_recipe_inputs(inputs or []),
        phases=",".join(phases).split(",") if phases else [],
        sequential=sequential,
        template=template,
        citation_style=citation_style,
        source_list=source_list,
        memory=not no_memory,
        focus=[name for name in focus.split(",") if name],
        docs=paths(docs),
        web=web,
        context=paths(context, "--context"),
        include_domains=include_domain or [],
        exclude_domains=exclude_domain or [],
        since=since,
        length=length,
        max_time=max_time,
        task_time=task_time,
        approve=",".join(approve or []).split(","),
        approve_timeout=approve_timeout,
        on_timeout=on_timeout.lower(),
        notify=notify.lower(),
        register=register,
        adversary=not no_adversary,
        compute=not no_compute,
        codebase=None if codebase is None else paths([codebase], "--codebase")[0],
        gate=not no_gate,
        strict=strict,
        ensemble=ensemble,
        critic_model=critic_model,
    )


def _recipe_inputs(given: list[str]) -> dict[str, str]:
    if bad := [entry for entry in given if "=" not in entry]:
        raise InputError(f"--input {bad[0]}: give KEY=VALUE.")
    return {key.strip().lower().replace("-", "_"): value for key, _, value in (g.partition("=") for g in given)}


def shared_terms(
    concurrency: Annotated[int, typer.Option(min=1, help="Runs at once.")] = 3,
    max_cost: Annotated[
        float | None, _in("Budget", "Cap on the spend of all its runs together.", metavar="USD")
    ] = None,
    max_tokens: Annotated[int | None, _in("Budget", "Cap on the tokens of all its runs together.", metavar="N")] = None,
) -> "Terms":
    from nightdesk.budgeting import check_caps
    from nightdesk.domain.batch import Terms

    check_caps(max_cost, max_tokens)
    return Terms(concurrency=concurrency, cost_usd=max_cost, tokens=max_tokens)


def amendments(
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    max_time: MaxTime = None,
    task_time: TaskTime = None,
    model: Annotated[str | None, typer.Option(help="Go on with this model, named as in NIGHTDESK_MODEL.")] = None,
) -> "Changes":
    from nightdesk.service.control import Changes

    return Changes(max_cost, max_tokens, max_time, task_time, model)


def filters(
    status: Annotated[
        list[str] | None, _in("Filters", "Runs with one of these statuses.", metavar="STATUS,...")
    ] = None,
    batch: Annotated[str | None, _in("Filters", "The runs of this batch.", metavar="ID")] = None,
    schedule: Annotated[str | None, _in("Filters", "The runs of this schedule.", metavar="NAME")] = None,
    last: Annotated[
        str | None, _in("Filters", "The newest N runs, or those of the last 24h, 7d, …", metavar="N|TIME")
    ] = None,
) -> "Selection":
    from nightdesk.domain.run import Status
    from nightdesk.store.ledger import Selection

    for flag, value in (
        ("--batch", batch),
        ("--schedule", schedule),
        ("--last", last),
        *(("--status", s) for s in status or []),
    ):
        if value is not None and not value.strip(" ,"):  # as from an unset variable, which would widen a `cancel`
            raise InputError(f"{flag} is empty.")
    statuses = tuple(
        name.strip().lower().replace("-", "_") for name in ",".join(status or []).split(",") if name.strip()
    )
    if unknown := [name for name in statuses if name not in get_args(Status)]:
        raise InputError(f"--status {unknown[0]}: choose from {', '.join(get_args(Status))}.")
    if last and not (last.isdecimal() and 0 < int(last) < 2**31):
        from nightdesk.budgeting import seconds

        return Selection(statuses, batch or "", schedule or "", since=time.time() - seconds(last, "--last"))
    return Selection(statuses, batch or "", schedule or "", limit=int(last) if last else None)
