"""Downloads, stars, commits and mentions in job posts."""

from datetime import date, timedelta

import pytest

from tests import services as s
from tests.world import Reply

MONDAY, SUNDAY = date(2025, 3, 3), date(2025, 3, 2)
WEEK = timedelta(weeks=1)
REPOSITORY = "/repos/org1/heron"


@pytest.mark.parametrize(("name", "reply"), [("npm", s.npm_downloads), ("pypi", s.pypi_downloads)])
def test_downloads_are_summed_by_whole_weeks_since_the_first(api, name, reply):
    counts = [0] * 10 + [9] * 4 + [1, 2, 3, 0, 5, 6, 7] + [10] * 7 + [99] * 3
    api.answer(reply(MONDAY, counts))
    [series] = api.call(name, "measure", "heron", MONDAY + timedelta(len(counts)))
    assert series.points == ((MONDAY + 2 * WEEK, 24), (MONDAY + 3 * WEEK, 70))
    assert "gaps in the record: 1" in series.note
    assert series.url.startswith(api.url + api.asked[0].path)


def test_a_week_whose_last_day_is_not_counted_yet_is_left_out(api):
    api.answer(s.npm_downloads(MONDAY, [5] * 13 + [0]))
    assert api.call("npm", "measure", "heron", MONDAY + 2 * WEEK)[0].points == ((MONDAY, 35),)


@pytest.mark.parametrize(
    ("name", "package", "path"),
    [
        ("npm", "@org1/heron", "/downloads/range/2023-09-11:2025-03-02/@org1/heron"),
        ("pypi", "Heron_Queue", "/api/packages/heron-queue/overall"),
        ("github", "org1/heron", REPOSITORY),
    ],
)
def test_an_unknown_name_has_no_measures(api, name, package, path):
    assert api.call(name, "measure", package, MONDAY) == []
    assert [asked.path for asked in api.asked] == [path]


@pytest.mark.parametrize("name", ["npm", "pypi", "github"])
@pytest.mark.parametrize("subject", ["", "a,b", "../user", "message queues"])
def test_what_cannot_be_a_name_is_not_looked_up(api, name, subject):
    assert api.call(name, "measure", subject, MONDAY) == []
    assert api.asked == []


def github(api, until=SUNDAY + 3 * WEEK + timedelta(2), name="org1/heron", **replies):
    """Its measures by name. `replies` replace the usual ones, by the last part of their path."""
    usual = {
        "heron": s.github_repository(stars=100),
        "history": s.github_weeks(SUNDAY, [10, 20, 30, 5]),
        "commit_activity": s.github_weeks(SUNDAY, [4, 0, 6, 1]),
        "contributors": s.github_contributors({"user1": 90, "builder[bot]": 50, "user2": 10}),
    }

    def answer(asked):
        reply = (usual | replies)[asked.path.rpartition("/")[2]]
        return reply(asked) if callable(reply) else reply

    api.answer(answer)
    return {series.name.removeprefix("org1/heron: "): series for series in api.call("github", "measure", name, until)}


def test_a_repository_is_measured_in_stars_commits_and_authors(api):
    found = github(api)
    assert found["stars"].points == ((SUNDAY + WEEK, 45), (SUNDAY + 2 * WEEK, 65), (SUNDAY + 3 * WEEK, 95))
    assert found["commits a week"].points == ((SUNDAY, 4), (SUNDAY + WEEK, 0), (SUNDAY + 2 * WEEK, 6))
    assert found["commits by author"].shares == (("user1", 90), ("user2", 10))


def test_the_history_of_stars_is_read_page_by_page(api):
    pages = {"1": s.github_weeks(SUNDAY - 30 * WEEK, [1] * 30), "2": s.github_weeks(SUNDAY - 35 * WEEK, [1] * 5)}
    stars = github(api, SUNDAY, history=lambda asked: pages[asked.body["page"]])["stars"]
    assert [count for _, count in stars.points] == list(range(66, 101))


@pytest.mark.parametrize("status", [403, 404])
def test_without_their_history_stars_are_the_current_count(api, status):
    stars = github(api, MONDAY, history=Reply(status=status))["stars"]
    assert stars.points == ((MONDAY, 100),)
    assert "only the current count" in stars.note


def test_commits_that_are_still_being_counted_are_asked_for_again(api):
    replies = iter([Reply({}, 202), Reply({}, 202), s.github_weeks(SUNDAY, [4])])
    assert github(api, commit_activity=lambda asked: next(replies))["commits a week"].points == ((SUNDAY, 4),)


def test_commits_that_are_never_counted_are_named_as_missing(api):
    found = github(api, commit_activity=Reply({}, 202))
    assert list(found) == ["stars", "commits by author"]
    assert "Weekly commits are missing" in found["stars"].note


def test_a_bare_name_is_the_most_starred_repository_called_exactly_that(api):
    named = {"org2/heron-ui": 900, "org3/heron": 5, "org1/heron": 100}
    search = s.github_search([s.github_repository(*entry) for entry in named.items()])
    assert github(api, name="Heron", repositories=search)["stars"].url == "https://github.com/org1/heron"
    assert github(api, name="her", repositories=search) == {}


def hiring(api, name, posts, months=1):
    """Each month's thread has `posts`, and so have the unfinished month's and those of job seekers."""
    firsts = [date(2025 + (2 - n) // 12, (2 - n) % 12 + 1, 1) for n in range(months + 1)]
    threads = [s.hn_story(n, f"Ask HN: Who is hiring? ({day:%B %Y})", day) for n, day in enumerate(firsts)]
    threads.append(s.hn_story(99, "Ask HN: Who wants to be hired? (May 2020)", date(2020, 5, 1)))
    replies = [s.hn_item(text=f"Do you use {name}?")]
    thread = s.hn_item(title="Hiring", children=[s.hn_item(text=post, children=replies) for post in [*posts, None]])
    api.answer(lambda asked: s.hn_hits(threads) if "search" in asked.path else thread)
    return api.call("hackernews", "measure", name, date(2025, 3, 20))


@pytest.mark.parametrize(
    ("name", "mentions", "others"),
    [
        ("Rust", ["We use rust.", "Stack<p>Rust<p>Remote"], ["We trust you", "Rusty and Ruts"]),
        ("C++", ["C++17 and more", "C/C++"], ["C and C#", "Objective-C"]),
        ("C", ["C, Rust", "C/C++"], ["Series C; C++ and C#", "C-level, plan c"]),
        ("go", ["Go, Python", "Golang"], ["Go to our site, or go away", "Google; Go-to-market"]),
    ],
)
def test_job_posts_are_counted_by_whole_words(api, name, mentions, others):
    [series] = hiring(api, name, [*mentions, *others, "Nothing here"])
    assert series.points == ((date(2025, 2, 1), 40),)
    assert "whole word" in series.note


def test_hiring_covers_the_last_eighteen_finished_months(api):
    [series] = hiring(api, "Rust", ["Rust"], months=20)
    assert (len(series.points), series.points[0][0], series.points[-1][0]) == (18, date(2023, 9, 1), date(2025, 2, 1))


def test_a_name_that_no_job_post_has_is_unknown(api):
    assert hiring(api, "Heron", ["Rust"]) == []
