"""Kill parts of a real embedded stack in every phase of a run, and note what the loopback servers saw."""

import os
import signal
import threading
import time
from collections import Counter
from dataclasses import dataclass, field

import sqlalchemy as sa

from nightdesk.stack import state
from nightdesk.store import schema
from nightdesk.store.ledger import Ledger
from tests.corpus import QUESTION
from tests.harness import eventually
from tests.scripted import Honest, finding, prose

# The local phases make no request that could be held, so the ledger is watched for them.
PHASES = ("plan", "choose", "search", "page", "rank", "draw", "ground", "analyse", "write", "check", "revise")
LOCAL = ("rank", "ground", "check")
VICTIMS = {"worker": ("worker",), "server": ("server",), "both": ("worker", "server")}
_SETTLING = 1.0  # seconds for replies that have been sent to reach the ledger


class NeedsRevising(Honest):
    def write(self, prompt):
        return prose(finding("Heron is 99% slower.", "C1"), *super().write(prompt)["paragraphs"][0]["sentences"])

    def revise(self, prompt):
        return {"fixes": [{"number": 1, "sentences": []}]}


@dataclass
class Outcome:
    status: dict = field(default_factory=dict)
    recovery: dict = field(default_factory=dict)  # phase to seconds from the kill until new work was done
    in_flight: Counter = field(default_factory=Counter)
    repeated: Counter = field(default_factory=Counter)
    calls: int = 0


def _identity(asked):
    return asked.kind, asked.path, asked.text


def drill(shell, world, victim):
    outcome, home = Outcome(), shell.home.resolve()
    gates = {phase: threading.Event() for phase in PHASES if phase not in LOCAL}
    holding = {}

    def hold_the_first(asked):
        if asked.kind in gates and holding.setdefault(asked.kind, asked) is asked:
            gates[asked.kind].wait(200)

    world.model, world.intercept = NeedsRevising(), hold_the_first
    arguments = ("run", QUESTION, "--depth", "quick", "--focus", "web_trends", "--detach")
    run_id = shell.json(*arguments, env=world.web | world.llm)["id"]
    ledger = Ledger(f"sqlite:///{home / 'ledger.db'}")
    record = ledger.record(run_id)

    def begun_since(moment):
        began = schema.steps.c.ended_at - schema.steps.c.seconds
        return ledger.database.read(sa.select(schema.steps.c.key).where(began > moment))

    def reached(phase):
        done = ledger.database.read(sa.select(schema.steps.c.key).where(schema.steps.c.key.endswith(f"/{phase}")))
        return done or any(task.doing == phase for task in record.tasks())

    try:
        for phase in PHASES:
            eventually(lambda phase=phase: reached(phase) if phase in LOCAL else phase in holding)
            time.sleep(0 if phase in LOCAL else _SETTLING)
            before = state.read(home)
            for name in VICTIMS[victim]:
                os.kill(getattr(before, name), signal.SIGKILL)
            killed, clock, seen = time.monotonic(), time.time(), len(world.asked)
            if "worker" in VICTIMS[victim]:
                outcome.in_flight.update(_identity(asked) for asked in world.asked if asked.answered is None)
            if phase in gates:
                gates[phase].set()
            # A local phase can end before the kill lands. A surviving worker then waits on the next call that we hold.
            if victim != "server" or all(gates[name].is_set() for name in list(holding)):
                eventually(lambda seen=seen, clock=clock: _resumed(world, seen, killed=clock, begun_since=begun_since))
                outcome.recovery[phase] = time.monotonic() - killed
            eventually(lambda b=before: all(getattr(state.read(home), n) != getattr(b, n) for n in VICTIMS[victim]))
        outcome.status = shell.json("wait", run_id)
    finally:
        for gate in gates.values():
            gate.set()
        ledger.close()
    seen = Counter(map(_identity, world.asked))
    outcome.repeated, outcome.calls = seen - Counter(seen.keys()), len(seen)
    return outcome


def _resumed(world, seen, killed, begun_since):
    """A step that began after the kill has finished, or a call has been made since."""
    return begun_since(killed) or world.asked[seen:]
