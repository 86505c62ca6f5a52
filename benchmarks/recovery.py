"""How long a run stands still after `kill -9`, in each phase. The model and the web are scripted, on loopback."""

import statistics
import tempfile
from pathlib import Path

from tests import harness
from tests.drill import VICTIMS, drill
from tests.world import World


def main() -> None:
    harness.download()
    for victim in VICTIMS:
        with tempfile.TemporaryDirectory() as folder:
            shell, world = harness.Shell(Path(folder)), World()
            try:
                outcome = drill(shell, world, victim)
            finally:
                shell("down")
                world.stop()
        seconds = outcome.recovery
        print(
            f"{victim}: {outcome.status['status']} after {len(seconds)} kills; progress again after a median of "
            f"{statistics.median(seconds.values()):.1f} s, at most {max(seconds.values()):.1f} s; "
            f"of {outcome.calls} calls, {outcome.in_flight.total()} in flight and {outcome.repeated.total()} repeated"
        )
        print("  " + ", ".join(f"{phase} {value:.1f}" for phase, value in seconds.items()))


if __name__ == "__main__":
    main()
