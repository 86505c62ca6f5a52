"""Text from sources, models and users stays text: in the terminal, in Markdown and in spreadsheets."""

import csv
import io
import json
import os
import pty
import random
import re
import subprocess
from contextlib import suppress

import openpyxl
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from nightdesk.cli import progress
from nightdesk.cli.base import print_json
from nightdesk.reports.markup import code, fenced, grid, inert
from nightdesk.reports.sheets import no_formula
from nightdesk.request import Request
from tests.corpus import MEASURED, QUESTION
from tests.harness import ROOT

CONTROLS = "\x1b]0;title\x07\x1b[2J\x9b2J\x08\u202e"
MARKUP = "[/oops] [blink]x :smile:"


def assert_harmless(text):
    assert not re.search("\x1b]0|\x1b\\[2J|[\x07\x08\x9b\u202e]", text), text


def on_terminal(shell, *arguments):
    ours, theirs = pty.openpty()
    streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
    env, seen = shell.environment | {"TERM": "xterm", "COLUMNS": "200"}, b""
    with subprocess.Popen([shell.program, *map(str, arguments)], env=env, cwd=shell.folder, **streams):
        os.close(theirs)
        with suppress(OSError):  # how Linux ends a terminal's output
            while chunk := os.read(ours, 65536):
                seen += chunk
    os.close(ours)
    return seen.decode()


def test_no_command_passes_control_characters_or_markup_to_the_terminal(shell, stack, desk, docs):
    shell.environment |= stack.environment | {"NIGHTDESK_MEMORY": "false"}
    (docs[0] / f"notes{CONTROLS}.md").write_text(f"# Heron {CONTROLS}{MARKUP}\n\n{MEASURED[:-1]} {CONTROLS}again.\n")
    (docs[0] / f"old{CONTROLS}.doc").write_text("unreadable")
    shown = on_terminal(shell, "run", f"{QUESTION} {CONTROLS} {MARKUP}", "--docs", *docs, "--depth", "quick")
    assert "12% slower" in shown
    assert_harmless(shown)
    for arguments in (["status"], ["list", "--last", "1"], ["export", "last"], ["export", "last", "--json"]):
        assert_harmless(shown := on_terminal(shell, *arguments))
        assert "[/oops]" in shown
    assert_harmless(shown := on_terminal(shell, "batch", f"lost{CONTROLS}.txt"))
    assert "lost\\u001b]0;title" in shown

    status = desk.client.status(desk.client.ledger.resolve("last"))
    renamed = [status.specialists[0].model_copy(update={"name": MARKUP})]
    console = Console(file=io.StringIO(), width=200)
    console.print(progress.view(status.model_copy(update={"specialists": renamed, "waiting": CONTROLS})))
    assert MARKUP in console.file.getvalue()
    assert_harmless(console.file.getvalue())


def test_commands_have_no_other_way_to_print():
    printing = [
        path.name for path in (ROOT / "nightdesk/cli").glob("*.py") if re.search(r"(?<![\w.])print\(", path.read_text())
    ]
    assert printing == ["terminal.py"]


def test_json_keeps_its_meaning(capsys):
    print_json(value := {"text": f"é\\{CONTROLS}\x7f\r"})
    assert_harmless(printed := capsys.readouterr().out)
    assert json.loads(printed) == value


def test_markdown_holds_no_control_characters_and_none_can_hide_markup():
    for markdown in (inert(CONTROLS), code(CONTROLS), fenced(CONTROLS)):
        assert_harmless(markdown)
    assert inert("\x1b# see ht\x00tp://a.example") == "\\# see (link)"
    assert fenced("a\r\n``\x00`\n\tb") == "````\na\n```\n\tb\n````"


@pytest.mark.parametrize("place", ["{}", "# {}", "- {}", "[{}](u)", "cell"])
def test_any_mix_of_markdowns_signs_reads_as_it_was_written(place):
    parser, chance = MarkdownIt().enable(["table", "strikethrough"]), random.Random(1)
    signs = [*"\\`*[]<>~_&#!|()-+=.:\"' a1@", "<b>", "](x)", "![", "&amp;", "[^1]", "```", "\n", "---"]

    def parsed(markdown):
        tokens = parser.parse(grid(["A"], [[markdown]]) if place == "cell" else place.format(markdown))
        leaves = [leaf for token in tokens for leaf in token.children or [token]]
        words = "".join(leaf.content for leaf in leaves).replace(" ", "")
        return [leaf.type for leaf in leaves if leaf.type not in ("text", "code_inline")], words

    shape, around = parsed("z")
    for text in ("1.", "C #", "]:[", *("".join(chance.choices(signs, k=chance.randint(1, 6))) for _ in range(1500))):
        if text.strip():
            assert parsed(inert(text, keep_addresses=True)) == (shape, around.replace("z", "".join(text.split()))), text


@pytest.mark.parametrize("text", ["=1+1", " \t@SUM(A1)", "\x00=1", "-2+3", "＝1", "a;=1+1", 'a; "=1', "a\n+SUM(1)"])
@pytest.mark.parametrize("separator", ",;")
def test_no_csv_cell_is_a_formula_whichever_separator_the_spreadsheet_expects(text, separator):
    csv.writer(out := io.StringIO()).writerow(["a", no_formula(text)])
    cells = [cell for row in csv.reader(io.StringIO(out.getvalue()), delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip(' \t\x00"').startswith(tuple("=+-@＝"))]
    assert no_formula(text).replace("'", "") == text


def test_ordinary_cells_are_left_alone():
    cells = [-3.5, "a = b; c", "up 3%; -2% in May", "$30\n$45"]
    assert list(map(no_formula, cells)) == cells


def test_a_drafts_sentence_is_no_formula_in_a_runs_spreadsheets(desk, docs):
    (draft := desk.folder / "draft.md").write_text(f"# Heron\n\n=1+1 {MEASURED}\n")
    run = desk.finish(desk.client.check(draft, Request("", docs=docs)))["id"]
    assert next(iter(csv.DictReader(io.StringIO(desk.client.export(run, "csv")[1:]))))["claim"].startswith("'=1+1")
    cell = openpyxl.load_workbook(io.BytesIO(desk.client.file(run, "xlsx").content))["Claims"]["A2"]
    assert (cell.value[:4], cell.data_type) == ("=1+1", "s")
