"""The Brave Search API."""

from dataclasses import replace

from nightdesk.errors import Refused, Transient
from nightdesk.sources.connector import Connector, Page, Result, Search, Service, json_object, refuse_on
from nightdesk.sources.connectors import markup
from nightdesk.sources.connectors.queries import today
from nightdesk.sources.connectors.replies import address, each, throttle_on

KEY = "BRAVE_API_KEY"
_LAST_PAGE = 9


def _text(query: Search) -> str:
    """Brave takes 400 characters and 50 words. Exclusions are the first to go, and then the last sites."""
    words = " ".join(query.text.split()[:30])[:250]
    while len(text := f"{words} {query.operators}".strip()) > 400 or len(text.split()) > 50:
        query = (
            replace(query, excluded=query.excluded[:-1]) if query.excluded else replace(query, sites=query.sites[:-1])
        )
    return text


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    page = int(cursor or 0)
    params = {"q": _text(query), "count": min(query.size, 20), "offset": page, "result_filter": "web,query"}
    if query.since:
        params["freshness"] = f"{query.since}to{today()}"
    headers = {"X-Subscription-Token": service.key(KEY), "Accept": "application/json"}
    reply = service.get("/res/v1/web/search", params, headers)
    refuse_on(reply, KEY, (401, 403, 422) if b"SUBSCRIPTION_TOKEN_INVALID" in reply.body else (401, 403))
    if reply.status == 402 or (reply.status == 429 and b"QUOTA_LIMITED" in reply.body):
        raise Refused(f"the quota of {KEY} is spent (HTTP {reply.status})")
    throttle_on(reply)
    content = json_object(reply)
    if content.get("type") != "search":
        raise Transient("the reply is not a search's")
    # With no results there is no `web`. `page_age` is left out, because it can be the date of the last change.
    hits = content["web"]["results"] if "web" in content else []
    items = each(lambda hit: Result(address(hit["url"]), markup.line(hit.get("title"))), hits)
    has_more = page < _LAST_PAGE and content.get("query", {}).get("more_results_available")
    return Page(items, str(page + 1) if has_more else "")


CONNECTOR = Connector(
    search, url="https://api.search.brave.com", reach="web", interval=1.1, per_round=3, needs=(KEY,), is_paid=True
)
