"""What every search connector is."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nightdesk.domain.base import Frozen
from nightdesk.errors import Transient
from nightdesk.sources.transport import Http, Reply

RESULTS = 10


class Result(Frozen):
    url: str
    title: str = ""


@dataclass(frozen=True)
class Connector:
    # Takes the client, the base URL and the query. An empty list must mean that the search worked.
    search: Callable[[Http, str, str], list[Result]]
    url: str | None  # the default base URL; None when the user has to give one
    interval: float = 0.0  # seconds between requests to the public service


def json_object(reply: Reply) -> dict[str, Any]:
    reply.check()
    try:
        content = json.loads(reply.body)
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise Transient("the reply is not a JSON object")
    return content
