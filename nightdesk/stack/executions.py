"""A run's workflow, reached by name."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from temporalio.api.enums.v1 import EventType, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError, WorkflowHandle
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError, RPCStatusCode

from nightdesk.domain import messages
from nightdesk.domain.run import Run
from nightdesk.errors import SetupError
from nightdesk.settings import Settings
from nightdesk.stack.connection import connect

T = TypeVar("T")

_RPC = timedelta(seconds=5)
_TIME_TO_START = timedelta(minutes=2)  # between a run's row and its workflow
_WEDGED_AFTER = 3  # failures of one workflow task
_TASK_ENDINGS = (EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED, EventType.EVENT_TYPE_WORKFLOW_TASK_FAILED)


class Executions:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def _do(self, action: Callable[[Client], Awaitable[T]], patience: float = 0) -> T:
        async def connected() -> T:
            try:
                return await action(await connect(self._settings))
            except RPCError as error:
                raise SetupError(f"Temporal did not take the request: {error.message}") from error

        deadline = time.monotonic() + patience
        while True:
            try:
                return asyncio.run(connected())
            except SetupError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.2)

    def has_worker(self, patience: float = 0) -> bool:
        """Whether one has polled lately. Raises `SetupError` if the server doesn't answer."""

        async def action(client: Client) -> bool:
            request = DescribeTaskQueueRequest(
                namespace=client.namespace,
                task_queue=TaskQueue(name=self._settings.task_queue),
                task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
            )
            pollers = (await client.workflow_service.describe_task_queue(request, timeout=_RPC)).pollers
            return any(time.time() - poller.last_access_time.seconds < 90 for poller in pollers)

        return self._do(action, patience)

    def start(self, state: messages.RunState) -> None:
        async def action(client: Client) -> None:
            await client.start_workflow(
                messages.RESEARCH_WORKFLOW,
                state,
                id=state.at.run,
                task_queue=self._settings.task_queue,
                task_timeout=timedelta(seconds=messages.WORKFLOW_TASK_TIMEOUT),
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                rpc_timeout=_RPC,
            )

        self._do(action, patience=30)

    def wake(self, run_id: str) -> None:
        """Have the run look at the ledger again."""

        async def action(client: Client) -> None:
            try:
                await client.get_workflow_handle(run_id).signal(messages.WAKE_SIGNAL, rpc_timeout=_RPC)
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise

        self._do(action, patience=15)

    def terminate(self, run_id: str, reason: str) -> None:
        """For a run that the ledger already has as ended. Calls in flight are still recorded."""
        self._do(lambda client: client.get_workflow_handle(run_id).terminate(reason=reason, rpc_timeout=_RPC))

    def fault(self, run: Run) -> str | None:
        """Why a run that the ledger has as unfinished will never finish."""

        async def action(client: Client) -> str | None:
            try:
                return await _fault(client, client.get_workflow_handle(run.id))
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise
                late = datetime.now(UTC) - run.created_at > _TIME_TO_START
                return "Temporal has no workflow for this run: it never started, or was deleted." if late else None

        return self._do(action)


async def _fault(client: Client, handle: WorkflowHandle[object, object]) -> str | None:
    description = await handle.describe(rpc_timeout=_RPC)
    if description.status in (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW):
        raw = description.raw_description
        if raw.pending_workflow_task.attempt >= _WEDGED_AFTER:
            # Attempts that only timed out mean that workers were killed, which a run survives.
            events = reversed((await handle.fetch_history(rpc_timeout=_RPC)).events)
            last = next((event for event in events if event.event_type in _TASK_ENDINGS), None)
            if message := last and last.workflow_task_failed_event_attributes.failure.message:
                return f"The workflow {handle.id} is wedged: {message}"
        for child in raw.pending_children:
            child_handle = client.get_workflow_handle(child.workflow_id)
            if child.run_id and (fault := await _fault(client, child_handle)) and "wedged" in fault:
                return fault
        return None
    try:
        await handle.result(rpc_timeout=_RPC)
    except WorkflowFailureError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        ending = description.status.name.lower().replace("_", " ") if description.status else "ended"
        return f"The workflow ended as {ending}: {getattr(cause, 'message', cause)}"
    return "The workflow ended without a result."
