"""What the supervisor records about the processes that it runs."""

from contextlib import suppress
from pathlib import Path

import psutil

from nightdesk.domain.base import Frozen
from nightdesk.files import write_whole

FILE = "stack.json"
MARK = "NIGHTDESK_STACK"  # in the environment of each of a home's processes


class State(Frozen):
    build: str
    port: int
    ui_port: int
    supervisor: int
    server: int | None = None
    worker: int | None = None

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"


def read(home: Path) -> State | None:
    """None when the stack has never run, or was stopped on purpose."""
    try:
        return State.model_validate_json((home / FILE).read_bytes())
    except (OSError, ValueError):
        return None


def write(home: Path, state: State) -> None:
    write_whole(home / FILE, state.model_dump_json())


def process(home: Path, pid: int | None) -> psutil.Process | None:
    """The process, if it is alive and this home's. After a reboot the id may be anyone's."""
    with suppress(psutil.Error):
        if pid and (found := psutil.Process(pid)).environ().get(MARK) == str(home):
            return found
    return None


def end(home: Path, pids: list[int | None], grace: float) -> None:
    """Ask, then insist."""
    found = [entry for pid in pids if (entry := process(home, pid))]
    for stop, seconds in ((psutil.Process.terminate, grace), (psutil.Process.kill, 5)):
        for entry in found:
            with suppress(psutil.Error):
                stop(entry)
        # Polled, because an orphan that nothing reaps stays listed, as a zombie.
        for _ in range(int(seconds * 20)):
            psutil.wait_procs(found, timeout=0.05)
            if not (found := [entry for entry in found if process(home, entry.pid)]):
                return
