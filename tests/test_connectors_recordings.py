"""Bodies that the real services sent, replayed from the folder in NIGHTDESK_TEST_RECORDINGS."""

import json
import os
from datetime import date
from pathlib import Path

import pytest

from nightdesk.domain.papers import Paper
from nightdesk.errors import Failed, Refused
from tests import services as s
from tests.calling import said, texts
from tests.world import Reply

FOLDER = os.environ.get("NIGHTDESK_TEST_RECORDINGS")
pytestmark = pytest.mark.skipif(not FOLDER, reason="set NIGHTDESK_TEST_RECORDINGS to a folder of recorded replies")

PAPER = Paper(title="Queues", url="https://site.test/", ids={"doi": "10.5555/a"})


def recorded(path):
    return Path(FOLDER, path).read_bytes()


def found(api, name, path):
    api.answer(recorded(path))
    return api.search(name, size=100).items


@pytest.mark.parametrize(
    ("name", "path", "count"),
    [
        ("searxng", "searxng/search_trimmed.json", 3),
        ("wikipedia", "wikipedia/search.json", 10),
        ("tavily", "tavily/search.json", 5),
        ("tavily", "tavily/search_domains.json", 5),
        ("brave", "brave/search.json", 18),
        ("exa", "exa/search_text.json", 10),
        ("exa", "exa/search_highlights.json", 3),
        ("arxiv", "arxiv/search.xml", 10),
        ("arxiv", "arxiv/empty.xml", 0),
        ("semantic_scholar", "semantic-scholar/search.json", 100),
        ("semantic_scholar", "semantic-scholar/empty.json", 0),
        ("openalex", "openalex/search.json", 3),
        ("hackernews", "hn-algolia/search_story.json", 1),
        ("hackernews", "hn-algolia/search_comment.json", 1),
        ("reddit", "reddit/search.json", 3),
        ("github", "github/search_repositories.json", 8),
        ("edgar", "sec-edgar/fulltext_search.json", 100),
        ("feeds", "sec-edgar/current_filings_with_form_d.atom", 100),
    ],
)
def test_no_result_of_a_search_is_lost(api, name, path, count):
    results = found(api, name, path)
    assert len(results) == count
    assert all(result.url.startswith("http") and result.title for result in results)


@pytest.mark.parametrize(
    ("name", "path", "kind"),
    [
        ("exa", "exa/error_400_bad_key.json", Refused),
        ("arxiv", "arxiv/error_400.xml", Failed),
        ("semantic_scholar", "semantic-scholar/error_400.json", Failed),
    ],
)
def test_errors_are_of_their_kinds(api, name, path, kind):
    api.answer(Reply(recorded(path), 400))
    with pytest.raises(kind):
        api.search(name)


def test_exas_text_is_a_copy_and_its_highlights_are_not(api):
    copy = found(api, "exa", "exa/search_text.json")[0].copy
    assert texts(copy, "paragraph")[0].startswith("Ruby is a dynamic")
    assert {result.copy for result in found(api, "exa", "exa/search_highlights.json")} == {None}


def test_papers_have_their_ids_and_standing(api):
    paper = found(api, "arxiv", "arxiv/search.xml")[0].paper
    assert (paper.ids["arxiv"], paper.published, paper.is_preprint) == ("2202.12139", date(2022, 2, 24), False)
    paper = found(api, "openalex", "openalex/search.json")[0].paper
    assert paper.ids == {"openalex": "W3146366485", "doi": "10.1016/j.neucom.2021.03.091"}
    assert (paper.venue, paper.citations, paper.is_review) == ("Neurocomputing", 3087, True)


@pytest.mark.parametrize("direction", ["citations", "references"])
def test_every_citation_with_an_id_is_kept(api, direction):
    api.answer(body := recorded(f"semantic-scholar/{direction}.json"))
    page = api.call("semantic_scholar", "related", PAPER, direction, 100, "")
    assert len(page.items) == body.count(b"paperId") - body.replace(b" ", b"").count(b'"paperId":null') > 0


@pytest.mark.parametrize(
    ("name", "path"), [("semantic_scholar", "semantic-scholar/error_404.json"), ("openalex", "openalex/error_404.html")]
)
def test_an_unknown_paper_has_no_citations_to_give(api, name, path):
    api.answer(Reply(recorded(path), 404))
    assert api.call(name, "related", PAPER, "citations", 10, "") is None


def test_threads_are_read_with_their_authors(api):
    [comment] = found(api, "hackernews", "hn-algolia/search_comment.json")
    assert (comment.parent[-7:], comment.published) == ("6651704", date(2013, 11, 1))
    api.answer(recorded("hn-algolia/item.json"))
    assert len(set(said(api.read("hackernews", "https://news.ycombinator.com/item?id=17")).values())) == 3
    api.answer(recorded("reddit/comments.json"))
    snapshot = api.read("reddit", "https://www.reddit.com/r/redditdev/comments/2gmzqe/")
    assert [heading.split()[0] for heading in texts(snapshot, "heading")[1:]] == ["Post", "Comment", "Comment"]


def test_a_repository_has_its_facts(api):
    api.answer(lambda asked: None if "readme" in asked.path else recorded("github/repository.json"))
    assert "Stars: 744 | Forks: 277" in api.read("github", "https://github.com/org1/heron").text


def test_a_form_d_has_its_offering(api):
    api.route({s.edgar_path(): recorded("sec-edgar/form_d.xml")})
    assert texts(api.read("edgar", api.url + s.edgar_path()), "field")[0].endswith(
        "LP | Form: D | Industry: Pooled Investment Fund | Date of first sale: 2023-01-20"
        " | Total offering amount: $659,752 | Total amount sold: $659,752 | Investors: 27"
    )


def test_edgars_feed_is_dated(api):
    first = found(api, "feeds", "sec-edgar/current_filings_with_form_d.atom")[0]
    assert first.published == date(2025, 12, 12)
    assert first.copy.text.startswith("Filed: 2025-12-12 AccNo:")


def test_pypistats_rows_add_up_by_week(api):
    rows = json.loads(recorded("pypistats/python_minor_rows.json"))
    api.answer({"data": rows})
    [series] = api.call("pypi", "measure", "heron", date(2018, 9, 24))
    assert (len(series.points), series.points[0][0]) == (23, date(2018, 4, 16))
    assert sum(count for _, count in series.points) == sum(row["downloads"] for row in rows)
