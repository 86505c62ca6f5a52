"""Per-host limits, shared by all the runs of a worker."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

AT_ONCE = 4


@dataclass
class _Host:
    slots: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(AT_ONCE))
    next_start: float = 0.0
    users: int = 0


class Pacing:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._hosts: dict[str, _Host] = {}

    @contextmanager
    def turn(self, name: str, interval: float) -> Iterator[None]:
        """Wait until `name` has a free slot and its last request began `interval` seconds ago."""
        with self._lock:
            now = time.monotonic()
            self._hosts = {key: host for key, host in self._hosts.items() if host.users or host.next_start > now}
            host = self._hosts.setdefault(name, _Host())
            host.users += 1
        try:
            with host.slots:
                with self._lock:
                    start = max(time.monotonic(), host.next_start)
                    host.next_start = start + interval
                time.sleep(max(0, start - time.monotonic()))
                yield
        finally:
            with self._lock:
                host.users -= 1
