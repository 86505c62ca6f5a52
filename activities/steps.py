"""The activities: one for each step of a run."""

from collections.abc import Callable
from typing import Any

from temporalio import activity
from temporalio.common import WorkflowIDConflictPolicy

from activities import service
from activities.attempt import Attempts
from nightdesk.domain.approval import Decision
from nightdesk.domain.messages import BATCH_WORKFLOW, Attention, BatchState, Finished, Move, Position
from nightdesk.research import (
    applying,
    attacking,
    computing,
    criticising,
    discovering,
    filling,
    fitting,
    measuring,
    planning,
    reading,
    recalling,
    rechecking,
    searching,
    seeking,
    sifting,
    tallying,
    verifying,
    walking,
    writing,
)
from nightdesk.research.desk import Desk, Job
from nightdesk.service import auto_improving
from nightdesk.stack.executions import TASK_TIMEOUT
from nightdesk.stack.faults import RPC


def _named(attempts: Attempts, step: Callable[[Job], bool | None]) -> Callable[..., Any]:
    @activity.defn(name=step.__name__)
    async def perform(at: Position) -> bool | None:
        return await attempts.run(at, step)

    return perform


def build(desk: Desk) -> tuple[list[Callable[..., Any]], list[Callable[..., Any]]]:
    """The activities for the main task queue, and those for the inference queue."""
    attempts = Attempts(desk)

    @activity.defn
    async def advance(at: Position, finished: list[Finished]) -> Move:
        return await attempts.run(at, lambda job: planning.advance(job, finished), tuple(finished))

    @activity.defn
    async def attend(at: Position) -> Attention:
        return await attempts.run(at, planning.attend, activity.info().activity_id)

    @activity.defn
    async def decide(at: Position, decision: Decision) -> str:
        return await attempts.run(at, lambda job: planning.decide(job, decision), decision.id)

    @activity.defn
    async def refuse(at: Position, signal: str, reason: str) -> None:
        await attempts.run(at, lambda job: job.record.log("refused", signal, reason, once=True), signal)

    @activity.defn
    async def improve(at: Position) -> None:
        """Each look at the reruns is a retry of this activity, and so adds nothing to the history."""
        if batch := await attempts.run(at, auto_improving.begin, "begin"):
            await activity.client().start_workflow(
                BATCH_WORKFLOW,
                BatchState(ledger=at.ledger, batch=batch),
                id=batch,
                task_queue=desk.settings.task_queue,
                task_timeout=TASK_TIMEOUT,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                static_summary="The reruns of --auto-improve",
                rpc_timeout=RPC,
            )
        await attempts.run(at, auto_improving.conclude)

    main = (
        planning.plan,
        searching.choose,
        searching.search,
        searching.fetch,
        reading.draw,
        attacking.aim,
        attacking.probe,
        verifying.gather,
        rechecking.revisit,
        criticising.critique,
        walking.walk,
        tallying.tally,
        measuring.measure,
        computing.compute,
        applying.apply,
        discovering.scout,
        discovering.enlist,
        seeking.seek,
        filling.propose,
        fitting.fit,
        writing.ideate,
        writing.analyse,
        writing.write,
        writing.revise,
        writing.publish,
    )
    inference = (
        reading.rank,
        reading.ground,
        attacking.confront,
        verifying.weigh,
        writing.check,
        rechecking.compare,
        recalling.recall,
        sifting.sift,
        filling.settle,
    )
    control: list[Callable[..., Any]] = [advance, attend, decide, refuse, improve, *service.build(desk)]
    return [*control, *(_named(attempts, s) for s in main)], [_named(attempts, s) for s in inference]
