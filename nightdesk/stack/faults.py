"""Find the runs that the ledger has as unfinished, and that Temporal will never finish."""

from datetime import UTC, datetime, timedelta

from temporalio.api.enums.v1 import EventType
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from nightdesk.domain.run import Run, Status

RPC = timedelta(seconds=5)
TIME_TO_START = timedelta(minutes=2)  # between a run's row and its workflow
_WEDGED_AFTER = 3  # failures of one workflow task
_TASK_ENDINGS = (EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED, EventType.EVENT_TYPE_WORKFLOW_TASK_FAILED)

Ending = tuple[Status, str]


async def ending(client: Client, run: Run) -> Ending | None:
    """Until its workflow has started, what Temporal has under a run's id is nothing, or an earlier try."""
    is_coming = run.batch or datetime.now(UTC) - run.staged_at < TIME_TO_START
    if run.stage == "queued" or (run.stage == "starting" and is_coming):
        return None
    return await ending_of(client, run.id)


async def ending_of(client: Client, workflow: str) -> Ending | None:
    try:
        return await _ending(client, client.get_workflow_handle(workflow))
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return "failed", "Temporal has no workflow for it: it never started, or was deleted."


async def _ending(client: Client, handle: WorkflowHandle[object, object]) -> Ending | None:
    description = await handle.describe(rpc_timeout=RPC)
    if description.status in (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW):
        raw = description.raw_description
        if raw.pending_workflow_task.attempt >= _WEDGED_AFTER:
            # Attempts that only timed out mean that workers were killed, which a run survives.
            events = reversed((await handle.fetch_history(rpc_timeout=RPC)).events)
            last = next((event for event in events if event.event_type in _TASK_ENDINGS), None)
            if message := last and last.workflow_task_failed_event_attributes.failure.message:
                return "failed", f"The workflow {handle.id} is wedged: {message}"
        for child in raw.pending_children:
            child_handle = client.get_workflow_handle(child.workflow_id)
            if child.run_id and (found := await _ending(client, child_handle)) and "wedged" in found[1]:
                return found
        return None
    if description.status == WorkflowExecutionStatus.CANCELED:
        return "cancelled", "Cancelled through Temporal. The evidence so far is kept."
    try:
        await handle.result(rpc_timeout=RPC)
    except WorkflowFailureError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        how = description.status.name.lower().replace("_", " ") if description.status else "ended"
        return "failed", f"The workflow ended as {how}: {getattr(cause, 'message', cause)}"
    return "failed", "The workflow ended without a result."
