"""The HTML report, opened as a file in a browser."""

from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from nightdesk.errors import InputError
from nightdesk.request import Request
from tests import corpus
from tests.browsing import PHONE, browsing, fits
from tests.corpus import MEASURED
from tests.harness import tree_sentences
from tests.test_adversary import DENIAL
from tests.world import Reply

pytestmark = pytest.mark.lean

MARKUP = '</p><script>window.ran = 1</script><img src="//example.org/a" onerror="window.ran = 1"><cited 1>{{ 7*7 }}'
SURVEY = "question: Queues\nentities: [Heron, Plover]\nfields:\n  licence: {type: text}\n  founded: {type: date}\n"


def saved(desk, run_id):
    (path := desk.folder / f"{run_id}.html").write_bytes(desk.client.file(run_id, "html").content)
    return path


@pytest.fixture
def contested(desk, world, sites):
    """A written report. Only the adversary finds the page that denies its main finding."""
    counter = Reply({"results": [{"url": sites(1)[0].publish("Heron retested", DENIAL), "title": ""}]})
    signs = ("disputed correction", " denied")
    world.results = ["/benchmark"]
    world.intercept = lambda asked: counter if asked.kind == "search" and asked.text.endswith(signs) else None
    return desk.run(env=world.web | world.llm)


@pytest.mark.lean(adversary=True)
def test_every_cited_sentence_opens_its_own_passage(desk, world):
    export = desk.run(env=world.web | world.llm)
    claims = {claim["id"]: claim for claim in export["claims"]}
    sentences = [sentence for sentence in tree_sentences(export["report_tree"]) if sentence["claims"]]
    assert len(sentences) > 2
    path = saved(desk, export["id"])
    with browsing() as page:
        page.goto(path.as_uri())
        for sentence in sentences:
            page.locator(".cited", has_text=sentence["text"]).first.click()
            marked = " ".join(page.get_by_role("dialog").locator(".own mark").all_inner_texts())
            quotes = [e["quote"] for name in sentence["claims"] for e in claims[name]["evidence"] if e["own"]]
            assert quotes
            assert all(quote in marked for quote in quotes)


@pytest.mark.lean(adversary=True)
def test_a_passage_comes_with_its_standing_its_context_what_is_against_it_and_a_live_link(desk, world, contested):
    path, score = saved(desk, contested["id"]), desk.client.status(contested["id"]).trust.score
    with browsing() as page:
        page.goto(path.as_uri())
        expect(page.get_by_label("Trust summary")).to_contain_text(f"{score:.2f}")
        page.locator(".cited", has_text="12%").first.click()
        panel = page.get_by_role("dialog")
        expect(panel.locator(".standing")).to_have_text("Contested weakened 1 independent origin")
        expect(panel.locator(".own mark")).to_have_text(MEASURED)
        expect(panel.locator(".own")).to_contain_text("The gap was the same on all days.")
        expect(panel.locator(".own")).to_contain_text("Origin: 127.0.0.1")
        expect(panel.locator(".against mark")).to_have_text(DENIAL)
        live = unquote(panel.locator(".own a.live").get_attribute("href"))
        assert live == f"{world.url}/benchmark#:~:text=With encryption turned on, Heron,12% slower than without it."


@pytest.mark.lean(adversary=True)
def test_it_filters_by_tag_and_works_by_keyboard_on_a_phone_in_the_dark_and_in_print(desk, contested):
    path = saved(desk, contested["id"])
    with browsing(viewport=PHONE) as page:
        page.goto(path.as_uri())
        cited, panel = page.locator(".cited"), page.get_by_role("dialog")
        cited.first.focus()
        page.keyboard.press("Enter")
        expect(panel.locator("mark").first).to_be_in_viewport()
        expect(cited.first).to_be_in_viewport()
        assert fits(page)
        page.keyboard.press("j")
        expect(cited.nth(1)).to_have_attribute("aria-expanded", "true")
        page.keyboard.press("Escape")
        expect(panel).to_have_count(0)
        expect(cited.nth(1)).to_be_focused()

        def tags():
            return {link.get_attribute("data-label") for link in page.locator(".cited:not(.faded):visible").all()}

        assert len(tags()) > 1
        page.get_by_role("button", name="Contested").click()
        assert tags() == {"Contested"}

        paper = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
        page.emulate_media(color_scheme="dark")
        assert int(page.evaluate(paper)) < 50
        page.keyboard.press("j")
        page.emulate_media(media="print")
        assert (int(page.evaluate(paper)), panel.count()) == (255, 0)
        assert page.locator(".cited:visible").count() == cited.count()


def test_a_passage_opens_without_scripts(desk, docs):
    path = saved(desk, desk.run(docs=docs)["id"])
    with browsing(java_script_enabled=False) as page:
        page.goto(path.as_uri())
        page.locator(".cited", has_text="12%").first.click()
        assert page.locator(".panel:visible .own mark").inner_text() == MEASURED


def test_markup_in_a_question_a_title_or_a_source_stays_text(desk, tmp_path):
    (file := tmp_path / '<b onmouseover="x">notes.txt').write_text(f"{MEASURED[:-1]} {MARKUP} in all.\n\n{MARKUP}\n")
    path = saved(desk, desk.run(f"{corpus.QUESTION} {MARKUP}", docs=[file])["id"])
    with browsing() as page:
        page.goto(path.as_uri())
        expect(page.locator("h1")).to_contain_text(MARKUP)
        page.locator(".cited", has_text="12%").first.click()
        expect(page.get_by_role("dialog").locator(".source").first).to_contain_text(MARKUP)
        assert (page.locator("script").count(), page.locator("img, [onmouseover]").count()) == (1, 0)


def test_a_surveys_cell_opens_its_passage_and_a_chart_is_drawn(desk, tmp_path):
    (folder := tmp_path / "queues").mkdir()
    (folder / "heron.md").write_text("# Heron\n\nLicence: Apache\n\nFounded: 3 May 2019\n")
    (data := tmp_path / "sales.csv").write_text("year,sales\n2020,10\n2021,14\n2022,17\n2023,22\n2024,25\n")
    table = saved(desk, desk.survey(SURVEY, docs=[folder])["id"])
    trend = saved(desk, desk.finish(desk.client.trends([str(data)], Request("")))["id"])
    with browsing(viewport=PHONE) as page:
        page.goto(table.as_uri())
        page.get_by_role("cell").get_by_text("2019-05-03").click()
        expect(page.get_by_role("dialog").locator(".own mark")).to_have_text("Founded: 3 May 2019")
        expect(page.get_by_role("dialog").locator(".words")).to_contain_text("Heron")
        assert fits(page)
        page.goto(trend.as_uri())
        expect(page.locator(".chart svg")).to_be_visible()
        page.get_by_role("link", name="code-verified").click()
        expect(page.get_by_role("dialog")).to_contain_text("slope")
        assert fits(page)


@pytest.mark.lean(adversary=True)
def test_a_saved_report_is_never_evidence(desk, docs, contested, tmp_path):
    (draft := tmp_path / "draft.md").write_text(f"# Heron\n\n{MEASURED}\n")
    check = desk.finish(desk.client.check(draft, Request("", docs=docs)))
    for export in (contested, desk.run(docs=docs), check):
        with pytest.raises(InputError, match="nightdesk"):
            desk.start(docs=[saved(desk, export["id"])])
