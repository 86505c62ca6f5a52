"""Recipes, roles and templates of the user's own: their faults, their inputs, their conditions and their phases."""

import re
import threading

import pytest

from nightdesk import settings
from nightdesk.errors import InputError
from nightdesk.recipes import Library
from nightdesk.sources.families import CONNECTORS
from nightdesk.validating import validate
from tests import corpus
from tests.harness import ROOT, eventually
from tests.scripted import Honest, numbered

ENDING = """
  - {id: analyse, kind: analyse, depends_on: [%s]}
  - {id: write, kind: write, depends_on: [analyse]}
  - {id: check, kind: check, depends_on: [write]}
  - {id: publish, kind: publish, depends_on: [check]}
"""


def with_steps(*steps):
    names = ", ".join(re.findall(r"id: (\w+)", " ".join(steps)))
    return "steps:\n" + "\n".join(f"  - {{{step}}}" for step in steps) + ENDING % names


@pytest.fixture
def recipe(tmp_path):
    def write(text, name="r.yaml"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        return str(path)

    return write


@pytest.fixture
def fault(tmp_path, recipe):
    config = settings.load({"NIGHTDESK_HOME": str(tmp_path / "home")}, tmp_path)
    return lambda text, name="r.yaml": next(validate([recipe(text, name)], config)).error


ASKS = "kind: research, questions: [Why]"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (with_steps(f"id: a, {ASKS}, depends_on: [b]", f"id: b, {ASKS}, depends_on: [a]"), 2, "cycle.*a → b → a"),
        (with_steps(f"id: a, {ASKS}, depends_on: a"), 2, "cycle.*a → a"),
        (with_steps(f"id: a, {ASKS}", f"id: b, {ASKS}, depends_on: [z]"), 3, "no step 'z'"),
        (with_steps(f"id: a, {ASKS}", "id: b, kind: research, roles: [wizard]"), 3, "no role 'wizard'"),
        ("rounds: 2\nroles:\n  - web_trends\n  - wizard\n", 4, "no role 'wizard'"),
        ("rounds: 2\n\nparalel: 3\n", 3, "paralel: unknown key"),
        (with_steps(f"id: a, {ASKS}", f"id: b, {ASKS}, colour: red"), 3, "colour: unknown key"),
        ("rounds: 2\nrounds: 3\n", 2, "rounds is there twice"),
        ("rounds: 2\nparallel: many\n", 2, "valid integer"),
        ("rounds: 2\nsteps: [\n", 3, "expected"),
        ("floors: {quick: {}}", 1, "no entry for standard, deep"),
        ("steps: [{id: a, kind: plan}]", 1, "needs a step of kind write"),
        ("steps: [{id: a, kind: sing}]", 1, "should be 'plan'"),
        (with_steps("id: a, kind: research"), 1, "needs a step of kind plan"),
        (with_steps(f"id: a, {ASKS}, gates: [judge]"), 2, "cannot have the judge gate"),
        (with_steps(f"id: a, {ASKS}", f"id: a, {ASKS}"), 3, "id a is taken"),
        (with_steps(f"id: a, {ASKS}", f"id: b, {ASKS}").replace("[a, b]", "[a]"), 4, "must come after step b"),
        (with_steps("id: a, kind: research, questions: ['{topic}?']"), 2, "{topic} is not among the inputs"),
        (with_steps(f"id: a, {ASKS}, when: depth > 2"), 2, "no expression"),
        (with_steps(f"id: a, {ASKS}", f"id: b, {ASKS}, when: {{gate: floors}}"), 3, "with the floors gate"),
        ("inputs:\n  size: {choices: [s, m], default: xl}", 2, "choose from s, m"),
        ("rounds: 1\ntemplate: sonnet", 2, "no template 'sonnet'"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) and "\n" not in value else "",
)
def test_a_recipe_that_cannot_run_is_refused_with_file_line_and_cause(fault, text, line, cause):
    assert re.search(rf"r\.yaml, line {line}: .*{cause}", fault(text))


def test_a_date_that_yaml_cannot_read_is_refused(fault):
    assert "month must be" in fault("name: !!timestamp 2025-13-45")


def test_roles_and_templates_are_checked_too(fault):
    assert "line 2: connectors: there is no 'gopher'" in fault("instructions: Dig.\nconnectors: gopher", "roles/x.yaml")
    assert "line 2: tone: unknown key" in fault("instructions: Dig.\ntone: dry", "roles/x.yaml")
    assert "is taken" in fault("instructions: Dig.", "roles/writer.yaml")
    assert "line 2: sections.heading" in fault("sections:\n  - purpose: Why", "templates/x.yaml")
    assert "x.yaml, line 2" in fault("roles: [x]", "r.yaml")
    assert not fault("instructions: Dig.", "roles/x.yaml")


def test_all_that_is_shipped_can_run():
    library = Library(CONNECTORS)
    recipes = [library.recipe(name) for name in library.files("recipes")]
    assert {recipe.name for recipe in recipes} >= {"deep-research", "quick-scan", "fact-check", "decision", "applied"}
    assert all(recipe.description for recipe in recipes)
    assert all(library.template(name).description for name in library.files("templates"))


def test_steps_may_be_listed_in_any_order(brief_with, recipe):
    first, *steps = with_steps(f"id: a, {ASKS}").strip().split("\n")
    brief = brief_with(recipe=recipe("\n".join([first, *reversed(steps)])), memory=False)
    assert [step.id for step in brief.recipe.steps] == ["a", "analyse", "write", "check", "publish"]


@pytest.mark.usefixtures("hosted")
def test_a_recipe_a_role_and_a_template_copied_from_the_docs_run(shell, docs):
    files = re.findall(r"```yaml\n# (\S+\.yaml)\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)
    for name, text in files:
        (shell.folder / name).parent.mkdir(exist_ok=True)
        (shell.folder / name).write_text(text)
    assert len(files) == 3
    assert shell("validate", *(name for name, _ in files)).returncode == 0
    inputs = ("--input", "rivals=Plover", "--input", "legal=yes")
    status = shell.json("run", "Heron", "--recipe", files[0][0], *inputs, "--docs", *docs)
    export = shell.json("export", status["id"])
    assert status["status"] == "done"
    assert any(task["id"].startswith("licensing-") for task in export["plan"]["tasks"])
    assert "open licence" in export["report"]
    assert "$900 a month" in export["report"]


def test_validate_exits_2_and_run_starts_nothing(shell, recipe):
    path = recipe("roles: [wizard]")
    for done in (shell("validate", path), shell("run", "Why?", "--recipe", path)):
        assert (done.returncode, f"{path}, line 1" in done.stderr) == (2, True)
    assert shell("validate").returncode == 0
    assert shell.json("list") == []


INPUTS = (
    "inputs:\n  legal: {type: boolean}\n  size: {choices: [Small, Large], default: small}\n  who: {required: true}\n"
)
CONDITIONAL = INPUTS + with_steps(
    f"id: a, {ASKS}", f"id: law, {ASKS}, when: legal", f"id: big, {ASKS}, when: {{input: size, equals: large}}"
)


@pytest.mark.parametrize(
    ("inputs", "steps"), [({}, "a"), ({"legal": "yes"}, "a law"), ({"legal": "no", "size": "LARGE"}, "a big")]
)
def test_inputs_decide_which_steps_a_run_has(brief_with, recipe, inputs, steps):
    brief = brief_with(recipe=recipe(CONDITIONAL), inputs={"who": "me"} | inputs)
    assert [step.id for step in brief.recipe.steps_of("research")] == steps.split()


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [({}, "needs --input who"), ({"who": "me", "size": "xl"}, "choose from Small"), ({"whom": "me"}, "takes legal")],
)
def test_a_bad_input_is_refused(brief_with, recipe, inputs, cause):
    with pytest.raises(InputError, match=cause):
        brief_with(recipe=recipe(CONDITIONAL), inputs=inputs)


@pytest.mark.parametrize("is_answered", [True, False])
def test_a_step_runs_only_on_the_outcome_that_it_waits_for(desk, docs, recipe, is_answered):
    first = corpus.QUESTION if is_answered else "How deep can penguins dive?"
    text = with_steps(
        f"id: a, kind: research, questions: ['{first}'], gates: [evidence]",
        "id: b, kind: research, questions: ['What does Plover cost?'], depends_on: a, when: {gate: evidence}",
    )
    export = desk.run(docs=docs, recipe=recipe(text))
    assert export["status"] == "done"
    assert ("$900" in export["report"]) != is_answered
    assert ("The step b was skipped" in export["report"]) == is_answered


def test_a_recipe_with_no_evidence_gate_still_gives_no_report_without_evidence(desk, docs, recipe):
    export = desk.run(docs=docs, recipe=recipe(with_steps("id: a, kind: research, questions: [Do penguins dive]")))
    assert (export["status"], export["report"]) == ("no_evidence", None)


TWO = with_steps(
    "id: a, kind: research, questions: ['{question}']", "id: b, kind: research, questions: ['What does Plover cost?']"
)


@pytest.mark.parametrize("sequential", [False, True])
def test_independent_steps_run_side_by_side_unless_told_otherwise(desk, world, docs, recipe, sequential):
    both = threading.Event()
    world.intercept = lambda asked: (both.wait(3 if sequential else 60) and None) if asked.kind == "choose" else None
    run_id = desk.start(env=world.llm, docs=docs, recipe=recipe(TWO), sequential=sequential)
    eventually(lambda: len(world.of("choose")) == 2)
    both.set()
    desk.finish(run_id)
    first, second = world.of("choose")
    assert (second.arrived > first.answered) == sequential


def test_the_recipe_and_its_roles_are_frozen_into_the_run(desk, world, docs, recipe):
    recipe("instructions: Mind the marmots.", "roles/scout.yaml")
    path = recipe(with_steps("id: plan, kind: plan", "id: a, kind: research, roles: scout, depends_on: plan"))
    run_id = desk.start(env=world.llm, docs=docs, recipe=path, approve=["plan"])
    assert desk.finish(run_id)["status"] == "awaiting_approval"
    recipe("nonsense: [")
    recipe("nonsense: [", "roles/scout.yaml")
    desk.client.control.decide(run_id, "approve", version=1)
    assert desk.finish(run_id)["status"] == "done"
    assert "Mind the marmots." in world.of("draw")[0].text


def test_phases_run_part_of_a_recipe_and_the_report_says_so(desk, world, docs, brief_with):
    export = desk.run(env=world.llm, docs=docs, phases=["plan", "research"])
    assert {asked.kind for asked in world.asked} == {"plan", "choose", "draw"}
    assert (export["status"], "12% slower" in export["report"]) == ("partial", True)
    assert "--phases left out compute, analyse, write, check" in export["report"].partition("## Answer")[0]
    for phases, cause in ((["dance"], "choose from plan"), (["write"], "must name a step that finds evidence")):
        with pytest.raises(InputError, match=cause):
            brief_with(phases=phases)


def test_a_quick_scan_has_one_round_and_no_critics(desk, world):
    export = desk.run(env=world.web | world.llm, recipe="quick-scan", depth="")
    assert (export["status"], export["brief"]["depth"]) == ("done", "quick")
    assert len(world.of("choose")) == 2
    assert not world.of("critique", "bias", "judge")


def test_a_decision_is_registered_and_has_every_critic(brief_with):
    brief = brief_with(recipe="decision")
    assert "risk" in brief.registration.dimensions
    assert {"skeptic", "regulator", "practitioner", "bias"} <= set(brief.critics)


@pytest.fixture
def codebase(tmp_path):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/queue.py").write_text('"""Heron is slower with encryption turned on."""\nENCRYPTION = False\n')
    return tmp_path / "repo"


class Designer(Honest):
    def apply(self, prompt):
        return {"applications": [{"number": 1, "files": ["queue.py"], "experiment": "Turn it on and time it."}]}

    def critique(self, prompt):
        number = numbered(prompt)["Turn it on and time it."]
        return {
            "objections": [
                {"sentence": number, "flaw": "leap of logic", "reason": "It has no baseline.", "serious": False}
            ]
        }


def test_applied_research_scouts_first_and_its_critics_read_the_experiments(desk, world, codebase):
    world.model = Designer()
    export = desk.run(env=world.web | world.llm, recipe="applied", codebase=codebase, adversary=False)
    assert "(red team, practitioner): “Turn it on and time it.”" in export["report"]
    assert "Experiments to try" in export["report"]
    assert ["An earlier step found" in asked.text for asked in world.of("choose")[:3]] == [False, False, True]
    assert world.of("judge")


def test_applied_research_warns_before_spending_on_a_topic_that_does_not_fit(desk, world, codebase, brief_with):
    export = desk.run("How should sourdough be fed?", world.web | world.llm, recipe="applied", codebase=codebase)
    assert (export["status"], world.asked) == ("paused", [])
    assert "never mentions sourdough" in export["reason"]
    with pytest.raises(InputError, match="needs --codebase"):
        brief_with(recipe="applied")
