"""Hacker News, through Algolia's search API."""

import re
from datetime import date
from html import escape
from itertools import chain, zip_longest
from typing import Any
from urllib.parse import parse_qs, urlsplit

from nightdesk.domain.series import Series
from nightdesk.domain.source import Snapshot
from nightdesk.sources.connector import Connector, Page, Result, Search, Service, json_object
from nightdesk.sources.connectors import markup
from nightdesk.sources.connectors.queries import seconds, terms
from nightdesk.sources.connectors.replies import day, each
from nightdesk.sources.connectors.threads import Post, by_depth, thread

HOST = "news.ycombinator.com"
_EXTRACTOR = "hackernews/1"
_MONTHS = 18
_HIRING = re.compile(r"Ask HN: Who is hiring\? \(", re.IGNORECASE)


def _page(item: str | int) -> str:
    return f"https://{HOST}/item?id={int(item)}"


def _result(hit: dict[str, Any]) -> Result | None:
    url, written = _page(hit["objectID"]), day(hit.get("created_at"))
    if "comment" not in hit["_tags"]:
        return Result(url, hit["title"], written)
    if not hit.get("comment_text"):
        return None
    title = f"Comment by {hit['author']} on: {hit.get('story_title') or 'a deleted story'}"
    copy = thread(_EXTRACTOR, title, [Post("Comment", hit["author"], written, hit["comment_text"])])
    parent = _page(hit["story_id"]) if hit.get("story_id") else ""
    return Result(url, title, written, copy, is_whole=True, parent=parent)


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    """Stories and comments are asked for apart. Points decide the rank and comments have none, so they would lose."""
    kinds = [kind for kind in ("story", "comment") if kind in query.kinds] or ["story", "comment"]
    page = int(cursor or 0)
    params = {"query": " ".join(terms(query.text, 4)), "page": page, "hitsPerPage": max(1, query.size // len(kinds))}
    if query.since:
        params["numericFilters"] = f"created_at_i>={seconds(query.since)}"
    found = [json_object(service.get("/api/v1/search", params | {"tags": kind})) for kind in kinds]
    in_turn = chain.from_iterable(zip_longest(*(each(_result, content["hits"]) for content in found)))
    has_more = any(page + 1 < content["nbPages"] for content in found)
    return Page(list({item.url: item for item in in_turn if item}.values()), str(page + 1) if has_more else "")


def _item_id(url: str) -> str:
    parts = urlsplit(url)
    item = parse_qs(parts.query).get("id", [""])[0]
    return item if parts.hostname == HOST and parts.path == "/item" and item.isdecimal() else ""


def _item(service: Service, item: str | int) -> dict[str, Any]:
    return json_object(service.get(f"/api/v1/items/{int(item)}"))


def _post(item: dict[str, Any]) -> Post:
    html = item.get("text") or ""
    if link := escape(item.get("url") or ""):
        html = f'<p><a href="{link}">{link}</a></p>{html}'
    return Post("Comment" if item["type"] == "comment" else "Story", item.get("author"), day(item["created_at"]), html)


def read(service: Service, url: str) -> Snapshot:
    item = _item(service, _item_id(url))
    comments = list(by_depth(item["children"], lambda comment: comment.get("children") or ()))
    title = item.get("title") or f"Comment by {item.get('author') or 'a deleted account'} on Hacker News"
    return thread(_EXTRACTOR, title, [_post(item), *each(_post, comments)])


def _mention(name: str) -> tuple[re.Pattern[str], str]:
    """What counts as a mention, and that rule in words."""
    if name.lower() == "golang":
        name = "go"
    if len(name) > 2 or not name.isalpha():
        rule = f"“{name}” as a whole word, in any case and in any sense"
        end = r"(?![\w#]|\+\+)" if name[-1].isalnum() else ""  # C++17 is C++
        return re.compile(rf"(?<!\w){re.escape(name)}{end}", re.IGNORECASE), rule
    # Go, C and R are also a verb, a round of funding, and parts of "C-level" and "R&D".
    spellings = sorted(
        {name.capitalize(), name.upper()} | ({"Golang", "GoLang", "golang"} if name.lower() == "go" else set())
    )
    pattern = rf"(?<![\w&-])(?<![Ss]eries )(?:{'|'.join(spellings)})(?![\w#&-]|\+\+| to\b)"
    return re.compile(pattern), f"{' or '.join(spellings)} as a whole word; so short a name can be miscounted"


def measure(service: Service, name: str, until: date) -> list[Series]:
    """The posts are read and matched here, because Algolia would forgive typos and drop the signs of C++."""
    if not (name := name.strip()):
        return []
    this_month = until.replace(day=1)
    params = {"tags": "story,author_whoishiring", "hitsPerPage": 100}
    before = {"numericFilters": f"created_at_i<{seconds(this_month)}"}
    threads = {}
    for hit in json_object(service.get("/api/v1/search_by_date", params | before))["hits"]:
        if _HIRING.match(hit.get("title") or "") and (opened := day(hit["created_at"])) and opened < this_month:
            threads[opened.replace(day=1)] = hit["objectID"]
    mention, rule = _mention(name)
    points = []
    for month in sorted(threads)[-_MONTHS:]:
        if posts := [
            markup.line(post["text"]) for post in _item(service, threads[month])["children"] if post.get("text")
        ]:
            points.append((month, round(100 * sum(bool(mention.search(post)) for post in posts) / len(posts), 2)))
    if not any(share for _, share in points):
        return []
    return [
        Series(
            name=f"{name}: share of Hacker News job posts (%)",
            points=tuple(points),
            url=f"https://{HOST}/submitted?id=whoishiring",
            note=f"Top-level posts in each month's “Who is hiring?” thread that have {rule}.",
        )
    ]


CONNECTOR = Connector(
    search,
    url="https://hn.algolia.com",
    interval=0.4,
    hosts=(HOST,),
    reads=lambda base, url: bool(_item_id(url)),
    read=read,
    measure=measure,
)
