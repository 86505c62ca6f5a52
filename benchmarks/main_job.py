"""The wall time of a quick run with no language model: in an empty home, and again on the running stack.

Usage: python -m benchmarks.main_job FOLDER QUESTION
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests import harness

REPEATS = 3


def _timed(shell: harness.Shell, folder: Path, question: str) -> float:
    began = time.monotonic()
    done = shell("run", question, "--docs", folder, "--depth", "quick")
    if done.returncode:
        sys.exit(done.stderr)
    return time.monotonic() - began


def main(folder: str, question: str) -> None:
    harness.download()
    times: dict[str, list[float]] = {"empty home": [], "asked again": []}
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as home:
            shell = harness.Shell(Path(home))
            try:
                for found in times.values():
                    found.append(_timed(shell, Path(folder).resolve(), question))
            finally:
                shell("down")
    for name, found in times.items():
        print(f"{name}: median {statistics.median(found):.1f} s, from {min(found):.1f} to {max(found):.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
