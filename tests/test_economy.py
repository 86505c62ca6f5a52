"""Work that a run leaves undone, and that what it does side by side stays correct."""

import gc
import threading
import time
from dataclasses import replace

import pytest

from nightdesk import clock
from nightdesk.checks.selection import Text
from nightdesk.checks.support import local_checker
from nightdesk.documents.formats import extract
from nightdesk.domain.plan import Lead
from nightdesk.research.questions import Questions
from nightdesk.research.ranking import Ranker
from nightdesk.store.index import Index
from tests import corpus, ledgers
from tests.scripted import Honest, claims


def sources(**texts):
    return {
        name: (ledgers.source().model_copy(update={"id": name}), extract(text.encode(), "markdown"))
        for name, text in texts.items()
    }


def test_a_growing_index_takes_each_source_once_even_after_a_failure():
    index, pages = Index(), sources(a=corpus.MEASURED, b=corpus.AGREES, c=corpus.MEMORY)
    index.grow({"a": pages["a"]})
    with pytest.raises(AttributeError):
        index.grow(pages | {"d": (pages["a"][0], None)})
    gc.collect()  # the failed writer, and its lock
    assert sorted(hit.source_id for hit in index.grow(pages).search("Heron encryption", 9)) == ["a", "b", "c"]


def read_by_the_ranker(*, seen, strict, search=corpus.QUESTION, question=corpus.QUESTION):
    others = {f"p{n}": f"The Heron mascot number {n} was drawn in blue ink." for n in range(30)}
    pages, read = sources(answer=corpus.MEASURED, other="Ciphers cost Heron an eighth of its throughput.", **others), []

    def relevance(pairs):
        read.extend(text for _, text in pairs)
        return [1.0] * len(pairs)

    ranker = Ranker(Questions([question], Index().grow(pages), lambda _: pages, relevance, strict), seen)
    return {p.source_id for p in ranker.score([(Lead(text=search), ranker.search(Lead(text=search)))])}, set(read)


def test_the_cross_encoder_is_spared_passages_that_share_few_words_with_the_question():
    assert len(read_by_the_ranker(seen=(), strict=True)[1]) == 32
    assert len(read_by_the_ranker(seen=(), strict=False)[1]) == 10
    later, _ = read_by_the_ranker(seen={"earlier"}, strict=False)
    assert ("answer" in later, len(later)) == (True, 2)


def test_a_passage_in_other_words_is_read_once_a_search_has_them():
    found, _ = read_by_the_ranker(seen={"earlier"}, strict=False, search="Heron mascot ink")
    assert len(found) >= 30


def test_evidence_on_a_claim_needs_fewer_of_its_words():
    claim = "Encryption makes Heron slower, and ciphers cost it much of its speed on small brokers."
    asked = "Why does encryption make Heron slower, and ciphers cost it much of its speed on small brokers?"
    search = "Heron mascot penguin walrus"  # which finds every page, and promises nothing
    found = [read_by_the_ranker(seen={"earlier"}, strict=False, search=search, question=q)[0] for q in (claim, asked)]
    assert ["other" in names for names in found] == [True, False]


@pytest.mark.parametrize(
    ("text", "support", "asks"),
    [
        (corpus.AGREES, "supported", True),
        (corpus.MEASURED.replace("12%", "40%"), "contradicted", True),
        (corpus.MEASURED.replace("12%", "40%").replace("Heron", "Plover"), "unsupported", False),
    ],
)
def test_the_adversary_asks_no_model_where_code_rules_out_both_verdicts(brief_with, models, text, support, asks):
    checker, asked = local_checker(brief_with(), models), []
    watched = replace(checker, infer=lambda pairs: asked.append(pairs) or checker.infer(pairs))
    assert watched.assess("", corpus.MEASURED, [Text(text)], strict=True, decisive=True).support == support
    assert bool(asked) == asks
    assert checker.assess("", corpus.MEASURED, [Text(text)], strict=True).support in (support, "partial")


def test_the_adversary_reads_once_what_is_beside_the_point(brief_with, models):
    checker, asked = local_checker(brief_with(), models), []
    watched = replace(checker, infer=lambda pairs: asked.extend(pairs) or checker.infer(pairs))
    text = Text(
        "Heron has a guide to encryption. A slower reader can follow it, as each step is turned into a picture."
    )
    statement = "Heron is slower with encryption turned on."
    assert watched.assess("", statement, [text], strict=True, decisive=True).support == "unsupported"
    assert len(asked) == 1
    assert checker.assess("", statement, [text], strict=True).support in ("unsupported", "partial")


@pytest.mark.lean
def test_sections_are_written_side_by_side_and_the_last_with_the_others_in_view(desk, world, docs):
    both = threading.Barrier(2, timeout=60)

    class Outliner(Honest):
        def analyse(self, prompt):
            parts = zip(("Speed", "Memory", "Advice"), claims(prompt), strict=False)
            return {
                "position": "Fine.",
                "sections": [{"heading": h, "purpose": f"On {h}", "claims": [c]} for h, c in parts],
            }

        def write(self, prompt):
            if "<section>Advice" not in prompt:
                both.wait()
            return super().write(prompt)

    world.model = Outliner()
    export = desk.run(env=world.llm | {"NIGHTDESK_MODEL_WINDOW": "128000"}, docs=docs)
    assert [s["heading"]["text"] for s in export["report_tree"]["sections"]] == ["Speed", "Memory", "Advice"]
    assert ["<already_written>" in asked.text for asked in world.of("write")] == [False, False, True]
    assert all("Advice: On Advice" in asked.text for asked in world.of("write")[:2])


def test_calls_side_by_side_keep_their_order_and_really_overlap():
    both = threading.Barrier(2, timeout=60)
    assert clock.side_by_side(lambda a, b: (both.wait(), a + b)[1], "ab", "cd", at_once=2) == ["ac", "bd"]


def test_calls_side_by_side_charge_the_clock_for_their_work_and_not_their_waiting(monkeypatch):
    seconds = [0.0]
    monkeypatch.setattr(clock, "time", type("Time", (), {"monotonic": staticmethod(lambda: seconds[0])}))
    monkeypatch.setattr(clock, "CORES", 2)
    monkeypatch.setattr(clock, "_waited", clock._Waited())
    turn = threading.Lock()

    def call(_):
        with clock.stopped():
            turn.acquire()
            seconds[0] += 100
        clock.count([1, 3])
        threading.Timer(0.01, turn.release).start()

    clock.side_by_side(call, range(4), at_once=2)
    assert clock.now() == 8


def test_an_error_among_calls_side_by_side_is_raised_once_none_is_running():
    begun, ended = threading.Event(), []

    def call(n):
        if n == 0:
            begun.wait(60)
            raise ValueError("first")
        begun.set()
        time.sleep(0.05)
        ended.append(n)

    with pytest.raises(ValueError, match="first"):
        clock.side_by_side(call, range(2), at_once=2)
    assert ended == [1]


def test_the_analyst_can_use_claims_that_it_sees_without_their_evidence(desk, world, tmp_path):
    class Wide(Honest):
        def analyse(self, prompt):
            further = [line.split()[0] for line in prompt.split("<more>\n")[1].split("\n</more>")[0].splitlines()]
            self.shown = len(claims(prompt)), len(further)
            return {"position": "It varies.", "sections": [{"heading": "Tests", "claims": further[:2]}]}

    lines = (f"With encryption turned on, Heron was {n}% slower than without it." for n in range(10, 46))
    (path := tmp_path / "tests.md").write_text("\n\n".join(lines))
    (tmp_path / "one.yaml").write_text("specialists: 1\nrounds: 1\nrespawns: 0\nfill_ins: 0\nescalations: 0")
    world.model = Wide()
    world.model.draw = lambda prompt: {
        "claims": [c | {"statement": c["quote"]} for c in Honest().draw(prompt)["claims"]]
    }
    recipe = str(tmp_path / "one.yaml")
    export = desk.run(env=world.llm, docs=[path], depth="standard", recipe=recipe, adversary=False)
    assert world.model.shown == (30, 6)
    assert len(claims(world.of("write")[0].text)) == 2
    assert export["report"].count("slower than without it") >= 2
