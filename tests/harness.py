"""Ways to run the product: through the client, and as the installed command."""

import asyncio
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import sqlalchemy as sa

from nightdesk import settings
from nightdesk.client import Client
from nightdesk.domain.figures import figures
from nightdesk.request import Request
from nightdesk.service.specs import read_spec
from nightdesk.stack.connection import connect
from nightdesk.store import schema
from tests.corpus import QUESTION

ROOT = Path(__file__).parents[1]
DEFAULTS = settings.Settings(cache=os.environ.get("NIGHTDESK_CACHE") or settings.Settings().cache)
SHORT = ("--recipe", "quick-scan", "--no-adversary")  # for a command whose research is beside the point


def eventually(condition, seconds=90):
    """It rests for longer than it asks, so that a costly question does not hold up what it waits for."""
    deadline = (asked := time.monotonic()) + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(min(0.05 + 2 * (time.monotonic() - asked), 0.5))
        asked = time.monotonic()
    return result


def download():
    """In a process of its own, because the tests' process may not leave loopback."""
    script = (
        "from nightdesk.models.download import prepare; from nightdesk.stack.binary import obtain;"
        "from tests.harness import DEFAULTS as d; obtain(d.cache, print);"
        "prepare(d.ranker, d.cache, print); prepare(d.checker, d.cache, print)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)


def install(form, folder):
    """Install the working tree, as a wheel or from a git URL, into a new environment. Gives its command."""

    def run(*command, cwd=ROOT):
        return subprocess.run(list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout

    uv, source = Path(sys.executable).with_name("uv"), folder / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    if form == "wheel":
        run(uv, "build", "--wheel", "--out-dir", folder, source)
        wanted = next(folder.glob("*.whl"))
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
        for command in (("init",), ("add", "."), (*identity, "commit", "-m", "Test")):
            run("git", *command, cwd=source)
        wanted = f"git+{source.as_uri()}"
    run(uv, "venv", "--python", sys.executable, folder / "venv")
    run(uv, "pip", "install", "--python", folder / "venv", "-c", ROOT / "constraints.txt", wanted)
    shutil.rmtree(source)
    return folder / "venv" / "bin" / "nightdesk"


class Desk:
    """A client whose runs go to the tests' Temporal server and worker."""

    def __init__(self, environment, folder, options=None):
        """`options` are those of each run that names no recipe."""
        self.environment, self.folder, self.options = environment, folder, options or {}
        self.client = Client(settings.load(environment, folder))

    def configured(self, env):
        return Client(settings.load(self.environment | (env or {}), self.folder))

    def request(self, question=QUESTION, **options):
        return Request(question, **({"depth": "quick"} | ({} if "recipe" in options else self.options) | options))

    def start(self, question=QUESTION, env=None, **options):
        with self.configured(env) as client:
            return client.start(self.request(question, **options))

    def finish(self, run_id):
        """The JSON export, once the run has ended or paused."""
        status = sa.select(schema.runs.c.status).where(schema.runs.c.id == run_id)  # the worker needs the interpreter
        eventually(lambda: self.client.ledger.database.read(status)[0].status != "running", 600)
        export = json.loads(self.client.export(run_id, "json"))
        assert_promises(export)
        return export

    def derive(self, export, way, question="", env=None, **request):
        request = {name: value for name, value in self.options.items() if name != "recipe"} | request
        with self.configured(env) as client:
            return self.finish(client.derive(export["id"], way, Request(question, **request)))

    def start_survey(self, spec, env=None, **request):
        (path := self.folder / "spec.yaml").write_text(spec)
        with self.configured(env) as client:
            return client.start(read_spec(path, Request("", **request)))

    def survey(self, spec, env=None, **request):
        return self.finish(self.start_survey(spec, env, **request))

    def run(self, question=QUESTION, env=None, **request):
        return self.finish(self.start(question, env, **request))


class Shell:
    """The `nightdesk` command, with a home of its own, no keys, and no way past loopback."""

    def __init__(self, folder, program=None, forks=None):
        self.folder, self.home, self.forks = folder, folder / "home", forks
        self.program = program or Path(sys.executable).with_name("nightdesk")
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "NIGHTDESK_HOME": str(self.home),
            "NIGHTDESK_CACHE": str(DEFAULTS.cache),
            "HF_HUB_OFFLINE": "1",
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), "http://127.0.0.1:1"),
            "NO_PROXY": "127.0.0.1,localhost",
        }

    def spawn(self, *arguments, env=None):
        return subprocess.Popen(
            [self.program, *map(str, arguments)],
            env=self.environment | (env or {}),
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __call__(self, *arguments, env=None):
        if self.forks:
            return self.forks.run([self.program, *arguments], self.environment | (env or {}), self.folder)
        with self.spawn(*arguments, env=env) as process:
            output = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, *output)

    def bash(self, script):
        env = self.environment | {"PATH": f"{self.program.parent}:{self.environment['PATH']}"}
        command = ["bash", "--norc", "-c", script]
        return subprocess.run(
            command, env=env, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    def json(self, *arguments, env=None):
        done = self(*arguments, "--json", env=env)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)


def tree_sentences(node):
    if isinstance(node, dict) and "kind" in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from tree_sentences(child)


def _assert_plainly_sourced(text, allowed):
    """Cruder than the product's own rules, and independent of them."""
    known = " ".join(["", *re.findall(r"[^\W\d]+|\d+", allowed.lower()), ""])
    for part in re.findall(r'\d+|["“][^"”]+["”]', text.lower()):
        assert " ".join(["", *re.findall(r"[^\W\d]+|\d+", part), ""]) in known, (part, text)


def assert_promises(export):
    """Promises 1 and 2, checked on every run that any test makes."""
    sources = {source["id"]: source for source in export["sources"]}
    claims = {claim["id"]: claim for claim in export["claims"]}
    for source in sources.values():
        assert hashlib.sha256(source["text"].encode()).hexdigest() == source["sha256"]
    for evidence in (evidence for row in (*claims.values(), *export["checks"]) for evidence in row["evidence"]):
        assert sources[evidence["source_id"]]["text"][evidence["start"] : evidence["end"]] == evidence["quote"]
    if export["report"] is None:
        assert export["status"] not in ("done", "partial")
        return
    read = {source["url"] for source in sources.values() if source["read"]}
    # A manuscript's own addresses are given back as text. In a research report, even those must have been read.
    addresses = r"\w+://[^\s)]+" if export["brief"]["recipe"]["view"] == "general" else r"(?<=\]\()\w+://[^\s)]+"
    assert {
        url.split("#")[0] for url in re.findall(addresses, re.sub(r"(?ms)^```.*?^```", "", export["report"]))
    } <= read
    for cell in export.get("cells", ()):
        assert bool(cell["values"]) == (cell["state"] in ("CORROBORATED", "UNVERIFIED", "CONFLICTING"))
        for value in cell["values"]:
            claim = claims[value["claim"]]
            said = " ".join(e["quote"] for e in claim["evidence"] if e["own"])
            if claim["reading"]["type"] not in ("boolean", "choice", "date"):
                _assert_plainly_sourced(claim["reading"]["text"].partition(" (")[0], said)
    for sentence in tree_sentences(export["report_tree"]):
        cited = [claims[name] for name in sentence["claims"]]
        assert all(claim["support"] == "supported" for claim in cited)
        assert cited or sentence["kind"] in ("label", "method")
        evidence = [entry for claim in cited for entry in claim["evidence"] if entry["own"]]
        allowed = [
            *(str(export["brief"][part]) for part in ("question", "profile", "decision", "scope")),
            str(export["brief"]["inputs"]["given"]),
        ]
        allowed += [*(f"{e['quote']} {e['heading']}" for e in evidence)]
        allowed += [f"{sources[e['source_id']]['title']} {sources[e['source_id']]['published_at']}" for e in evidence]
        allowed = " \n ".join(allowed)
        if sentence["kind"] in ("finding", "analysis"):
            _assert_plainly_sourced(sentence["text"], allowed)
        if sentence["kind"] == "label":
            _assert_plainly_sourced(sentence["text"], " ".join([allowed, *(s["text"] for s in sources.values())]))
        if cited:
            assert figures(sentence["text"]) <= figures(allowed, every=True), sentence


def history_lengths(config, run_id):
    """Of each execution of a run's workflow, the last first."""

    async def walk():
        client, lengths, execution = await connect(config), [], None
        await client.get_workflow_handle(run_id).result()
        while execution != "":
            events = (await client.get_workflow_handle(run_id, run_id=execution).fetch_history()).events
            lengths.append(len(events))
            execution = events[0].workflow_execution_started_event_attributes.continued_execution_run_id
        return lengths

    return asyncio.run(walk())
