"""Stack Overflow and the other Stack Exchange sites."""

import json
import re
import time
from html import unescape
from typing import Any

from nightdesk.domain.source import Snapshot
from nightdesk.errors import Failed, Refused, Throttled, Transient
from nightdesk.sources.connector import Connector, Page, Result, Search, Service, json_object
from nightdesk.sources.connectors.queries import seconds, terms
from nightdesk.sources.connectors.replies import address, day, each
from nightdesk.sources.connectors.threads import Post, thread
from nightdesk.sources.transport import Reply

KEY = "STACKEXCHANGE_KEY"
HOSTS = (
    "stackoverflow.com",
    "stackexchange.com",
    "serverfault.com",
    "superuser.com",
    "askubuntu.com",
    "mathoverflow.net",
)
_SITE = rf"(?:[a-z0-9]+\.){{0,2}}(?:{'|'.join(map(re.escape, HOSTS))})"
_QUESTION = re.compile(rf"https?://(?:www\.)?({_SITE})/(?:questions|q)/(\d+)(?:[/?#]|$)")
_LAST_PAGE = 25  # without a key
_SPENT_WAIT = 3600.0  # the reply that spends the day's quota does not say when it is renewed

# By base URL and method, the time before which a request could get the user's address banned.
_not_before: dict[tuple[str, str], float] = {}


def _raise_for(reply: Reply) -> None:
    """Errors of every kind come with one status, and the body tells them apart."""
    if reply.status == 200 or b'"error_id"' not in reply.body:
        return
    error = json.loads(reply.body)
    name, said = error["error_name"], error.get("error_message", "")
    if name == "throttle_violation":
        wait = re.search(r"(\d+) seconds", said)
        raise Throttled("throttled (throttle_violation)", float(wait[1]) if wait else None)
    if said.startswith("`key`") or name == "key_required":
        raise Refused(f"{KEY} was rejected ({name})")
    raise Transient(name) if error["error_id"] >= 500 else Failed(f"Stack Exchange did not take the request ({name})")


def _get(service: Service, method: str, params: dict[str, Any], question: str = "") -> dict[str, Any]:
    this, every = (service.base, method), (service.base, "")
    if (wait := max(_not_before.get(this, 0), _not_before.get(every, 0)) - time.time()) > 0:
        raise Throttled("Stack Exchange has asked for a pause, or the day's quota is spent", wait)
    key = {"key": service.key(KEY)} if KEY in service.keys else {}
    reply = service.get(f"/2.3/{method.format(question)}", params | key)
    _raise_for(reply)
    content = json_object(reply)
    if backoff := content.get("backoff"):
        _not_before[this] = time.time() + backoff + 1
    if content.get("quota_remaining") == 0:
        _not_before[every] = time.time() + _SPENT_WAIT
    return content


def _result(item: dict[str, Any]) -> Result:
    return Result(address(item["link"]), unescape(item["title"]), day(item.get("creation_date")))


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    """A request searches one site: the first of the network's that the search names, or else Stack Overflow."""
    named = (site for site in query.sites if re.fullmatch(_SITE, site) and site != "stackexchange.com")
    page = int(cursor or 1)
    params = {
        "q": " ".join(terms(query.text, 4)),
        "site": next(named, "stackoverflow.com"),
        "sort": "relevance",
        "order": "desc",
        "page": page,
        "pagesize": min(query.size, 100),
    } | ({"fromdate": seconds(query.since)} if query.since else {})
    content = _get(service, "search/advanced", params)
    return Page(each(_result, content["items"]), str(page + 1) if content["has_more"] and page < _LAST_PAGE else "")


def _post(item: dict[str, Any]) -> Post:
    kind = "Question" if "answer_id" not in item else "Accepted answer" if item.get("is_accepted") else "Answer"
    author = unescape(item.get("owner", {}).get("display_name", ""))
    return Post(f"{kind} (score {item['score']})", author, day(item.get("creation_date")), item["body"])


def read(service: Service, url: str) -> Snapshot:
    if not (match := _QUESTION.match(url)):
        raise Failed("it is not a Stack Exchange question", "address")
    params = {"site": match[1], "filter": "withbody"}
    if not (questions := _get(service, "questions/{}", params, match[2])["items"]):
        raise Failed("Stack Exchange has no such question", "status")
    question, answers = questions[0], {"items": [], "has_more": False}
    if question["answer_count"]:
        answers = _get(service, "questions/{}/answers", params | {"sort": "votes", "pagesize": 30}, match[2])
    posts = [_post(question), *each(_post, answers["items"])]
    return thread("stackexchange/1", unescape(question["title"]), posts, is_cut=bool(answers["has_more"]))


CONNECTOR = Connector(
    search,
    url="https://api.stackexchange.com",
    interval=0.5,
    per_round=2,
    takes=(KEY,),
    hosts=HOSTS,
    reads=lambda base, url: bool(_QUESTION.match(url)),
    read=read,
)
