"""The activities: one for each step of a run."""

from collections.abc import Callable
from typing import Any

from temporalio import activity

from activities.attempt import Attempts
from nightdesk.domain.messages import Finished, Position, Ready
from nightdesk.research import attacking, criticising, planning, reading, searching, verifying, writing
from nightdesk.research.desk import Desk, Job


def _named(attempts: Attempts, step: Callable[[Job], bool | None]) -> Callable[..., Any]:
    @activity.defn(name=step.__name__)
    async def perform(at: Position) -> bool | None:
        return await attempts.run(at, step)

    return perform


def build(desk: Desk) -> tuple[list[Callable[..., Any]], list[Callable[..., Any]]]:
    """The activities for the main task queue, and those for the inference queue."""
    attempts = Attempts(desk)

    @activity.defn
    async def advance(at: Position, finished: list[Finished]) -> list[Ready]:
        return await attempts.run(at, lambda job: planning.advance(job, finished), tuple(finished))

    main = (
        planning.plan,
        searching.choose,
        searching.search,
        searching.fetch,
        reading.draw,
        attacking.aim,
        attacking.probe,
        verifying.gather,
        criticising.critique,
        writing.analyse,
        writing.write,
        writing.revise,
        writing.publish,
    )
    inference = (reading.rank, reading.ground, attacking.confront, verifying.weigh, writing.check)
    return [advance, *(_named(attempts, s) for s in main)], [_named(attempts, s) for s in inference]
