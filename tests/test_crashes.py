"""`kill -9`, on the embedded stack. benchmarks/recovery.py times the same drill."""

import os
import signal
import threading

import pytest

from nightdesk.stack import state
from tests.corpus import QUESTION
from tests.drill import VICTIMS, drill
from tests.harness import SHORT, eventually


@pytest.mark.timeout(600)
@pytest.mark.parametrize("victim", VICTIMS)
@pytest.mark.drill
def test_a_run_survives_a_kill_in_every_phase_and_repeats_only_calls_in_flight(shell, world, victim):
    outcome = drill(shell, world, victim)
    assert outcome.status["status"] == "done"
    assert outcome.repeated == outcome.in_flight
    assert bool(outcome.repeated) == (victim != "server")
    metrics = shell.json("export", outcome.status["id"])["metrics"]
    assert metrics["respawns"] == metrics["extractive_fallbacks"] == 0


def test_up_replaces_a_killed_supervisor_and_its_orphans(shell, world, docs):
    release = threading.Event()
    world.intercept = lambda asked: (release.wait(100) and None) if asked.kind == "draw" else None
    run_id = shell.json("run", QUESTION, "--docs", *docs, *SHORT, "--detach", env=world.llm)["id"]
    eventually(lambda: world.of("draw"))
    before = shell.json("doctor")
    os.kill(before["supervisor"]["pid"], signal.SIGKILL)
    release.set()
    shell("up")
    assert shell.json("wait", run_id)["status"] == "done"
    assert shell.json("doctor")["server"]["pid"] != before["server"]["pid"]
    assert len(world.of("plan")) == 1
    assert not any(state.process(shell.home.resolve(), before[name]["pid"]) for name in ("server", "worker"))
