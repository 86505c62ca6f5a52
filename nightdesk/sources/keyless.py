"""Web search with no key, through the ddgs package's engines.

`DDGS.text` reports throttling, failure and an empty result alike, as "No results found". So the engines
are asked one at a time here, and each one's HTTP status is read.
"""

from typing import Any

import httpx

from nightdesk.errors import CallError, Offline, Throttled
from nightdesk.sources.connector import RESULTS, Connector, Result
from nightdesk.sources.transport import Http, Reply
from nightdesk.telemetry.calls import web_request

DUCKDUCKGO = "https://html.duckduckgo.com"
_OTHER_ENGINES = ("brave", "mojeek", "yahoo")


def _ask(name: str, http: Http, base: str, query: str) -> list[Result]:
    from ddgs.engines import ENGINES
    from ddgs.exceptions import DDGSException

    engine = ENGINES["text"][name](timeout=max(1, int(http.seconds)))
    if name == "duckduckgo":
        engine.search_url = f"{base}/html/"

    def request(*args: Any, **kwargs: Any) -> str:
        with web_request(engine.search_url, engine.search_method) as seen:
            response = engine.http_client.request(*args, **kwargs)
            seen.replied(response.status_code)
        if response.status_code == 403:  # how these engines turn away a client that asks too often
            raise Throttled("throttled (HTTP 403)")
        Reply(response.status_code, httpx.Headers(), b"", None).check()
        return str(response.text)

    engine.request = request  # type: ignore[method-assign]
    try:
        found = engine.search(query) or []
    except DDGSException as error:
        raise Offline(f"cannot connect to {name}") from error
    return [Result(url=entry.href, title=entry.title) for entry in found if entry.href][:RESULTS]


def search(http: Http, base: str, query: str) -> list[Result]:
    """With another base URL, only the DuckDuckGo-style service there is asked."""
    from ddgs.engines import ENGINES

    others = [name for name in _OTHER_ENGINES if name in ENGINES["text"]] if base == DUCKDUCKGO else []
    errors: list[CallError] = []
    for name in ("duckduckgo", *others):
        try:
            if results := _ask(name, http, base, query):
                return results
        except CallError as error:
            errors.append(error)
        if not errors:
            return []
    raise next((error for error in errors if isinstance(error, Throttled)), errors[0])


CONNECTOR = Connector(search, url=DUCKDUCKGO, interval=1.0)
