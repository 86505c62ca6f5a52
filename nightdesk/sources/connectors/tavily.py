"""Tavily's web search. It has one page of results."""

from nightdesk.errors import Refused
from nightdesk.sources.connector import Connector, Page, Result, Search, Service, json_object, refuse_on
from nightdesk.sources.connectors.copies import with_copy
from nightdesk.sources.connectors.replies import each

KEY = "TAVILY_API_KEY"


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    request = {
        "query": query.text[:400],
        "search_depth": "basic",
        "max_results": min(query.size, 20),
        "include_raw_content": "markdown",
        "include_domains": query.sites[:300],
        "exclude_domains": query.excluded[:150],
    } | ({"start_date": str(query.since)} if query.since else {})
    reply = service.post("/search", {"Authorization": f"Bearer {service.key(KEY)}"}, json=request)
    refuse_on(reply, KEY)
    if reply.status in (432, 433):
        raise Refused(f"the credit of {KEY} is spent (HTTP {reply.status})")
    # `content` is snippets stitched together, so a quote from it might be nowhere on the page.
    hits = json_object(reply)["results"]
    return Page(each(lambda hit: with_copy(hit["url"], hit.get("title"), hit.get("raw_content")), hits))


CONNECTOR = Connector(
    search, url="https://api.tavily.com", reach="web", interval=0.6, per_round=3, needs=(KEY,), is_paid=True
)
