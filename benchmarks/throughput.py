"""The checker's model as we run it, against the same model under transformers and torch, on the same pairs.

Usage: python -m benchmarks.throughput FOLDER PYTHON

FOLDER is that of `benchmarks.checker`. PYTHON is the interpreter of an environment that has torch and transformers.
"""

import json
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.checker import SETS, part_of
from nightdesk.checks.selection import Text, premise, select
from nightdesk.models.download import model_folder
from nightdesk.models.local import LocalModels
from tests import harness

ROWS, TURNS = 24, 3  # of each set; the two take turns, so that both meet the same machine

# In float32, on every core, with pairs of like length in a batch. It gets the better of two batch sizes.
_TORCH = """
import json, sys, time, torch, transformers
name, folder = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
model = transformers.AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32).eval()
for line in sys.stdin:
    pairs, times = json.loads(line), []
    for size in (4, 16):
        began, logits = time.monotonic(), []
        for start in range(0, len(pairs), size):
            batch = tokenizer(*map(list, zip(*pairs[start : start + size])), padding=True, return_tensors="pt")
            with torch.inference_mode():
                logits += model(**batch).logits.softmax(-1)[:, model.config.label2id["entailment"]].tolist()
        times.append(time.monotonic() - began)
    print(json.dumps([min(times), logits]), flush=True)
"""


def _pairs(folder: str) -> list[tuple[str, str]]:
    """As the checker makes them: a claim with its best few sentences, and with the best one."""
    pairs, chance = [], random.Random(0)
    for name, by in SETS.items():
        with Path(folder, f"{name}.jsonl").open(encoding="utf-8") as file:
            rows = [row for row in map(json.loads, file) if part_of(row[by]) == "held-out"]
        for row in chance.sample(rows, ROWS):
            if chosen := select(row["claim"], texts := [Text(row["document"])], None):
                pairs += [(premise(pieces, texts), row["claim"]) for pieces in (chosen.shown, [chosen.best])]
    return sorted(set(pairs), key=lambda pair: (len("".join(pair)), pair))


def main(folder: str, python: str) -> None:
    harness.download()
    name, cache, pairs = harness.DEFAULTS.checker, harness.DEFAULTS.cache, _pairs(folder)
    models, seconds, gaps = LocalModels(cache), np.zeros(2), []
    command = [python, "-c", _TORCH, name, model_folder(name, cache)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as torch:
        for turn, some in enumerate([[("It rains.", "It is wet.")], *(pairs[n::TURNS] for n in range(TURNS))]):
            print(json.dumps(some), file=torch.stdin, flush=True)
            their_seconds, theirs = json.loads(torch.stdout.readline())
            began, ours = time.monotonic(), models.entailment(name, some)
            if turn:  # the first only loads both
                seconds += time.monotonic() - began, their_seconds
                gaps += [(abs(a - b), (a > 0.5) == (b > 0.5)) for a, b in zip(ours, theirs, strict=True)]
    (our_rate, their_rate), (gap, same) = len(pairs) / seconds, np.array(gaps).T
    print(f"{len(pairs)} pairs: ours {our_rate:.1f} a second, torch {their_rate:.1f}; {our_rate / their_rate:.2f}×")
    print(f"P(entailment) differs by {gap.mean():.3f}, at most {gap.max():.3f}; {same.sum():.0f} get the same answer")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
