"""The paper indexes."""

import pytest

from nightdesk.domain.papers import Paper
from nightdesk.errors import Failed, Throttled, Transient
from nightdesk.sources.connectors import openalex, scholarly
from tests import services as s
from tests.world import Reply


def known_by(**ids):
    return Paper(title="Queues", url="https://site.test/", ids=ids)


def paper_from(api, name, record):
    """The one paper that a search finds."""
    if name == "pubmed":
        api.answer(lambda asked: s.pubmed_ids([1]) if "esearch" in asked.path else s.pubmed_articles([record]))
    else:
        api.answer({"arxiv": s.arxiv_feed, "openalex": s.openalex_page}.get(name, s.semantic_scholar_page)([record]))
    [result] = api.search(name).items
    assert (result.url, result.published, result.copy) == (result.paper.url, result.paper.published, None)
    return result.paper


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("arxiv", s.arxiv_entry(doi="10.5555/PAPER.1")),
        ("semantic_scholar", s.semantic_scholar_paper()),
        ("openalex", s.openalex_work()),
        ("pubmed", s.pubmed_article()),
    ],
)
def test_the_indexes_describe_one_paper_alike(api, name, record):
    paper = paper_from(api, name, record)
    assert (paper.title, paper.abstract, paper.ids["doi"]) == ("Queues", s.TEXT, "10.5555/paper.1")
    assert (paper.year, paper.published) == (2025, s.DAY)
    assert paper.authors[0].endswith("user1")
    assert not (paper.retracted or paper.is_preprint or paper.is_review)


@pytest.mark.parametrize(
    ("name", "record", "flag"),
    [
        ("arxiv", s.arxiv_entry(), "is_preprint"),
        ("arxiv", s.arxiv_entry(comment="This paper has been withdrawn by its authors"), "retracted"),
        ("semantic_scholar", s.semantic_scholar_paper(venue="bioRxiv"), "is_preprint"),
        ("semantic_scholar", s.semantic_scholar_paper(publicationTypes=["Review"]), "is_review"),
        ("semantic_scholar", s.semantic_scholar_paper(title="RETRACTED ARTICLE: Queues"), "retracted"),
        ("openalex", s.openalex_work(type="preprint"), "is_preprint"),
        ("openalex", s.openalex_work(type="review"), "is_review"),
        ("openalex", s.openalex_work(is_retracted=True), "retracted"),
        ("pubmed", s.pubmed_article(kinds=["Preprint"]), "is_preprint"),
        ("pubmed", s.pubmed_article(kinds=["Meta-Analysis"]), "is_review"),
        ("pubmed", s.pubmed_article(kinds=["Retracted Publication"]), "retracted"),
    ],
)
def test_a_papers_standing_is_passed_on(api, name, record, flag):
    assert getattr(paper_from(api, name, record), flag)


def test_a_paper_about_retractions_is_not_retracted(api):
    assert not paper_from(api, "openalex", s.openalex_work(title="Retracted papers are still cited")).retracted


def test_ids_have_one_spelling():
    given = {
        "arxiv": "http://arxiv.org/abs/hep-th/9901001v3",
        "pmid": "https://site.test/123",
        "pmcid": 45,
        "doi": None,
    }
    assert scholarly.ids(**given) == {"arxiv": "hep-th/9901001", "pmid": "123", "pmcid": "PMC45"}
    assert scholarly.ids(doi="https://doi.org/10.48550/arXiv.2503.00001") == {"arxiv": "2503.00001"}


def test_an_open_copy_is_an_archives_or_else_the_one_that_the_index_names(api):
    stated = {"best_oa_location": {"pdf_url": "https://site.test/a.pdf"}}
    assert paper_from(api, "openalex", s.openalex_work(**stated)).full_text == "https://site.test/a.pdf"
    archived = s.openalex_work(**stated, locations=[{"landing_page_url": "http://arxiv.org/abs/2503.00001"}])
    assert paper_from(api, "openalex", archived).full_text == "https://arxiv.org/pdf/2503.00001"
    assert paper_from(api, "pubmed", s.pubmed_article()).full_text.endswith("/articles/PMC1/")


def test_abstracts_keep_their_sections_powers_and_comparisons(api):
    parts = '<AbstractText Label="RESULTS">It took 10<sup>6</sup> <i>steps</i>.</AbstractText>'
    assert paper_from(api, "pubmed", s.pubmed_article(abstract=parts)).abstract == "Results: It took 10^6 steps."
    work = s.openalex_work(abstract="<p>For a<b and c>d it took 10<sup>6</sup> steps.</p>")
    assert paper_from(api, "openalex", work).abstract == "For a<b and c>d it took 10^6 steps."


def test_pubmed_keeps_the_order_of_the_search_and_reports_its_errors(api):
    records = s.pubmed_articles([s.pubmed_article(1), s.pubmed_article(2)])
    api.answer(lambda asked: s.pubmed_ids([2, 1]) if "esearch" in asked.path else records)
    assert [result.paper.ids["pmid"] for result in api.search("pubmed").items] == ["2", "1"]
    api.answer({"esearchresult": {"ERROR": "Search Backend failed", "idlist": []}})
    with pytest.raises(Transient):
        api.search("pubmed")


@pytest.mark.parametrize("status", [200, 400])
def test_an_arxiv_error_is_not_a_paper(api, status):
    entry = "<entry><id>https://arxiv.org/api/errors#start</id><title>Error</title><summary>bad start</summary></entry>"
    api.answer(Reply(s.arxiv_feed([entry]), status))
    with pytest.raises(Failed, match="bad start"):
        api.search("arxiv")


def test_openalex_throttles_with_403_too(api):
    api.answer(Reply(status=403))
    with pytest.raises(Throttled):
        api.search("openalex")


@pytest.mark.parametrize("direction", ["citations", "references"])
@pytest.mark.parametrize(
    ("ids", "name"),
    [
        ({"doi": "10.5555/a#b"}, "DOI:10.5555/a%23b"),
        ({"arxiv": "2503.00001"}, "ARXIV:2503.00001"),
        ({"pmid": "7"}, "PMID:7"),
    ],
)
def test_semantic_scholar_gives_citations_with_their_sentences(api, direction, ids, name):
    link = s.semantic_scholar_link(s.semantic_scholar_paper(2), direction, ["We could not repeat [3]."])
    unmatched = s.semantic_scholar_link({"paperId": None, "title": "Ibid."}, direction)
    api.route({f"/graph/v1/paper/{name}/{direction}": s.semantic_scholar_page([link, unmatched], more=True)})
    page = api.call("semantic_scholar", "related", known_by(**ids), direction, 2, "")
    assert [(c.paper.ids["doi"], c.contexts) for c in page.items] == [
        ("10.5555/paper.2", ("We could not repeat [3].",))
    ]
    assert page.cursor == "2"


def test_withheld_references_are_none_and_another_id_is_tried_after_an_unknown_one(api):
    api.route({"/graph/v1/paper/PMID:7/references": {"data": None}})
    assert api.call("semantic_scholar", "related", known_by(doi="10.5555/a", pmid="7"), "references", 5, "").items == []


@pytest.mark.parametrize(("direction", "relation"), [("citations", "cites:W9"), ("references", "cited_by:W9")])
@pytest.mark.parametrize(
    ("ids", "name"),
    [
        ({"doi": "10.5555/a"}, "doi:10.5555/a"),
        ({"arxiv": "2503.00001"}, "doi:10.48550/arxiv.2503.00001"),
        ({"pmid": "7"}, "pmid:7"),
    ],
)
def test_openalex_gives_the_most_cited_first(api, direction, relation, ids, name):
    merged = Reply(status=301, headers={"Location": "/works/W9"})
    api.route(
        {f"/works/{name}": merged, "/works/W9": s.openalex_work(9), "/works": s.openalex_page([s.openalex_work(2)])}
    )
    [found] = api.call("openalex", "related", known_by(**ids), direction, 5, "").items
    assert found.paper.ids["openalex"] == "W2"
    assert (api.sent["filter"], api.sent["sort"]) == (relation, "cited_by_count:desc")


@pytest.mark.parametrize("name", ["openalex", "semantic_scholar"])
@pytest.mark.parametrize("ids", [{}, {"doi": "10.5555/unknown"}])
def test_a_paper_that_an_index_does_not_know_is_told_from_one_without_citations(api, name, ids):
    assert api.call(name, "related", known_by(**ids), "citations", 5, "") is None


def test_fifty_papers_are_described_in_one_request(api):
    api.answer(s.openalex_page([s.openalex_work(3, is_retracted=True)]))
    papers = [known_by(doi=f"10.5555/paper.{n}", pmid=str(n)) for n in range(50)]
    [found] = openalex.describe(api.service("openalex"), [*papers, known_by()])
    assert (found.ids["doi"], found.retracted) == ("10.5555/paper.3", True)
    assert [asked.body["filter"].count("10.5555/") for asked in api.asked] == [50]


def test_a_paper_without_a_usable_doi_is_described_by_its_pmid(api):
    api.answer(s.openalex_page([]))
    openalex.describe(api.service("openalex"), [known_by(pmid="7"), known_by(doi="10.5555/a,b", pmid="8")])
    assert [asked.body["filter"] for asked in api.asked] == ["pmid:7|8"]
