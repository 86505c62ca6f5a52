"""Workflows, reached by name."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from temporalio.api.enums.v1 import IndexedValueType, TaskQueueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowUpdateFailedError, WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.common import (
    Priority,
    SearchAttributeKey,
    SearchAttributePair,
    TypedSearchAttributes,
    WorkflowIDConflictPolicy,
)
from temporalio.service import RPCError, RPCStatusCode

from nightdesk.domain import messages
from nightdesk.domain.approval import Decision
from nightdesk.domain.batch import Batch
from nightdesk.domain.run import Run
from nightdesk.errors import Conflict, SetupError
from nightdesk.settings import Settings
from nightdesk.stack.connection import connect
from nightdesk.stack.faults import RPC, TIME_TO_START, Ending, ending, ending_of
from nightdesk.store.ledger import Ledger

T = TypeVar("T")

TASK_TIMEOUT = timedelta(seconds=messages.WORKFLOW_TASK_TIMEOUT)
_DECISION_PATIENCE = 60
_POLLED_WITHIN = 75  # seconds; an idle worker's poll lasts a minute


async def is_searchable(client: Client) -> bool:
    """Whether the namespace has our search attributes. They are added where that is allowed."""

    async def known() -> bool:
        with suppress(RPCError):
            await client.count_workflows(" AND ".join(f"{name} = '-'" for name in messages.ATTRIBUTES), rpc_timeout=RPC)
            return True
        return False

    if await known():
        return True
    with suppress(RPCError):
        keywords = dict.fromkeys(messages.ATTRIBUTES, IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD)
        request = AddSearchAttributesRequest(namespace=client.namespace, search_attributes=keywords)
        await client.operator_service.add_search_attributes(request, timeout=RPC)
    return await known()


async def send_notices(client: Client, ledger: Ledger, queue: str) -> None:
    """Hand the outbox to Temporal. If that fails, the next step of any run tries again."""
    with suppress(RPCError):
        for name in await asyncio.to_thread(ledger.notices.new):
            await client.start_workflow(
                messages.NOTIFY_WORKFLOW,
                args=[ledger.id, name],
                id=name,
                task_queue=queue,
                task_timeout=TASK_TIMEOUT,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                priority=Priority(priority_key=messages.UNATTENDED),
                rpc_timeout=RPC,
            )
            await asyncio.to_thread(ledger.notices.handed_over, name)


async def unless_missing(request: Awaitable[T]) -> T | None:
    try:
        return await request
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None


class Executions:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def do(self, action: Callable[[Client], Awaitable[T]], patience: float = 0) -> T:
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

    def idle_queues(self, patience: float = 0) -> list[str]:
        """The task queues that no worker has polled lately. Raises `SetupError` if the server doesn't answer."""
        main = self._settings.task_queue

        async def is_polled(client: Client, queue: str) -> bool:
            kind = TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW if queue == main else TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY
            request = DescribeTaskQueueRequest(
                namespace=client.namespace, task_queue=TaskQueue(name=queue), task_queue_type=kind
            )
            pollers = (await client.workflow_service.describe_task_queue(request, timeout=RPC)).pollers
            return any(time.time() - poller.last_access_time.seconds < _POLLED_WITHIN for poller in pollers)

        async def action(client: Client) -> list[str]:
            return [queue for queue in (main, messages.inference_queue(main)) if not await is_polled(client, queue)]

        return self.do(action, patience)

    def has_worker(self, patience: float = 0) -> bool:
        return self._settings.task_queue not in self.idle_queues(patience)

    def start(self, ledger: str, run: Run) -> None:
        async def action(client: Client) -> None:
            launch = messages.launch(ledger, run, searchable=await is_searchable(client))
            pairs = [SearchAttributePair(SearchAttributeKey.for_keyword(k), v) for k, v in launch.attributes.items()]
            await client.start_workflow(
                messages.RESEARCH_WORKFLOW,
                launch.state,
                id=run.id,
                task_queue=self._settings.task_queue,
                task_timeout=TASK_TIMEOUT,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                search_attributes=TypedSearchAttributes(pairs),
                static_summary=launch.summary,
                priority=Priority(priority_key=launch.priority),
                rpc_timeout=RPC,
            )

        self.do(action, patience=30)

    def start_batch(self, ledger: str, batch: Batch) -> None:
        """In place of any that is at work on it, which may have seen its last row already. The runs go on."""

        async def action(client: Client) -> None:
            await client.start_workflow(
                messages.BATCH_WORKFLOW,
                messages.BatchState(ledger=ledger, batch=batch.id),
                id=batch.id,
                task_queue=self._settings.task_queue,
                task_timeout=TASK_TIMEOUT,
                id_conflict_policy=WorkflowIDConflictPolicy.TERMINATE_EXISTING,
                static_summary=f"A batch of {len(batch.runs)}",
                rpc_timeout=RPC,
            )

        self.do(action, patience=30)

    def wake(self, run_id: str, patience: float = 15) -> None:
        """Have the run look at the ledger again."""
        signal = messages.WAKE_SIGNAL
        self.do(lambda c: unless_missing(c.get_workflow_handle(run_id).signal(signal, rpc_timeout=RPC)), patience)

    def decide(self, run_id: str, decision: Decision) -> None:
        name = uuid.uuid4().hex  # the same for each try, so that Temporal takes it once

        async def action(client: Client) -> None:
            given = decision.model_dump(mode="json", exclude={"action", "id"}, exclude_none=True)
            try:
                update = client.get_workflow_handle(run_id).execute_update(decision.action, given, id=name)
                await asyncio.wait_for(update, _DECISION_PATIENCE)
            except WorkflowUpdateFailedError as error:
                raise Conflict(f"Refused. {getattr(error.cause, 'message', error.cause)}") from None
            except (TimeoutError, WorkflowUpdateRPCTimeoutOrCancelledError):
                message = (
                    f"No worker took the decision in {_DECISION_PATIENCE} s. One still may: see `nightdesk status`."
                )
                raise SetupError(message) from None

        self.do(action, patience=15)

    def terminate(self, run_id: str, reason: str) -> None:
        """For a run that the ledger already has as ended. Calls in flight are still recorded."""
        self.do(lambda c: unless_missing(c.get_workflow_handle(run_id).terminate(reason=reason, rpc_timeout=RPC)))

    def cancel(self, run_id: str) -> None:
        """As `terminate`, but the workflow has a last word, for Temporal's UI."""
        self.do(lambda c: unless_missing(c.get_workflow_handle(run_id).cancel(rpc_timeout=RPC)))

    def endings(self, runs: Sequence[Run]) -> dict[str, Ending]:
        async def action(client: Client) -> dict[str, Ending]:
            return {run.id: found for run in runs if (found := await ending(client, run))}

        return self.do(action)

    def batch_ending(self, batch: Batch) -> Ending | None:
        is_due = datetime.now(UTC) - batch.submitted_at > TIME_TO_START / 10
        return self.do(lambda client: ending_of(client, batch.workflow)) if is_due else None

    def send_notices(self, ledger: Ledger) -> None:
        if ledger.notices.new():
            with suppress(SetupError):
                self.do(lambda client: send_notices(client, ledger, self._settings.task_queue))
