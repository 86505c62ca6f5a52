"""`papers`: the walk, the reading order and BibTeX."""

import re
import time
from datetime import UTC, datetime

import pytest

from nightdesk.domain.papers import Paper, merger
from nightdesk.domain.source import Source
from nightdesk.errors import InputError
from nightdesk.reports import bibtex
from nightdesk.service.control import Changes
from tests import corpus, services
from tests.test_reach import only
from tests.world import Reply

TOPIC = "queue encryption overhead"
CRITICISM = "We failed to replicate the overhead that was reported in [4]."
BODY = "In the full text, queue encryption overhead was 31% for messages under one kilobyte."
# By number: the title, the year, the abstract, and the papers that it cites.
PAPERS = {
    1: ("Measuring queue encryption overhead", 2021, "Queue encryption overhead was 12% in our cluster.", [4, 5]),
    2: ("A survey of queue encryption overhead", 2024, "We survey the overhead of encryption in queues.", [1, 4]),
    3: ("Queue encryption has no overhead", 2022, "Encryption adds no overhead to any message queue.", []),
    4: ("A theory of block ciphers", 1999, "Block ciphers are defined and analysed.", [7]),
    5: ("Notes on sourdough", 2001, "A starter needs flour.", []),
    6: ("Another look at message brokers", 2023, "We ran brokers for a year.", [1]),
    7: ("Early ciphers and codes", 1950, "Codes are old.", []),
}


class Indexes:
    def __init__(self, sites):
        self.scholar, self.alex, self.arxiv, self.press = sites(4)
        self.scholar.intercept, self.alex.intercept = self._scholar, self._alex
        title, _, abstract, _ = PAPERS[1]
        self.arxiv.intercept = lambda asked: Reply(services.arxiv_feed([services.arxiv_entry(1, title, abstract)]))
        self.press.pages["/full"] = Reply(corpus.html(title, [abstract, BODY, "We thank nobody. " * 9]))
        self.env = only(semantic_scholar=self.scholar, openalex=self.alex, arxiv=self.arxiv)

    def _paper(self, n):
        title, year, abstract, _ = PAPERS[n]
        fields = {"openAccessPdf": {"url": f"{self.press.url}/full"}} if n == 1 else {}
        return services.semantic_scholar_paper(n, title, abstract, year=year, publicationDate=f"{year}-05-01", **fields)

    def _scholar(self, asked):
        if not (linked := re.search(r"0+(\d)/(references|citations)", asked.path)):
            return Reply(services.semantic_scholar_page([self._paper(n) for n in (1, 2, 3)]))
        n, direction = int(linked[1]), linked[2]
        others = PAPERS[n][3] if direction == "references" else [m for m in PAPERS if n in PAPERS[m][3]]
        links = [services.semantic_scholar_link(self._paper(m), direction, [CRITICISM] * (m == 6)) for m in others]
        return Reply({"offset": 0, "data": links})

    def _alex(self, asked):
        if asked.path != "/works":
            return Reply(status=404)
        retracted = services.openalex_work(
            3, *PAPERS[3][::2], is_retracted=True, publication_year=2022, publication_date="2022-05-01"
        )
        return Reply(services.openalex_page([retracted] if "paper.3" in asked.body.get("filter", "") else []))


@pytest.fixture
def indexes(sites):
    return Indexes(sites)


def test_papers_are_walked_merged_read_criticised_and_put_in_order(desk, indexes):
    export = desk.run(TOPIC, indexes.env, recipe="papers", adversary=False)
    assert export["status"] == "done", export["reason"]
    order = [(reading["paper"]["ids"]["doi"][-1], reading["stage"]) for reading in export["papers"]]
    assert order == [("2", "overview"), ("4", "foundations"), ("1", "foundations"), ("3", "retracted")]
    measuring = export["papers"][2]
    assert (measuring["paper"]["ids"]["arxiv"], measuring["paper"]["year"]) == ("2503.00001", 2021)
    assert [entry["quote"] for entry in measuring["critics"]] == [CRITICISM]
    listed = export["report"].partition("## Reading order")[2].partition("\n## ")[0]
    assert (listed.count("read in full"), listed.count("abstract read")) == (1, 3)
    assert "4. **Retracted.** [Queue encryption has no overhead]" in listed
    assert any(BODY in entry["quote"] for claim in export["claims"] for entry in claim["evidence"])
    assert PAPERS[3][2] not in export["report"].partition("## Reading order")[0]
    entries = desk.client.export(export["id"], "bibtex")
    assert (entries.count("@article{"), entries.count("note = {Retracted}")) == (5, 1)
    assert "eprint = {2503.00001}" in entries


def test_a_retracted_paper_disputes_nothing_whichever_index_gave_it(desk, indexes):
    export = desk.run(TOPIC, indexes.env, recipe="papers")
    records = {s["id"]: s["standing"] for s in export["sources"] if s["title"] == PAPERS[3][0]}
    assert set(records.values()) == {"Retracted"}
    against = {e["source_id"] for claim in export["claims"] for e in claim["evidence"] if e["stance"] == "contradicts"}
    assert not against & records.keys()


def test_the_count_and_the_depth_bound_the_walk(desk, indexes):
    export = desk.run(TOPIC, indexes.env, recipe="papers", adversary=False, inputs={"count": 2, "traverse_depth": 0})
    assert len(export["papers"]) == 2
    assert not any(asked.path.endswith(("references", "citations")) for asked in indexes.scholar.asked)
    for depth in (1, 2):
        desk.run(TOPIC, indexes.env, recipe="papers", adversary=False, inputs={"traverse_depth": depth})
        assert any(asked.path.endswith("04/references") for asked in indexes.scholar.asked) == (depth == 2)


def test_retractions_that_could_not_be_looked_up_make_it_partial_until_a_retry(desk, indexes):
    answer = indexes.alex.intercept
    indexes.alex.intercept = lambda asked: (
        Reply(status=500) if "doi:" in asked.body.get("filter", "") else answer(asked)
    )
    export = desk.run(TOPIC, indexes.env, recipe="papers", adversary=False)
    assert (export["status"], "retracted papers may not be marked" in export["reason"]) == ("partial", True)
    indexes.alex.intercept = answer
    desk.client.control.retry(export["id"], Changes())
    again = desk.finish(export["id"])
    assert (again["papers"][-1]["stage"], "may not be marked" in again["reason"]) == ("retracted", False)


def test_the_walk_stops_when_its_time_is_spent(desk, indexes):
    answer = indexes.scholar.intercept
    indexes.scholar.intercept = lambda asked: time.sleep(1.5) or answer(asked)
    export = desk.run(TOPIC, indexes.env, recipe="papers", adversary=False, task_time="1s")
    assert (export["status"], "not all citations were followed" in export["report"]) == ("partial", True)
    assert not any(asked.path.endswith("references") for asked in indexes.scholar.asked)


def test_papers_need_a_scholarly_connector(brief_with):
    with pytest.raises(InputError, match="arxiv"):
        brief_with({"NIGHTDESK_SOURCES": "ddgs"}, recipe="papers")
    assert "openalex" in brief_with({"SEARXNG_URL": "http://127.0.0.1:1"}, recipe="papers").connectors


def test_records_merge_by_any_id_or_by_title_and_author_only():
    def paper(url, title="Queues under heavy load", author="A User1", **ids):
        return Paper(title=title, url=url, authors=(author,), ids=ids, is_preprint="doi" not in ids)

    records = [
        paper("a", arxiv="1", title="An earlier title"),
        paper("b", doi="10.48550/arxiv.1"),
        paper("c", doi="10.1/x", title="RETRACTED: Queues Under Heavy Load.", author="User1"),
        paper("d", doi="10.1/y", author="B User2"),
    ]
    merged = list(map(merger(records), records))
    assert merged[0] == merged[1] == merged[2] != merged[3]
    assert (merged[0].retracted, merged[3].retracted) == (True, False)


def test_text_stays_text_in_bibtex():
    paper = Paper(
        title=r"50% of {x & \input y_1", url="http://h/a b}", authors=("Tools and Toys, Inc.", "É Ü"), year=2020
    )
    page = Source(
        id="1",
        snapshot="1",
        url="http://h/p",
        title="Tools",
        retrieved_at=datetime.now(UTC),
        publisher="h",
        private=False,
    )
    text = bibtex.render([paper], [page, page.model_copy(update={"url": "http://h/q"})])
    assert r"{{50\% of \textbraceleft{}x \& \textbackslash{}input y\_1}}" in text
    assert "author = {{Tools and Toys, Inc.} and É Ü}" in text
    assert text.count("{") == text.count("}")
    assert len(set(re.findall(r"@misc\{([\w-]+),", text))) == 3
