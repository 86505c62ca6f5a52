"""Hacker News, Reddit, Stack Exchange and GitHub: searching and reading."""

import json
import time
from base64 import b64encode
from datetime import timedelta

import pytest

from nightdesk.errors import Failed, Refused, Throttled, Transient
from nightdesk.sources.connectors.queries import today
from nightdesk.sources.connectors.threads import MOST_POSTS
from nightdesk.sources.registry import CONNECTORS
from tests import services as s
from tests.calling import SECRET, said, texts
from tests.world import Reply

STORY = "https://news.ycombinator.com/item?id=1"
THREAD = "https://old.reddit.com/r/queues/comments/a1/heron/"
QUESTION = "https://unix.stackexchange.com/questions/1/heron"
REPOSITORY = "https://github.com/org1/heron"
PAGES = {"hackernews": STORY, "reddit": THREAD, "stackexchange": QUESTION, "github": REPOSITORY}


@pytest.mark.parametrize(
    "url",
    [
        "https://news.ycombinator.com/user?id=1",
        "https://news.ycombinator.com/item?id=../x",
        "https://www.reddit.com/r/queues/",
        "https://notreddit.com/r/queues/comments/a1/",
        "https://stackoverflow.com/questions/tagged/heron",
        "https://stackoverflow.com.site.test/questions/1",
        "https://github.com/topics/queues",
        "https://github.com/org1/..",
        "https://github.com/org1/heron/blob/main/README.md",
        "https://site.test/Archives/edgar/data/1/000123456725000001/a.htm",
    ],
)
def test_other_pages_are_left_to_the_fetcher(url):
    assert [name for name, connector in CONNECTORS.items() if connector.reads(connector.url or "", url)] == []


@pytest.mark.parametrize("name", PAGES)
def test_a_missing_page_fails_and_a_throttled_one_waits(api, name):
    api.answer(s.stackexchange_page([]) if name == "stackexchange" else None)
    with pytest.raises(Failed):
        api.read(name, PAGES[name])
    api.answer(Reply(status=429))
    with pytest.raises(Throttled):
        api.read(name, PAGES[name])


def test_a_comment_is_a_whole_source_that_names_its_author_and_story(api):
    comment = s.hn_comment(2, "It&#x27;s <i>slow</i>.<p>We left.")
    api.answer(lambda asked: s.hn_hits([comment if asked.body["tags"] == "comment" else s.hn_story()]))
    story, found = api.search("hackernews").items
    assert (story.url, story.copy, story.parent) == (STORY, None, "")
    assert (found.url, found.parent, found.is_whole) == ("https://news.ycombinator.com/item?id=2", STORY, True)
    assert (found.copy.title, found.copy.published) == ("Comment by user2 on: Heron 2.0", s.DAY)
    assert texts(found.copy, "paragraph") == ["It's slow.", "We left."]


def test_a_hacker_news_thread_credits_each_comment_even_below_a_deleted_one(api):
    deleted = s.hn_item(3, None, None, [s.hn_item(4, "<h1>Mine</h1>Not for us.", "user3")])
    story = s.hn_item(
        1, title="Heron 2.0", url="https://site.test/a", children=[s.hn_item(2, s.TEXT, "user2"), deleted]
    )
    api.route({"/api/v1/items/1": story})
    snapshot = api.read("hackernews", STORY)
    assert (snapshot.title, snapshot.published, snapshot.genre) == ("Heron 2.0", s.DAY, "forum")
    assert said(snapshot) == {
        "https://site.test/a": "Story by user1, 2025-03-01",
        s.TEXT: "Comment by user2, 2025-03-01",
        "Not for us.": "Comment by user3, 2025-03-01 › Mine",
    }


def test_a_long_thread_loses_its_deepest_replies_and_says_so(api):
    comments = [s.hn_item(n, f"Top {n}.", children=[s.hn_item(n, f"Reply {n}.")]) for n in range(MOST_POSTS)]
    api.answer(s.hn_item(title="Heron", children=comments))
    snapshot = api.read("hackernews", STORY)
    assert list(said(snapshot)) == [f"Top {n}." for n in range(MOST_POSTS)]
    assert "more posts" in texts(snapshot, "note")[0]


def tokens_asked(api):
    return [asked for asked in api.asked if asked.path == "/api/v1/access_token"]


@pytest.mark.parametrize(("lifetime", "requests"), [(86400, 1), (0, 2)])
def test_reddits_token_is_kept_until_it_expires(api, lifetime, requests):
    api.token = s.reddit_token(seconds=lifetime)
    api.answer(s.reddit_listing([s.reddit_post()]))
    found = [api.search("reddit").items[0].url for _ in range(2)]
    assert found == ["https://www.reddit.com/r/queues/comments/a1/heron/"] * 2
    assert len(tokens_asked(api)) == requests
    assert api.asked[0].headers["authorization"] == f"Basic {b64encode(f'{SECRET}:{SECRET}'.encode()).decode()}"


def test_a_revoked_token_is_replaced(api):
    api.answer(s.reddit_listing([]))
    api.search("reddit")
    api.token, good = s.reddit_token("token2"), s.reddit_listing([s.reddit_post()])
    api.answer(lambda asked: good if "token2" in asked.headers["authorization"] else Reply(status=401))
    assert len(api.search("reddit").items) == 1


@pytest.mark.parametrize("reply", [Reply(status=401), Reply({"error": "unauthorized_client"})])
def test_credentials_that_get_no_token_are_refused(api, reply):
    api.token = reply
    with pytest.raises(Refused, match="REDDIT_CLIENT_ID"):
        api.search("reddit")


@pytest.mark.parametrize(("days", "period"), [(3, "week"), (100, "year"), (400, "all")])
def test_reddit_is_asked_for_a_period_that_covers_the_date(api, days, period):
    api.answer(s.reddit_listing([]))
    api.search("reddit", since=today() - timedelta(days))
    assert api.sent["t"] == period


def test_a_reddit_thread_has_its_replies_and_none_that_were_removed(api):
    removed = s.reddit_comment("[removed]", "[deleted]", [s.reddit_comment("1 < 2 for us.", "user3")])
    api.route({"/comments/a1": s.reddit_thread(s.reddit_post(), [removed, {"kind": "more", "data": {"count": 9}}])})
    snapshot = api.read("reddit", THREAD)
    assert said(snapshot) == {s.TEXT: "Post by user1, 2025-03-01", "1 < 2 for us.": "Comment by user3, 2025-03-01"}
    assert "more posts" in snapshot.text


def test_a_private_community_is_not_a_bad_key(api):
    api.answer(Reply({"reason": "private"}, 403))
    with pytest.raises(Failed, match="403"):
        api.read("reddit", THREAD)


def test_a_question_is_read_with_its_answers_from_its_own_site(api):
    answers = s.stackexchange_page([s.stackexchange_answer(accepted=True)])
    api.route(
        {"/2.3/questions/1": s.stackexchange_page([s.stackexchange_question()]), "/2.3/questions/1/answers": answers}
    )
    snapshot = api.read("stackexchange", QUESTION)
    assert snapshot.title == "Heron's speed"
    assert said(snapshot)[s.TEXT] == "Accepted answer (score 3) by user2, 2025-03-01"
    assert {asked.body["site"] for asked in api.asked} == {"unix.stackexchange.com"}


@pytest.mark.parametrize(("sites", "site"), [((), "stackoverflow.com"), (("a.test", "superuser.com"), "superuser.com")])
def test_stack_exchange_searches_the_site_that_is_named(api, sites, site):
    api.answer(s.stackexchange_page([]))
    api.search("stackexchange", sites=sites)
    assert api.sent["site"] == site


@pytest.mark.parametrize("warning", [{"backoff": 10}, {"quota_remaining": 0}])
def test_stack_exchange_is_left_alone_when_it_asks_to_be(api, warning):
    api.answer(s.stackexchange_page([s.stackexchange_question()], **warning))
    assert len(api.search("stackexchange").items) == 1
    with pytest.raises(Throttled) as caught:
        api.search("stackexchange")
    assert caught.value.seconds >= 10
    assert len(api.asked) == 1


def test_stack_exchanges_errors_are_told_apart_by_their_bodies(api):
    api.answer(Reply(s.stackexchange_error(502, "throttle_violation", "more requests available in 900 seconds"), 400))
    with pytest.raises(Throttled) as caught:
        api.search("stackexchange")
    assert caught.value.seconds == 900
    for number, name, kind in ((503, "temporarily_unavailable", Transient), (400, "bad_parameter", Failed)):
        api.answer(Reply(s.stackexchange_error(number, name, "site"), 400))
        with pytest.raises(kind, match=name):
            api.search("stackexchange")


def test_github_searches_public_issues_when_they_are_asked_for(api):
    api.route({"/search/issues": s.github_search([s.github_issue()])})
    [result] = api.search("github", kinds=("issues",)).items
    assert (result.url, result.published) == (f"{REPOSITORY}/issues/1", s.DAY)
    assert api.sent["q"] == "heron is:issue is:public"


def test_a_renamed_repository_is_read_with_its_facts_and_readme(api):
    readme = "<h1>Heron</h1><table><tr><th>Mode</th><th>Rate</th></tr><tr><td>Fast</td><td>9</td></tr></table>"
    moved = Reply(status=301, headers={"Location": f"{api.url}/repositories/5"})
    api.route(
        {
            "/repos/org1/heron": moved,
            "/repositories/5": s.github_repository("org2/heron"),
            "/repos/org2/heron/readme": readme,
        }
    )
    snapshot = api.read("github", f"{REPOSITORY}?tab=readme")
    assert texts(snapshot, "field")[0].startswith("Repository: org2/heron | Stars: 1,200 | Forks: 30")
    assert (texts(snapshot, "row"), snapshot.blocks[-1].header) == (["Fast | 9"], "Mode | Rate")


def test_a_repository_needs_no_readme(api):
    api.route({"/repos/org1/heron": s.github_repository()})
    assert texts(api.read("github", REPOSITORY), "paragraph") == ["A message queue."]


def test_an_issue_is_read_with_its_comments(api):
    path, api.has_keys = "/repos/org1/heron/issues/1", False
    api.route({path: s.github_issue(comments=1), f"{path}/comments": json.dumps([s.github_comment()])})
    snapshot = api.read("github", f"{REPOSITORY}/issues/1")
    assert said(snapshot) == {
        "It loses messages.": "Issue by user1, 2025-03-01",
        s.TEXT: "Comment by user2, 2025-03-01",
    }
    assert "State: open" in snapshot.text


@pytest.mark.parametrize("path", ["", "/issues/1"])
def test_what_a_token_opens_in_private_is_not_read(api, path):
    api.route({"/repos/org1/heron": s.github_repository(private=True), "/repos/org1/heron/issues/1": s.github_issue()})
    with pytest.raises(Failed, match="public"):
        api.read("github", REPOSITORY + path)


@pytest.mark.parametrize("status", [403, 429])
def test_githubs_limits_say_when_they_end(api, status):
    reset = {"X-RateLimit-Reset": int(time.time()) + 600}
    for remaining, wait in ((0, 600), (50, 60)):
        api.answer(Reply({"message": "rate limit exceeded"}, status, reset | {"X-RateLimit-Remaining": remaining}))
        with pytest.raises(Throttled) as caught:
            api.search("github")
        assert caught.value.seconds == pytest.approx(wait, abs=30)


def test_a_blocked_repository_is_neither_throttling_nor_a_bad_token(api):
    api.answer(Reply({"message": "Repository access blocked"}, 403, {"X-RateLimit-Remaining": 50}))
    with pytest.raises(Failed, match="403"):
        api.read("github", REPOSITORY)
