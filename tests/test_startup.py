"""Short commands are quick because of what they leave unimported. benchmarks/startup.py has the times."""

import subprocess
import sys
from importlib.metadata import version

from tests import ledgers
from tests.corpus import MEASURED
from tests.harness import Shell

FOR_RUNS = {"temporalio", "alembic", "httpx", "structlog", "numpy", "onnxruntime", "pydantic_ai", "lxml"}
FOR_OTHER_COMMANDS = {"fastapi", "mcp", "jinja2", "opentelemetry", "sqlalchemy.dialects.postgresql"}


def imported(shell, *arguments):
    done = shell(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0, done.stderr
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_and_version_import_no_part_of_the_library(tmp_path):
    said, modules = imported(Shell(tmp_path), "--help")
    assert "Research a question and print the report." in said
    assert "nightdesk.cli.app" in modules
    assert (
        modules & {*FOR_RUNS, *FOR_OTHER_COMMANDS, "sqlalchemy", "pydantic", "nightdesk.domain", "rich.console"}
        == set()
    )
    assert "\nExamples:\n  nightdesk run " in said
    assert Shell(tmp_path)("--version").stdout == f"nightdesk {version('nightdesk')}\n"


def test_the_status_of_a_finished_run_imports_nothing_that_only_running_needs(tmp_path, brief_with):
    with ledgers.client_on("", tmp_path) as client:
        (record := client.ledger.create(brief_with())).end("cancelled", MEASURED)
    said, modules = imported(Shell(tmp_path), "status")
    assert record.id in said
    assert "sqlalchemy" in modules
    assert modules & {*FOR_RUNS, *FOR_OTHER_COMMANDS, "markdown_it", "nightdesk.research"} == set()


def test_the_supervisor_imports_no_large_library():
    code = "import sys, nightdesk.stack.supervisor; print(*sys.modules)"
    modules = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "psutil" in modules
    assert modules & {*FOR_RUNS, "pydantic", "sqlalchemy"} == set()
