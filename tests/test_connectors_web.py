"""The paid web searches, Firecrawl's rendering, and feeds."""

from dataclasses import replace

import pytest

from nightdesk.errors import Failed, Refused, Throttled, Transient
from nightdesk.sources.connectors import firecrawl
from tests import corpus
from tests import services as s
from tests.calling import texts
from tests.world import Reply

URL = "https://site.test/heron"


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("tavily", s.tavily([URL], "# Speed\n\nIt is **fast**, [they](https://a.test) say.")),
        ("exa", s.exa([URL], "<h1>Speed</h1> <p>It is <b>fast</b>, they say.</p>")),
    ],
)
def test_a_copy_is_the_pages_own_text_without_markup(api, name, reply):
    api.answer(reply)
    [result] = api.search(name).items
    assert (result.copy.title, result.copy.text) == ("Heron", "Speed\n\nIt is fast, they say.")
    assert not result.is_whole


@pytest.mark.parametrize(
    ("name", "reply"), [("tavily", s.tavily([URL], None)), ("exa", s.exa([URL], None)), ("brave", s.brave([URL]))]
)
def test_snippets_summaries_and_guessed_dates_are_not_passed_on(api, name, reply):
    api.answer(reply)
    [result] = api.search(name).items
    assert (result.copy, result.published) == (None, None)


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("tavily", Reply(status=432)),
        ("exa", Reply(status=402)),
        ("firecrawl", Reply(status=402)),
        ("brave", Reply({"error": {"code": "QUOTA_LIMITED"}}, 429)),
    ],
)
def test_spent_credit_needs_a_person(api, name, reply):
    api.answer(reply)
    with pytest.raises(Refused, match="spent"):
        api.search(name)


@pytest.mark.parametrize(("name", "status"), [("exa", 400), ("brave", 422), ("firecrawl", 403)])
def test_a_rejected_request_is_not_a_rejected_key(api, name, status):
    api.answer(Reply({"error": "not allowed"}, status))
    with pytest.raises(Failed):
        api.search(name)


def test_brave_waits_for_its_shortest_limit(api):
    api.answer(Reply({"error": {"code": "RATE_LIMITED"}}, 429, {"X-RateLimit-Reset": "1, 1400000"}))
    with pytest.raises(Throttled) as caught:
        api.search("brave")
    assert caught.value.seconds == 1


def test_brave_gets_no_more_than_it_takes(api):
    api.answer(s.brave([]))
    api.search("brave", "heron " * 80, sites=tuple(f"site{n}.test" for n in range(40)), excluded=("b.test",), size=50)
    assert len(api.sent["q"]) <= 400
    assert len(api.sent["q"].split()) <= 50
    assert "site:site0.test" in api.sent["q"]
    assert api.sent["count"] == "20"


def test_a_rendered_page_comes_with_the_address_that_it_ended_at(api):
    api.answer(s.firecrawl_page(corpus.html(*corpus.PAGES["benchmark"]), "https://other.test/moved"))
    last, snapshot = api.call("firecrawl", "render", URL)
    assert (api.sent["url"], last) == (URL, "https://other.test/moved")
    assert corpus.MEASURED in snapshot.text


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(s.firecrawl_page(corpus.html("Gone", [s.TEXT]), URL, 404), "404"), (s.firecrawl_page("", URL), "empty")],
)
def test_a_rendered_error_page_or_blank_is_not_a_source(api, reply, cause):
    api.answer(reply)
    with pytest.raises(Failed, match=cause):
        api.call("firecrawl", "render", URL)


def test_the_hosted_firecrawl_is_not_asked_without_a_key(api, monkeypatch):
    monkeypatch.setattr(firecrawl, "HOSTED", api.url)
    with pytest.raises(Refused, match="FIRECRAWL_API_KEY is not set"):
        firecrawl.render(replace(api.service("firecrawl"), keys={}), URL)
    assert api.asked == []


@pytest.mark.parametrize("write", [s.rss, s.atom])
def test_a_feed_gives_every_entry_with_its_date_and_text(api, write):
    api.answer(write([(URL, "Heron & co", f"<p>{s.TEXT}</p><script>x()</script><p>It is <b>new</b>.</p>")]))
    [result] = api.search("feeds", "unrelated words").items
    assert (result.url, result.title, result.published) == (URL, "Heron & co", s.DAY)
    assert texts(result.copy, "paragraph") == [s.TEXT, "It is new."]
    assert api.sent == {}


def test_a_feeds_address_keeps_its_query(api):
    api.url += "/feed?type=D"
    api.answer(s.rss([]))
    api.search("feeds")
    assert (api.asked[0].path, api.sent) == ("/feed", {"type": "D"})


def test_a_feeds_next_page_on_another_host_is_not_offered(api):
    api.answer(s.atom([(URL, "Heron", s.TEXT)], "https://other.test/feed"))
    assert api.search("feeds").cursor == ""


def test_a_reply_that_names_a_file_or_an_address_is_not_opened(api, tmp_path):
    (path := tmp_path / "feed.xml").write_text(s.rss([(URL, "Private", s.TEXT)]))
    for body in (str(path), f"{api.url}/other"):
        api.answer(body)
        with pytest.raises(Transient, match="not an RSS or Atom feed"):
            api.search("feeds")
    assert len(api.asked) == 2


@pytest.mark.parametrize(
    ("name", "body"),
    [("feeds", s.atom([(URL, "A MARK", "")])), ("arxiv", s.arxiv_feed([s.arxiv_entry(title="A MARK")]))],
)
def test_xml_cannot_bring_in_a_file(api, tmp_path, name, body):
    (path := tmp_path / "notes.txt").write_text("private")
    api.answer(f'<!DOCTYPE feed [\n<!ENTITY x SYSTEM "{path.as_uri()}">\n]>\n{body.replace("MARK", "&x;")}')
    [result] = api.search(name).items
    assert "private" not in result.title
