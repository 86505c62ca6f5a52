"""Build and run a worker: `nightdesk worker`, or the embedded stack's `python -m worker`."""

import asyncio
import os
import signal
from contextlib import suppress
from datetime import timedelta

import structlog
from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities import steps
from activities.attempt import SLOTS
from nightdesk import settings
from nightdesk.domain.messages import inference_queue
from nightdesk.errors import SetupError
from nightdesk.models.local import LocalModels
from nightdesk.research.desk import Desk
from nightdesk.stack.connection import connect
from nightdesk.store.ledger import Ledger
from nightdesk.telemetry import logs
from workflows.registry import WORKFLOWS

log = structlog.get_logger()

INFERENCE_SLOTS = 4  # the models take one batch at a time; the other slots load, search and store meanwhile


def sandbox() -> SandboxedWorkflowRunner:
    return SandboxedWorkflowRunner(
        restrictions=SandboxRestrictions.default.with_passthrough_modules("nightdesk", "pydantic_core")
    )


def build(client: Client, desk: Desk) -> list[Worker]:
    """One for workflows and I/O, and one for local inference."""
    main, inference = steps.build(desk)
    queue, beat = desk.settings.task_queue, timedelta(seconds=1)
    return [
        Worker(
            client,
            task_queue=queue,
            workflows=WORKFLOWS,
            workflow_runner=sandbox(),
            activities=main,
            max_concurrent_activities=SLOTS,
            max_heartbeat_throttle_interval=beat,
            # How long a dead worker's workflows wait before they are offered to another.
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
        ),
        Worker(
            client,
            task_queue=inference_queue(queue),
            activities=inference,
            max_concurrent_activities=INFERENCE_SLOTS,
            max_heartbeat_throttle_interval=beat,
        ),
    ]


async def serve(config: settings.Settings, *, patient: bool) -> None:
    """Work until SIGTERM or SIGINT. A `patient` worker waits for a server that is still starting."""
    config.make_home()
    desk = Desk(config, Ledger(config.ledger_url), LocalModels(config.cache))
    while True:
        try:
            client = await connect(config)
            break
        except SetupError:
            if not patient:
                raise
            await asyncio.sleep(0.25)
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    log.info("worker started", queue=config.task_queue, ledger=desk.ledger.id)
    work = asyncio.gather(*(worker.run() for worker in build(client, desk)))
    work.add_done_callback(lambda _: stop.set())
    await stop.wait()
    with suppress(OSError):  # whoever read the log may have gone first
        log.info("worker stopped", error=repr(work.exception()) if work.done() else None)
    # Steps run in threads, which can't be stopped and may be minutes from their end. Leaving them is the same
    # as a crash, which runs survive.
    os._exit(1 if work.done() else 0)


def main(*, patient: bool = False) -> None:
    logs.configure()
    asyncio.run(serve(settings.load(), patient=patient))


if __name__ == "__main__":
    main(patient=True)
