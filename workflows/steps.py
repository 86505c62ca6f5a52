"""How workflows run steps: each kind's queue, timeouts and retries, and waiting for a person."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

with workflow.unsafe.imports_passed_through():
    from nightdesk.domain.brief import Timeouts
    from nightdesk.domain.messages import ASKING, PAUSED, TIMEOUT_GRACE, Position, inference_queue

# The field of `Timeouts` that each step goes by.
KINDS = {
    **dict.fromkeys(("advance", "attend", "decide", "refuse", "publish"), "ledger"),
    "search": "search",
    **dict.fromkeys(("fetch", "probe", "gather", "revisit", "walk", "tally", "measure", "scout", "seek"), "fetch"),
    **dict.fromkeys(
        ("plan", "choose", "draw", "aim", "analyse", "write", "revise", "critique", "compute", "apply"), "model"
    ),
    **dict.fromkeys(("fit", "ideate", "enlist", "propose", "improve"), "model"),
    **dict.fromkeys(
        ("rank", "ground", "confront", "weigh", "check", "compare", "recall", "sift", "settle"), "inference"
    ),
}
# This paces only the retries after a crash. A step that fails or must wait names its own delay.
AFTER_A_CRASH = RetryPolicy(initial_interval=timedelta(seconds=0.25), maximum_interval=timedelta(seconds=2))
# In case the signal that follows `resume` is lost. Ever more seldom, so that a wait of months keeps a short history.
LOOK_AGAIN, LOOK_AT_LEAST = timedelta(hours=1), timedelta(days=2)


def cause(error: BaseException) -> BaseException:
    return cause(error.__cause__) if error.__cause__ else error


def is_of_type(error: BaseException, kind: str) -> bool:
    root = cause(error)
    return isinstance(root, ApplicationError) and root.type == kind


class Steps:
    def __init__(self, timeouts: Timeouts, held: Callable[[], Awaitable[None]]) -> None:
        """`held` is called whenever a step begins to wait for a person."""
        self._held = held
        self._timeouts = timeouts
        self._wakes = 0

    def wake(self) -> None:
        self._wakes += 1

    async def run(self, name: str, at: Position, *inputs: object, returns: Any = None) -> Any:
        """The ledger says whether the run is paused, and what has been approved. A signal only makes us look again."""
        kind, queue = KINDS[name], workflow.info().task_queue
        patience = LOOK_AGAIN
        while True:
            wakes = self._wakes
            try:
                return await workflow.execute_activity(
                    name,
                    args=[at, *inputs],
                    result_type=returns,
                    task_queue=inference_queue(queue) if kind == "inference" else queue,
                    start_to_close_timeout=timedelta(seconds=getattr(self._timeouts, kind) + TIMEOUT_GRACE),
                    heartbeat_timeout=timedelta(seconds=self._timeouts.heartbeat),
                    retry_policy=AFTER_A_CRASH,
                    summary=f"{at.task}, round {at.round}" if at.round else at.task,
                )
            except ActivityError as error:
                if not (is_of_type(error, PAUSED) or is_of_type(error, ASKING)):
                    raise
            await self._held()
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda seen=wakes: self._wakes > seen, timeout=patience)  # type: ignore[misc]
            patience = min(2 * patience, LOOK_AT_LEAST)
