"""SearXNG's search API."""

from nightdesk.errors import Failed, Throttled, Transient
from nightdesk.sources.connector import Connector, Page, Result, Search, Service, json_object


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
    found = [entry for entry in results if isinstance(entry, dict) and isinstance(entry.get("url"), str)]
    # A page holds the results of several engines, and its size cannot be set.
    items = [Result(url=entry["url"], title=str(entry.get("title") or "")) for entry in found[: 2 * query.size]]
    return Page(items, str(int(cursor or 1) + 1) if items else "")


CONNECTOR = Connector(search, url=None, reach="web")
