"""How long short commands take, and starting and stopping the embedded stack: `python -m benchmarks.startup`.

Run it on an idle machine, with the Temporal server and the local models in the cache. Each figure is a median.
"""

import compileall
import resource
import statistics
import tempfile
import time
from pathlib import Path

from tests import corpus
from tests.harness import ROOT, Shell

REPEATS = 5


def timed(shell: Shell, *arguments: str) -> tuple[float, float]:
    """Wall seconds, and the CPU seconds of the command's own process."""

    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, before = time.perf_counter(), used()
    done = shell(*arguments)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - began, used() - before


def show(name: str, timings: list[tuple[float, float]]) -> None:
    wall, cpu = map(statistics.median, zip(*timings, strict=True))
    print(f"{name:<42}{wall:6.2f} s wall {cpu:6.2f} s CPU", flush=True)


def main() -> None:
    for package in ("nightdesk", "workflows", "activities"):  # as scripts/setup does
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        shell = Shell(Path(folder))
        run = ("run", corpus.QUESTION, "--docs", corpus.write_documents(Path(folder, "docs")), "--depth", "quick")

        def measure(name: str, *arguments: str) -> None:
            show(name, [timed(shell, *arguments) for _ in range(REPEATS)])

        try:
            finished = shell.json(*run)["id"]
            measure("--help", "--help")
            measure("list", "list")
            measure("status, the latest run having ended", "status")
            waiting = shell.json(*run, "--approve", "plan")["id"]
            measure("status RUN, of a run that has ended", "status", finished)
            measure("status RUN, of an unfinished run", "status", waiting)  # this one asks Temporal
            stops, starts = zip(*((timed(shell, "down"), timed(shell, "up")) for _ in range(3)), strict=True)
            show("down", list(stops))
            show("up, until Temporal answers", list(starts))
        finally:
            shell("down")


if __name__ == "__main__":
    main()
