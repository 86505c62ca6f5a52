"""The clock that time budgets go by. It stands still while the machine sleeps, and while this thread waits its turn."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Waited(threading.local):
    seconds = 0.0


_waited = _Waited()


def now() -> float:
    return time.monotonic() - _waited.seconds


@contextmanager
def stopped() -> Iterator[None]:
    began = now()
    try:
        yield
    finally:
        _waited.seconds += now() - began


def advance(seconds: float) -> None:
    """Count work that other threads did for this one while its clock was stopped."""
    _waited.seconds -= seconds
