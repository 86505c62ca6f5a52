"""`funding`: deals read from the press and from filings, and checked against each other."""

from datetime import UTC, date, datetime, timedelta

import pytest

from nightdesk.documents.formats import extract
from nightdesk.domain.deals import mentions_in
from nightdesk.domain.source import Source
from nightdesk.service.control import Changes
from tests import corpus, services
from tests.test_reach import dated, only
from tests.world import Reply

LATELY = datetime.now(UTC).date() - timedelta(20)


def read(sentence, is_filing=False):
    about = {"id": "1", "snapshot": "1", "url": "u", "publisher": "p", "private": False, "title": "Acme Inc: Form 8-K"}
    source = Source(**about, retrieved_at=datetime.now(UTC), published_at=date(2025, 3, 1))
    found = mentions_in(source, extract(f"News\n\n{sentence}".encode(), "text"), is_filing=is_filing)
    return [(m.company, m.amount, m.unit, m.stage, m.investors) for m in found]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (
            "Acme raised $18 million in a Series A led by North Ventures.",
            ("Acme", 18e6, "$", "Series A", "North Ventures"),
        ),
        ("Acme Robotics, a startup in Austin, Texas, has raised $1.5B.", ("Acme Robotics", 1.5e9, "$", "", "")),
        ("AI Startup Acme Raises €18M Seed Round", ("Acme", 18e6, "€", "Seed", "")),
        (
            "AUSTIN, March 1, 2025 -- Acme, Inc. today announced a $18 million Series B.",
            ("Acme", 18e6, "$", "Series B", ""),
        ),
        ("Acme raised $18 million at a $200 million valuation.", ("Acme", 18e6, "$", "", "")),
        (
            "On Monday, Acme said it has secured US$18m in funding from Bolt and Cove.",
            ("Acme", 18e6, "$", "", "Bolt and Cove"),
        ),
        ("Acme, founded in 2019, raised $18 million.", ("Acme", 18e6, "$", "", "")),
        ("Acme raised $18 mln earlier this month, and has not disclosed its valuation.", ("Acme", 18e6, "$", "", "")),
        ("xAI, launched in 2021, raised $18MM to fund its growth.", ("xAI", 18e6, "$", "", "")),
        (
            "After a seed round, 1Password raised ₹150 crore in Series A funding.",
            ("1Password", 15e8, "₹", "Series A", ""),
        ),
        ("Acme raised $18 M, bringing its total to $50 million to date.", ("Acme", 18e6, "$", "", "")),
        ("Bank of Acme plans to lay off 15,000 employees.", ("Bank of Acme", 15_000, "people", "", "")),
        ("Acme laid off about 120 employees on Monday.", ("Acme", 120, "people", "", "")),
        ("Acme will cut 15% of its workforce.", ("Acme", 15, "%", "", "")),
    ],
)
def test_deals_are_read_from_sentences(sentence, expected):
    assert read(sentence) == [expected]


@pytest.mark.parametrize(
    "sentence",
    [
        "Acme is in talks to raise $18 million.",
        "Acme reportedly raised $18 million.",
        "Acme has raised $50 million to date.",
        "To date, Acme has raised $50 million.",
        "Acme raised $5 million in 2021.",
        "Acme announced $18 million in revenue.",
        "Acme closed at a $200 million valuation in its round.",
        "North Ventures raised a $400 million fund.",
        "Acme cut 15% off its prices.",
        "It raised $18 million.",
        "Acme announced a $10 billion investment in Bolt.",
        "Cove closed a $950 million early-stage venture fund.",
        "Cove raised $650 million for its eighth early-stage fund.",
        "Acme closed a $700 million acquisition of Bolt, a venture-backed startup.",
        "Acme announced $18 million in revenue, pleasing investors.",
        "European Startups Raised $12 Billion In Q1",
        "A startup backed by Acme raised $18 million.",
        "Acme has raised over $100 million in funding to date.",
        "Acme raised $30 million three years ago.",
        "Acme raised $18 zillion.",
        "Acme raised $130,000 more in campaign contributions.",
        "Acme eliminated 40 hours of work for staff each week.",
    ],
)
def test_rumours_totals_and_old_rounds_are_no_deals(sentence):
    assert read(sentence) == []


def test_a_filing_can_give_a_layoff_and_a_funds_form_d_is_no_round():
    filed = "The Company approved a reduction in force affecting approximately 120 employees."
    assert read(filed, True) == [("Acme Inc", 120, "people", "", "")]
    assert read("Issuer: Fund IV | Industry: Pooled Investment Fund | Total amount sold: $9,000,000", True) == []


@pytest.fixture
def news(world, sites):
    """Gives the settings. Each story is on a site of its own."""
    copied = (
        "Echo Robotics raised $9 million in seed funding, which it will spend on teaching its warehouse machines to "
        "fold towels, sort parcels and stack shelves through the night without anyone watching over them."
    )
    stories = [
        "Acme Robotics raised $18 million in a Series A led by North Ventures.",
        "Bolt raised $5 million in seed funding for its robotics kits.",
        "The robotics firm is growing: Bolt has secured $5M in funding from Cove Capital.",
        "Dart raised $70 million in Series C funding to build robotics arms.",
        copied,
        copied,
        "Flint raised $10 million in Series A funding for robotics.",
        "In robotics news, Flint raised $25 million in Series A funding.",
        "Gale laid off 120 employees from its robotics unit.",
        "Robotics layoffs go on, as Gale cut 120 jobs.",
        "Hale raised $3 million in funding for robotics.",
        "Iris raised $4 million in funding for its bakeries.",
    ]
    edgar, *press = sites(1 + len(stories))
    for story, site in zip(stories, press, strict=True):
        site.pages["/story"] = dated(corpus.html("News", [story]), LATELY - timedelta(500 * ("Hale" in story)))
    world.results = [f"{site.url}/story" for site in press]
    hits = [
        services.edgar_hit("Acme Robotics, Inc.", filed=LATELY),
        services.edgar_hit("Fund IV, a series of Bolt Partners", filed=LATELY, accession="0001234567-25-000002"),
    ]
    edgar.pages[services.edgar_path()] = Reply(services.form_d("Acme Robotics, Inc.", sold=17_500_000, signed=LATELY))
    edgar.intercept = lambda asked: Reply(services.edgar_hits(hits)) if "search" in asked.path else None
    return only(searxng=world, edgar=edgar) | {"NIGHTDESK_CONTACT": "ops@example.org"}


def standings(export):
    return {deal["mentions"][0]["company"]: (deal["tag"], deal["in_total"]) for deal in export["deals"]}


def test_rounds_are_cross_checked_and_only_corroborated_ones_are_totalled(desk, news):
    export = desk.run("robotics", news, recipe="funding", depth="standard", adversary=False)
    assert standings(export) == {
        "Acme Robotics": ("Verified", True),
        "Bolt": ("Likely", True),
        "Dart": ("Speculative", False),
        "Echo Robotics": ("Speculative", False),
        "Flint": ("Contested", False),
        "Gale": ("Likely", True),
    }
    assert "$23 million in 2 corroborated rounds." in export["report"]
    assert "120 jobs in 1 corroborated layoff." in export["report"]
    assert "a filing has $17.5 million" in export["report"]
    tags = {claim["text"][:4]: claim["tag"] for claim in export["claims"]}
    assert (tags["Acme"], tags["Bolt"], tags["Dart"]) == ("Verified", "Likely", "Speculative")
    assert "**Speculative: single source" in export["report"]


def test_companies_investors_and_the_window_narrow_it(desk, news):
    inputs = {"companies": "Hale, Inc., dart", "investors": "North Ventures", "window_days": 600}
    export = desk.run("robotics", news, recipe="funding", depth="standard", adversary=False, inputs=inputs)
    assert standings(export).keys() == {"Hale", "Dart", "Acme Robotics"}


def test_a_retry_repeats_no_search_that_worked_and_the_method_says_what_was_not_searched(desk, world, news):
    world.intercept = lambda asked: Reply(status=500) if asked.text.startswith("Dart raises") else None
    export = desk.run("robotics", news, recipe="funding", adversary=False, exclude_domains=["sec.gov"])
    assert (export["status"], "the domain filters leave out sec.gov" in export["report"]) == ("partial", True)
    world.intercept, before = lambda asked: None, len(world.of("search"))
    desk.client.control.retry(export["id"], Changes())
    assert desk.finish(export["id"])["status"] == "done"
    assert {asked.text.split()[0] for asked in world.of("search")[before:]} == {"Dart"}


def test_the_window_counts_back_from_each_firing_unless_a_date_was_given(brief_with):
    later = date(2040, 1, 31)
    assert brief_with(recipe="funding", inputs={"window_days": 30}).starting(later).filters.since == date(2040, 1, 1)
    assert brief_with(recipe="funding", since="2020").starting(later).filters.since == date(2020, 1, 1)


def test_a_company_in_a_private_document_is_not_looked_up(desk, world, news, tmp_path):
    (tmp_path / "memo.md").write_text("# Robotics\n\nNightjar Robotics raised $2 million in seed funding.\n")
    export = desk.run("robotics", news, recipe="funding", adversary=False, docs=[tmp_path / "memo.md"], web=True)
    assert standings(export)["Nightjar Robotics"] == ("Speculative", False)
    assert not any("Nightjar" in query["text"] for query in export["queries"] if query["connector"] != "documents")
