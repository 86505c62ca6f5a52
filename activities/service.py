"""The activities that belong to no single run: firing a schedule, admitting a batch's runs, delivering a notice."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError

from activities.attempt import SLOTS, check_ledger
from nightdesk.domain.messages import DELIVERY_ATTEMPTS, BatchState, Launch, launch
from nightdesk.errors import CallError, InputError
from nightdesk.research.desk import Desk
from nightdesk.service import admission, firing, trials, webhook
from nightdesk.stack import faults, schedules
from nightdesk.stack.executions import is_searchable, send_notices

T = TypeVar("T")

_POLL, _WATCH = 0.5, 20.0  # seconds between looks at the ledger, and between looks at the runs' workflows


# Not asyncio's own pool, which every step needs for a moment: a webhook that hangs must hold up no run.
_threads = ThreadPoolExecutor(SLOTS, thread_name_prefix="service")


async def _threaded(work: Callable[..., T], *inputs: object) -> T:
    future = asyncio.get_running_loop().run_in_executor(_threads, work, *inputs)
    while not future.done():
        activity.heartbeat()
        await asyncio.wait([future], timeout=1)
    try:
        return future.result()
    except InputError as error:  # the batch or the schedule has been removed
        raise ApplicationError(str(error), non_retryable=True) from None


def build(desk: Desk) -> list[Callable[..., Any]]:
    ledger, queue = desk.ledger, desk.settings.task_queue

    @activity.defn
    async def fire(state: BatchState) -> None:
        check_ledger(desk, state.ledger)
        await _threaded(firing.fire, desk, state.schedule, state.batch, activity.info().workflow_id)

    @activity.defn
    async def admit(state: BatchState) -> list[Launch]:
        """The runs to start now, once there are any. None: the batch is over."""
        check_ledger(desk, state.ledger)
        client, until = activity.client(), time.monotonic() + _WATCH
        if state.schedule:  # again and again, because a firing that lasts makes the schedule skip the next
            with suppress(RPCError, TimeoutError):
                timing = await asyncio.wait_for(schedules.timing(client, state.schedule), 5)
                await _threaded(firing.report_missed, ledger, state.schedule, timing.missed if timing else 0)
        # A later attempt could take a run that has been admitted anew for one that was started.
        started = state.started if activity.info().attempt == 1 else ()
        for run in await _threaded(admission.under_way, ledger, state.batch, started):
            activity.heartbeat()
            if ending := await faults.ending(client, run):
                await _threaded(ledger.record(run.id).end, *ending)
        is_experiment = (await _threaded(ledger.batches.find, state.batch)).together
        while True:
            if is_experiment:
                await _threaded(trials.settle, ledger, state.batch)
            runs = await _threaded(admission.admit, ledger, state.batch)
            await send_notices(client, ledger, queue)
            if runs is not None:
                searchable = await is_searchable(client)
                return [launch(ledger.id, run, searchable=searchable) for run in runs]
            if time.monotonic() > until or activity.is_worker_shutdown():
                # A retry adds nothing to the history, however long the wait.
                benign, soon = ApplicationErrorCategory.BENIGN, timedelta(seconds=_POLL)
                raise ApplicationError("No run can start yet.", type="Wait", next_retry_delay=soon, category=benign)
            await asyncio.sleep(_POLL)

    @activity.defn
    async def deliver(ledger_id: str, notice: str) -> None:
        check_ledger(desk, ledger_id)
        is_last = activity.info().attempt >= DELIVERY_ATTEMPTS
        try:
            await _threaded(webhook.deliver, ledger, desk.settings, notice, is_last)
        except CallError as error:
            raise ApplicationError(str(error), type="Undelivered") from None

    return [fire, admit, deliver]
