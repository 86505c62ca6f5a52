"""The one way out: check the run's state, reserve budget, call, record, settle.

Calls run in threads, which Temporal cannot cancel. So an attempt that has been given up for dead still
records what it paid for, and its retry waits on its lease.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import structlog
from sqlalchemy.exc import DBAPIError

from nightdesk.domain.brief import Budget
from nightdesk.domain.run import Spend
from nightdesk.domain.words import clean
from nightdesk.errors import CallError, Ended, Failed, Offline, Paused, Refused, Throttled, Wait
from nightdesk.store.calls import Attempt, CallKind, CallState, Granted
from nightdesk.store.record import Record

log = structlog.get_logger()

LONGEST_BACKOFF = 30.0
# Crashes use up no error attempts, but a page that kills its worker every time must not do so for ever.
MOST_CRASHES = 20
FREE = Spend()


@dataclass(frozen=True)
class Call:
    key: str  # its position in the run
    kind: CallKind
    service: str
    reserve: Spend = field(default_factory=Spend)  # the most that one attempt can cost
    share: float = 1.0  # of the run's budget, that calls like this may take it up to
    patience: float | None = None  # seconds of throttling to sit out; None for no limit
    offline: Callable[[], bool] = lambda: False  # whether a failure to connect is an outage to wait out


class Gateway:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._calls = record.calls
        self._brief = record.brief
        self._lease = record.brief.timeouts.heartbeat

    def call(self, call: Call, perform: Callable[[], tuple[Any, Spend | None]]) -> Any:
        """The call's result, from the ledger if it has one.

        `perform` returns a JSON value and what it cost, or None where the service didn't say.
        Raises `Failed` when failure is the result, and an `Interruption` when there is no result yet.
        """
        while True:
            turn = self._calls.open(call.key, call.kind, call.service, call.reserve, self._cap(call), self._lease)
            if isinstance(turn, Granted):
                with self._holding(call, turn):
                    self._attempt(call, turn, perform)
            elif turn is None or turn.state == "open":
                time.sleep(0.1)
            elif turn.state == "done":
                return turn.result
            elif turn.state == "failed":
                raise Failed(**turn.result)
            else:
                raise Wait(turn.result["message"], turn.held_until - time.time())

    def _cap(self, call: Call) -> Budget:
        budget = self._brief.budget
        return Budget(
            cost_usd=budget.cost_usd and budget.cost_usd * call.share,
            tokens=budget.tokens and max(1, int(budget.tokens * call.share)),
        )

    @contextmanager
    def _holding(self, call: Call, turn: Granted) -> Iterator[None]:
        over = threading.Event()

        def renew() -> None:
            while not over.wait(self._lease / 4):
                try:
                    self._calls.renew(call.key, turn.number, self._lease)
                except DBAPIError as error:
                    log.warning("lease not renewed", run=self._record.id, key=call.key, error=str(error.orig))

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            over.set()

    def _attempt(self, call: Call, turn: Granted, perform: Callable[[], tuple[Any, Spend | None]]) -> None:
        try:
            if sum(attempt.state in ("open", "orphaned") for attempt in turn.earlier) >= MOST_CRASHES:
                raise Failed(f"the worker died {MOST_CRASHES} times during this call")
            result, spend = perform()
        except CallError as error:
            log.info("call failed", run=self._record.id, key=call.key, service=call.service, error=str(error))
            self._after(error, call, turn)
        except Exception as error:
            self._calls.settle(call.key, turn.number, "error", {"message": clean(repr(error))}, None)
            raise
        else:
            self._calls.settle(call.key, turn.number, "done", result, spend)
            log.info("call done", run=self._record.id, key=call.key, service=call.service)

    def _after(self, error: CallError, call: Call, turn: Granted) -> None:
        """Settle a failed attempt as a wait, an error, the call's result, a pause or the end of the run."""
        message = clean(f"{call.service}: {error}")[:400]
        spend = None if error.maybe_billed else FREE
        waits = [attempt for attempt in turn.earlier if attempt.state == "waited"]
        errors = 1 + sum(attempt.state == "error" for attempt in turn.earlier)

        def again(state: CallState, seconds: float) -> Wait:
            result = {"message": message, "throttled": isinstance(error, Throttled)}
            self._calls.settle(call.key, turn.number, state, result, spend, seconds)
            return Wait(message, seconds)

        if isinstance(error, Refused):
            again("waited", 0)
            if not self._calls.answered("model"):  # bad from the start, with nothing paid for yet
                self._record.end("failed", message)
                raise Ended(message)
            self._record.control("pause", f"{message}. Fix that, then: nightdesk resume {self._record.id}")
            raise Paused(message)
        if isinstance(error, Throttled):
            seconds = error.seconds or self._backoff(len(waits))
            if call.patience is None or _waited(waits) + seconds <= call.patience:
                raise again("waited", seconds)
        elif isinstance(error, Offline) and call.offline():
            raise again("waited", min(self._backoff(len(waits)), 10 * self._brief.timeouts.retry))
        elif not isinstance(error, Failed) and errors < self._brief.limits.attempts:
            raise again("error", self._backoff(errors - 1))
        code = error.code if isinstance(error, Failed) else type(error).__name__.lower()
        self._calls.settle(call.key, turn.number, "failed", {"message": message, "code": code}, spend)

    def _backoff(self, failures: int) -> float:
        return min(LONGEST_BACKOFF, self._brief.timeouts.retry * 2.0 ** min(failures, 20))


def _waited(waits: list[Attempt]) -> float:
    """The waits that throttling asked for. Not the time since the first: the machine may have slept."""
    return sum(attempt.held_until - attempt.started_at for attempt in waits if attempt.result.get("throttled"))
