"""What passes through workflow history: ids and small numbers, never content."""

from nightdesk.domain.base import Frozen
from nightdesk.domain.brief import Timeouts
from nightdesk.domain.recipe import Kind

RESEARCH_WORKFLOW = "Research"
WAKE_SIGNAL = "wake"

# The types of the activity failures that workflows act on.
PAUSED, ENDED, WRONG_LEDGER = "Paused", "Ended", "WrongLedger"

# Seconds. A killed worker holds its workflow task this long, so it is half Temporal's default.
WORKFLOW_TASK_TIMEOUT = 5
# Seconds. A step times itself out this far ahead of Temporal, whose timeout looks like a crash and is always retried.
TIMEOUT_GRACE = 10


def inference_queue(queue: str) -> str:
    return f"{queue}-inference"


class Position(Frozen):
    """Where in a run a step stands. Its calls and its result are keyed by this."""

    ledger: str
    run: str
    task: str = ""
    round: int = 0

    def key(self, step: str) -> str:
        return f"{self.task}/{self.round}/{step}"


class Finished(Frozen):
    task: str
    error: str = ""


class RunState(Frozen):
    """The research workflow's input, and all that it carries across continue-as-new."""

    at: Position
    timeouts: Timeouts
    history_events: int
    parallel: int
    rounds: int
    finished: tuple[Finished, ...] = ()  # not yet told to the ledger


class Ready(Frozen):
    task: str
    kind: Kind
    private: bool = False


class SpecialistState(Frozen):
    at: Position
    timeouts: Timeouts
    rounds: int
    private: bool
