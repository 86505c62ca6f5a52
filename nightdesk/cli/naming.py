"""What a RUN argument stands for, and its completion in the shell."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import typer

from nightdesk.errors import NightdeskError, NotFound

if TYPE_CHECKING:
    from nightdesk.client import Client

_MOST_OFFERED = 30


def complete(incomplete: str) -> list[str]:
    """Ids alone: zsh evaluates what it is offered, so no question stands beside them."""
    from nightdesk import settings
    from nightdesk.store.ledger import Ledger, Selection

    with suppress(NightdeskError, OSError):
        if (config := settings.load()).database_url or config.home.is_dir():
            ledger = Ledger(config.ledger_url)
            try:
                runs = ledger.runs(Selection(limit=_MOST_OFFERED * (20 if incomplete else 1)))
            finally:
                ledger.close()
            return ["last", *[run.id for run in runs if run.id.startswith(incomplete)][:_MOST_OFFERED]]
    return []


def argument(metavar: str = "RUN", also: str = "") -> Any:
    text = f"A run's id, the start of one, or `last`{also and f'; or {also}'}."
    return typer.Argument(metavar=metavar, help=text, autocompletion=complete, show_default=False)


def run_or_batch(client: "Client", name: str) -> str:
    return name if client.ledger.batches.get(name) else client.ledger.resolve(name)


def run_or_else(client: "Client", name: str) -> str:
    """For an argument that may name something other than a run."""
    try:
        return client.ledger.resolve(name)
    except NotFound:
        return name
