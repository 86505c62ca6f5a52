"""The clock that time budgets go by. It stands still while the machine sleeps, and while this thread waits its turn."""

import contextvars
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
CORES = min(16, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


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


def side_by_side(call: Callable[..., T], *arguments: Iterable[Any], at_once: int = CORES) -> list[T]:
    """Like `map`, on several threads. They go by this thread's clock, which then counts their work.

    After an error no further call is begun.
    """
    rows = list(zip(*arguments, strict=True))
    if min(at_once, len(rows)) < 2:
        return [call(*row) for row in rows]
    threads, began = min(at_once, len(rows)), now()
    worked: list[float] = []

    def one(row: tuple[Any, ...]) -> T:
        _waited.seconds = time.monotonic() - began - sum(worked) / threads
        start = now()
        try:
            return call(*row)
        finally:
            worked.append(now() - start)

    pool = ThreadPoolExecutor(threads)
    try:
        with stopped():
            return [done.result() for done in [pool.submit(contextvars.copy_context().run, one, row) for row in rows]]
    finally:
        pool.shutdown(cancel_futures=True)
        advance(sum(worked) / threads)
