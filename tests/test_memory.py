"""Memory across runs, and the profile."""

import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa

from nightdesk import profiles
from nightdesk.domain.memory import Memory
from nightdesk.errors import InputError
from nightdesk.request import Request
from nightdesk.store import retention, schema
from tests import corpus
from tests.scripted import Honest, analysis, claims, finding, prose

pytestmark = pytest.mark.lean(adversary=True)

ON = {"NIGHTDESK_MEMORY": "true"}


def memory(name, text, days=0, volatility="stable", **fields):
    at = datetime.now(UTC) - timedelta(days)
    return Memory(id=name, level="claim", text=text, run=name, question="", at=at, volatility=volatility, **fields)


@pytest.fixture
def recall(ledger, tmp_path):
    return lambda query: [entry.memory.id for entry in ledger.memories.recall(query, tmp_path / "index", 10)]


def test_recall_ranks_by_relevance_freshness_and_use_and_has_a_threshold(ledger, recall):
    text = "Heron brokers cost money to run."
    stored = [
        memory("old price", text, 400, "high"),
        memory("old law", text, 400, "low"),
        memory("new", text, 1, "high"),
    ]
    ledger.memories.add("r", [*stored, memory("part", "Heron brokers are blue."), memory("bread", "Feed the starter.")])
    assert recall("What do Heron brokers cost?") == ["new", "old law", "part", "old price"]
    for run in ("a", "b", "c"):
        ledger.memories.add(run, [], used=["old law"])
    assert recall("What do Heron brokers cost?")[0] == "old law"
    assert recall("How do penguins dive?") == recall("cost of penguin food") == recall('"(* AND :') == []


def test_what_is_forgotten_or_withdrawn_is_gone_from_every_index(ledger, recall):
    ledger.memories.add("r", [memory(name, f"Heron is {name}.", rests_on=[name]) for name in ("fast", "slow", "blue")])
    assert len(recall("Heron")) == 3
    ledger.memories.forget("fast")
    ledger.memories.add("s", [memory("red", "Heron is red.")], refuted=["slow"])
    ledger.memories.add("t", [memory("again", "Heron is slow.", rests_on=["slow"])])
    assert sorted(recall("Heron")) == ["blue", "red"]
    assert (ledger.memories.clear(time.time() - 60), ledger.memories.clear(time.time()), recall("Heron")) == (0, 4, [])


@pytest.mark.usefixtures("hosted")
def test_recall_finds_the_related_run_and_nothing_for_an_unrelated_query(shell, docs):
    run_id = shell.json("run", corpus.QUESTION, "--docs", *docs, "--depth", "quick")["id"]
    found = shell.json("recall", "Heron encryption overhead")
    assert {entry["run"] for entry in found} == {run_id}
    assert (found[0]["level"], "encryption" in found[0]["topics"]) == ("summary", True)
    assert any(entry["quote"] and corpus.MEASURED in entry["quote"] and entry["source"]["url"] for entry in found)
    assert shell.json("recall", "How deep can emperor penguins dive?") == shell.json("recall", "sourdough") == []
    assert shell.json("memory", "show")["counts"].keys() >= {"run", "summary", "claim"}
    shell.json("run", "What does Plover cost?", "--docs", *docs, "--recipe", "quick-scan", "--no-memory")
    assert shell.json("recall", "Plover cost") == []
    assert shell.json("memory", "forget", found[0]["id"]) == {"forgotten": 1}
    assert shell.json("memory", "clear", "--older-than", "1d") == {"forgotten": 0}
    assert [shell("memory", *bad).returncode for bad in (["clear"], ["forget", "nothing"])] == [2, 2]
    assert shell.json("recall", "Heron encryption")
    assert shell.json("recall", "Heron encryption", env={"NIGHTDESK_MEMORY_RETENTION": "0.01s"}) == []
    assert shell.json("memory", "show")["counts"] == {}


@pytest.fixture
def fresh(desk):
    desk.client.memory.clear(None)
    yield desk
    desk.client.memory.clear(None)


def remembered(export):
    return [claim for claim in export["claims"] if claim.get("specialist") == "memory"]


def test_a_remembered_claim_keeps_its_source_and_date_and_the_planner_sees_it(fresh, world):
    world.results = ["/benchmark"]
    first = fresh.run(env=world.web | ON)
    world.results = ["/operators"]
    second = fresh.run(env=world.web | world.llm | ON)
    (source,) = (source for source in second["sources"] if source["url"].endswith("/benchmark"))
    assert (source["retrieved_at"], source["earlier"]) == (first["sources"][0]["retrieved_at"], first["id"])
    assert remembered(second)[0]["evidence"][0]["source_id"] == source["id"]
    assert re.search(r"Known, as read on .*12% slower", world.of("plan")[0].text)
    assert f"from run {first['id']}" in second["report"]
    assert not remembered(fresh.run(env=world.web | ON, memory=False))
    world.results = []
    assert fresh.run(env=world.web | ON)["status"] == "no_evidence"


def test_a_claim_that_says_how_is_a_technique_and_an_unreviewed_one_is_not_kept(fresh, tmp_path):
    (tmp_path / "a.md").write_text("# Tips\n\nThe cost of encryption in Heron can be reduced by using larger messages.")
    for adversary, levels in ((False, {"run", "summary"}), (True, {"run", "summary", "technique"})):
        fresh.run(
            "How can the cost of encryption in Heron be reduced?", ON, docs=[tmp_path / "a.md"], adversary=adversary
        )
        assert fresh.client.memory.show(None, 1)["counts"].keys() == levels


def test_memory_never_adds_an_origin(fresh, world, sites):
    (other,) = sites(1)
    world.results = [other.publish("Elsewhere", f"We had a look at one queue. {corpus.MEASURED} That is all we did.")]
    fresh.run(env=world.web | ON)
    world.results = ["/benchmark"]
    export = fresh.run(env=world.web | ON)
    assert any(corpus.MEASURED in entry["text"] for entry in export["recalled"] if entry["level"] == "claim")
    assert {len(claim["origins"]) for claim in export["claims"] if corpus.MEASURED in claim["text"]} == {1}


def test_a_stale_claim_is_no_evidence_and_its_page_is_read_again(fresh, world):
    world.results = ["/benchmark"]
    fresh.run(env=world.web | ON)
    with fresh.client.ledger.database.write() as connection:
        for row in connection.execute(sa.select(schema.memories)).all():
            body = row.body | {"at": "2001-01-01T00:00:00Z"}
            connection.execute(sa.update(schema.memories).where(schema.memories.c.id == row.id).values(body=body))
    world.results, world.pages["/benchmark"].content = (
        ["/operators"],
        world.pages["/benchmark"].content.replace("12%", "17%"),
    )
    export = fresh.run(env=world.web | ON)
    assert any(text.startswith("Stale") and "12%" in text for text in export["plan"]["proposed"][0]["assumptions"])
    assert ("17% slower" in export["report"], "12%" in export["report"], remembered(export)) == (True, False, [])


def test_a_claim_that_a_later_run_refutes_is_withdrawn(fresh, world, sites):
    world.results = ["/benchmark"]
    first = fresh.run(env=world.web | ON)
    assert any("12%" in entry["text"] for entry in fresh.client.memory.recall("Heron encryption"))
    wordings = [
        "With encryption turned on, Heron was measured to be about 40% slower than without it.",
        corpus.AGREES.replace("12", "40"),
    ]
    world.results += [
        site.publish(f"Lab {n}", text, f"Lab {n} " * 9)
        for n, (site, text) in enumerate(zip(sites(2), wordings, strict=True))
    ]
    second = fresh.run(env=world.web | ON)
    assert next(claim["verdict"] for claim in second["claims"] if "12%" in claim["text"]) == "refuted"
    assert not any("12%" in entry["text"] for entry in fresh.client.memory.recall("Heron encryption"))
    assert second["id"] in [entry["withdrawn_by"] for entry in fresh.client.memory.show(first["id"], 20)["memories"]]


def test_private_claims_are_recalled_only_into_a_run_that_was_given_them(fresh, world, docs, tmp_path):
    (secret := tmp_path / "secret.md").write_text(
        "# Zanzibar\n\nWith encryption turned on, Heron was 31% slower on Zanzibar."
    )
    fresh.run(env=ON, docs=[secret])
    for request in ({"env": world.web | world.llm | ON}, {"env": world.llm | ON, "docs": docs}):
        assert "zanzibar" not in str(fresh.run(**request)).lower()
    assert not any("zanzibar" in asked.text.lower() for asked in world.asked)
    assert not any(
        entry["source"]["url"].startswith("http")
        for entry in fresh.run(env=ON, docs=docs)["recalled"]
        if entry["source"]
    )
    export = fresh.run(env=world.web | world.llm | ON, docs=[secret], web=True)
    assert any("31%" in entry["text"] for entry in export["recalled"])
    assert not any("zanzibar" in asked.text.lower() for asked in world.of("plan", "search"))
    assert "12%" not in str(fresh.run(env=ON, docs=[secret])["recalled"])


def test_our_own_reports_are_never_evidence(fresh, world, docs, tmp_path):
    report = fresh.run(env=world.llm | ON, docs=docs)["report"]
    (tmp_path / "copy.md").write_text(report)
    survey = fresh.survey("question: Q\nentities: [Heron]\nfields: [price]", docs=docs)["id"]
    (tmp_path / "table.xlsx").write_bytes(fresh.client.file(survey, "xlsx").content)
    (tmp_path / "check.md").write_text(fresh.finish(fresh.client.check(docs[0] / "bread.md", Request("")))["report"])
    files = [*Path(fresh.client.status(survey).folder).glob("[!.]*"), *tmp_path.glob("c*.md"), tmp_path / "table.xlsx"]
    assert len(files) == 7
    for file in files:
        with pytest.raises(InputError, match="own work"):
            fresh.start(docs=[file])
    export = fresh.run(env=ON, docs=docs)
    assert any("worth paying" in entry["text"] for entry in export["recalled"] if entry["level"] == "insight")
    assert "worth paying" not in export["report"] + str(export["claims"])


def test_memory_outlives_the_pruning_of_its_run(fresh, world, ledger, monkeypatch):
    export = fresh.run(env=world.web | ON)
    kept = next(entry for entry, _ in fresh.client.ledger.memories.listed(export["id"], 20) if entry.source)
    ledger.snapshots.add([(fresh.client.ledger.snapshots.load(kept.source.snapshot), None)])
    ledger.memories.add("r", [kept])
    monkeypatch.setattr(retention, "SNAPSHOT_GRACE", -10)
    assert retention.prune(ledger, time.time(), dry_run=False).snapshots == 0
    ledger.memories.forget(kept.id)
    assert retention.prune(ledger, time.time(), dry_run=False).snapshots == 1


def test_the_profile_is_set_in_parts_shown_and_cleared(shell):
    shell("profile", "set", "--role", "SRE", "--stack", "Go, Heron", "--non-goals", "mobile", "--appetite", "Low")
    shown = shell.json("profile", "set", "--scale", "9 brokers", "--role", "", "--pain-point", "cost")
    assert shown == {
        "role": "",
        "stack": ["Go", "Heron"],
        "scale": "9 brokers",
        "non_goals": ["mobile"],
        "appetite": "low",
        "pain_points": ["cost"],
    }
    assert shell("profile", "set", "--appetite", "ravenous").returncode == 2
    assert "stack: Heron" in shell("profile", "show").stdout
    assert not any(shell.json("profile", "clear").values())


@pytest.fixture
def profile(desk):
    parts = {"stack": "Zanzibar", "scale": "77 brokers", "non_goals": "small messages", "pain_points": "memory use"}
    profiles.change(desk.client.settings, parts)
    yield
    desk.client.settings.profile_path.unlink()


@pytest.mark.lean(specialists=2)
def test_with_no_model_a_finding_on_a_non_goal_is_marked(desk, docs, profile):
    report = desk.run("When is Heron slower with encryption, and how much memory does it use?", docs=docs)["report"]
    marked = [line for line in report.splitlines() if "does not apply to you; non-goal: small messages" in line]
    assert marked
    assert all("messages are small" in line for line in marked)
    assert "Your pain point: memory use. “" in report.partition("## For your profile")[2]


class Fitting(Honest):
    def answer(self, prompt):
        label, text = next(iter(claims(prompt).items()))
        return prose(finding(text, label), analysis("That matters on your 77 brokers, and for Zanzibar.", label))

    def fit(self, prompt):
        return {"bearings": [{"number": 1, "entry": 2, "applies": False}, {"number": 99, "entry": 1, "applies": False}]}


@pytest.mark.whole
def test_the_profile_shapes_the_analysis_and_never_a_search(desk, world, profile):
    world.model = Fitting()
    answer = desk.run(env=world.web | world.llm)["report"].partition("## Answer")[2].partition("\n## ")[0]
    assert "does not apply to you; scale: 77 brokers" in answer
    assert "That matters on your 77 brokers, and for Zanzibar." in answer
    assert not any("zanzibar" in asked.text.lower() for asked in world.of("plan", "choose", "attack", "search", "draw"))
    assert "Zanzibar" in world.of("analyse")[0].text
