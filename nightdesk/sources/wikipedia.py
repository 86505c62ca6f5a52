"""Wikipedia's search. The articles are fetched like any other page."""

from urllib.parse import quote

from nightdesk.domain.words import keywords
from nightdesk.errors import Throttled, Transient
from nightdesk.sources.connector import Connector, Result, json_object
from nightdesk.sources.transport import Http

_BUSY = ("ratelimited", "maxlag", "cirrussearch-too-busy-error")


def search(http: Http, base: str, query: str) -> list[Result]:
    # Every word has to match, and operators are syntax, so a question is cut to its keywords.
    text = " ".join(keywords(query))[:300] or query
    params = {"action": "query", "list": "search", "srsearch": text, "srlimit": "5", "format": "json"}
    content = json_object(http.get(f"{base}/w/api.php", params, follow=True))
    if error := content.get("error"):  # errors come with status 200
        code = error.get("code") if isinstance(error, dict) else error
        raise Throttled(str(code)) if code in _BUSY else Transient(str(code))
    try:
        titles = [str(entry["title"]) for entry in content["query"]["search"]]
    except (KeyError, TypeError):
        raise Transient("the reply has no `query.search`") from None
    return [Result(url=f"{base}/wiki/{quote(t.replace(' ', '_'), safe='(),:/')}", title=t) for t in titles]


CONNECTOR = Connector(search, url="https://en.wikipedia.org", interval=0.2)
