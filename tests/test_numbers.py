"""Numbers checked by code: the statistics, the finding of their inputs, the sandbox, and `compute`."""

import json
import math
import random
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from nightdesk import computing
from nightdesk.checks import sandbox
from nightdesk.checks.numbers import Recomputing
from nightdesk.documents.formats import extract
from nightdesk.domain import calculations, instruments
from nightdesk.domain.calculations import Input, Stated
from nightdesk.domain.operands import Place
from nightdesk.domain.series import Series
from nightdesk.errors import InputError, Miscalculation
from nightdesk.reports.bundle import audit
from tests.scripted import Honest

GREW = "Heron's paying customers grew 60% last year, from 100 to 140."


@pytest.mark.parametrize("seed", range(20))
def test_fits_agree_with_scipy(seed):
    dice = random.Random(seed)
    days = sorted(dice.sample(range(900), dice.randint(3, 80)))
    values = [math.exp(dice.gauss(8 + day * (seed - 10) / 3000, 0.3)) for day in days]
    points = tuple((date(2024, 1, 1) + timedelta(day), value) for day, value in zip(days, values, strict=True))
    result = calculations.trend(Series(name="n", points=points)).result
    line, curve = stats.linregress(days, values), stats.linregress(days, np.log(values))
    assert (result["slope"], result["r2"]) == pytest.approx((line.slope, line.rvalue**2))
    assert result["intercept"] == pytest.approx(line.intercept + line.slope * days[0])
    assert (result["exponential_rate"], result["exponential_r2"]) == pytest.approx((curve.slope, curve.rvalue**2))
    assert result["noise"] == (max(line.rvalue**2, curve.rvalue**2) < 0.5)


@pytest.mark.parametrize(("k", "n"), [(0, 10), (10, 10), (1, 1), (53, 85), (620, 1000), (3, 100_000)])
def test_wilson_intervals_agree_with_scipy(k, n):
    low, high = stats.binomtest(k, n).proportion_ci(method="wilson")
    assert instruments.wilson(100 * k / n, n) == pytest.approx((100 * low, 100 * high), abs=1e-9)


def test_monte_carlo_agrees_with_scipy_and_is_seeded():
    def p(*inputs, **options):
        result = computing.on_figures("montecarlo", computing.Figures(inputs=inputs, **options))[0].result
        return result["p10"], result["p50"], result["p90"]

    assert p("a=100..200..500") == pytest.approx(stats.triang(0.25, 100, 400).ppf([0.1, 0.5, 0.9]), rel=0.02)
    assert p("a=10..20", "b=3", formula="a * b") == pytest.approx(stats.uniform(30, 30).ppf([0.1, 0.5, 0.9]), rel=0.02)
    assert p("a=1..2", "b=1..2") == p("a=1..2", "b=1..2") != p("a=1..2", "b=1..2", seed=1)
    sample = [random.Random(n).random() for n in range(37)]
    assert instruments.percentiles(sample) == pytest.approx(stats.scoreatpercentile(sample, [10, 50, 90]))


def outcomes(markdown):
    snapshot = extract(markdown.encode(), "markdown")
    said = [s for b in snapshot.blocks if b.kind != "row" for s in Place("s", snapshot, b.start, b.end).sentences()]
    made = [calculation for sentence in said for calculation in Recomputing(sentence, sentence, 0.05).all()]
    assert all(snapshot.text[e.start : e.end] == e.quote for calculation in made for e in calculation.evidence)
    return [calculation.outcome for calculation in made]


TABLE = "\n\n| Measure | 2023 | 2024 |\n|---|---|---|\n| Revenue | 100 | 140 |\n| Costs | 50 | 80 |\n"
BY_YEAR = "\n\n| Year | Users | Staff |\n|---|---|---|\n| 2023 | 100 | 5 |\n| 2024 | 140 | 8 |\n"
CHANGES = [
    "Revenue grew {}, from 100 to 140.",
    "Revenue grew {} from $100 million to $140 million.",
    "Revenue grew {} to $140M, up from $100M.",
    "Sales rose by {}, from 100 to 140 million euros.",
    "Revenue was $140 million in 2024, up {} from $100 million in 2023.",
    "Revenue grew {}. It was 100 in 2023 and 140 in 2024.",
    "In 2023 Acme had 100 customers. In 2024 it had 140 customers. The customer base grew {}.",
    "The company sold 100 units in 2023 and 140 units in 2024, so sales grew {}.",
    "Acme's revenue grew {} year over year, from $100 million in 2023 to $140 million in 2024.",
    "The figures were 100 and 140: it grew {}.",
    "Users went from 100 to 140, a {} increase.",
    "Users rose from 100 to 140, an increase of {}.",
    "Revenue grew {} to 140, compared with 100 a year earlier.",
    "Revenue was 100 last year. This year it grew {} to 140.",
    "Revenue grew {} in 2024." + TABLE,
    "Users grew {}." + BY_YEAR,
    "Revenue grew {}.\n\nRevenue was $100 in 2023 and $140 in 2024.",
    "Revenue grew {} from $100 million a year ago to $140 million.",
    "Revenue is {} higher, at $140 million versus $100 million.",
    "Latency fell {}, from 1 s to 600 ms.",
]


@pytest.mark.parametrize("text", CHANGES)
def test_a_change_that_its_figures_do_not_give_is_flagged(text):
    assert (outcomes(text.format("60%")), outcomes(text.format("40%"))) == (["failed"], ["passed"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Revenue fell 40%, from 100 to 140.", ["failed"]),
        ("Revenue grew more than 30%, from 100 to 140.", ["passed"]),
        ("Revenue grew 41%, from 100 to 140.", ["passed"]),
        ("Revenue grew 43%, from 100 to 140.", ["failed"]),
        ("Revenue grew 12%, from $1.2 billion to $1.4 billion.", ["warned"]),
        ("Revenue grew 10% a year, from 100 in 2020 to 146 in 2024.", ["passed"]),
        ("Revenue grew 46% a year, from 100 in 2020 to 146 in 2024.", ["failed"]),
        ("Revenue grew 60%, from 100 to 160, while costs rose 50%, from 50 to 60.", ["passed", "failed"]),
        ("It is 3x faster, at 40 ms against 120 ms.", ["passed"]),
        ("It is five, or 5 times faster: 0.5 seconds against 250 ms.", ["failed"]),
        ("Heron is 3x faster than Plover: Heron took 100 ms and Plover took 300 ms.", ["passed"]),
        ("Heron is 3x faster than Plover: Heron took 300 ms and Plover took 100 ms.", ["failed"]),
        ("Revenue grew 40% in 2021. It was 100 in 2022 and 140 in 2023.", []),
        ("Revenue did not grow 40%. It was 100 in 2022 and 140 in 2023.", []),
        ("In a survey of 2,000 developers, 45% of developers said so.", ["passed"]),
        ("In a survey of 2,000 developers, 45% of Rust users said so.", []),
        ("A survey of 50 states found that 62% of adults agree.", []),
        ("We saw errors in 30 of 120 runs (25%).", ["passed"]),
        ("We saw errors in 30 of 120 runs (45%).", ["failed"]),
        ("In a survey of 85 developers, 62% of respondents preferred it.", ["warned"]),
        ("We surveyed 1,200 developers.\n\nAmong respondents, 62% said that they prefer it.", ["passed"]),
    ],
)
def test_other_figures_are_recomputed(text, expected):
    assert outcomes(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Revenue grew 60% to $140 million, with a profit of $20 million.",
        "Revenue grew 60%, while profit rose from $10 million to $12 million.",
        "Revenue grew 60%. Costs went from 100 to 140.",
        "Acme's revenue grew 60%. Bolt's revenue went from 100 to 140.",
        "Sales grew 60%, with 100 stores in France and 140 stores in Spain.",
        "Revenue grew 60% in 2024 to $140 million, and it expects $200 million in 2025.",
        "Revenue grew 60% a month, from 100 to 1,050.",
        "Revenue grew 60% a year, from 100 to 410.",
        "Revenue grew 60% in 2024. It was 10 in 2019 and 140 in 2024.",
        "Its share rose to 60%, from 100 to 140 seats.",
        "Its share rose 4%, from 10% to 14%.",
        "Throughput rose 10-15% from Python 3.11 to Python 3.12.",
        "Speed improved by up to 60%, from 100 to 140 requests.",
        "Revenue grew 60% in 2019." + TABLE,
        "It is 3x faster on 4 servers than on 8 servers.",
        "Of the budget, 45% went to 30 of 120 teams.",
        "Revenue grew 60%. Plans cost from $10 to $14.",
        "Revenue grew 60%. The event runs from 10 to 14 March.",
        "The diet would reduce deaths by 76%. With the diet, life is longer by 8.1 and 4.8 years.",
        "Doses were increased by 14%. They were taken from 6 clinics for type 2 diabetes.",
        "Throughput increased 40% when the batch size went from 16 to 64.",
        "Heron is 10x faster than Plover, with p50 of 2 ms and p99 of 9 ms.",
        "Revenue grew 25% year over year to $50 million, up from $45 million last quarter.",
        "Sales rose 10% in 2023, when the company expanded from 100 to 140 stores.",
        "Acme is 5x cheaper than its rivals, with plans at $10 and $25.",
        "Acme's revenue rose 30% to $13 million, compared with $50 million for Bolt.",
        "Costs were 61% lower at night (7 pm to 7 am).",
        "Cases rose 60% between 1977-80 and 1981-84.",
        "Given use in the prior 3 years, there was a 71% reduction in risk (odds ratio, 0.29).",
        "Usage grew 60% among people aged from 18 to 24.",
    ],
)
def test_figures_that_are_about_something_else_flag_nothing(text):
    assert "failed" not in outcomes(text)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("while True:\n    pass", "time limit"),
        ("x = []\nwhile True:\n    x.append('x' * 10_000_000)", "(?i)memory"),
        ("def f():\n    return f()\nf()", "(?i)recursion"),
        ("import socket", "socket"),
        ("import subprocess", "subprocess"),
    ],
)
def test_the_sandbox_stops_what_would_not_end_or_would_reach_out(code, cause):
    with pytest.raises(Miscalculation, match=cause):
        sandbox.run(code, {})
    assert sandbox.run("a + 1", {"a": 1}) == 2


def test_the_sandbox_has_no_files_and_no_environment(tmp_path, monkeypatch):
    (tmp_path / "mine.txt").write_text("7")
    monkeypatch.setenv("MINE", "7")
    reads = [
        "open(path).read()",
        "from pathlib import Path\nPath(path).write_text('8')",
        "import os\nos.environ['MINE']",
    ]
    for code in reads:
        with pytest.raises(Miscalculation):
            sandbox.run(code, {"path": str(tmp_path / "mine.txt")})
    assert (tmp_path / "mine.txt").read_text() == "7"


@pytest.mark.parametrize(
    ("code", "cause"),
    [("60 + 0 * (a + b)", "does not depend"), ("a + b - 177", "177"), ("[a, b]", "number"), ("a +", "not Python")],
)
def test_a_models_calculation_that_would_check_nothing_is_refused(code, cause):
    inputs, stated = [Input(name="a", value=100), Input(name="b", value=137)], Stated(figure=Input(name="s", value=60))
    with pytest.raises(Miscalculation, match=cause):
        sandbox.proposed(code, inputs, stated, "a model", 0.05)


def test_compute_trend_prints_the_slope_for_each_day_and_starts_nothing(shell, tmp_path):
    (tmp_path / "data.csv").write_text("Datum;Wert\r\n01.01.2025;10,5\r\n15.01.2025;17,5\r\n29.01.2025;24,5\r\n")
    found = shell.json("compute", "trend", "--data", "data.csv")
    assert (found["slope"], found["r2"]) == pytest.approx((0.5, 1))
    assert "Rising by 0.5 a day" in shell("compute", "trend", "--data", "data.csv").stdout
    assert shell.json("compute", "recompute", "--claim", GREW)["flagged"] is True
    assert not shell.home.exists()
    for arguments, cause in (
        (["median", "--claim", "x"], "montecarlo"),
        (["trend"], "--data"),
        (["trend", "--data", "no.csv"], "no.csv"),
    ):
        done = shell("compute", *arguments)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_each_row_of_a_file_is_computed(tmp_path):
    (path := tmp_path / "rows.csv").write_text("Name,Before,After,Stated\nA,100,140,60%\nB,50,60,20%\n")
    assert [c.outcome for c in computing.on_figures("recompute", computing.Figures(path))] == ["failed", "passed"]
    path.write_text("name,low,likely,high\nseats,100,100,100\nunit price,2,2,2\n")
    assert (
        computing.on_figures("montecarlo", computing.Figures(path, formula="seats * unit_price"))[0].result["p50"]
        == 200
    )
    timed = computing.Figures(inputs=["baseline=1.2 s", "candidate=400ms", "stated=3x"])
    assert computing.on_figures("benchmark", timed)[0].result["computed"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("method", "inputs", "cause"),
    [
        ("recompute", ["before=0", "after=3"], "before must be above zero"),
        ("recompute", ["before=1,5", "after=3"], "'1,5' is not a number"),
        ("recompute", ["before=1"], "needs before and after"),
        ("survey", ["successes=12", "n=10"], "from 0 to 100"),
        ("survey", ["share=0.62", "n=400"], "in percent"),
        ("survey", ["n"], "NAME=VALUE"),
        ("montecarlo", ["a=5..1"], "rising order"),
        ("montecarlo", ["a b=1..5"], "cannot name an input"),
    ],
)
def test_figures_that_cannot_be_used_are_named(method, inputs, cause):
    with pytest.raises(InputError, match=cause):
        computing.on_figures(method, computing.Figures(inputs=inputs))


@pytest.fixture
def letter(tmp_path):
    (path := tmp_path / "letter.md").write_text(f"# Heron's year\n\n{GREW} Most of them run it on three brokers.\n")
    return [path]


def test_a_source_that_says_60_percent_beside_100_and_140_is_flagged_in_the_report(desk, letter, tmp_path):
    question = "How fast did Heron's paying customers grow?"
    export = desk.run(question, docs=letter)
    (calculation,) = export["calculations"]
    assert [(i["value"], i["evidence"]["quote"]) for i in calculation["inputs"]] == [
        (100, "100"),
        (140, "140"),
        (60, "60%"),
    ]
    link = f"artifacts/{calculation['id']}.json"
    assert (
        f"**Flagged.** From 100 to 140 is a change of 40%, not the stated 60%. ([code-verified]({link}))"
        in export["report"]
    )
    assert "weakened: miscalculated" in export["report"].partition("## Answer")[2].partition("##")[0]
    kept = json.loads((Path(desk.client.status(export["id"]).folder) / link).read_text())
    assert sandbox.run(f"import math\n{kept['code']}\ngrowth(100, 140)", {}) == pytest.approx(
        kept["result"]["computed"]
    )
    (tmp_path / "run.zip").write_bytes(desk.client.file(export["id"], "bundle").content)
    assert audit(tmp_path / "run.zip").ok
    skipped = desk.run(question, docs=letter, compute=False, adversary=False)
    assert (skipped["calculations"], "miscalculated" in skipped["report"]) == ([], False)


class Calculating(Honest):
    def __init__(self, code):
        self.code = code

    def calculate(self, prompt):
        inputs = [{"name": "price", "figure": "$400"}, {"name": "clusters", "figure": "12 clusters"}]
        return {"calculations": [{"number": 1, "stated": "$6,000", "inputs": inputs, "code": self.code}]}


@pytest.mark.parametrize("code", ["price * clusters  # see evil.example.com/x", "while price:\n    clusters += 1"])
@pytest.mark.lean(compute=True)
def test_a_models_calculation_is_run_and_one_that_loops_for_ever_is_stopped(desk, world, tmp_path, code):
    bill = "Heron support costs us $6,000 a month. The price is $400 for each of our 12 clusters."
    (tmp_path / "bill.md").write_text(f"# What Heron costs\n\n{bill}\n")
    world.model = Calculating(code)
    export = desk.run("What does Heron support cost?", env=world.llm, docs=[tmp_path / "bill.md"], adversary=False)
    if code.startswith("while"):
        assert (export["calculations"], "code-verified" in export["report"]) == ([], False)
        assert any(
            "time limit" in event["text"] for event in export["events"] if event["kind"] == "calculation_not_run"
        )
    else:
        assert "from $400, 12 clusters gives 4,800, not the stated 6,000" in export["report"]
        assert export["calculations"][0]["code"] == "price * clusters"


@pytest.mark.usefixtures("hosted")
def test_compute_finds_a_claims_data(shell, tmp_path):
    years = "Heron had 100 paying customers in 2022, 120 customers in 2023 and 140 customers in 2024."
    (tmp_path / "a.md").write_text("# Heron's year\n\nHeron had 100 paying customers in 2023 and 140 in 2024.\n")
    (tmp_path / "b.md").write_text(f"# Heron's years\n\n{years}\n")
    found = shell.json("compute", "recompute", "--claim", "Heron's paying customers grew 60%", "--docs", "a.md")
    assert (found["status"], found["flagged"], found["computed"]) == ("done", True, pytest.approx(40))
    assert "## Result\n\n**Flagged.**" in Path(found["report_path"]).read_text()
    found = shell.json("compute", "trend", "--claim", "Heron has more paying customers each year", "--docs", "b.md")
    assert found["slope"] == pytest.approx(20)
    found = shell.json("compute", "survey", "--claim", "Heron's paying customers grew 60%", "--docs", "a.md")
    assert (found["status"], "Nothing was computed" in found["reason"]) == ("partial", True)
