"""Specs: reading one, and writing one with `new`."""

import csv
import subprocess

import openpyxl
import pytest

from nightdesk.errors import InputError
from nightdesk.request import Request
from nightdesk.service.specs import read_spec
from tests import corpus
from tests.test_surveys import write_files


@pytest.fixture
def spec(tmp_path):
    def read(text, **request):
        (tmp_path / "s.yaml").write_text(text)
        return read_spec(tmp_path / "s.yaml", Request("", **request))

    return read


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("entities: [a]\nfields:\n  price: {type: cash}", "line 4: fields.price.type: .*'money'"),
        ("entities: [a]\nfields:\n  price: {typ: money}", "line 4: fields.price.typ: unknown key"),
        ("entities: [a]\nfeilds: [price]", "line 3: feilds: unknown key; perhaps fields"),
        ("entities: [a]", "fields: name at least one"),
        ("fields: [price]", "entities: give a list"),
        ("fields: [price]\nentities:\n  - a\n  - {name: b, domain: not a site}", "line 5: .*not a domain"),
        ("entities: [a]\nfields:\n  tier: {type: choice}", "line 4: fields.tier.choices"),
        ("entities: [a]\nfields: [tier]\nweights: {tier: 2}", "say which values you `prefer`"),
        ("entities: [a]\nfields: [tier]\nweights: {size: 2}", "line 4: weights.size: there is no such field"),
        ("entities: ~nobody-here/a.csv\nfields: [tier]", "Cannot read .*a.csv"),
        ("entities: gone.csv\nfields: [tier]", "Cannot read .*gone.csv"),
        ("web: perhaps", "line 2: web: .*yes or no"),
    ],
)
def test_a_bad_spec_is_refused_with_its_line(spec, text, cause):
    with pytest.raises(InputError, match=cause):
        spec(f"question: Q\n{text}")


def test_a_spec_keeps_its_words_and_the_command_line_stands_over_it(spec):
    request = spec(
        "question: Q\nentities: [3.10, NO, no]\nfields: [on]\ndeadline: 17:00\ndepth: deep\nweb: yes", depth="quick"
    )
    assert [entity.name for entity in request.survey.entities] == ["3.10", "NO"]
    assert (list(request.survey.fields), request.deadline, request.depth, request.web) == (
        ["on"],
        "17:00",
        "quick",
        True,
    )


def test_entities_come_from_csv_and_xlsx_alike(spec, tmp_path):
    rows = [
        ["Vendor", "Website", "Aliases", "Owner"],
        ["Acme, Inc.", "acme.example", "AcmeDB; ADB", "Ana"],
        ["Zeta", "", "", ""],
    ]
    with (tmp_path / "v.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "v.xlsx")
    (tmp_path / "one.csv").write_text("Company\nAcme, Inc.\nZeta\n")
    first, second, bare = (
        spec(f"question: Q\nentities: {n}\nfields: [a]").survey.entities for n in ("v.csv", "v.xlsx", "one.csv")
    )
    assert first == second
    assert [entity.name for entity in first] == [entity.name for entity in bare] == ["Acme, Inc.", "Zeta"]
    assert (first[0].domain, first[0].aliases) == ("acme.example", ("AcmeDB", "ADB"))


@pytest.mark.usefixtures("hosted")
def test_new_writes_a_spec_that_runs(shell):
    docs = write_files(shell.folder)
    flags = ("--goal", "Queues", "--deliverable", "table", "--entities", "Heron, Plover", "--fields", "price:money")
    made = shell.json(
        "new", "t.yaml", *flags, "--budget", "1 hour and 60 min", "--sources", docs[0], "--depth", "quick"
    )
    assert shell("new", "t.yaml", *flags).returncode == 2
    export = shell.json("export", shell.json(*made["command"].split()[1:])["id"])
    assert ([cell["state"] for cell in export["cells"]], export["brief"]["budget"]["seconds"]) == (
        ["CORROBORATED", "CONFLICTING"],
        7200,
    )


@pytest.mark.usefixtures("hosted")
def test_new_asks_for_what_no_flag_gives(shell, docs):
    answers = [
        corpus.QUESTION,
        "Whether to encrypt",
        "executive",
        "Europe",
        "90m",
        "memory use",
        "sourdough, spam.example",
        docs[0],
        "plan",
    ]
    command = [shell.program, "new", "--depth", "quick"]
    said = subprocess.run(
        command,
        input="\n".join(map(str, answers)),
        env=shell.environment,
        cwd=shell.folder,
        text=True,
        capture_output=True,
    )
    assert (said.returncode, "How deep" in said.stderr, "Which decision" in said.stderr) == (0, False, True)
    status = shell.json("run", "--spec", "spec.yaml")
    brief = shell.json("export", status["id"])["brief"]
    assert (status["status"], brief["template"]["name"], brief["decision"], brief["scope"]) == (
        "awaiting_approval",
        "executive",
        *answers[1:4:2],
    )
    assert (brief["registration"]["dimensions"], brief["filters"]["exclude_domains"]) == (
        ["memory use"],
        ["spam.example"],
    )
