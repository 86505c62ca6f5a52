"""The red team, the ensemble, the bias audit and the judge: in a run's loop, and on their own."""

import pytest

from nightdesk.errors import InputError
from nightdesk.request import Request
from nightdesk.research import criticising
from tests import corpus
from tests.scripted import Honest, analysis, numbered
from tests.world import error

pytestmark = pytest.mark.lean(critics={"quick": ["red_team", "bias", "judge"]})

LEAP = "That is a price worth paying."
MENDED = "That may be worth paying, if messages are large."


def objection(prompt, text=LEAP, flaw="leap of logic", serious=True, reason="It assumes the reader's load."):
    number = numbered(prompt).get(text)
    return [{"sentence": number, "flaw": flaw, "reason": reason, "serious": serious}] if number else []


class Objecting(Honest):
    def critique(self, prompt):
        return {"objections": objection(prompt, reason="Gartnor found 87% fail.") if "red team" in prompt else []}


def top(export):
    return export["report"].partition("## Answer")[0]


def test_a_serious_objection_is_revised_and_read_again(desk, world, docs):
    class Mending(Objecting):
        def revise(self, prompt):
            assert "leap of logic" in prompt
            return {"fixes": [{"number": 1, "sentences": [analysis(MENDED, "C1")]}]}

    world.model = Mending()
    export = desk.run(env=world.llm, docs=docs)
    assert (export["status"], LEAP in export["report"], MENDED in export["report"]) == ("done", False, True)
    assert [len(world.of(step)) for step in ("critique", "revise", "bias", "judge")] == [2, 1, 2, 1]
    assert "coverage 8, accuracy 8, actionability 8, factuality 8" in export["report"]
    assert "The red team is the writer's own model" in export["report"]


def test_an_objection_that_is_never_met_ends_the_loop_and_is_stated_without_the_critics_words(desk, world, docs):
    world.model = Objecting()
    export = desk.run(env=world.llm, docs=docs)
    assert (export["status"], len(world.of("revise")), len(world.of("critique"))) == ("partial", 1, 1)
    assert "Serious objections remain, from the red team" in top(export)
    assert f"**Leap of logic, serious** (red team): “{LEAP}”" in export["report"]
    assert "Gartnor" not in export["report"]
    assert "Gartnor" in world.of("judge")[0].text


def test_a_writer_and_a_critic_who_never_agree_stop_after_three_revisions(desk, world, docs):
    class Stubborn(Honest):
        def critique(self, prompt):
            return {"objections": objection(prompt, next(text for text in numbered(prompt) if "paying" in text))}

        def revise(self, prompt):
            wording = f"That is {'really ' * len(world.of('revise'))}worth paying."
            return {"fixes": [{"number": 1, "sentences": [analysis(wording, "C1")]}]}

    world.model = Stubborn()
    export = desk.run(env=world.llm, docs=docs)
    assert (export["status"], len(world.of("revise")), len(world.of("critique"))) == ("partial", 3, 4)


@pytest.mark.parametrize("fault", ["error", "empty", "no such sentence", "crash"])
def test_a_crashed_critic_is_never_a_pass(desk, world, docs, monkeypatch, fault):
    stray = {"objections": [{"sentence": 99, "flaw": "framing", "reason": "", "serious": True}]}

    class Broken(Honest):
        def critique(self, prompt):
            return {"error": error(500, "Down"), "empty": {}, "no such sentence": stray, "crash": {"objections": []}}[
                fault
            ]

    world.model = Broken()
    if fault == "crash":
        monkeypatch.setattr(criticising, "counted_flaws", lambda _: 1 / 0)
    export = desk.run(env=world.llm, docs=docs)
    assert export["status"] == "partial"
    assert "The red team could not give its review" in top(export)
    assert desk.client.status(export["id"]).critics["red_team"] == "not_run"


def test_the_judges_gate_discards_with_reasons_unless_it_is_turned_off(desk, world, docs):
    class Unimpressed(Honest):
        def judge(self, prompt):
            return super().judge(prompt) | {"actionability": 6}

    world.model = Unimpressed()
    export = desk.run(env=world.llm, docs=docs, recipe="decision")
    assert (export["status"], export["report"]) == ("discarded", None)
    assert "6 of 10 for actionability, and it needs 7" in export["reason"]  # the claims are Speculative
    assert export["claims"]
    kept = desk.run(env=world.llm, docs=docs, recipe="decision", gate=False)
    assert kept["status"] == "done"
    assert "turned off with --no-gate" in kept["report"]


@pytest.mark.whole
def test_with_no_model_code_counts_what_it_can_and_the_rest_is_not_run(desk, docs):
    export = desk.run(docs=docs, depth="deep")
    outcomes = {(c["kind"], c["topic"], c["by"] == "code"): c["outcome"] for c in export["checks"]}
    assert export["status"] == "done"
    assert outcomes["red_team", "", True] == outcomes["bias", "hype", True] == "passed"
    assert {outcome for (kind, _, coded), outcome in outcomes.items() if not coded and kind != "counter"} == {"not_run"}
    assert sum(kind == "bias" for kind, *_ in outcomes) == 10
    assert all(f"{name}: not run" in export["report"] for name in ("Skeptic", "Regulator", "Practitioner", "Judge"))


def test_a_bias_failure_goes_back_for_revision_stands_at_the_top_and_with_strict_discards(desk, world, tmp_path):
    (tmp_path / "release.md").write_text("# Heron news\n\n" + "\n\n".join(corpus.RELEASE[:2]))
    options = {"docs": [tmp_path / "release.md"]}
    export = desk.run(env=world.llm, **options)
    assert "It fails the bias audit on vendor narrative" in top(export)
    assert "objection on vendor narrative" in world.of("revise")[0].text
    strict = desk.run(strict=True, **options)
    assert (strict["status"], "vendor narrative" in strict["reason"]) == ("discarded", True)


def test_critique_ranks_the_ensembles_objections_by_agreement_and_leaves_the_run_alone(desk, world, docs):
    class Divided(Honest):
        def critique(self, prompt):
            first = next(iter(numbered(prompt)))
            lone = objection(prompt, first, "framing", reason="It is 87% worse.") if "the regulator" in prompt else []
            return {"objections": [*lone, *objection(prompt, serious=False)]}

    before = desk.run(env=world.llm, docs=docs)
    world.model, world.asked = Divided(), []
    with desk.configured(world.llm | {"NIGHTDESK_CRITIC_MODEL": "ignored"}) as client:
        request = Request("", ensemble=True, bias=True, critic_model="one, two,three", critics_focus="the load")
        export = desk.finish(client.critique(before["id"], request))
    first, second = [line for line in export["report"].split("## Objections")[1].splitlines() if line[:1] == "-"][:2]
    assert "(red team, skeptic, regulator, practitioner)" in first
    assert "assumes the reader's load" in first
    assert ("(regulator)" in second, "87%" in second) == (True, False)
    assert {a.body["model"] for a in world.of("critique") if "red team" not in a.text} == {"one", "two", "three"}
    assert all("look hardest at: the load" in asked.text for asked in world.asked)
    assert {asked.kind for asked in world.asked} == {"critique", "bias", "judge"}
    assert desk.finish(before["id"]) == before


def test_critique_of_a_file_needs_no_model_and_fetches_nothing(desk, world, tmp_path):
    text = (
        f"# Plover\n\nPlover is a revolutionary, game-changing and unprecedented queue ([Plover]({world.url}/plover))."
        "\n\nIt carries 90% of all traffic. See how its s1 engine copes ([more](https://[your-domain]/s1))."
    )
    (tmp_path / "memo.md").write_text(text)
    with desk.configured(world.web) as client:
        report = desk.finish(client.critique(str(tmp_path / "memo.md"), Request("", bias=True)))["report"]
    assert "**Unsourced number, serious** (red team): “It carries 90% of all traffic.”" in report
    assert "| Hype | fail |" in report
    assert "| Survivorship | not run |" in report
    assert world.asked == []


def test_critique_names_what_it_cannot_find(desk, docs):
    nothing = desk.run("Which wine goes with fish?", docs=docs)["id"]
    for subject, cause in (("memo.md", "memo.md"), ("20260101-1", "no run"), (nothing, "no report")):
        with pytest.raises(InputError, match=cause):
            desk.client.critique(subject, Request(""))


def test_the_red_team_is_of_another_family_where_one_is_configured(brief_with):
    cast = brief_with({"NIGHTDESK_MODEL": "anthropic", "NIGHTDESK_TIERS__FAST": "openai:gpt-6-luna"}, depth="deep").cast
    assert cast["red_team"].models[0].provider == "openai"
    assert len({cast[critic].models[0] for critic in ("skeptic", "regulator", "practitioner")}) == 3
