"""Exa's web search. It has one page of results."""

from typing import Any

from nightdesk.errors import Refused
from nightdesk.sources.connector import Connector, Page, Result, Search, Service, json_object, refuse_on
from nightdesk.sources.connectors.copies import with_copy
from nightdesk.sources.connectors.replies import each

KEY = "EXA_API_KEY"


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    request: dict[str, Any] = {
        "query": query.text,
        "numResults": min(query.size, 100),
        "contents": {"text": {"includeHtmlTags": True}},
    }
    if query.sites:
        request["includeDomains"] = query.sites
    elif query.excluded:
        request["excludeDomains"] = query.excluded
    if query.since:
        request["startPublishedDate"] = f"{query.since}T00:00:00.000Z"
    reply = service.post("/search", {"x-api-key": service.key(KEY)}, json=request)
    refuse_on(reply, KEY, (400, 401) if b"x-api-key" in reply.body else (401,))
    if reply.status == 402:
        raise Refused(f"the credit of {KEY} is spent (HTTP 402)")
    # `publishedDate` is left out, because Exa calls it an estimate.
    return Page(
        each(lambda hit: with_copy(hit["url"], hit.get("title"), hit.get("text")), json_object(reply)["results"])
    )


CONNECTOR = Connector(
    search, url="https://api.exa.ai", reach="web", interval=0.2, per_round=3, needs=(KEY,), is_paid=True
)
