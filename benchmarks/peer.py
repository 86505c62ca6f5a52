"""Nightdesk and gpt-researcher's deep mode, one after the other, on the same loopback model and web.

Usage: python -m benchmarks.peer PEPS PYTHON [--topic N]... [--only NAME]...

PYTHON is the interpreter of a Python 3.12 environment that has gpt-researcher 0.16.1.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.stage import Researcher, Stage, Topic
from tests import harness, scripted

_WARM_UP = Topic("What is the maximum line length?", {"How long may a line of code be?": ""})

# It runs with no keys and no way past loopback. tiktoken, which only prices the calls, would download its tables.
_PEER = """
import asyncio, sys, time, types
def only_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise OSError("only loopback")
sys.addaudithook(only_loopback)
import tiktoken
tiktoken.get_encoding = tiktoken.encoding_for_model = lambda _: types.SimpleNamespace(encode=lambda t, **_: t.split())
import langchain_openai
from gpt_researcher import GPTResearcher
async def main():
    began = time.monotonic()
    researcher = GPTResearcher(sys.argv[1], report_type="deep", verbose=False)
    await researcher.conduct_research()
    assert await researcher.write_report()
    print("\\n", time.monotonic() - began)
asyncio.run(main())
"""


class Result(NamedTuple):
    seconds: float
    calls: int
    prompt_bytes: int
    fetched: int
    read: int
    recalled: int
    note: str = ""


def topics() -> list[Topic]:
    found: dict[str, dict[str, str]] = {}
    with Path(__file__).with_name("topics.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            found.setdefault(row["topic"], {})[row["question"]] = row["answer"]
    return [Topic(*entry) for entry in found.items()]


def _result(stage: Stage, topic: Topic, seconds: float, read: int, shown: list[str], note: str = "") -> Result:
    """Counted by the server. A prompt is its messages and its reply's schema. `shown` is pages' text in them."""
    calls = [asked for asked in stage.asked if "messages" in asked.body]
    schemas = [json.dumps(asked.body["response_format"]) for asked in calls if "response_format" in asked.body]
    size = sum(len(text.encode()) for text in (*schemas, *(asked.text for asked in calls)))
    evidence = " ".join(" ".join(shown).lower().split())
    recalled = sum(answer.lower() in evidence for answer in topic.answers.values())
    return Result(seconds, len(calls), size, len({asked.path for asked in stage.of("page")}), read, recalled, note)


def peer(stage: Stage, topic: Topic, python: str) -> Result:
    """Its start-up is not timed. A page is read when a passage of it passed its filter, and so reached a prompt."""
    stage.begin(topic)
    with tempfile.TemporaryDirectory() as folder:
        environment = harness.Shell(Path(folder)).environment | {
            "OPENAI_BASE_URL": f"{stage.url}/v1",
            "OPENAI_API_KEY": "none",
            **dict.fromkeys(("FAST_LLM", "SMART_LLM", "STRATEGIC_LLM"), "openai:scripted"),
            "EMBEDDING": "custom:scripted",
            "RETRIEVER": "searx",
            "SEARX_URL": stage.url,
            "SCRAPER": "bs",
            "ALLOW_PRIVATE_URLS": "true",
        }
        command = [python, "-c", _PEER, topic.question]
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    prompts = [asked.text.partition("Research results:")[2] for asked in stage.asked]
    read = {url for prompt in prompts for url in re.findall(r"(?m)^Source: (\S+)", prompt)}
    return _result(stage, topic, float(done.stdout.split()[-1]), len(read), prompts)


def ours(stage: Stage, topic: Topic, *flags: str) -> Result:
    """In a new home, so that no score or claim is remembered. A small run on another subject warms the stack."""
    with tempfile.TemporaryDirectory() as folder:
        shell = harness.Shell(Path(folder))
        shell.environment |= stage.web | stage.llm | {"NIGHTDESK_MODEL_WINDOW": "128000"}
        try:
            stage.model = Researcher(_WARM_UP)
            Path(folder, "small.yaml").write_text("specialists: 1\nrounds: 1\nrespawns: 0\nfill_ins: 0\nattacks: 1")
            shell.json("run", _WARM_UP.question, "--depth", "quick", "--recipe", "small.yaml", "--no-adversary")
            worker = psutil.Process(shell.json("doctor")["worker"]["pid"])
            stage.begin(topic)
            began, memory, busy = time.monotonic(), 0, sum(worker.cpu_times())
            with ThreadPoolExecutor(1) as pool:
                running = pool.submit(shell, "run", topic.question, "--json", *flags)
                while wait([running], timeout=0.2).not_done:
                    memory = max(memory, worker.memory_info().rss)
            seconds, done = time.monotonic() - began, running.result()
            busy = sum(worker.cpu_times()) - busy
            if done.returncode:
                sys.exit(done.stderr)
            export = json.loads(shell("export", json.loads(done.stdout)["id"], "--format", "json").stdout)
        finally:
            shell("down")
    harness.assert_promises(export)
    shown = [passage for asked in stage.of("draw") for passage in scripted.passages(asked.text)]
    note = f"{export['status']}, {len(export['claims'])} claims, {len(export['checks'])} checks"
    note += f"; worker {memory / 1e6:.0f} MB and {busy:.0f} s of CPU"
    return _result(stage, topic, seconds, sum(source["read"] for source in export["sources"]), shown, note)


def _line(name: str, results: list[Result], theirs: list[Result]) -> str:
    total, other = (Result(*map(sum, zip(*(r[:-1] for r in rs), strict=True))) for rs in (results, theirs or results))
    (wall, size), (their_wall, their_size) = ((r.seconds / r.read, r.prompt_bytes / r.read) for r in (total, other))
    return (
        f"{name}: {total.seconds:.1f} s, {total.calls} calls, {total.prompt_bytes / 1000:.0f} kB of prompts, "
        f"{total.fetched} pages fetched, {total.read} read, {total.recalled} answers shown. For each page read: "
        f"{wall:.2f} s ({wall / their_wall:.2f}×), {size / 1000:.1f} kB ({size / their_size:.2f}×)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peps", type=Path)
    parser.add_argument("python")
    parser.add_argument("--topic", type=int, action="append", help="0 is for tuning; by default, the others")
    parser.add_argument("--only", action="append", choices=("peer", "nightdesk", "no-adversary"))
    arguments = parser.parse_args()
    harness.download()
    stage = Stage(arguments.peps)
    contenders: dict[str, Callable[[Topic], Result]] = {
        "peer": lambda topic: peer(stage, topic, arguments.python),
        "nightdesk": lambda topic: ours(stage, topic),
        "no-adversary": lambda topic: ours(stage, topic, "--no-adversary"),
    }
    results: dict[str, list[Result]] = {name: [] for name in contenders if name in (arguments.only or contenders)}
    for topic in (topics()[n] for n in arguments.topic or range(1, len(topics()))):
        print(f"{topic.question} ({len(topic.answers)} answers)")
        for name, found in results.items():
            found.append(contenders[name](topic))
            print(f"  {_line(name, found[-1:], results.get('peer', [])[-1:])}. {found[-1].note}", flush=True)
    print("Together", *(_line(name, found, results.get("peer", [])) for name, found in results.items()), sep="\n  ")


if __name__ == "__main__":
    main()
