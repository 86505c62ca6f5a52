"""SearXNG's search API."""

from nightdesk.errors import Failed, Throttled, Transient
from nightdesk.sources.connector import Connector, Page, Result, Search, Service, json_object
from nightdesk.sources.connectors.replies import each


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    # A word that begins with !, : or < picks engines, languages or timeouts, and "!!" redirects.
    text = " ".join(word.lstrip("!:<") for word in f"{query.text} {query.operators}".split())
    params = {"q": text, "format": "json"} | ({"pageno": cursor} if cursor else {})
    reply = service.get(f"{service.base.removesuffix('/search')}/search", params)
    if reply.status == 403:
        raise Failed("HTTP 403; add `json` to search.formats in SearXNG's settings.yml")
    content = json_object(reply)
    if not isinstance(results := content.get("results"), list):
        raise Transient("the reply has no `results`")
    if not results and (down := content.get("unresponsive_engines")):
        raise Throttled(f"its engines did not answer: {down}")
    # A page holds the results of several engines, and its size cannot be set.
    items = each(lambda entry: Result(entry["url"].strip(), str(entry.get("title") or "")), results)[: 2 * query.size]
    return Page(items, str(int(cursor or 1) + 1) if items else "")


CONNECTOR = Connector(search, url=None, reach="web")
