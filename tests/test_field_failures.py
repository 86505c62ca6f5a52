"""The ways in which research tools fail their users, each as a whole run."""

import json
import time

import pytest

from nightdesk.sources.connectors import searxng
from tests import corpus
from tests.corpus import MEASURED
from tests.harness import eventually
from tests.scripted import Honest, claims, finding, passages, prose, step_of
from tests.world import Reply, World, completion, error

pytestmark = pytest.mark.lean

MODEL_STEPS = ("plan", "choose", "draw", "analyse", "write", "answer", "revise")


def published(export, status="done"):
    assert export["status"] == status, export["reason"]
    assert "about 12% slower" in export["report"]
    return export["report"]


def first(count, kinds, reply):
    """An intercept that gives `reply` to the first requests of these kinds."""
    left = list(range(count))
    return lambda asked: reply if asked.kind in kinds and left and left.pop() is not None else None


@pytest.mark.parametrize("results", [[], ["/bread"]], ids=["nothing", "nothing relevant"])
@pytest.mark.whole
def test_an_empty_search_is_no_evidence_and_the_model_writes_nothing(desk, world, results):
    world.results = results
    export = desk.run(env=world.web | world.llm)
    assert (export["status"], export["report"]) == ("no_evidence", None)
    assert corpus.QUESTION in export["reason"]
    assert not world.of("analyse", "write", "answer")


def test_references_come_from_sources_that_were_read(desk, world):
    class Citing(Honest):
        def write(self, prompt):
            label = next(iter(claims(prompt)))
            return prose(finding("Heron is slower [7].", "C99"), finding("See doi:10.5555/12345.", label))

    cited = "Heron with encryption is slower, as shown at https://doi.invalid/10.5555/12345 by other teams."
    world.pages["/survey"] = Reply(corpus.html("A survey of Heron encryption", [cited]))
    world.model = Citing()
    report = published(desk.run(env=world.web | world.llm))
    assert "10.5555" not in report
    assert "[7" not in report


@pytest.mark.parametrize("wrap", ["```json\n{}\n```", "Sure! [1] Here it is: {} Anything else {{?"])
def test_json_in_a_fence_or_in_prose_is_read(desk, world, docs, wrap):
    world.model = lambda prompt: wrap.format(json.dumps(Honest()(prompt)))
    export = desk.run(env=world.llm, docs=docs)
    published(export)
    assert export["metrics"]["bad_replies"] == 0


@pytest.mark.parametrize("bad", ["[]", '{"queries": []}', '{"links": []}', "I cannot help with that."])
@pytest.mark.lean(rounds=2)
def test_a_bad_reply_is_repaired_then_the_fallback_is_asked_then_the_extractive_step(desk, world, docs, bad):
    world.intercept = lambda asked: completion(bad) if asked.kind == "choose" else None
    export = desk.run(env=world.llm | {"NIGHTDESK_FALLBACK_MODEL": "spare"}, docs=docs)
    published(export)
    tries = world.of("choose")
    assert [asked.body["model"] for asked in tries[:7]] == [*["scripted"] * 3, *["spare"] * 3, "scripted"]
    assert "could not be used" in tries[1].text
    rounds = len(tries) // 6
    assert export["metrics"] | {"work_seconds": 0} == {
        "bad_replies": 6 * rounds,
        "model_fallbacks": rounds,
        "extractive_fallbacks": rounds,
        "respawns": 0,
        "work_seconds": 0,
    }


@pytest.mark.whole
def test_reasoning_never_reaches_a_query_a_claim_or_a_report(desk, world, docs):
    decoy = 'SECRET {"queries": [{"text": "SECRET"}], "claims": [{"quote": "SECRET", "statement": "SECRET"}]}'
    forms = {
        "plan": lambda reply: f"<think>{decoy}</think>{reply}",
        "choose": lambda reply: f"{decoy}</think>{reply}",
        "draw": lambda reply: f"{reply}<think>{decoy}",
        "write": lambda reply: reply.replace('"text": "', '"text": "<think>SECRET</think>'),
    }
    world.model = lambda prompt: forms.get(step_of(prompt), str)(json.dumps(Honest()(prompt)))
    export = desk.run(env=world.llm, docs=docs)
    published(export)
    assert "SECRET" not in json.dumps(export)
    assert export["metrics"]["extractive_fallbacks"] == 0


@pytest.mark.drill
def test_a_huge_page_is_ranked_and_packed_to_a_small_window(desk, world):
    filler = [
        f"Entry {n} of the garden diary notes that the roses were watered and the hedge was cut. " * 9
        for n in range(6500)
    ]
    world.pages = {"/huge": Reply(corpus.html("Heron diary", [*filler[:4000], MEASURED, *filler[4000:]]))}
    assert len(world.pages["/huge"].content) > 5_000_000
    published(desk.run(env=world.web | world.llm, focus=["web_trends"]))
    assert max(len(asked.text) // 3 + asked.body["max_tokens"] for asked in world.of(*MODEL_STEPS)) <= 8192


@pytest.mark.drill
def test_200_claims_are_packed_caveats_first_and_written_by_section(desk, world, tmp_path):
    class Thorough(Honest):
        def draw(self, prompt):
            drawn = [{"quote": text, "statement": text, "caveat": " 7% " in text} for text in passages(prompt)]
            return {"claims": drawn}

        def analyse(self, prompt):
            labels = list(claims(prompt))
            return {"position": "", "sections": [{"heading": h, "claims": labels[n::3]} for n, h in enumerate("abc")]}

    for n in range(200):
        (tmp_path / f"site-{n}.txt").write_text(f"With encryption turned on, Heron was {n + 1}% slower at site {n}.")
    (tmp_path / "all.yaml").write_text("rounds: 9\nfloors: {quick: {}, standard: {}, deep: {quotes: 200}}")
    world.model = Thorough()
    export = desk.run(env=world.llm, docs=[tmp_path], depth="deep", recipe=str(tmp_path / "all.yaml"))
    assert len(export["claims"]) == 200
    shown = list(claims(world.of("analyse")[0].text).values())
    assert len(shown) < 200
    assert " 7% " in shown[0]
    assert len(world.of("write")) == 3
    assert max(len(asked.text) // 3 + asked.body["max_tokens"] for asked in world.of(*MODEL_STEPS)) <= 8192


def test_retry_after_is_obeyed_and_uses_no_attempts(desk, world, docs):
    world.intercept = first(4, ["plan"], error(429, "Slow down", Retry_After=1))
    export = desk.run(env=world.llm, docs=docs)
    published(export)
    tries = world.of("plan")
    assert len(tries) == 5
    assert tries[4].arrived - tries[0].arrived >= 4
    assert export["metrics"]["extractive_fallbacks"] == 0


def test_a_request_over_the_per_minute_limit_is_shrunk(desk, world, docs):
    refusal = error(429, "Request too large for m on tokens per min (TPM): Limit 900", "rate_limit_exceeded")
    world.intercept = lambda asked: refusal if len(passages(asked.text)) > 1 else None
    export = desk.run(env=world.llm, docs=docs)
    published(export)
    assert max(len(passages(asked.text)) for asked in world.of("draw")) > 1
    assert export["metrics"]["extractive_fallbacks"] == 0


THROTTLES = [Reply(status=202), Reply({"results": [], "unresponsive_engines": [["brave", "too many requests"]]})]


@pytest.mark.parametrize("throttle", THROTTLES, ids=["202", "engines down"])
@pytest.mark.whole
def test_a_throttled_search_is_waited_for(desk, world, throttle):
    world.intercept = first(25, ["search"], throttle)
    export = desk.run(env=world.web)
    published(export)
    assert all(query["hits"] for query in export["queries"])


def test_endless_throttling_is_a_failure_not_an_absence_of_evidence(desk, world):
    world.intercept = lambda asked: Reply(status=429, headers={"Retry-After": 86400})
    export = desk.run(env=world.web)
    assert export["status"] == "failed"
    assert "throttled" in export["reason"]


@pytest.mark.parametrize(
    ("refusal", "reason"),
    [(error(429, "You exceeded your quota", "insufficient_quota"), "credit"), (error(401, "Revoked"), "rejected")],
)
def test_losing_credit_or_the_key_pauses_and_resume_goes_on(desk, world, docs, refusal, reason):
    world.intercept = lambda asked: refusal if asked.kind == "draw" else None
    run_id = desk.start(env=world.llm, docs=docs)
    paused = desk.finish(run_id)
    assert paused["status"] == "paused"
    assert reason in paused["reason"]
    world.intercept = lambda asked: None
    desk.client.control.resume(run_id)
    published(desk.finish(run_id))
    assert len(world.of("plan")) == 1


def test_a_key_that_is_bad_from_the_start_fails_at_once(desk, world, docs):
    world.intercept = lambda asked: error(401, "Incorrect key")
    export = desk.run(env=world.llm, docs=docs)
    assert export["status"] == "failed"
    assert len(world.asked) == 1


def test_when_one_specialist_throws_the_others_finish(desk, world, monkeypatch):
    def broken(reply, parse=searxng.json_object):
        if b"explode" in reply.body:
            raise RuntimeError("a bug")
        return parse(reply)

    monkeypatch.setattr(searxng, "json_object", broken)
    world.intercept = lambda asked: Reply("explode") if "funding round" in asked.text else None
    export = desk.run(env=world.web, focus=["web_trends", "funding_activity"])
    report = published(export, "partial")
    assert "funding activity specialist (funding_activity-1) failed" in report.partition("## Answer")[0]
    assert "a bug" in json.dumps(export["plan"])


@pytest.mark.whole
def test_a_model_that_repeats_itself_ends_with_each_thing_said_once(desk, world, docs):
    class Stuck(Honest):
        def draw(self, prompt):
            return {"claims": [{"quote": MEASURED, "statement": MEASURED}] * 500}

        def write(self, prompt):
            return {"paragraphs": prose(*[finding(MEASURED, "C1")] * 50)["paragraphs"] * 50}

    world.model = Stuck()
    body = published(desk.run(env=world.llm, docs=docs)).split("## What was measured")[1].split("## Method")[0]
    assert body.count(MEASURED) == 1
    assert len(world.asked) < 15


def test_servers_that_trickle_are_cut_off(desk, world):
    world.pages["/roadmap"].drip = 1
    world.intercept = lambda asked: Reply(" " * 999, drip=1) if asked.kind == "plan" else None
    limits = {"NIGHTDESK_TIMEOUTS__PAGE_REQUEST": "2", "NIGHTDESK_TIMEOUTS__MODEL_REQUEST": "2"}
    export = desk.run(env=world.web | world.llm | limits)
    published(export)
    assert "no complete reply in 2 s" in export["inaccessible"][0]["cause"]
    assert export["usage"]["estimated_calls"] == 1


def test_a_reply_cut_off_at_the_limit_is_never_published_as_complete(desk, world, docs):
    whole_so_far = json.dumps(prose(finding("Heron is slower when encrypted.", "C1")))
    world.intercept = lambda asked: completion(whole_so_far, "length") if asked.kind == "write" else None
    report = published(desk.run(env=world.llm, docs=docs), "partial")
    assert "when encrypted" not in report
    assert "The model failed during the writing" in report.partition("## Answer")[0]


def test_readable_text_is_kept_and_a_file_with_none_is_named(desk, tmp_path):
    (tmp_path / "torn.pdf").write_bytes(corpus.pdf([["A cover\\000 page."], None, [MEASURED]]))
    (tmp_path / "scan.pdf").write_bytes(corpus.pdf([[]]))
    report = published(desk.run(docs=[tmp_path]))
    assert "torn.pdf#page=3), page 3" in report
    assert "scan.pdf: it has no text layer" in report


@pytest.mark.drill
def test_history_stays_small_over_hundreds_of_sources_and_calls(desk, world, tmp_path, history):
    class Restless(Honest):
        def choose(self, prompt):
            return {"queries": [{"text": f"Heron encryption {time.monotonic_ns()}"}]}

        def draw(self, prompt):
            return {"claims": [{"quote": text, "statement": text} for text in passages(prompt)]}

    def fresh(asked):
        if asked.kind == "search":
            return Reply({"results": [{"url": f"{world.url}/{id(asked)}{n}"} for n in range(2)]})
        text = f"With encryption turned on, Heron was {asked.path[1:]}% slower than without it."
        return Reply(corpus.html("Heron", [text, *corpus.PAGES["bread"][1]])) if asked.kind == "page" else None

    world.intercept, world.model = fresh, Restless()
    (tmp_path / "wide.yaml").write_text("attacks: 1\nfloors: {quick: {sources: 60}, standard: {}, deep: {}}")
    roles = ["web_trends", "tech_landscape", "market_analysis", "social_pulse", "academic_papers"]
    export = desk.run(env=world.web | world.llm, recipe=str(tmp_path / "wide.yaml"), focus=roles)
    assert len(export["sources"]) > 100
    assert export["usage"]["model_calls"] > 100
    assert export["metrics"]["respawns"] == 15
    for workflow_id in (export["id"], f"{export['id']}/web_trends-1"):
        events = history(workflow_id).events
        assert len(events) < 500
        assert max(event.ByteSize() for event in events) < 2000
        assert not any(b"Heron" in event.SerializeToString() for event in events)


WALLS = {
    "a cookie wall": ["Before you continue", "We use cookies to show how much slower Heron is with encryption."],
    "a login page": ["Heron encryption", "Sign in to continue reading how much slower Heron is with encryption on."],
    "a bot check": ["Just a moment...", "Checking your browser before showing Heron encryption speed results."],
}


@pytest.mark.parametrize("kind", WALLS)
def test_a_wall_is_inaccessible_and_never_quoted_or_counted(desk, world, kind):
    world.pages["/wall"] = Reply(corpus.html(WALLS[kind][0], WALLS[kind][1:]))
    export = desk.run(env=world.web)
    published(export)
    assert [kind in entry["cause"] for entry in export["inaccessible"]] == [True]
    assert not any(source["url"].endswith("/wall") for source in export["sources"])


@pytest.mark.parametrize("before", ["search", "robots", "page", "draw"])
@pytest.mark.lean(rounds=3, respawns=3)
def test_when_the_network_drops_the_run_says_so_and_goes_on_unaided(desk, world, before):
    def drop(asked):
        if asked.kind == before and not dropped:
            dropped.append(world.stop())

    dropped = []
    world.intercept = drop
    env = world.web | world.llm | {"NIGHTDESK_TIERS__STRONG": "not yet called"}
    run_id = desk.start(env=env, focus=["web_trends"], max_time="60s")
    eventually(lambda: "cannot connect" in desk.client.status(run_id).waiting)
    time.sleep(2)  # many times what the error attempts would last
    assert desk.client.status(run_id).status == "running"
    world.start()
    export = desk.finish(run_id)
    published(export)
    assert export["inaccessible"] == []
    assert export["metrics"]["respawns"] == export["metrics"]["extractive_fallbacks"] == 0


@pytest.mark.lean(rounds=3, adversary=True)
def test_a_connector_that_dies_is_routed_around_while_another_answers(desk, world):
    def answer_once(asked):
        if len(dying.asked) == 1:
            dying.stop()
        return Reply({"query": {"search": []}})

    dying = World()
    dying.intercept = answer_once
    export = desk.run(
        env=world.web | {"NIGHTDESK_SOURCES": "searxng,wikipedia", "NIGHTDESK_URLS__WIKIPEDIA": dying.url}
    )
    assert corpus.MEASURED in export["report"]
    assert "The wikipedia connector failed" in export["report"]


@pytest.mark.parametrize("service", ["web", "llm"])
@pytest.mark.lean(respawns=3)
def test_being_offline_from_the_start_is_said_at_once(desk, world, docs, service):
    world.stop()
    export = desk.run(env=getattr(world, service), docs=docs if service == "llm" else [])
    assert export["status"] == "failed"
    assert "cannot connect" in export["reason"]
    assert export["metrics"]["respawns"] == 0
