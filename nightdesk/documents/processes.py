"""Parse on every core."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_hiding_main = threading.Lock()


@contextmanager
def _main_hidden() -> Iterator[None]:
    """Each spawned process would run a user's script that has no `__main__` guard again.

    multiprocessing leaves the main module alone if that is a package's `__main__`.
    """
    main = sys.modules["__main__"]
    with _hiding_main:
        spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
        try:
            yield
        finally:
            main.__spec__ = spec


@contextmanager
def in_processes(work: Callable[[T], R], items: Iterable[T]) -> Iterator[Iterator[R]]:
    """The results, in order. `work` must be something that another process can import."""
    pool = ProcessPoolExecutor(min(8, os.cpu_count() or 1), multiprocessing.get_context("spawn"))
    try:
        with _main_hidden():  # the processes start as the work is handed in
            results = pool.map(work, items, chunksize=4)
        yield results
    finally:
        pool.shutdown(cancel_futures=True)
