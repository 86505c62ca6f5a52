"""The adversary's steps, for a round of a specialist or for a task of their own."""

from temporalio import workflow

from workflows.steps import Steps

with workflow.unsafe.imports_passed_through():
    from nightdesk.domain.messages import Position


async def attack(steps: Steps, at: Position) -> None:
    if await steps.run("aim", at):
        await steps.run("probe", at)
        await steps.run("confront", at)
