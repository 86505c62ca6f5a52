"""Web search with no key, through the ddgs package's engines.

`DDGS.text` reports throttling, failure and an empty result alike, as "No results found". So the engines
are asked one at a time here, and each one's HTTP status is read.
"""

from typing import Any

import httpx

from nightdesk.errors import CallError, Offline, Throttled
from nightdesk.sources.connector import Connector, Page, Result, Search, Service
from nightdesk.sources.transport import Reply
from nightdesk.telemetry.calls import web_request

DUCKDUCKGO = "https://html.duckduckgo.com"
_OTHER_ENGINES = ("brave", "mojeek", "yahoo")


def _ask(name: str, service: Service, text: str, page: int) -> list[Result]:
    from ddgs.engines import ENGINES
    from ddgs.exceptions import DDGSException

    engine = ENGINES["text"][name](timeout=max(1, int(service.http.seconds)))
    if name == "duckduckgo":
        engine.search_url = f"{service.base}/html/"

    def request(*args: Any, **kwargs: Any) -> str:
        with service.turn(), web_request(engine.search_url, engine.search_method) as seen:
            response = engine.http_client.request(*args, **kwargs)
            seen.replied(response.status_code)
        if response.status_code == 403:  # how these engines turn away a client that asks too often
            raise Throttled("throttled (HTTP 403)")
        Reply(response.status_code, httpx.Headers(), b"", None).check()
        return str(response.text)

    engine.request = request  # type: ignore[method-assign]
    try:
        found = engine.search(text, page=page) or []
    except DDGSException as error:
        raise Offline(f"cannot connect to {name}") from error
    return [Result(url=entry.href, title=entry.title) for entry in found if entry.href]


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    """With another base URL, only the DuckDuckGo-style service there is asked."""
    from ddgs.engines import ENGINES

    others = [name for name in _OTHER_ENGINES if name in ENGINES["text"]] if service.base == DUCKDUCKGO else []
    text, page = f"{query.text} {query.operators}".strip(), int(cursor or 1)
    errors: list[CallError] = []
    for name in ("duckduckgo", *others):
        try:
            if results := _ask(name, service, text, page):
                return Page(results[: query.size], str(page + 1))
        except CallError as error:
            errors.append(error)
        if not errors:
            return Page([])
    raise next((error for error in errors if isinstance(error, Throttled)), errors[0])


CONNECTOR = Connector(search, url=DUCKDUCKGO, reach="web", interval=1.0)
