"""Firecrawl, hosted or on the user's own server: pages whose scripts have run, and web search."""

from typing import Any

from nightdesk.documents.formats import extract
from nightdesk.domain.source import Snapshot
from nightdesk.errors import Failed, Refused, Transient, Unreadable
from nightdesk.sources.connector import Connector, Page, Result, Search, Service, json_object, refuse_on
from nightdesk.sources.connectors.queries import today
from nightdesk.sources.connectors.replies import address, each

KEY = "FIRECRAWL_API_KEY"
HOSTED = "https://api.firecrawl.dev"


def _ask(service: Service, path: str, request: dict[str, Any]) -> Any:
    has_key = KEY in service.keys
    if not has_key and service.base == HOSTED:
        raise Refused(f"{KEY} is not set; only a Firecrawl server of your own works without it")
    # Firecrawl gives up before we do, so that it does not charge for a reply that nobody waits for.
    request |= {"timeout": max(1000, int(service.http.seconds * 900))}
    reply = service.post(path, {"Authorization": f"Bearer {service.key(KEY)}"} if has_key else {}, json=request)
    if reply.status == 401 and not has_key:
        raise Refused(f"this Firecrawl server wants {KEY}, which is not set")
    refuse_on(reply, KEY, (401,))  # 403 is about a site that it will not read
    if reply.status == 402:
        raise Refused(f"the credit of {KEY} is spent (HTTP 402)")
    content = json_object(reply)
    if content.get("success") is not True:
        raise Transient("Firecrawl did not report success")
    return content["data"]


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    request = {"query": f"{query.text} {query.operators}".strip(), "limit": min(query.size, 100)}
    if query.since:
        request["tbs"] = f"cdr:1,cd_min:{query.since:%m/%d/%Y},cd_max:{today():%m/%d/%Y}"
    hits = _ask(service, "/v2/search", request).get("web", [])
    return Page(each(lambda hit: Result(address(hit["url"]), hit.get("title") or ""), hits))


def render(service: Service, url: str) -> tuple[str, Snapshot]:
    # By default it may answer from its cache, and a snapshot is dated when we read it.
    page = _ask(service, "/v2/scrape", {"url": url, "formats": ["rawHtml"], "maxAge": 0, "skipTlsVerification": False})
    about = page["metadata"]
    if about["statusCode"] >= 400:
        raise Failed(f"HTTP {about['statusCode']}", "status")
    last = address(about.get("url") or url)
    try:
        return last, extract((page.get("rawHtml") or "").encode(errors="ignore"), "html", charset="utf-8", url=last)
    except Unreadable as error:
        raise Failed(str(error), "unreadable") from error


CONNECTOR = Connector(
    search, url=HOSTED, reach="tool", interval=1.0, per_round=2, takes=(KEY,), is_paid=True, render=render
)
