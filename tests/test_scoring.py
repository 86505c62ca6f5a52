"""Suites, variants, and the rules by which reports are scored and compared."""

import json
import random
import re
from datetime import UTC, datetime

import pytest

from nightdesk import settings
from nightdesk.documents.formats import extract
from nightdesk.domain.appraisal import Appraisal
from nightdesk.domain.claim import Check, Claim, Evidence
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.experiment import Experiment, Score, Trial, Variant, varied
from nightdesk.domain.paired import difference
from nightdesk.domain.recipe import Counts
from nightdesk.domain.report import Paragraph, Report, Section, Sentence
from nightdesk.domain.results import Results, standings
from nightdesk.domain.scoring import Outcome, gives, measure, quotes, states, tallies
from nightdesk.domain.source import Source
from nightdesk.domain.suite import Case, Expected, fingerprint
from nightdesk.errors import InputError, Misplaced
from nightdesk.reports import experiment as views
from nightdesk.reports import scorecard
from nightdesk.service.suites import read_suite
from nightdesk.service.variants import read_variant
from nightdesk.validating import validate
from tests.corpus import MEASURED, MEMORY, QUESTION
from tests.harness import ROOT

TARGET = "Heron is at most 5% slower with encryption turned on."
BREAD = "A sourdough starter needs to be fed with flour and water every day."
NOW = datetime.now(UTC)


def outcome(*said, checks=(), draft=None):
    """A report of these sentences. Each is a quote, or else a finding with the quotes that it cites."""
    snapshot = extract("\n\n".join((BREAD, TARGET, MEMORY, MEASURED)).encode(), "text")
    source = Source(
        id="s", snapshot=snapshot.id, url="file:///a", title="", retrieved_at=NOW, publisher="", private=True
    )
    claims, appraisals = [], {}
    for text in (BREAD, TARGET, MEMORY, MEASURED):
        start = snapshot.text.index(text)
        evidence = (Evidence(source_id="s", start=start, end=start + len(text), quote=text),)
        ids = {"id": text, "task": "", "specialist": "", "question": ""}
        claims.append(Claim(**ids, text=text, evidence=evidence, support="supported", method="quote"))
        standing = {"tag": "Likely", "probability": 0.75, "volatility": "stable", "verdict": "confirmed"}
        appraisals[text] = Appraisal(claim=text, support=evidence, origins={}, **standing)
    sentences = [
        Sentence(kind="quote", text=s, claims=[s])
        if isinstance(s, str)
        else Sentence(kind="finding", text=s[0], claims=s[1:])
        for s in said
    ]
    heading = Sentence(kind="label", text="Key rotation")
    report = Report(
        id="draft",
        answer=[Paragraph(sentences=sentences[:1])],
        sections=[Section(heading=heading, paragraphs=[Paragraph(sentences=sentences[1:])])],
    )
    return Outcome(
        "done", report, Dossier(claims, {"s": (source, snapshot)}, appraisals), checks, draft and report, claims
    )


@pytest.mark.parametrize(
    ("text", "fact", "expected"),
    [
        ("Keys are rotated by Plover without downtime.", "rotates keys without downtime", True),
        ("Heron does not support key rotation.", "Heron supports key rotation", False),
        ("Heron supports key rotation.", "Heron does not support key rotation", False),
        ("The wall held, and no house was flooded.", "wall held", True),
        ("Heron is fast. Plover supports rotation.", "Heron supports rotation", False),
        ("It came in Python 3.1.", "Python 3.10", False),
        ("It is unsafe.", "safe", False),
        ("超级碗在旧金山举行。", "旧金山", True),
    ],
)
def test_a_fact_is_stated_by_one_sentence_that_does_not_deny_it(text, fact, expected):
    assert states(text, fact) is expected


@pytest.mark.parametrize(
    ("text", "figure", "expected"),
    [
        ("It was 11% slower.", {"value": "10%"}, True),
        ("It was 11.1% slower.", {"value": "10%"}, False),
        ("It took 10 days.", {"value": "10%"}, False),
        ("It raised $18.5M.", {"value": "$18 million"}, True),
        ("It raised $18.", {"value": "$18 million"}, False),
        ("It holds 1,200 kWh.", {"value": "1200 kWh"}, True),
        ("It holds 1,200 litres.", {"value": "1200 kWh"}, False),
        ("It opened in 2019.", {"value": "2021"}, False),
        ("Plover costs $400. Heron costs $900.", {"value": "$400", "about": "Heron"}, False),
        ("PEP 80 sets a limit.", {"value": "79", "about": "PEP 80"}, False),
        ("It was 11% slower.", {"value": "10%", "tolerance": 0}, False),
    ],
)
def test_a_figure_counts_within_a_tenth_in_its_own_unit_and_sentence(text, figure, expected):
    assert gives(text, Expected(**figure)) is expected


def test_a_quote_counts_for_half_of_a_gold_passage_or_a_whole_sentence_of_it():
    assert quotes(f"So it was. {MEASURED.upper()}", MEASURED)
    assert quotes(MEMORY, f"{BREAD} {MEMORY} {MEASURED}")
    assert not quotes("With encryption turned on,", MEASURED)
    assert quotes(f"{MEASURED[28:]} So it was.", MEASURED)
    assert not quotes(MEASURED.replace("12%", "5%"), MEASURED)


@pytest.mark.parametrize(
    ("quote", "gold", "expected"),
    [
        ("It calls itself.", "Self", False),
        ("Indent by 14 spaces.", "4 spaces", False),
        ("The limit is 790.", "79", False),
        ("The limit is 79.", "79", True),
        ("It covers sub-classes.", "subclass", True),
        ("首都是北京市", "北京", True),
        ("他们使用Python语言", "Python", True),
    ],
)
def test_a_short_gold_passage_is_not_found_inside_a_word_or_a_number(quote, gold, expected):
    assert quotes(quote, gold) is expected


def test_a_report_is_scored_on_what_it_says_and_quotes():
    case = Case(
        question=QUESTION,
        facts=["memory use", ["key rotation", "rotates keys"]],
        wrong=["at most 5% slower"],
        figures=["13%", "$400"],
        gold=[["Nowhere is this sentence to be found in any of the documents.", MEASURED], BREAD],
        topics=["memory", "price"],
    )
    made = outcome(TARGET, TARGET, MEMORY, MEASURED)
    values, missed = measure(case, made)
    assert values == {
        "factual_accuracy": 1 / 3,  # a heading states nothing
        "numeric_accuracy": 0.5,
        "evidence_recall": 0.5,
        "evidence_drawn": 1,
        "gold_in_first_five": 1,
        "citation_support": 1,
        "unsupported_rate": 0,
        "draft_unsupported_rate": None,
        "coverage": 0.5,
        "answered": 1,
        "abstained": None,
        "failed": 0,
        "gold_rank": 3,
        "quoted_characters": len(TARGET + MEMORY + MEASURED),
    }
    assert missed[:2] == ["the fact “key rotation”", "the figure $400"]
    assert tallies(case, made)["Likely"].model_dump() == {"probability": 0.75, "claims": 3, "right": 2, "wrong": 1}


def test_padded_citations_and_unchecked_or_invented_sentences_count_against_a_report():
    sound, unchecked, invented = "Heron is 12% slower.", "Heron is slower by a lot.", "Heron is 40% slower."
    checks = [
        Check(id=place, subject=f"draft/{place}", outcome=result, by="checker", text=text)
        for place, result, text in (
            ("answer.0.0", "passed", sound),
            ("s0.0.0", "not_run", unchecked),
            ("s0.0.1", "passed", invented),
        )
    ]
    made = outcome((sound, MEASURED, BREAD), (unchecked, MEASURED), (invented, MEASURED), checks=checks, draft=True)
    values, _ = measure(Case(question=QUESTION), made)
    assert (values["citation_support"], values["unsupported_rate"]) == (3 / 4, 2 / 3)
    assert values["draft_unsupported_rate"] == 1 / 3
    assert values["factual_accuracy"] is values["evidence_recall"] is values["gold_in_first_five"] is None


@pytest.mark.parametrize("status", ["failed", "discarded", "no_evidence"])
def test_a_run_without_a_report_passes_nothing_and_only_no_evidence_abstains(status):
    values, _ = measure(Case(question=QUESTION, facts=["slower"], figures=["12%"], gold=[MEASURED]), Outcome(status))
    assert {values[name] for name in ("factual_accuracy", "numeric_accuracy", "evidence_recall", "answered")} == {0}
    assert values["citation_support"] is values["gold_rank"] is None
    values, _ = measure(Case(question=QUESTION, unanswerable=True, wrong=["faster"]), Outcome(status))
    assert values["abstained"] == (status == "no_evidence") == bool(values["factual_accuracy"])


def test_a_report_abstains_by_saying_that_it_has_no_direct_answer():
    made, case = outcome(BREAD), Case(question=QUESTION, unanswerable=True)
    assert measure(case, made)[0]["abstained"] == 0
    related = Outcome("done", made.report.model_copy(update={"direct": False}), made.dossier)
    assert measure(case, related)[0]["abstained"] == 1
    assert measure(Case(question=QUESTION), related)[0]["answered"] == 0


def test_five_pairs_show_nothing_however_they_fall_and_six_can():
    few, enough = (difference([(0, 1)] * count) for count in (5, 6))
    assert (few.mean, few.low, few.measurable) == (1, None, False)
    assert (enough.low, enough.high, enough.measurable) == (1, 1, True)
    assert not difference([(0, 1)] * 3 + [(1, 1)] * 97).measurable
    assert difference([(None, 1), (0.1 + 0.2, 0.3)]).model_dump(include={"pairs", "lower"}) == {"pairs": 1, "lower": 0}
    assert difference([(None, 1)]) is None


def test_the_interval_is_repeatable_and_agrees_with_students_on_normal_data():
    from scipy import stats

    chance = random.Random(1)
    pairs = [(0, chance.gauss(0.5, 1)) for _ in range(60)]
    found, reference = difference(pairs), stats.ttest_1samp([b for _, b in pairs], 0).confidence_interval()
    assert found == difference(pairs[::-1])
    assert (found.low, found.high) == pytest.approx(reference, abs=0.03)


def test_chance_is_seldom_taken_for_a_difference():
    chance = random.Random(2)
    lucky = [difference([(chance.random(), chance.random()) for _ in range(7)]).measurable for _ in range(1000)]
    assert 0.02 < sum(lucky) / len(lucky) < 0.07


def results(name, *columns, accepted=False, left_out=""):
    """Each column is a variant's values, for each question."""
    variants, count = [f"v{n}" for n in range(len(columns))], len(columns[0])
    scores = [
        Score(run=f"{variant}/{n}", case=str(n), variant=variant, status="done", values=values)
        for variant, column in zip(variants, columns, strict=True)
        for n, values in enumerate(column)
    ]
    scores[-1] = scores[-1].model_copy(update={"left_out": left_out})
    experiment = Experiment(
        id=name,
        purpose="eval" if len(columns) == 1 else "ablate",
        name="suite",
        cases=[Case(id=str(n), question="Why?") for n in range(count)],
        variants=[Variant(name=variant) for variant in variants],
        trials=[Trial(**score.model_dump(include={"run", "case", "variant"})) for score in scores],
        accepted=accepted,
        created_at=NOW,
    )
    return Results(experiment, scores)


def regressed(*history):
    found = standings([results(str(n), [values], **more) for n, (values, more) in enumerate(history)])
    return [[entry.metric for entry in standing.regressions] for standing in found.values()]


def test_a_fall_of_over_five_points_is_a_regression_until_it_is_mended_or_accepted():
    good, near, bad = ({"coverage": value} for value in (0.8, 0.75, 0.6))
    assert regressed((good, {}), (near, {})) == [[], []]
    assert regressed((good, {}), (bad, {}), (bad, {}), (good, {})) == [[], ["coverage"], ["coverage"], []]
    assert regressed((good, {}), (bad, {"accepted": True}), (bad, {})) == [[], ["coverage"], []]
    assert regressed((bad, {}), (good, {"left_out": "cancelled"}), (bad, {})) == [[], [], []]
    assert regressed(({"unsupported_rate": 0}, {}), ({"unsupported_rate": 0.1}, {}))[-1] == ["unsupported_rate"]


def test_tokens_regress_at_fifteen_percent_over_the_last_three_and_time_fails_nothing():
    usual = [({"tokens": tokens, "seconds": 1}, {}) for tokens in (90, 100, 110)]
    assert regressed(*usual, ({"tokens": 114, "seconds": 9}, {}))[-1] == []
    assert regressed(*usual, ({"tokens": 116}, {}))[-1] == ["tokens"]
    assert regressed(*usual[:2], ({"tokens": 500}, {}))[-1] == []


def test_an_ablation_says_what_differs_and_when_nothing_does():
    base = [{"coverage": n % 2, "tokens": 100} for n in range(14)]
    swapped = [{"coverage": 1 - n % 2, "tokens": 100} for n in range(14)]
    worse = [{"coverage": 0, "tokens": 50 + n} for n in range(14)]
    status = views.status_of(results("e", base, swapped, worse), None, None)
    assert [variant.verdict for variant in status.variants] == [
        "",
        "no measurable difference",
        "worse in coverage, and lower in tokens",
    ]
    assert "| Coverage | 0.50 | 0.00 | -0.50 |" in scorecard.render(status)
    status = views.status_of(results("e", base[:4], worse[:4], left_out="The budget was spent."), None, None)
    assert status.variants[1].verdict == "no measurable difference; it takes at least six questions to show one"
    assert (status.metrics["coverage"], status.left_out, status.exit_code) == (1 / 3, {"3": "The budget was spent."}, 3)


def written(folder, name, text, encoding="utf-8"):
    (path := folder / name).write_text(text, encoding)
    return str(path)


def test_yaml_and_json_give_the_same_suite(tmp_path):
    text = "Docs: my docs\r\nrubric: It is clear.\r\nquestions:\r\n- Question: Which?\r\n  facts: [3.10, [a b, c]]\r\n"
    text += "  figures: 12.50\r\n  gold:\r\n- Heron or Plover: which?\r\n- {question: Why, unanswerable: Yes}\r\n"
    same = (
        '{\n\t"docs": ["my docs"], "rubric": ["It is clear."], "questions": [\n\t{"question": "Which?", "gold": null,'
    )
    same += '"facts": [3.10, ["a b", "c"]], "figures": [{"value": 1.250e1}]}, "Heron or Plover: which?",'
    same += '{"question": "Why", "unanswerable": true}]}'
    first, second = (
        read_suite(written(tmp_path, "s.yaml", text, "utf-16")),
        read_suite(written(tmp_path, "s.json", same)),
    )
    assert first == second
    assert first.docs == [tmp_path / "my docs"]
    cases = first.suite.cases
    assert cases[0].facts == (("3.10",), ("a b", "c"))
    assert [(case.id, bool(case.rubric)) for case in cases] == [("1", True), ("2", True), ("3", False)]
    assert fingerprint(cases) == fingerprint(cases[::-1]) != fingerprint(cases[:2])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("s.yaml", "questions:\n- question: Why?\n  fact: x", "line 3: questions.fact: unknown key. Choose from id, q"),
        ("s.yaml", "question: Why?", "line 1: question: unknown key. Choose from name, "),
        ("s.yaml", "questions: []", "questions: there are none"),
        ("s.yaml", "questions:\n- {question: Why, figures: [lots]}", "'lots' must hold one amount"),
        ("s.yaml", "questions:\n- {question: Why, gold: [[]]}", "questions.gold: it is empty"),
        ("s.yaml", "questions:\n- {question: Why, unanswerable: true, facts: x}", "facts: an unanswerable question"),
        ("s.yaml", "questions:\n- {question: Why, id: 2}\n- How?", "line 3: questions.id: the id 2 is taken"),
        ("s.json", '{"questions": ["Why?", {"question": "?"}]}', "questions.2.question: it has no words"),
        ("s.json", '{"questions": [], "questions": []}', "the key questions is there twice"),
        ("s.yaml", "questions:\n- question: Why?\n  figures: [5%, $1,200]", "line 3: put $1,200 in quotes"),
        ("s.json", '{"questions": [', "is not JSON"),
        ("q.jsonl", '{"id": 1, "prompt": "Why?"}\n{"id": 2}', "line 2: a query of DeepResearch Bench has an `id` and"),
    ],
)
def test_a_bad_suite_is_refused_with_its_place(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read_suite(written(tmp_path, name, text))


def test_validate_knows_suites(tmp_path):
    good = written(tmp_path, "a.json", json.dumps({"questions": ["Why?"]}, indent="\t"))
    lost = written(tmp_path, "b.yaml", "docs: nowhere\nquestions: [Why]")
    found = list(validate(["starter", good, lost], settings.load({"NIGHTDESK_HOME": str(tmp_path)}, tmp_path)))
    assert [(verdict.kind, bool(verdict.error)) for verdict in found] == [("suite", False)] * 2 + [("suite", True)]


def test_all_that_the_shipped_suite_expects_is_in_its_documents():
    suite, (folder,), _ = read_suite("starter")
    text = "\n".join(extract(path.read_bytes(), "markdown").text for path in sorted(folder.iterdir()))
    lines = text.splitlines()
    for case in suite.cases:
        assert all(passage in text for group in case.gold for passage in group), case.id
        for group in (*case.facts, *case.wrong):
            assert any(states(line, fact) for line in lines for fact in group), group
        assert all(any(gives(line, figure) for line in lines) for figure in case.figures), case.id


def test_the_examples_in_the_manual_are_sound(tmp_path, brief_with):
    suite, variant = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/evaluation.md").read_text(), re.DOTALL)
    assert len(read_suite(written(tmp_path, "s.yaml", suite)).suite.cases) == 3
    brief = varied(brief_with(), read_variant(written(tmp_path, "lean.yaml", variant)))
    assert (brief.recipe.floors["quick"].sources, brief.recipe.floors["quick"].words) == (4, 800)
    assert brief.roles["documents"].instructions.startswith("Prefer")


def test_short_names_combine_into_one_variant(brief_with):
    variant = read_variant("No-Floors, specialists=2,no-reformulation,focus=web_trends+social_pulse,model=llama3:8b")
    recipe = varied(brief_with(), variant).recipe
    assert (recipe.specialists, recipe.reformulate, recipe.floors["deep"]) == (2, False, Counts())
    assert (variant.focus, variant.model) == (("web_trends", "social_pulse"), "llama3:8b")
    with pytest.raises(InputError, match="choose from no-adversary"):
        read_variant("no-adversery")
    for wrong in ({"overrides": {"steps": []}}, {"instructions": {"poet": "Rhyme."}}):
        with pytest.raises(Misplaced, match="choose from"):
            varied(brief_with(), Variant(name="v", **wrong))
