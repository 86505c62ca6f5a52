"""SearXNG's search API."""

from nightdesk.errors import Failed, Throttled, Transient
from nightdesk.sources.connector import RESULTS, Connector, Result, json_object
from nightdesk.sources.transport import Http


def search(http: Http, base: str, query: str) -> list[Result]:
    # A word that begins with !, : or < picks engines, languages or timeouts, and "!!" redirects.
    text = " ".join(word.lstrip("!:<") for word in query.split())
    reply = http.get(f"{base.removesuffix('/search')}/search", {"q": text, "format": "json"}, follow=True)
    if reply.status == 403:
        raise Failed("HTTP 403; add `json` to search.formats in SearXNG's settings.yml")
    content = json_object(reply)
    if not isinstance(results := content.get("results"), list):
        raise Transient("the reply has no `results`")
    if not results and (down := content.get("unresponsive_engines")):
        raise Throttled(f"its engines did not answer: {down}")
    found = [entry for entry in results if isinstance(entry, dict) and isinstance(entry.get("url"), str)]
    return [Result(url=entry["url"], title=str(entry.get("title") or "")) for entry in found[: 2 * RESULTS]]


CONNECTOR = Connector(search, url=None)
