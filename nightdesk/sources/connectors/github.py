"""GitHub's REST API. A token may open private repositories too, and those are never read: sources here are public."""

import re
from datetime import date, timedelta
from typing import Any

from nightdesk.documents.builder import Builder
from nightdesk.domain.series import Series
from nightdesk.domain.source import Snapshot
from nightdesk.errors import Failed, Throttled
from nightdesk.sources.connector import Connector, Page, Result, Search, Service, json_object, refuse_on
from nightdesk.sources.connectors import markup
from nightdesk.sources.connectors.queries import terms
from nightdesk.sources.connectors.replies import address, day, each, json_list, throttle_on
from nightdesk.sources.connectors.threads import Post, thread
from nightdesk.sources.transport import Reply

KEY = "GITHUB_TOKEN"
_EXTRACTOR = "github/1"
_NAME = r"(?!\.\.?(?![\w.-]))[\w.-]+"
_OWN_PAGES = (
    "about advisories apps blog collections customer-stories education enterprise events features login marketplace "
    "newsroom orgs pricing readme resources security settings site solutions sponsors topics trending users"
).split()
_REPOSITORY = rf"(?!(?:{'|'.join(_OWN_PAGES)})/)[\w-]+/{_NAME}"
_PAGE = re.compile(rf"https?://(?:www\.)?github\.com/({_REPOSITORY})(?:/(?:issues|pull)/(\d+))?/?(?:[?#].*)?", re.ASCII)
_DEEPEST = 1000  # a search gives no result beyond this
_HISTORY_PAGES, _HISTORY_WEEKS = 3, 30
_STATISTICS_TRIES = 3
_WEEK = timedelta(days=7)


def _get(service: Service, path: str, params: dict[str, Any] | None = None, *, html: bool = False) -> Reply:
    headers = {"Accept": "application/vnd.github.html+json" if html else "application/vnd.github+json"}
    if has_key := KEY in service.keys:
        headers["Authorization"] = f"Bearer {service.key(KEY)}"
    reply = service.get_moved(path, params or {}, headers)
    if has_key:
        refuse_on(reply, KEY, (401,))
    if "retry-after" in reply.headers or reply.headers.get("x-ratelimit-remaining") == "0":
        throttle_on(reply, (403, 429))
    if reply.status in (403, 429) and b"rate limit" in reply.body:  # the secondary limit, whose wait is a minute
        raise Throttled(f"throttled (HTTP {reply.status})", 60)
    return reply


def _found_issue(item: dict[str, Any]) -> Result:
    return Result(address(item["html_url"]), item["title"], day(item.get("created_at")))


def _found_repository(item: dict[str, Any]) -> Result:
    return Result(address(item["html_url"]), ": ".join(filter(None, (item["full_name"], item.get("description")))))


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    if "issues" in query.kinds:
        kind, parse, dated, text = "issues", _found_issue, "created", [*terms(query.text, 4), "is:issue"]
    else:
        kind, parse, dated, text = "repositories", _found_repository, "pushed", terms(query.text, 3)
    text += ["is:public", *([f"{dated}:>={query.since}"] if query.since else [])]
    page, size = int(cursor or 1), min(query.size, 100)
    content = json_object(_get(service, f"/search/{kind}", {"q": " ".join(text), "per_page": size, "page": page}))
    if content.get("incomplete_results") and not content["items"]:
        raise Throttled("GitHub's search ran out of time")
    has_more = page * size < min(content["total_count"], _DEEPEST - size + 1)
    return Page(each(parse, content["items"]), str(page + 1) if has_more else "")


def _repository(service: Service, name: str) -> dict[str, Any] | None:
    reply = _get(service, f"/repos/{name}")
    return None if reply.status == 404 or (found := json_object(reply))["private"] else found


def read(service: Service, url: str) -> Snapshot:
    if not (match := _PAGE.fullmatch(url)):
        raise Failed("it is not a GitHub repository or issue", "address")
    name, number = match[1].removesuffix(".git"), match[2]
    if number and KEY not in service.keys:  # nothing private can be reached, and requests are scarce
        return _read_issue(service, name, number)
    if not (repository := _repository(service, name)):
        raise Failed("GitHub has no such public repository", "status")
    return _read_issue(service, name, number) if number else _read_repository(service, repository)


def _read_repository(service: Service, repository: dict[str, Any]) -> Snapshot:
    name = repository["full_name"]
    facts = {
        "Repository": name,
        "Stars": f"{repository['stargazers_count']:,}",
        "Forks": f"{repository['forks_count']:,}",
        "Open issues and pull requests": f"{repository['open_issues_count']:,}",
        "Language": repository.get("language"),
        "License": (repository.get("license") or {}).get("name"),
        "Created": day(repository.get("created_at")),
        "Last push": day(repository.get("pushed_at")),
        "Archived": "yes" if repository.get("archived") else None,
    }
    builder = Builder(_EXTRACTOR)
    builder.heading(1, name)
    builder.add("paragraph", repository.get("description") or "")
    builder.add("field", " | ".join(f"{label}: {value}" for label, value in facts.items() if value))
    readme = _get(service, f"/repos/{name}/readme", html=True)
    if readme.status != 404:
        readme.check()
        markup.read(readme.body.decode(errors="replace"), builder, under=1)
    return builder.snapshot()


def _post(item: dict[str, Any], kind: str = "Comment") -> Post:
    return Post(kind, (item.get("user") or {}).get("login"), day(item["created_at"]), item.get("body_html"))


def _read_issue(service: Service, name: str, number: str) -> Snapshot:
    path = f"/repos/{name}/issues/{number}"
    issue = json_object(_get(service, path, html=True))
    comments = json_list(_get(service, f"{path}/comments", {"per_page": 100}, html=True)) if issue["comments"] else []
    kind = "Pull request" if "pull_request" in issue else "Issue"
    facts = f"Repository: {name} | {kind}: {number} | State: {issue['state']}"
    posts = [_post(issue, kind), *each(_post, comments)]
    return thread(_EXTRACTOR, issue["title"], posts, facts=facts, is_cut=issue["comments"] > len(comments))


def _named(service: Service, name: str) -> dict[str, Any] | None:
    """For a bare name, the repository with most stars among those that are called exactly that."""
    if re.fullmatch(_REPOSITORY, name, re.ASCII):
        return _repository(service, name)
    if not re.fullmatch(_NAME, name, re.ASCII):
        return None
    params = {"q": f'"{name}" in:name is:public', "sort": "stars", "per_page": 50}
    items = json_object(_get(service, "/search/repositories", params))["items"]
    exact = [item for item in items if item["name"].lower() == name.lower()]
    return max(exact, key=lambda item: item["stargazers_count"], default=None)


def _listed(reply: Reply) -> list[Any]:
    """Empty where GitHub has nothing, is still counting, or will not say."""
    return [] if reply.status in (202, 204, 403, 404, 422) else json_list(reply)


def _weeks(rows: list[Any]) -> list[tuple[date, int]]:
    """Each week's Sunday and its total, oldest first."""
    return sorted({start: row["total"] for row in rows if (start := day(row["week"]))}.items())


def _stars(service: Service, repository: dict[str, Any], until: date) -> Series:
    """Only a repository's collaborators may list its stargazers, but anyone may have the counts by week."""
    name, count = repository["full_name"], repository["stargazers_count"]
    rows: list[Any] = []
    for page in range(1, _HISTORY_PAGES + 1):
        rows += _listed(_get(service, f"/repos/{name}/stargazers/history", {"per_page": _HISTORY_WEEKS, "page": page}))
        if len(rows) < page * _HISTORY_WEEKS:
            break
    points, left = [], count
    for start, gained in reversed(_weeks(rows)):
        if start + _WEEK <= until:
            points.append((start + _WEEK, max(0, left)))
        left -= gained
    note = "Counted back from today's total, so stars that were taken back are missing from earlier weeks."
    if not points:
        points, note = [(until, count)], "GitHub gave no history of the stars, so this is only the current count."
    return Series(name=f"{name}: stars", points=tuple(sorted(points)), url=repository["html_url"], note=note)


def _authors(service: Service, repository: dict[str, Any]) -> list[Series]:
    name = repository["full_name"]
    listed = _listed(_get(service, f"/repos/{name}/contributors", {"per_page": 100}))
    shares = tuple((entry["login"], entry["contributions"]) for entry in listed if entry.get("type") == "User")
    note = "All commits to the default branch by the 100 accounts that made most. Bots are left out."
    url = f"{repository['html_url']}/graphs/contributors"
    return [Series(name=f"{name}: commits by author", points=(), shares=shares, url=url, note=note)] if shares else []


def measure(service: Service, name: str, until: date) -> list[Series]:
    if not (repository := _named(service, name.strip())):
        return []
    name = repository["full_name"]
    # The first request sets GitHub counting, and it answers 202 until it has done. The others fill that time.
    path = f"/repos/{name}/stats/commit_activity"
    activity = _get(service, path)
    stars, authors = _stars(service, repository, until), _authors(service, repository)
    for _ in range(_STATISTICS_TRIES):
        if activity.status == 202:
            activity = _get(service, path)
    if activity.status == 202:
        note = f"{stars.note} Weekly commits are missing, because GitHub had not finished counting them."
        return [stars.model_copy(update={"note": note}), *authors]
    created = day(repository.get("created_at")) or date.min
    weeks = tuple(week for week in _weeks(_listed(activity)) if created <= week[0] <= until - _WEEK)
    url, note = f"{repository['html_url']}/graphs/commit-activity", "Whole weeks from Sunday, on the default branch."
    commits = [Series(name=f"{name}: commits a week", points=weeks, url=url, note=note)] if weeks else []
    return [stars, *commits, *authors]


CONNECTOR = Connector(
    search,
    url="https://api.github.com",
    interval=2.0,
    per_round=2,
    takes=(KEY,),
    hosts=("github.com",),
    reads=lambda base, url: bool(_PAGE.fullmatch(url)),
    read=read,
    measure=measure,
)
