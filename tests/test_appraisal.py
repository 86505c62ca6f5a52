"""Tiers, origins, tags, verdicts and gaps, as pure rules."""

from datetime import UTC, date, datetime

import pytest

from nightdesk.documents.formats import extract
from nightdesk.domain.appraisal import Appraiser
from nightdesk.domain.claim import Check, Claim, Evidence, repeats
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.gaps import gaps
from nightdesk.domain.origins import copies, publisher_of, rate
from nightdesk.domain.recipe import Rules
from nightdesk.domain.source import Source
from nightdesk.domain.trust import trust
from tests import corpus

NOW = datetime(2026, 6, 1, tzinfo=UTC)
FACT = "Heron is 12% slower with encryption."
PRICE = "Plover costs $900 a month."
STORY = " ".join(f"Paragraph {n} of one long story goes on." for n in range(12))


def source(url, text=FACT, head="", published=None, standing=""):
    page = corpus.html("A page", [f"{text} Written for {url}."]).replace("<head>", f"<head>{head}")
    snapshot = extract(page.encode(), "html", url=url)
    about = {"retrieved_at": NOW, "published_at": published, "standing": standing, "private": False}
    return Source(id=url, snapshot=snapshot.id, url=url, title="A page", publisher=publisher_of(url), **about), snapshot


def claim(text, name="c", url=""):
    evidence = (Evidence(source_id=url, start=0, end=1, quote=text),)
    fields = {"task": "", "specialist": "", "question": "q", "support": "supported", "method": "paraphrase"}
    return Claim(id=name, text=text, evidence=evidence, **fields)


def dossier(pro, con=(), text=FACT, counter="passed"):
    sources = {entry[0].id: entry for entry in (*pro, *con)}
    claims = [claim(text, f"c{n}", entry[0].id) for n, entry in enumerate(pro)]
    against = [Evidence(source_id=s.id, start=0, end=1, quote=s.id, stance="contradicts") for s, _ in con]
    common = {"id": "", "subject": "c0", "by": "code", "at": NOW}
    checks = [Check(kind="source", outcome="passed", **common)]
    checks += [Check(kind="counter", outcome=counter or "not_run", evidence=against, **common)]
    ratings = rate(sources, "How good is Heron?")
    appraisals = Appraiser(sources, ratings, Rules(), NOW.date()).appraise(claims, checks if counter else [])
    return Dossier(claims[:1], sources, appraisals, ratings)


def standing(*arguments, **options):
    (appraisal,) = dossier(*arguments, **options).appraisals.values()
    return appraisal.tag, appraisal.verdict, appraisal.survival, [attack.flaw for attack in appraisal.landed]


def sites(count, text=FACT, **options):
    return [source(f"https://site{n}.example/a", text, **options) for n in range(count)]


@pytest.mark.parametrize(
    ("url", "head", "text", "kind", "tier"),
    [
        ("https://arxiv.org/abs/2501.00001", "", FACT, "preprint", "primary"),
        ("https://j.example/1", '<meta name="citation_journal_title" content="J">', FACT, "peer-reviewed", "primary"),
        ("https://www.sec.gov/Archives/1", "", FACT, "filing", "primary"),
        ("https://github.com/a/b", "", FACT, "repository", "primary"),
        ("https://github.com/a/b/issues/1", "", FACT, "forum", "secondary"),
        ("https://data.gov.uk/x", "", FACT, "unknown", "primary"),
        ("https://someone.substack.com/p/x", "", FACT, "blog", "secondary"),
        ("https://paper.example/x", '<script>{"@type": "NewsArticle"}</script>', FACT, "unknown", "news"),
        ("https://www.heron.io/blog/speed", "", FACT, "blog", "vendor"),
        ("https://wire.example/1", "", "Acme today announced a queue.", "unknown", "vendor"),
        ("https://www.bbc.co.uk/1", "", "The bank today announced a cut.", "unknown", "news"),
        ("https://sec.gov.example/1", "", FACT, "unknown", "secondary"),
    ],
)
def test_kind_and_tier_come_from_the_address_and_the_pages_metadata(url, head, text, kind, tier):
    rating = rate({url: source(url, text, head)}, "How good is Heron?")[url]
    assert (rating.kind, rating.tier) == (kind, tier)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (("https://a.acme.co.uk/1",), ("https://www.acme.co.uk/2",), True),
        (("https://acme.co.uk/1",), ("https://beta.co.uk/1",), False),
        (("https://a.github.io/",), ("https://b.github.io/",), False),
        (("https://github.com/a/x",), ("https://github.com/b/x",), False),
        (("https://arxiv.org/abs/2501.00001",), ("https://arxiv.org/abs/2501.00002",), False),
        (("https://arxiv.org/abs/2501.00001",), ("https://ar5iv.org/html/2501.00001v2",), True),
        (("https://a.example/", STORY), ("https://b.example/", f"Our own lead-in. {STORY}"), True),
        (
            ("https://a.example/",),
            ("https://b.example/", FACT, '<link rel="canonical" href="https://a.example/">'),
            True,
        ),
        (("https://a.example/", "OSLO (Reuters) - One thing."), ("https://b.example/", "(Reuters) - Another."), True),
    ],
)
def test_sources_share_an_origin_by_publisher_by_copying_or_by_their_original(first, second, same):
    ratings = rate({"a": source(*first), "b": source(*second)}, "")
    assert (ratings["a"].origin == ratings["b"].origin) == same


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Aspirin lowers the yearly risk of a first stroke among healthy older adult women.", "Ibuprofen"),
        ("Lowers the yearly risk of a first stroke among healthy older adult women, does aspirin.", "Raises"),
    ],
)
def test_claims_that_differ_in_one_word_do_not_merge(first, second):
    assert not repeats(claim(first), claim(f"{second} {first.partition(' ')[2]}"))


@pytest.mark.parametrize(
    "other",
    [
        "Beta bought Acme for $18M in cash and shares on 4 March 2024.",
        "Acme bought Beta for $18M in cash and shares on 4 May 2024.",
        "Acme bought Beta for up to $18M in cash and shares on 4 March 2024.",
        "Acme rarely bought Beta for $18M in cash and shares on 4 March 2024.",
        "Acme reportedly bought Beta for $18M in cash and shares on 4 March 2024.",
    ],
)
def test_claims_that_differ_in_who_when_or_a_qualifier_do_not_merge(other):
    assert not repeats(claim("Acme bought Beta for $18M in cash and shares on 4 March 2024."), claim(other))


def test_tags_count_independent_origins_and_merged_claims_keep_their_evidence():
    assert standing(sites(1)) == ("Speculative", "confirmed", 0.45, [])
    assert standing(sites(2)) == ("Likely", "confirmed", 0.75, [])
    assert standing([source("https://arxiv.org/abs/2501.00001")])[0] == "Likely"
    assert [standing([source(f"https://github.com/a/{name}")])[0] for name in ("heron", "notes")] == [
        "Likely",
        "Speculative",
    ]
    assert standing(sites(3)) == ("Verified", "confirmed", 0.95, [])
    assert standing([source(f"https://one.example/{n}") for n in range(3)]) == ("Speculative", "confirmed", 0.45, [])
    appraisal = dossier(sites(3)).appraisals["c0"]
    assert (appraisal.merged, len(appraisal.support)) == (("c1", "c2"), 3)


def test_copies_are_an_echo_unless_the_original_is_primary():
    copies = sites(10, f"{FACT} {STORY}")
    assert standing(copies) == ("Speculative", "weakened", 0.15, ["echo"])
    assert standing([source("https://data.gov/x", f"{FACT} {STORY}"), *copies])[:2] == ("Likely", "confirmed")


def test_a_vendor_is_primary_for_its_prices_and_only_claims_its_speed():
    assert standing([source("https://plover.io/pricing")], text=PRICE)[:2] == ("Likely", "confirmed")
    fast = "Plover is the fastest queue."
    assert standing([source("https://plover.io/why")], text=fast) == ("Speculative", "weakened", 0.15, ["vendor-only"])


def test_age_weakens_only_what_changes_quickly():
    old, new = date(2025, 3, 1), date(2026, 3, 1)
    assert standing(sites(2, published=old), text=PRICE) == ("Likely", "weakened", 0.45, ["outdated"])
    assert standing(sites(2, published=new), text=PRICE)[1] == "confirmed"
    assert standing(sites(2, published=date(1990, 1, 1)))[1] == "confirmed"
    assert standing(sites(2, published=old), text="In 2024 Plover cost $900 a month.")[1] == "confirmed"
    assert standing(sites(1, standing="Retracted"))[3] == ["outdated"]


def test_counter_evidence_contests_a_claim_and_refutes_it_only_when_it_is_stronger():
    one, two, three = sites(3)
    assert standing([one], [two], counter="failed") == ("Contested", "weakened", 0.2, ["disputed"])
    assert standing([one], [two, three], counter="failed") == ("Contested", "refuted", 0, ["disputed"])
    copies = [source(f"https://copy{n}.example/", STORY) for n in range(5)]
    assert standing([one], copies, counter="failed")[1] == "weakened"


def test_a_claim_is_pending_until_its_counter_searches_have_run():
    assert (
        standing(sites(3), counter=None) == standing(sites(3), counter="not_run") == ("Verified", "pending", None, [])
    )
    assert trust(dossier(sites(3), counter=None)).score is None


def test_gaps_are_counted_where_they_matter(brief_with):
    def kinds(found, question="How slow is Heron?"):
        return [gap.kind for gap in gaps(brief_with().model_copy(update={"question": question}), [], found, NOW.date())]

    old = date(2024, 1, 1)
    assert kinds(dossier(sites(3, published=old))) == []
    assert kinds(dossier(sites(3, published=old), text=PRICE)) == ["age"]
    assert kinds(dossier(sites(3, STORY))) == ["inflated", "origins"]
    assert kinds(dossier([source("https://heron.io/")])) == ["origins", "vendor"]
    assert kinds(dossier(sites(3), [source("https://other.example/")], counter="failed")) == ["contradiction"]
    assert kinds(dossier(sites(3), text="Heron is quick."), "Should we use Heron?") == ["one side"]
    home = dossier(sites(3), text="Queues sell well in Germany.")
    home.claims.extend(home.claims * 2)
    assert kinds(home, "How big is the global queue market?") == ["region"]
    assert kinds(home, "How big is the queue market in Germany?") == []


def test_copies_are_found_among_as_many_sources_as_a_survey_reads():
    texts = {str(n): " ".join(f"w{n}x{m}" for m in range(700)) for n in range(300)}
    texts |= {"long": f"Reprinted. {texts['7']}", "short": " ".join(texts["9"].split()[50:80])}
    assert {frozenset(pair) for pair in copies(texts)} == {frozenset(("7", "long")), frozenset(("9", "short"))}
