"""RSS and Atom. The base URL is the feed's own address, and every entry is given, whatever is asked."""

from datetime import date
from html import escape
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit
from xml.sax import SAXException

from nightdesk.documents.builder import Builder
from nightdesk.errors import Transient, Unreadable
from nightdesk.sources.connector import Connector, Page, Result, Search, Service
from nightdesk.sources.connectors import markup
from nightdesk.sources.connectors.replies import address, each


def _html(detail: dict[str, str] | None) -> str:
    if not detail:
        return ""
    if "html" in detail["type"]:
        return detail["value"]
    return "".join(f"<p>{escape(part)}</p>" for part in detail["value"].split("\n\n"))


def _result(entry: Any) -> Result | None:
    if not entry.get("link"):
        return None
    moment = entry.get("published_parsed") or entry.get("updated_parsed")
    builder = Builder("feed/1")
    builder.title = title = markup.line(_html(entry.get("title_detail")))
    builder.published = published = date(*moment[:3]) if moment else None
    markup.read(max(map(_html, [*entry.get("content", ()), entry.get("summary_detail")]), key=len), builder)
    try:
        copy = builder.snapshot()
    except Unreadable:
        copy = None
    return Result(address(entry["link"]), title, published, copy)


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    import feedparser  # slow to import, and most runs read no feed

    url = cursor or service.base
    reply = service.get(url)
    reply.check()
    # A stream, because it would take bytes for a path or an address, and open that.
    headers = {"content-location": url, "content-type": reply.headers.get("content-type", "application/xml")}
    parsed = feedparser.parse(BytesIO(reply.body), response_headers=headers)
    is_broken = isinstance(parsed.get("bozo_exception"), SAXException)
    if not parsed.get("version") or (is_broken and not parsed.entries):
        raise Transient("the reply is not an RSS or Atom feed")
    older = (link.get("href", "") for link in parsed.feed.get("links", ()) if link.get("rel") == "next")
    following = next((link for link in older if link != url and urlsplit(link)[:2] == urlsplit(service.base)[:2]), "")
    return Page(each(_result, parsed.entries), following)


CONNECTOR = Connector(search, url=None, reach="feed")
