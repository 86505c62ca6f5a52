"""`trends`: measures, fits and charts."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from lxml import etree

from nightdesk.errors import InputError
from nightdesk.request import Request
from nightdesk.subjects import to_measure
from tests import services
from tests.test_reach import only
from tests.world import Reply

TODAY = datetime.now(UTC).date()
MONDAY = TODAY - timedelta(TODAY.weekday(), weeks=12)


def trends(desk, env, *subjects):
    with desk.configured(env) as client:
        return desk.finish(client.trends(subjects, Request("")))


@pytest.fixture
def measures(sites):
    github, npm, pypi = sites(3)
    replies = {
        "": services.github_repository(),
        "/stats/commit_activity": services.github_weeks(MONDAY - timedelta(1), [9, 2, 8, 3, 9, 1, 7, 4]),
        "/stargazers/history": services.github_weeks(MONDAY - timedelta(1), [20] * 10),
        "/contributors": services.github_contributors({"user1": 75, "<b>user2</b>": 25}),
    }
    github.intercept = lambda asked: Reply(replies[asked.path.removeprefix("/repos/org1/heron")])
    npm.intercept = lambda asked: Reply(services.npm_downloads(MONDAY, [round(100 * 1.05**n) for n in range(70)]))
    pypi.intercept = lambda asked: Reply(status=404)
    return only(github=github, npm=npm, pypi=pypi), pypi


def test_each_measure_is_fitted_charted_and_kept_as_a_source(desk, measures):
    export = trends(desk, measures[0], "https://github.com/org1/heron", "npm:heron", "pypi:heron")
    fits = {fit["series"]["name"]: fit["result"] for fit in export["calculations"]}
    assert fits["org1/heron: stars"]["slope"] == pytest.approx(20 / 7)
    assert fits["org1/heron: commits a week"]["noise"] is True
    assert fits["org1/heron: commits by author"]["top_share"] == 75
    downloads = fits["heron: npm downloads a week"]
    assert (downloads["best"], downloads["exponential_rate"]) == ("exponential", pytest.approx(0.0488, abs=1e-4))
    assert (export["status"], len(export["sources"])) == ("done", 4)
    assert "The pypi connector has nothing called heron." in export["report"]
    folder = Path(desk.client.status(export["id"]).folder)
    charts = [etree.parse(folder / name) for name in re.findall(r"!\[Chart\]\((.*)\)", export["report"])]
    assert len(charts) == 4
    assert any("<b>user2</b>" in "".join(chart.getroot().itertext()) for chart in charts)


def test_a_service_that_fails_is_a_shortfall_and_an_unknown_name_is_no_evidence(desk, measures):
    env, pypi = measures
    assert trends(desk, env, "pypi:heron")["status"] == "no_evidence"
    pypi.intercept = lambda asked: Reply(status=500)
    assert trends(desk, env, "pypi:heron")["status"] == "failed"
    partial = trends(desk, env, "npm:heron", "pypi:heron")
    assert (partial["status"], "pypi connector failed" in partial["reason"]) == ("partial", True)


@pytest.mark.usefixtures("hosted")
def test_a_google_trends_export_needs_no_network(shell, tmp_path):
    rows = "".join(f"2025-01-{5 + 7 * n:02},{10 + 14 * n},<1\n" for n in range(4))
    (tmp_path / "multi Timeline.csv").write_text(
        f"Category: All categories\n\nWeek,heron: (Worldwide),plover: (Worldwide)\n{rows}"
    )
    found = shell.json("trends", "multi Timeline.csv")
    assert [fit["result"]["slope"] for fit in found["calculations"]] == [pytest.approx(2), 0]
    assert "Rising by 2 a day" in Path(found["report_path"]).read_text()
    assert json.loads(shell("export", found["id"], "--json").stdout)["brief"]["connectors"] == {}
    assert "--since leaves out" in shell.json("trends", "multi Timeline.csv", "--since", "2026")["reason"]
    assert (done := shell("trends", "gone.csv")).returncode == 2, done.stderr


def test_subjects_go_to_the_connectors_that_could_know_them():
    every = ["github", "npm", "pypi", "hackernews"]
    assert list(to_measure(["rust"], every)) == [(name, "rust") for name in every]
    found = to_measure(["vercel/next.js", "@types/node", "Hiring: C++", "machine learning"], every)
    assert [name for name, _ in found] == ["github", "npm", "hackernews", "hackernews"]
    for subject, cause in (("cargo:serde", "npm:NAME"), ("npm:", "no name"), ("pypi:httpx", "NIGHTDESK_SOURCES")):
        with pytest.raises(InputError, match=cause):
            list(to_measure([subject], ["npm"]))
