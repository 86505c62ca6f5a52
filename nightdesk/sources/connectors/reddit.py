"""Reddit's Data API, as an application with no user."""

import re
import threading
import time
from base64 import b64encode
from datetime import date
from html import escape
from typing import Any

from nightdesk.domain.base import digest
from nightdesk.domain.source import Snapshot
from nightdesk.errors import Failed, Refused
from nightdesk.sources.connector import Connector, Page, Result, Search, Service, json_object, refuse_on
from nightdesk.sources.connectors.queries import terms, today
from nightdesk.sources.connectors.replies import day, each, json_list, throttle_on
from nightdesk.sources.connectors.threads import MOST_POSTS, Post, by_depth, thread
from nightdesk.sources.transport import Reply

ID, SECRET = "REDDIT_CLIENT_ID", "REDDIT_CLIENT_SECRET"
API, SITE = "https://oauth.reddit.com", "https://www.reddit.com"
_THREAD = re.compile(r"https?://(?:\w+\.)?reddit\.com/(?:(?:r|u|user)/[\w-]+/)?comments/([a-z0-9]+)(?:[/?#]|$)")
_GONE = ("[deleted]", "[removed]")
_BOTH = f"{ID} or {SECRET}"

_tokens: dict[str, tuple[str, float]] = {}  # with the time that each expires
_signing_in = threading.Lock()


def _token(service: Service, rejected: str = "") -> str:
    credentials = b64encode(f"{service.key(ID)}:{service.key(SECRET)}".encode()).decode()
    owner = digest(service.base, credentials)
    with _signing_in:
        token, expires = _tokens.get(owner, ("", 0))
        if token == rejected or time.time() >= expires:
            url = f"{SITE if service.base == API else service.base}/api/v1/access_token"
            reply = service.post(
                url, {"Authorization": f"Basic {credentials}"}, data={"grant_type": "client_credentials"}
            )
            refuse_on(reply, _BOTH, (401,))
            if "error" in (grant := json_object(reply)):
                raise Refused(f"Reddit gave no token for {_BOTH}; the app must be of the type `script` or `web app`")
            token = grant["access_token"]
            _tokens[owner] = token, time.time() + grant["expires_in"] - 60
        return token


def _get(service: Service, path: str, params: dict[str, Any]) -> Reply:
    token = ""
    for _ in range(2):  # a token can be revoked before its time
        token = _token(service, rejected=token)
        reply = service.get(path, params | {"raw_json": 1}, {"Authorization": f"Bearer {token}"})
        if reply.status != 401:
            break
    refuse_on(reply, _BOTH, (401,))  # 403 is about a private community
    throttle_on(reply)
    return reply


def _period(since: date | None) -> str:
    """The shortest of Reddit's periods that reaches back to `since`."""
    periods = (("week", 7), ("month", 28), ("year", 365))
    return next((name for name, days in periods if since and (today() - since).days < days), "all")


def _result(child: dict[str, Any]) -> Result:
    post = child["data"]
    path = post["permalink"].partition("?")[0].lstrip("/")
    return Result(f"{SITE}/{path}", post["title"], day(post.get("created_utc")))


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    params = {"q": " ".join(terms(query.text, 5)), "type": "link", "sort": "relevance", "t": _period(query.since)}
    paging = {"limit": min(query.size, 100)} | ({"after": cursor} if cursor else {})
    listing = json_object(_get(service, "/search", params | paging))["data"]
    return Page(each(_result, listing["children"]), listing.get("after") or "")


def _comment(child: dict[str, Any]) -> Post | None:
    said = child["data"]
    if child["kind"] != "t1" or said["body"] in _GONE or said["author"] == "AutoModerator":
        return None
    return Post("Comment", _author(said), day(said.get("created_utc")), said["body_html"])


def _author(said: dict[str, Any]) -> str | None:
    return None if said["author"] in _GONE else str(said["author"])


def _replies(child: dict[str, Any]) -> list[Any]:
    replies = child.get("data", {}).get("replies")  # an empty string where there are none
    return list(replies["data"]["children"]) if replies else []


def read(service: Service, url: str) -> Snapshot:
    if not (match := _THREAD.match(url)):
        raise Failed("it is not a Reddit thread", "address")
    opening, rest = json_list(_get(service, f"/comments/{match[1]}", {"sort": "top", "limit": MOST_POSTS}))
    if not opening["data"]["children"]:
        raise Failed("Reddit has no such thread", "status")
    post = opening["data"]["children"][0]["data"]
    html = "" if post.get("selftext") in _GONE else post.get("selftext_html") or ""
    if not post.get("is_self") and (link := escape(post.get("url") or "")):
        html = f'<p><a href="{link}">{link}</a></p>{html}'
    children = list(by_depth(rest["data"]["children"], _replies))
    posts = [Post("Post", _author(post), day(post.get("created_utc")), html), *each(_comment, children)]
    is_cut = any(child.get("kind") == "more" for child in children)
    return thread("reddit/1", post["title"], posts, facts=f"Community: r/{post['subreddit']}", is_cut=is_cut)


CONNECTOR = Connector(
    search,
    url=API,
    interval=0.7,
    per_round=3,
    needs=(ID, SECRET),
    hosts=("reddit.com",),
    reads=lambda base, url: bool(_THREAD.match(url)),
    read=read,
)
