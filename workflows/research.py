"""A run: one loop over its recipe.

    plan → specialists, in parallel → gates ⟲ → analyse → write → check → gates ⟲ → publish
               └ the adversary, after each round              └ revision, escalation, critics, judge

`advance` applies the recipe's gates to the ledger and names the tasks that are ready. This workflow runs
them and reports back, until there are none. Only ids pass through its history.
"""

import asyncio
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError, CancelledError, ChildWorkflowError, FailureError

from workflows.adversary import attack
from workflows.specialist import Specialist
from workflows.steps import Steps, cause, is_of_type

with workflow.unsafe.imports_passed_through():
    from nightdesk.domain import messages
    from nightdesk.domain.messages import Finished, Ready, RunState, SpecialistState


# Without `failure_exception_types`, a bug or bad input here would leave the run RUNNING for ever.
@workflow.defn(name=messages.RESEARCH_WORKFLOW, failure_exception_types=[Exception])
class Research:
    @workflow.init
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._steps = Steps(state.timeouts)
        self._children: dict[str, workflow.ChildWorkflowHandle[Specialist, None]] = {}

    @workflow.run
    async def run(self, state: RunState) -> None:
        running: dict[str, asyncio.Task[Finished]] = {}
        finished = list(state.finished)
        while ready := await self._steps.run("advance", state.at, finished, returns=list[Ready]):
            for task in ready:
                if task.task not in running and len(running) < state.parallel:
                    running[task.task] = asyncio.create_task(self._perform(task))
            await workflow.wait_condition(lambda: any(task.done() for task in running.values()))
            if self._history_is_long():
                # Continuing as new would terminate the children, so launch no more and let them finish.
                drained = tuple([await task for task in running.values()])
                await workflow.wait_condition(workflow.all_handlers_finished)
                workflow.continue_as_new(state.model_copy(update={"finished": drained}))
            finished = [running.pop(name).result() for name, task in list(running.items()) if task.done()]

    async def _perform(self, task: Ready) -> Finished:
        """A task that fails is a fact for the gates to weigh, not the end of the run."""
        state = self._state
        at = state.at.model_copy(update={"task": task.task})
        try:
            if task.kind == "research":
                self._children[task.task] = await workflow.start_child_workflow(
                    Specialist.run,
                    SpecialistState(at=at, timeouts=state.timeouts, rounds=state.rounds, private=task.private),
                    id=f"{at.run}/{task.task}",
                    task_timeout=timedelta(seconds=messages.WORKFLOW_TASK_TIMEOUT),
                )
                await self._children[task.task]
            elif task.kind == "attack":
                await attack(self._steps, at)
            elif task.kind == "verify":
                await self._steps.run("gather", at)
                await self._steps.run("weigh", at)
            else:
                await self._steps.run(task.kind, at)
        except (ActivityError, ChildWorkflowError) as error:
            if is_of_type(error, messages.WRONG_LEDGER):
                raise
            root = cause(error)
            said = root.message if isinstance(root, FailureError) else str(root)
            return Finished(task=task.task, error="cancelled" if isinstance(root, CancelledError) else said or "failed")
        finally:
            self._children.pop(task.task, None)
        return Finished(task=task.task)

    def _history_is_long(self) -> bool:
        info = workflow.info()
        return info.get_current_history_length() >= self._state.history_events or info.is_continue_as_new_suggested()

    @workflow.signal(name=messages.WAKE_SIGNAL)
    async def wake(self) -> None:
        self._steps.wake()
        for child in list(self._children.values()):
            with suppress(FailureError):  # it has just finished
                await child.signal(Specialist.wake)
