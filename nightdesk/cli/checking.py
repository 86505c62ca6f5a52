"""The commands that check finished work: anyone's draft, claim and document pairs, a report, a bundle."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from nightdesk.cli import naming
from nightdesk.cli.base import (
    AsJson,
    CriticModel,
    Detach,
    Ensemble,
    MaxCost,
    MaxTime,
    MaxTokens,
    TaskTime,
    open_client,
    paths,
    print_json,
)
from nightdesk.cli.terminal import put
from nightdesk.cli.waiting import follow_new
from nightdesk.errors import InputError


def check(
    draft: Annotated[Path, typer.Argument(help="Markdown, text, HTML, DOCX or PDF.")],
    docs: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Check uncited claims against these. Repeatable.")
    ] = None,
    web: Annotated[bool, typer.Option("--web", help="Search the web for uncited claims.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 unless every claim is supported.")] = False,
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    max_time: MaxTime = None,
    task_time: TaskTime = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Fact-check a draft against what it cites, and print it with a verdict and a quote for each claim."""
    from nightdesk.request import Request

    if strict and detach:
        raise InputError("--strict waits for the verdicts, so it cannot go with --detach.")
    request = Request(
        "", docs=paths(docs), web=web, max_cost=max_cost, max_tokens=max_tokens, max_time=max_time, task_time=task_time
    )
    with open_client() as client:
        run_id = client.check(draft, request)
        if (code := follow_new(client, run_id, as_json, detach)) or not strict:
            return code
        counts = client.status(run_id).findings or {}
        return int(any(count for finding, count in counts.items() if finding != "supported"))


def verify(
    pairs: Annotated[Path, typer.Argument(metavar="PAIRS.jsonl", help="Lines of {id, claim, document, context?}.")],
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    as_json: Annotated[bool, typer.Option("--json", help="The output is JSON Lines with or without it.")] = False,
) -> None:
    """Say whether each document supports its claim, as lines of {id, support, score, quote}."""
    from nightdesk.request import Request

    with open_client() as client:
        for result in client.verify(pairs, Request("", max_cost=max_cost, max_tokens=max_tokens)):
            # Escaped, so that no reader takes a separator inside a quote for the end of the line.
            put(json.dumps(result))


def critique(
    subject: Annotated[
        str, typer.Argument(metavar="RUN|FILE", help="A run's id, the start of one, or `last`; or a document.")
    ],
    ensemble: Ensemble = False,
    bias: Annotated[bool, typer.Option("--bias", help="Add the bias audit.")] = False,
    focus: Annotated[str, typer.Option(metavar="TEXT", help="What the critics should look at hardest.")] = "",
    critic_model: CriticModel = None,
    max_cost: MaxCost = None,
    max_tokens: MaxTokens = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Set the red team and the judge on a report. Fetches nothing: `check` a file first to have its sources read."""
    from nightdesk.request import Request

    request = Request(
        "",
        ensemble=ensemble,
        bias=bias,
        critics_focus=focus,
        critic_model=critic_model,
        max_cost=max_cost,
        max_tokens=max_tokens,
    )
    with open_client() as client:
        run_id = client.critique(subject if os.path.lexists(subject) else naming.run_or_else(client, subject), request)
        return follow_new(client, run_id, as_json, detach)


def audit(
    bundle: Annotated[Path, typer.Argument(help="A zip from `export --format bundle`.")], as_json: AsJson = False
) -> int:
    """Re-check a bundle offline. Exits with 1, naming each snapshot, quote or report that has changed."""
    from nightdesk.domain.words import clean
    from nightdesk.reports import bundle as bundles

    found = bundles.audit(bundle)
    if as_json:
        print_json(found.model_dump(mode="json"))
    elif found.ok:
        put(clean(f"Run {found.run} is intact. Snapshots: {found.snapshots}. Quotes: {found.quotes}."))
        put(f"Fingerprint: {found.fingerprint}")
    else:
        put("\n".join(clean(f"FAILED {p.kind}: {p.name} {p.cause}") for p in found.problems))
    return 0 if found.ok else 1
