"""The checker against people's labels, through the same path as `nightdesk verify`, with local models only.

Usage: python -m benchmarks.checker FOLDER [tuning|held-out]

FOLDER holds scifact.jsonl, factcheck.jsonl and wice.jsonl, with `id`, `claim`, `document` and `label` on each line.
"""

import hashlib
import json
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nightdesk import settings
from nightdesk.client import Client
from nightdesk.request import Request
from tests import harness

# What each set is split by, and resampled by: rows that share it are not independent.
SETS = {"scifact": "document", "factcheck": "claim", "wice": "claim"}
RESAMPLES = 2000


class Row(NamedTuple):
    label: str
    verdict: str


Results = dict[str, list[Row]]


def part_of(group: str) -> str:
    return "tuning" if hashlib.sha256(group.encode()).digest()[0] % 2 == 0 else "held-out"


def _share(rows: list[Row], given: Callable[[Row], bool], counted: Callable[[Row], bool]) -> float:
    return float(np.mean([counted(row) for row in rows if given(row)]))


def balanced_accuracy(rows: list[Row]) -> float:
    found = _share(rows, lambda row: row.label == "supported", lambda row: row.verdict == "supported")
    refused = _share(rows, lambda row: row.label != "supported", lambda row: row.verdict != "supported")
    return (found + refused) / 2


def precision(rows: list[Row]) -> float:
    return _share(rows, lambda row: row.verdict == "supported", lambda row: row.label == "supported")


def false_alarms(rows: list[Row]) -> float:
    return _share(rows, lambda row: row.label != "contradicted", lambda row: row.verdict == "contradicted")


def contradictions_found(rows: list[Row]) -> float:
    return _share(rows, lambda row: row.label == "contradicted", lambda row: row.verdict == "contradicted")


def measures(results: Results) -> dict[str, float]:
    found = {f"Balanced accuracy, {name}": balanced_accuracy(rows) for name, rows in results.items()}
    found["Balanced accuracy, mean"] = float(np.mean(list(found.values())))
    found |= {f"Precision of supported, {name}": precision(rows) for name, rows in results.items()}
    found |= {f"Wrongly contradicted, {name}": false_alarms(rows) for name, rows in results.items()}
    found["Wrongly contradicted, all rows"] = false_alarms([row for rows in results.values() for row in rows])
    return found | {f"Contradictions found, {n}": contradictions_found(results[n]) for n in ("scifact", "factcheck")}


def _run(rows: list[dict[str, str]], by: str) -> list[list[Row]]:
    """In groups. The checker is not shown the labels."""
    groups: dict[str, list[Row]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        pairs = Path(folder, "pairs.jsonl")
        pairs.write_text("\n".join(json.dumps({k: v for k, v in row.items() if k != "label"}) for row in rows))
        config = settings.load({"NIGHTDESK_HOME": folder, "NIGHTDESK_CACHE": str(harness.DEFAULTS.cache)}, Path(folder))
        for row, result in zip(rows, Client(config).verify(pairs, Request("")), strict=True):
            groups[row[by]].append(Row(row["label"], result["support"]))
    return list(groups.values())


def main(folder: str, part: str = "held-out") -> None:
    groups = {}
    for name, by in SETS.items():
        with Path(folder, f"{name}.jsonl").open(encoding="utf-8") as file:
            rows = [row for row in map(json.loads, file) if part_of(row[by]) == part]
        began = time.monotonic()
        groups[name] = _run(rows, by)
        print(f"{name}: {len(rows)} {part} rows, {len(rows) / (time.monotonic() - began):.1f} a second", flush=True)
    random = np.random.default_rng(0)

    def resampled() -> Results:
        return {name: [row for n in random.choice(len(g), len(g)) for row in g[n]] for name, g in groups.items()}

    samples = [measures(resampled()) for _ in range(RESAMPLES)]
    for name, value in measures({name: [row for group in g for row in group] for name, g in groups.items()}).items():
        low, high = np.quantile([sample[name] for sample in samples], [0.025, 0.975])
        print(f"{name}: {value:.3f} (95% interval {low:.3f} to {high:.3f})")


if __name__ == "__main__":
    usable = len(sys.argv) > 1 and sys.argv[2:] in ([], ["tuning"], ["held-out"])
    main(*sys.argv[1:]) if usable else sys.exit(__doc__)
