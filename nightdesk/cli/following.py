"""The commands that build on a finished run, and `explain`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from nightdesk.cli.base import AsJson, Detach, MaxCost, MaxTime, MaxTokens, RunId, open_client
from nightdesk.cli.options import CitationStyle, Length, NoMemory, SourceList, Template, research, taking
from nightdesk.cli.waiting import follow_new

if TYPE_CHECKING:
    from nightdesk.request import Request


def _writing(
    citation_style: CitationStyle = "",
    source_list: SourceList = "",
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    max_time: MaxTime = None,
) -> "Request":
    from nightdesk.request import Request

    styles = Request("", citation_style=citation_style, source_list=source_list)
    return replace(styles, max_cost=max_cost, max_tokens=max_tokens, max_time=max_time)


@taking(request=_writing)
def ask(
    run_id: RunId,
    question: Annotated[str, typer.Argument(help="It should name its subject.")],
    web: Annotated[bool, typer.Option("--web", help="If need be, search the web, though that run did not.")] = False,
    no_research: Annotated[bool, typer.Option("--no-research", help="Never go beyond what it read.")] = False,
    depth: Annotated[str, typer.Option(help="Of further research. quick by default.")] = "",
    template: Template = "",
    length: Length = None,
    no_memory: NoMemory = False,
    *,
    request: "Request",
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Answer a question from what a run read, and research further only if that has no answer."""
    request = replace(
        request, question=question, web=web, depth=depth, template=template, length=length, memory=not no_memory
    )
    with open_client() as client:
        started = client.derive(client.ledger.resolve(run_id), "ask", request, offline=no_research)
        return follow_new(client, started, as_json, detach)


@taking(request=_writing)
def brainstorm(
    run_id: RunId,
    constraints: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="What every idea must keep to.")] = None,
    validate_top: Annotated[bool, typer.Option("--validate-top", help="Research the best idea too.")] = False,
    no_memory: NoMemory = False,
    *,
    request: "Request",
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Give ideas from a run's findings, each with a pre-mortem, a cheap test and a cited "why now". Needs a model."""
    inputs = {"constraints": "; ".join(constraints or []), "validate_top": validate_top}
    with open_client() as client:
        started = client.derive(
            client.ledger.resolve(run_id), "brainstorm", replace(request, inputs=inputs, memory=not no_memory)
        )
        return follow_new(client, started, as_json, detach)


@taking(request=_writing)
def rewrite(
    run_id: RunId,
    template: Template = "",
    length: Length = None,
    *,
    request: "Request",
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Write a run's report again, as a new run, with no new research."""
    with open_client() as client:
        started = client.derive(
            client.ledger.resolve(run_id), "rewrite", replace(request, template=template, length=length)
        )
        return follow_new(client, started, as_json, detach)


@taking(request=research)
def explain(
    concept: Annotated[str, typer.Argument(help="Its name, such as `structural pattern matching`.")],
    audience: Annotated[
        str, typer.Option(metavar="WHO", help="Who it is for. It takes a model to write for them.")
    ] = "",
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    *,
    request: "Request",
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Explain a concept, from intuition through mechanics, maths and code to comparisons and pitfalls."""
    from nightdesk.recipes import DEFAULT

    recipe = "explain" if request.recipe == DEFAULT else request.recipe
    inputs = {**request.inputs, **({"audience": audience} if audience else {})}
    request = replace(request, question=concept, recipe=recipe, inputs=inputs, max_cost=max_cost, max_tokens=max_tokens)
    with open_client() as client:
        started = client.start(request)
        if audience and not client.ledger.record(started).brief.is_written:
            client.say("--audience needs a language model. Without one, the explanation is made of quotes.")
        return follow_new(client, started, as_json, detach)


COMMANDS = (ask, brainstorm, rewrite, explain)
