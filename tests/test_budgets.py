"""Limits that span tasks, runs and workers: budgets, the daily cap, rate limits, and failures in a row."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import sqlalchemy as sa

from nightdesk import clock
from nightdesk.domain.brief import Rate, Shared
from nightdesk.domain.run import Spend
from nightdesk.errors import InputError, OverBudget, Throttled, Wait
from nightdesk.gateway import Call, Gateway
from nightdesk.research import searching
from nightdesk.store import schema
from nightdesk.store.ledger import Ledger
from tests.harness import eventually

SPEND = Spend(input_tokens=100, output_tokens=100, cost_usd=0.2)
ROLES = ["web_trends", "tech_landscape", "market_analysis", "competitor_analysis", "funding_activity"]


def call(key="a", service="anthropic:m"):
    return Call(key, "model", service, SPEND, provider="http://provider")


def answer():
    return "ok", SPEND


@pytest.fixture
def elsewhere(ledger_url):
    """The same ledger, as another worker has it."""
    made = Ledger(ledger_url)
    yield made
    made.close()


def test_row_17_specialists_that_each_fit_the_budget_cannot_together_exceed_it(desk, world):
    def billed():
        return sum(len(a.text) // 4 + 50 for a in world.asked if a.kind not in ("search", "page", "robots"))

    desk.run(env=world.web | world.llm, focus=ROLES[:1])
    cap = int(billed() * 1.2)
    world.asked.clear()
    world.intercept = lambda asked: time.sleep(0.3) if asked.kind in ("choose", "draw") else None  # so they overlap
    export = desk.run(env=world.web | world.llm, focus=ROLES, max_tokens=cap)
    assert 0 < billed() <= cap  # as the provider counts it
    assert export["status"] == "partial"
    assert "the token budget ran out" in export["report"].partition("## Answer")[0]


@pytest.mark.lean(rounds=3)
def test_a_task_that_runs_out_of_time_stops_while_the_run_still_writes_its_report(desk, world, docs):
    world.intercept = lambda asked: time.sleep(6) if asked.kind == "draw" else None
    export = desk.run(env=world.llm, docs=docs, task_time="5s")
    assert "the task's time budget ran out" in export["reason"]
    assert (export["status"], len(world.of("draw")), len(world.of("answer"))) == ("partial", 1, 1)


def test_waiting_for_a_turn_is_not_work():
    began, wall = clock.now(), time.monotonic()
    with clock.stopped():
        time.sleep(0.2)
    assert (time.monotonic() - wall) - (clock.now() - began) >= 0.19


def test_the_daily_cap_holds_across_runs_and_workers_until_the_next_day(ledger, elsewhere, brief_with):
    brief = brief_with({"NIGHTDESK_DAILY_COST": "0.7", "TEMPORAL_ADDRESS": "x:1"})
    gateways = [Gateway(side.record(ledger.create(brief).id)) for side in (ledger, elsewhere) * 4]

    def attempt(gateway):
        try:
            return gateway.call(call(), lambda: time.sleep(0.05) or answer())
        except Wait as wait:
            return str(wait)

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(attempt, gateways))
    assert sorted(results) == ["midnight UTC: the daily cap of $0.7 is reached"] * 5 + ["ok"] * 3
    assert len(ledger.notices.new()) == 1
    with ledger.database.write() as connection:
        connection.execute(sa.update(schema.calls).values(started_at=schema.calls.c.started_at - 86400))
    assert [attempt(gateway) for gateway in gateways].count("ok") == 6


def test_a_workers_own_daily_cap_binds_every_client_and_no_price_is_never_free(ledger, brief_with):
    gateway = Gateway(ledger.create(brief_with({"NIGHTDESK_DAILY_COST": "100"})), Shared(daily_cost=0.3))
    gateway.call(call(), answer)
    with pytest.raises(Wait, match="daily cap"):
        gateway.call(call("b"), pytest.fail)
    with pytest.raises(OverBudget):
        gateway.call(Call("c", "model", "m", Spend(input_tokens=1, cost_usd=None)), pytest.fail)
    with pytest.raises(InputError, match="daily_cost cannot hold"):
        brief_with({"NIGHTDESK_DAILY_COST": "5", "NIGHTDESK_MODEL": "m", "NIGHTDESK_MODEL_URL": "http://127.0.0.1:1"})


@pytest.mark.parametrize("rate", [Rate(requests=3), Rate(tokens=700)])
def test_a_rate_limit_holds_across_runs_and_workers(ledger, elsewhere, brief_with, rate):
    shared, sent = Shared(rate_limits={"anthropic": rate}), []
    records = [side.record(ledger.create(brief_with()).id) for side in (ledger, elsewhere) * 4]

    def attempt(record):
        try:
            Gateway(record, shared).call(call(), lambda: sent.append(1) or answer())
        except Wait as wait:
            assert 0 < wait.seconds <= 60
            assert record.calls.attempts("model") == []

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(attempt, records))
    assert len(sent) == 3
    assert Gateway(records[0], shared).call(call("other", "openai:m"), answer) == "ok"
    with ledger.database.write() as connection:
        connection.execute(sa.update(schema.turns).values(at=schema.turns.c.at - 60))
    list(map(attempt, records))
    assert len(sent) == 6


def test_one_runs_retry_after_is_kept_by_all_but_spares_other_models(ledger, elsewhere, brief_with):
    def throttled():
        raise Throttled("throttled (HTTP 429)", 30)

    with suppress(Wait):
        Gateway(ledger.create(brief_with())).call(call(), throttled)
    other = Gateway(elsewhere.record(ledger.create(brief_with()).id))
    with pytest.raises(Wait, match="429"):
        other.call(call(), pytest.fail)
    assert other.call(call("b", "anthropic:fallback"), answer) == "ok"


def test_a_misspelt_rate_limit_is_refused(brief_with):
    with pytest.raises(InputError, match="'antropic' is neither"):
        brief_with({"NIGHTDESK_RATE_LIMITS__ANTROPIC__REQUESTS": "5"})


def test_three_failures_in_a_row_slow_a_run_and_three_more_pause_it(desk, world, hooks, monkeypatch, tmp_path):
    (tmp_path / "r.yaml").write_text("parallel: 3\nrounds: 1\nrespawns: 0\nfill_ins: 0")
    began, together, working = [], threading.Barrier(3), searching._connectors

    def broken(job):
        began.append(job.task.id)
        if len(began) <= 3:
            together.wait(60)
        elif len(began) >= 5:  # the first three may be reported one by one, which lets others in
            time.sleep(1)
        raise RuntimeError("a bug")

    monkeypatch.setattr(searching, "_connectors", broken)
    roles = [*ROLES, "academic_papers", "developer_sentiment", "social_pulse"]
    run_id = desk.start(
        env=world.web | {"NIGHTDESK_LIMITS__ATTEMPTS": "1"}, focus=roles, recipe=str(tmp_path / "r.yaml")
    )
    export = desk.finish(run_id)
    assert (export["status"], len(began)) == ("paused", 6)  # side by side, all eight would have begun
    assert "6 tasks failed in a row, the last with RuntimeError: a bug" in export["reason"]
    eventually(lambda: hooks.of("run.paused", run=run_id))
    monkeypatch.setattr(searching, "_connectors", working)
    desk.client.control.resume(run_id)
    assert desk.finish(run_id)["status"] == "partial"
