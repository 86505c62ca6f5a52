"""The calibration log: what gets into it, exactly once; what stays private; and its scores."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest
import sqlalchemy as sa
from scipy.stats import binomtest

from nightdesk.domain.editions import Edition
from nightdesk.domain.forecast import Settled, calibration
from nightdesk.errors import Conflict, InputError, NotFound
from nightdesk.service.calibrating import Calibrating, today
from nightdesk.store import retention, schema
from nightdesk.store.forecasts import Forecasts
from tests.corpus import MEASURED, MEMORY
from tests.ledgers import claim, client_on, published, report

SLOWER, HEAVIER = claim("a", MEASURED), claim("b", MEMORY)
SECRET = claim("c", "We will buy Plover for $9M.", private=True)


@pytest.fixture
def client(ledger_url, tmp_path):
    with client_on(ledger_url, tmp_path) as made:
        yield made


@pytest.fixture
def log(client):
    return Calibrating(client)


def said(forecasts):
    return {forecast.text: forecast.probability for forecast in forecasts}


def test_the_score_is_the_mean_squared_error_with_deciles_and_tags():
    given = [(0.95, True, "Verified"), (1, False, None), (0.7, True, None), (0.3, False, None), (0, False, None)]
    found = calibration([Settled(*entry) for entry in given], 0, 0)
    assert found.brier == pytest.approx((0.05**2 + 1 + 0.09 + 0.09 + 0) / 5)
    assert found.base_rate_brier == pytest.approx((2 * 0.6**2 + 3 * 0.4**2) / 5)
    assert [row.count for row in found.reliability] == [1, 0, 0, 1, 0, 0, 0, 1, 0, 2]
    assert (found.reliability[9].mean_probability, found.reliability[9].observed) == (0.975, 0.5)
    assert [(row.label, row.count, row.observed) for row in found.tags] == [("Verified", 1, 1), ("own", 4, 0.25)]
    assert calibration([], 0, 0).brier is None


@pytest.mark.parametrize(("true", "count", "reading"), [(1, 3, ""), (10, 30, "too high"), (30, 30, "too low")])
def test_a_tag_is_called_too_high_or_low_only_outside_its_interval(true, count, reading):
    (row,) = calibration([Settled(0.75, n < true, "Likely") for n in range(count)], 0, 0).tags
    assert row.interval == pytest.approx(tuple(binomtest(true, count).proportion_ci(method="wilson")), abs=1e-6)
    assert row.reading == reading


def test_only_what_a_released_report_cites_is_logged(client, log, brief_with):
    published(client, brief_with().model_copy(update={"experiment": "e"}), {SLOWER: "Likely"})
    discarded = client.ledger.create(brief_with())
    report(discarded, {SLOWER: "Likely"})
    discarded.end("discarded")
    assert log.listed("all") == []
    tags = {SLOWER: "Verified", HEAVIER: "Likely", claim("d", "Nobody knows."): "Unknown"}
    record = published(client, brief_with(), tags, uncited=[HEAVIER])
    (found,) = log.listed()
    assert (found.text, found.probability, found.tag, found.run) == (MEASURED, 0.95, "Verified", record.id)


def test_a_crash_while_publishing_leaves_neither_the_ending_nor_the_claims(client, log, brief_with, monkeypatch):
    record = client.ledger.create(brief_with())
    name, adding = report(record, {SLOWER: "Likely"}), Forecasts.add_published
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Forecasts, "add_published", lambda *given: adding(*given) or 1 / 0)
        record.end("done", report=name)
    assert (record.run().status, log.listed("all")) == ("running", [])
    record.end("done", report=name)
    record.end("done", report=name)
    assert said(log.listed()) == {MEASURED: 0.75}


def test_runs_that_publish_the_same_claims_at_once_log_each_once(client, log, brief_with):
    orders, brief = [{SLOWER: "Likely", HEAVIER: "Likely"}, {HEAVIER: "Likely", SLOWER: "Likely"}] * 2, brief_with()
    with ThreadPoolExecutor(4) as pool:
        records = list(pool.map(lambda tags: published(client, brief, tags), orders))
    assert len(log.listed()) == 2
    assert [[found.text for found in log.listed(run=r.id)] for r in records] == [[c.text for c in o] for o in orders]


def test_a_retry_adds_what_is_new_and_changes_nothing_that_was_said(client, log, brief_with):
    record = published(client, brief_with(), {SLOWER: "Speculative"}, "partial")
    log.resolve(log.listed()[0].id, False)
    with record.changing() as life:
        record.reopen(life, Edition(), "ana")
    better = claim("e", f"{MEASURED[:-1]} overall.")  # it now leads the claim that was logged
    name = report(record, {better: "Verified", HEAVIER: "Likely"}, merged={better: [SLOWER]}, name="published.report.2")
    record.end("done", report=name)
    assert (said(log.listed("resolved")), said(log.listed())) == ({MEASURED: 0.45}, {MEMORY: 0.75})


def test_private_words_go_with_their_last_run_and_the_score_stays(client, log, brief_with):
    other = claim("f", "The board has not been told.", private=True)
    first = published(client, brief_with(), {SLOWER: "Likely", SECRET: "Likely", other: "Likely"})
    between = time.time()
    published(client, brief_with(), {SECRET.model_copy(update={"id": "z"}): "Verified"})
    ids = {found.text: found.id for found in log.listed()}
    assert log.resolve(ids[other.text], True).text == other.text
    stored = str(client.ledger.database.read(sa.select(schema.forecasts)))
    assert [words in stored for words in (MEASURED, "Plover", "board", "secret-plans")] == [True, False, False, False]

    assert retention.prune(client.ledger, between, dry_run=False).runs == (first.id,)
    assert said(log.listed(run=first.id)) == {MEASURED: 0.75, SECRET.text: 0.75}
    retention.prune(client.ledger, time.time(), dry_run=False)
    assert said(log.listed("all")) == {MEASURED: 0.75, "": 0.75}
    assert (log.score().brier, log.score().open) == (0.0625, 1)
    with pytest.raises(NotFound):
        log.resolve(ids[SECRET.text], True)
    assert (log.forget([first.id]), log.score().brier) == (3, None)


def test_an_outcome_stands_unless_it_is_corrected_on_purpose(log):
    name = log.log("It rains.", 0.8).id
    first = log.resolve(name[:6].upper(), True)
    assert log.resolve(name, True) == log.resolve(name, True, force=True) == first
    with pytest.raises(Conflict, match="as true already"):
        log.resolve(name, False)
    assert (log.resolve(name, False, force=True).outcome, log.score().brier) == (False, 0.64)
    for wrong in (name[:2], "%%%%", "____", "", "a\x00bcd"):
        with pytest.raises(NotFound):
            log.resolve(wrong, True)
    with pytest.raises(InputError, match="Nothing was forgotten"):
        log.forget([name, "nothing"])
    assert log.forget([name]) == 1


def test_what_is_due_comes_first(client, log, brief_with):
    for text, days in (("later", 1), ("some day", None), ("today", 0), ("overdue", -3)):
        log.log(text, 0.5, None if days is None else today() + timedelta(days))
    published(client, brief_with(), {SLOWER: "Likely"})
    assert list(said(log.listed())) == ["overdue", "today", "later", "some day", MEASURED]
    assert list(said(log.listed("due"))) == ["overdue", "today"]
    assert (log.score().open, log.score().due) == (5, 2)


def test_the_commands_log_resolve_and_score_and_start_nothing(shell):
    made = shell.json(
        "calibration", "log", "Wir liefern <b>im März</b>", "--probability", "70%", "--resolves-by", "90d"
    )
    assert (made["probability"], made["resolves_by"]) == (0.7, str(today() + timedelta(90)))
    assert f"{made['id']}  open  70%" in shell("calibration", "list").stdout
    assert shell.json("calibration", "resolve", made["id"], "--outcome", "False")["outcome"] is False
    score = shell.json("calibration", "score")
    assert (score["brier"], score["reliability"][7]["observed"]) == (0.49, 0)
    assert "Brier score 0.490" in "".join(ElementTree.fromstring(Path(score["plot"]).read_text()).itertext())
    for arguments, cause in (
        (("log", "x", "--probability", "70"), "from 0 to 1"),
        (("log", "x", "--probability", "nan"), "--probability nan"),
        (("log", "x", "--probability", "0,5", "--resolves-by", "2027-02-30"), "--resolves-by 2027-02-30"),
        (("resolve", made["id"], "--outcome", "maybe"), "--outcome maybe"),
    ):
        done = shell("calibration", *arguments)
        assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True), done.stderr
    assert shell.json("doctor")["server"]["pid"] is None


@pytest.mark.lean(adversary=True)
def test_a_real_report_is_logged_once_through_a_rewrite_and_forgetting_its_memories(desk, tmp_path):
    (file := tmp_path / "heron.md").write_text(f"# Heron\n\n{MEASURED}\n")
    log, remembering = Calibrating(desk.client), {"NIGHTDESK_MEMORY": "true"}
    export = desk.run(env=remembering, docs=[file])
    (cited,) = [entry for entry in export["claims"] if entry["in_report"]]
    logged = log.listed(run=export["id"])
    assert [(f.claim, f.text, f.probability) for f in logged] == [(cited["id"], MEASURED, cited["probability"])]
    assert desk.client.memory.forget([export["id"]])
    again = desk.derive(export, "rewrite")
    assert log.listed(run=again["id"]) == logged == [f for f in log.listed() if f.source == file.as_uri()]


@pytest.mark.lean(adversary=True)
def test_an_experiments_run_leaves_no_forecast_and_no_memory(desk, tmp_path, monkeypatch):
    (file := tmp_path / "heron.md").write_text(f"# Heron\n\n{MEASURED}\n")
    briefing = type(desk.client).brief
    monkeypatch.setattr(type(desk.client), "brief", lambda *a: briefing(*a).model_copy(update={"experiment": "e"}))
    export = desk.run(env={"NIGHTDESK_MEMORY": "true"}, docs=[file])
    assert (export["brief"]["memory"], MEASURED in json.dumps(export["report"])) == (True, True)
    assert Calibrating(desk.client).listed("all", export["id"]) == []
    assert desk.client.ledger.memories.listed(export["id"], 1) == []
