"""One specialist's task, in rounds."""

from temporalio import workflow

from workflows.steps import Steps

with workflow.unsafe.imports_passed_through():
    from nightdesk.domain.messages import WAKE_SIGNAL, SpecialistState


@workflow.defn(failure_exception_types=[Exception])
class Specialist:
    @workflow.init
    def __init__(self, state: SpecialistState) -> None:
        self._steps = Steps(state.timeouts)

    @workflow.run
    async def run(self, state: SpecialistState) -> None:
        step = self._steps.run
        for number in range(1, state.rounds + 1):
            at = state.at.model_copy(update={"round": number})
            await step("choose", at)
            if not state.private:  # the user's documents are in the ledger already
                await step("search", at)
                await step("fetch", at)
            await step("rank", at)
            await step("draw", at)
            wants_more = await step("ground", at)
            if not wants_more:
                return

    @workflow.signal(name=WAKE_SIGNAL)
    def wake(self) -> None:
        self._steps.wake()
