"""What all commands have in common: examples, names for runs, completion, and `open`."""

import json
import shlex
from pathlib import Path

import pytest
import typer

from nightdesk.errors import InputError
from tests.corpus import MEASURED, QUESTION
from tests.harness import eventually
from tests.manual import every, parse

pytestmark = pytest.mark.lean


def test_each_command_has_a_group_and_examples_and_they_parse(root):
    assert all(command.rich_help_panel and command.epilog for command in root.commands.values())
    for command in every(root):
        for line in (command.epilog or "").splitlines()[1:]:
            parse(root, shlex.split(line)[1:])
    with pytest.raises(typer.TyperException, match="--bogus"):
        parse(root, ["memory", "show", "--bogus"])


def test_help_shows_the_examples(shell):
    assert "nightdesk export last --format pdf -o report.pdf" in shell("export", "--help").stdout


@pytest.fixture
def joined(shell, stack):
    """The command, on the tests' worker."""
    shell.environment |= stack.environment | {"NIGHTDESK_MEMORY": "false"}
    return shell


def test_every_run_argument_takes_last_and_the_start_of_an_id(root, joined, desk, docs, monkeypatch):
    names = [desk.run(docs=docs)["id"], desk.start(docs=docs, approve=["plan"])]
    assert joined.json("status", "last")["id"] == names[1]
    assert joined.json("export", names[0][:-1])["id"] == joined.json("wait", names[0][-6:])["id"] == names[0]
    desk.finish(names[1])
    assert joined.json("cancel", "last")["status"] == "cancelled"
    assert MEASURED in joined("rewrite", names[0][:-1]).stdout

    # Only a command that resolves its argument can tell that this one fits several runs.
    for name, value in joined.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("nightdesk.telemetry.logs.configure", lambda *_: None)
    takers = [
        command
        for command in every(root)
        if any(p.param_type_name == "argument" and "RUN" in (p.metavar or "") for p in command.params)
    ]
    assert len(takers) >= 20
    for command in takers:
        words = ["2", *["2"] * (command.name in ("ask", "diff", "steer", "revise"))]
        with pytest.raises(InputError, match="'2' fits several runs"), parse(command, words) as context:
            command.invoke(context)


def test_bash_completes_commands_options_and_run_ids(joined, desk, docs):
    def offered(line):
        script = f"""eval "$(_NIGHTDESK_COMPLETE=source_bash nightdesk)"; COMP_WORDS=({line})
            COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _nightdesk_completion nightdesk; echo "${{COMPREPLY[@]}}" """
        return joined.bash(script).stdout.split()

    run = desk.start(docs=docs, approve=["plan"])
    assert offered("nightdesk expo") == ["export"]
    assert offered("nightdesk run --dep") == ["--depth"]
    assert offered("nightdesk open ''")[:2] == ["last", run]
    assert offered(f"nightdesk cancel {run[:-1]}") == [run]
    joined.environment["NIGHTDESK_HOME"] = str(joined.folder / "new")
    assert (offered("nightdesk open ''"), (joined.folder / "new").exists()) == ([], False)


def test_open_writes_the_report_and_hands_it_to_the_browser(joined, desk, docs):
    (browser := joined.folder / "browser").write_text('#!/bin/sh\necho chatter\necho "$1" > opened\n')
    browser.chmod(0o755)
    run = desk.run(QUESTION, docs=docs)["id"]
    done = joined("open", "last", "--json", env={"BROWSER": str(browser)})
    path = Path(json.loads(done.stdout)["path"])
    assert (done.returncode, path) == (0, desk.client.folder(run) / "report.html")
    assert "about 12% slower" in path.read_text()
    assert eventually((joined.folder / "opened").read_text).strip() == path.as_uri()

    headless = joined("open", run, env={"PATH": ""})
    assert (headless.returncode, headless.stdout, "No browser" in headless.stderr) == (0, f"{path}\n", True)
    desk.run(docs=docs, approve=["plan"])
    waiting = joined("open", "last", env={"BROWSER": str(browser)})
    assert (waiting.returncode, waiting.stdout, "has no report" in waiting.stderr) == (4, "", True)


def test_a_whole_batch_is_paused_resumed_and_cancelled_by_its_id(joined, desk, docs):
    (joined.folder / "q.txt").write_text(f"{QUESTION} One.\n{QUESTION} Two.\n")
    name = joined.json("batch", "q.txt", "--docs", *docs, "--approve", "plan", "--detach")["id"]
    assert [run["status"] for run in joined.json("pause", name)] == ["paused"] * 2
    assert joined.json("pause", name) == []
    assert [run["status"] != "paused" for run in joined.json("resume", name)] == [True] * 2
    assert [run["status"] for run in joined.json("cancel", name)] == ["cancelled"] * 2
