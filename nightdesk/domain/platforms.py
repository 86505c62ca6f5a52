"""The floors that only papers and social platforms can meet, and which connectors they depend on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from nightdesk.domain.source import Snapshot, Source
from nightdesk.domain.tiers import kind_of
from nightdesk.domain.words import count_words

WEB = "web"  # stands for every connector that searches all sites
FROZEN = "frozen"  # the connector that searches the public sources which an experiment has frozen
SCHOLARLY = ("arxiv", "semantic_scholar", "openalex", "pubmed")
_LONG_FORM = 600  # words


class Platform(NamedTuple):
    unit: str
    connectors: tuple[str, ...]  # one of them is enough


PLATFORMS = {
    "papers": Platform("papers", SCHOLARLY),
    "reddit_threads": Platform("Reddit threads", ("reddit",)),
    "subreddits": Platform("subreddits", ("reddit",)),
    "hn_comments": Platform("Hacker News comments", ("hackernews",)),
    "hn_stories": Platform("Hacker News stories", ("hackernews",)),
    # X lets no crawler in, so its posts come only as a search service's copies.
    "x_threads": Platform("X threads", ("tavily", "exa")),
    "long_posts": Platform("long-form posts", (WEB,)),
}


def _marks(source: Source, snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    parts, kind = urlsplit(source.url), kind_of(source.url, snapshot)
    host = re.sub(r"^(?:www|old|mobile)\.", "", parts.hostname or "")
    if kind in ("peer-reviewed", "preprint"):
        yield "papers", source.publisher if "/" in source.publisher else source.url
    elif host == "reddit.com" and (thread := re.match(r"/r/(\w+)/comments/(\w+)", parts.path)):
        yield from (("subreddits", thread[1].lower()), ("reddit_threads", thread[2]))
    elif host == "news.ycombinator.com" and parts.path == "/item":
        yield "hn_stories", source.parent or source.url
        yield from [("hn_comments", source.url)] * bool(source.parent)
    elif host in ("x.com", "twitter.com") and (post := re.search(r"/status/(\d+)", parts.path)):
        yield "x_threads", post[1]
    elif kind == "blog" and count_words(snapshot.text) >= _LONG_FORM:
        yield "long_posts", source.url


def platforms_of(sources: Iterable[tuple[Source, Snapshot]]) -> dict[str, tuple[str, ...]]:
    """For each of these floors, the distinct things among the sources that count toward it."""
    found: dict[str, set[str]] = defaultdict(set)
    for source, snapshot in sources:
        for platform, mark in _marks(source, snapshot):
            found[platform].add(mark)
    return {platform: tuple(sorted(marks)) for platform, marks in found.items()}
