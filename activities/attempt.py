"""One attempt at a step: run it in a thread, heartbeat, and tell Temporal what kind of failure it was."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any, TypeVar

import structlog
from sqlalchemy.exc import OperationalError
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from nightdesk.domain.messages import ENDED, PAUSED, TIMEOUT_GRACE, WRONG_LEDGER, Position
from nightdesk.domain.run import UNFINISHED
from nightdesk.errors import Ended, Interruption, Paused, Wait
from nightdesk.research.desk import Desk, Job

log = structlog.get_logger()

T = TypeVar("T")
SLOTS = 64
_BENIGN = ApplicationErrorCategory.BENIGN


class Attempts:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._threads = ThreadPoolExecutor(2 * SLOTS, thread_name_prefix="step")
        self._under_way: dict[object, asyncio.Future[Any]] = {}

    async def run(self, at: Position, step: Callable[[Job], T], inputs: object = None) -> T:
        """Temporal retries without limit. Real errors are counted in the ledger, so crashes and waits cost nothing."""
        if at.ledger != self._desk.ledger.id:
            message = "A worker on another ledger took this run. Give all workers the same NIGHTDESK_DATABASE_URL."
            raise ApplicationError(message, type=WRONG_LEDGER, non_retryable=True)
        name = activity.info().activity_type
        structlog.contextvars.bind_contextvars(run=at.run, task=at.task, round=at.round, step=name)
        try:
            result: T = await self._watch((at, name, inputs), lambda: self._perform(at, name, step))
        except Wait as wait:
            delay = timedelta(seconds=max(wait.seconds, 0.05))
            raise ApplicationError(str(wait), type="Wait", next_retry_delay=delay, category=_BENIGN) from None
        except (Paused, Ended) as stop:
            kind = PAUSED if isinstance(stop, Paused) else ENDED
            raise ApplicationError(str(stop), type=kind, non_retryable=True, category=_BENIGN) from None
        except OperationalError as error:
            raise ApplicationError(f"The ledger is unavailable: {error.orig}", type="Wait") from None
        except Exception as error:
            log.exception("step failed")
            raise await asyncio.to_thread(self._count, at, name, error) from None
        return result

    async def _watch(self, key: object, work: Callable[[], Any]) -> Any:
        """A retry that finds the earlier attempt still running in this process waits for that one."""
        loop, info = asyncio.get_running_loop(), activity.info()
        assert info.start_to_close_timeout and info.heartbeat_timeout
        if (future := self._under_way.get(key)) is None:
            future = self._under_way[key] = loop.run_in_executor(self._threads, contextvars.copy_context().run, work)
            future.add_done_callback(lambda done: (self._under_way.pop(key), done.exception()))
        allowed = info.start_to_close_timeout.total_seconds() - TIMEOUT_GRACE
        deadline = loop.time() + allowed
        while not future.done():
            if loop.time() > deadline:
                raise TimeoutError(f"the step took more than {allowed:.0f} s")
            activity.heartbeat()
            await asyncio.wait([future], timeout=info.heartbeat_timeout.total_seconds() / 8)
        return future.result()

    def _perform(self, at: Position, name: str, step: Callable[[Job], T]) -> T:
        job = Job(self._desk, at)
        run = job.record.run()
        if run.status not in UNFINISHED and name != "advance":
            raise Ended(f"The run is {run.status}.")
        if run.status == "paused":
            raise Paused(run.reason)
        job.record.update_task(at.task, doing=name)
        try:
            result = step(job)
        except Interruption as interruption:
            log.info("step interrupted", reason=str(interruption))
            job.record.update_task(at.task, waiting=str(interruption) if isinstance(interruption, Wait) else "")
            raise
        job.record.update_task(at.task, waiting="")
        log.info("step done")
        return result

    def _count(self, at: Position, name: str, error: Exception) -> ApplicationError:
        record, message = self._desk.ledger.record(at.run), f"{type(error).__name__}: {error}"[:500]
        record.log("error", at.key(name), message)
        errors = sum(event.kind == "error" and event.key == at.key(name) for event in record.events())
        delay = timedelta(seconds=record.brief.timeouts.retry * 2 ** (errors - 1))
        return ApplicationError(message, non_retryable=errors >= record.brief.limits.attempts, next_retry_delay=delay)
