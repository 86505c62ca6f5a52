"""One attempt at a step: run it in a thread, heartbeat, and tell Temporal what kind of failure it was."""

import asyncio
import contextvars
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any, TypeVar

import structlog
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from nightdesk.domain.messages import ASKING, ENDED, PAUSED, TIMEOUT_GRACE, WRONG_LEDGER, Position
from nightdesk.domain.run import UNFINISHED
from nightdesk.errors import Asking, Ended, Interruption, LedgerUnavailable, Paused, Wait
from nightdesk.research.desk import Desk, Job
from nightdesk.stack.executions import send_notices
from nightdesk.store.disk import is_lack_of_room
from nightdesk.telemetry.scrubbing import scrub

log = structlog.get_logger()

T = TypeVar("T")
SLOTS = 64
_BENIGN = ApplicationErrorCategory.BENIGN
_STOPS = {Paused: PAUSED, Asking: ASKING, Ended: ENDED}
_WHATEVER_THE_STATUS = ("attend", "decide", "refuse")


def check_ledger(desk: Desk, ledger: str) -> None:
    if ledger != desk.ledger.id:
        message = "A worker on another ledger took this run. Give all workers the same NIGHTDESK_DATABASE_URL."
        raise ApplicationError(message, type=WRONG_LEDGER, non_retryable=True)


def _note(job: Job, name: str, interruption: Interruption) -> None:
    if isinstance(interruption, Wait):
        job.record.update_task(job.at.task, waiting=str(interruption), retry_at=time.time() + interruption.seconds)
        job.record.log("waiting", job.at.key(name), f"for {interruption}", once=True)
    else:
        job.record.update_task(job.at.task, waiting="")


class Attempts:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._threads = ThreadPoolExecutor(2 * SLOTS, thread_name_prefix="step")
        self._under_way: dict[object, asyncio.Future[Any]] = {}

    async def run(self, at: Position, step: Callable[[Job], T], inputs: object = None) -> T:
        """Temporal retries without limit. Real errors are counted in the ledger, so crashes and waits cost nothing."""
        check_ledger(self._desk, at.ledger)
        name = activity.info().activity_type
        structlog.contextvars.bind_contextvars(run=at.run, task=at.task, round=at.round, step=name)
        try:
            result: T = await self._watch((at, name, inputs), lambda: self._perform(at, name, step))
        except Wait as wait:
            delay = timedelta(seconds=max(wait.seconds, 0.05))
            raise ApplicationError(str(wait), type="Wait", next_retry_delay=delay, category=_BENIGN) from None
        except (Paused, Asking, Ended) as stop:
            raise ApplicationError(str(stop), type=_STOPS[type(stop)], non_retryable=True, category=_BENIGN) from None
        except LedgerUnavailable as error:
            log.warning("step interrupted", reason=str(error))
            raise ApplicationError(str(error), type="Wait", category=_BENIGN) from None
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
        activity.heartbeat()
        await send_notices(activity.client(), self._desk.ledger, self._desk.settings.task_queue)
        return future.result()

    def _perform(self, at: Position, name: str, step: Callable[[Job], T]) -> T:
        job = Job(self._desk, at)
        if name in _WHATEVER_THE_STATUS:
            return step(job)
        run = job.record.run()
        if run.status not in UNFINISHED and name != "advance":
            raise Ended(f"The run is {run.status}.")
        if run.status == "paused":
            raise Paused(run.reason)
        if run.stage == "returning" and name != "advance":  # a run with nothing left to do needs no place
            raise Paused(f"It waits for its turn in {run.batch}.")
        job.record.update_task(at.task, doing=name)
        try:
            result = step(job)
        except Interruption as interruption:
            log.info("step interrupted", reason=str(interruption))
            _note(job, name, interruption)
            raise
        except Exception as error:
            if isinstance(error, LedgerUnavailable) or not is_lack_of_room(error):
                raise
            _note(job, name, wait := Wait("room on the worker's disk, which is full", 5 * run.brief.timeouts.retry))
            raise wait from error
        job.record.update_task(at.task, waiting="")
        log.info("step done")
        return result

    def _count(self, at: Position, name: str, error: Exception) -> ApplicationError:
        record, message = self._desk.ledger.record(at.run), scrub(f"{type(error).__name__}: {error}")[:500]
        record.log("error", at.key(name), message)
        since = record.last_told("retry")
        errors = max(1, sum(event.key == at.key(name) and event.at > since for event in record.events("error")))
        delay = timedelta(seconds=record.brief.timeouts.retry * 2 ** (errors - 1))
        record.update_task(at.task, retry_at=time.time() + delay.total_seconds())
        return ApplicationError(message, non_retryable=errors >= record.brief.limits.attempts, next_retry_delay=delay)
