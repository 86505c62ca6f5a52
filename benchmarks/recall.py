"""How long `recall` takes over a large memory, and how often it finds what it should and nothing else.

The claims are real sentences, from a folder of documents. No run made them, so they show speed and not truth.
"""

import argparse
import gc
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from benchmarks.languages import OFF_TOPIC
from nightdesk import settings
from nightdesk.client import Client
from nightdesk.documents.intake import find_files, take_in
from nightdesk.domain.claim import Claim, Evidence
from nightdesk.domain.memory import Memory, mark_of
from nightdesk.domain.words import keywords, sentences

SEED, QUERIES, PER_RUN = 0, 300, 50


def memories(client: Client, folder: Path) -> Iterator[Memory]:
    store, number = client.ledger.snapshots, 0
    for source in take_in(find_files([folder], client.settings.home), store, lambda *_: None).sources:
        snapshot = store.load(source.snapshot)
        for start, end in snapshot.passages():
            for a, b in sentences(snapshot.text[start:end]):
                text, number = snapshot.text[start + a : start + b], number + 1
                evidence = Evidence(source_id=source.id, start=start + a, end=start + b, quote=text)
                about = {"id": str(number), "text": text, "question": source.title}
                claim = Claim(**about, task="", specialist="", evidence=[evidence], support="supported", method="quote")
                at = datetime.now(UTC) - timedelta(number % 700)
                kept = {"claim": claim, "source": source, "rests_on": [mark_of(evidence, source.url)]}
                yield Memory(**about, **kept, level="claim", run=str(number // PER_RUN), at=at, volatility="medium")


def timed(client: Client, query: str) -> tuple[float, list[dict]]:
    began = time.perf_counter()
    found = client.memory.recall(query)
    return 1000 * (time.perf_counter() - began), found


def measure(client: Client, stored: list[Memory]) -> None:
    chance = random.Random(SEED)
    wanted = chance.sample([memory for memory in stored if len(set(keywords(memory.text))) >= 8], QUERIES)
    queries = {
        "five words of a claim": [" ".join(chance.sample(sorted(set(keywords(m.text))), 5)) for m in wanted],
        "a whole claim": [memory.text for memory in wanted],
        "the commonest words": ["python", "PEP python type", "python module function object use new code"] * 10,
        "off-topic questions": list(OFF_TOPIC["en"]),
    }
    print(f"{len(stored):,} claims. The first recall, which builds the index: {timed(client, 'python')[0]:,.0f} ms")
    for name, texts in queries.items():
        times, results = zip(*(timed(client, text) for text in texts), strict=True)
        said = f"{sum(not found for found in results)} of {len(texts)} found nothing"
        if len(texts) == QUERIES:
            hits = sum(any(row["text"] == m.text for row in found) for m, found in zip(wanted, results, strict=True))
            said = f"{hits} of {len(texts)} have it in the top ten"
        print(f"{name}: median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms; {said}")
    client.ledger.memories.add("new", [m.model_copy(update={"id": f"new {m.id}"}) for m in stored[:PER_RUN]])
    print(f"The first recall after another run: {timed(client, 'python type hints')[0]:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--claims", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        environment = {"NIGHTDESK_HOME": str(Path(name).resolve() / "home")}
        with Client(settings.load(environment, Path(name))) as client:
            stored = list(islice(memories(client, options.folder), options.claims))
            client.ledger.memories.add("", stored)
            gc.freeze()  # or a collection of the benchmark's own objects lands in some query's time
            measure(client, stored)
        for command in (["recall", "python type hints"], ["list"]):
            began = time.perf_counter()
            program = Path(sys.executable).with_name("nightdesk")
            json.loads(subprocess.check_output([program, *command, "--json"], env=environment, cwd=name))
            print(f"The whole command `nightdesk {command[0]}`: {1000 * (time.perf_counter() - began):,.0f} ms")


if __name__ == "__main__":
    main()
