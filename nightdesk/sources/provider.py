"""A hosted model's own web search. Only the addresses that its search tool returned are used, never its words."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from nightdesk.domain.brief import Model
from nightdesk.domain.run import Spend
from nightdesk.errors import CallError, Failed
from nightdesk.models.providers import priced
from nightdesk.sources.connector import Result, Search
from nightdesk.sources.transport import Http

SHARE = 0.35  # once the run has spent this much of its budget, the rest is for reading and writing
_MOST_INPUT, _MOST_OUTPUT, _MOST_SEARCHES = 40_000, 2000, 3
_INSTRUCTIONS = "Search the web once for the user's words, as they are. Then name the pages that you found, briefly."


def most(model: Model) -> Spend:
    return priced(model, _MOST_INPUT, _MOST_OUTPUT, _MOST_SEARCHES)


def _results(value: object) -> Iterator[Result]:
    """Each provider nests them differently."""
    if isinstance(value, dict) and isinstance(url := value.get("url") or value.get("uri"), str):
        yield Result(url, str(value.get("title") or ""))
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _results(inner)


def _direct(result: Result, http: Http) -> Result:
    """Google gives its own redirects, which would hide each page's site from the filters."""
    if urlsplit(result.url).path.startswith("/grounding-api-redirect/"):
        with suppress(CallError):
            return Result(http.get(result.url).headers.get("location", result.url), result.title)
    return result


def search(
    model: Model, key: str | None, query: Search, seconds: float, http: Http
) -> tuple[list[Result], Spend | None]:
    from nightdesk.models.chat import Request, complete  # slow to import

    text = " ".join([query.text, " OR ".join(f"site:{site}" for site in query.sites)]).strip()
    reply, spend = complete(Request(model, _INSTRUCTIONS, text, {}, _MOST_OUTPUT, None, seconds, False, True), key)
    if not reply.searched or any(isinstance(part, dict) and "error_code" in part for part in reply.searched):
        failure = Failed("the model did not search, or its search failed")  # which is not "no results"
        failure.maybe_billed = True
        raise failure
    return [_direct(result, http) for result in _results(reply.searched)], spend
