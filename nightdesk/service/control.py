"""What a person can do to a run: decide, pause, steer, amend, resume, retry and cancel."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from nightdesk.domain.approval import Action, decision_of, refusal
from nightdesk.domain.brief import Amendment, Brief
from nightdesk.domain.editions import Edition, retried
from nightdesk.domain.plan_rules import plan_fault
from nightdesk.domain.run import UNFINISHED, Stage
from nightdesk.errors import InputError, SetupError
from nightdesk.reports import approvals
from nightdesk.reports.method import unweighed
from nightdesk.service.site import Site, user
from nightdesk.store.lifecycle import Lifecycle
from nightdesk.store.record import Record


@dataclass(frozen=True)
class Changes:
    """To a run's brief."""

    max_cost: float | None = None
    max_tokens: int | None = None
    max_time: str | None = None
    task_time: str | None = None
    model: str | None = None


NO_CHANGES = Changes()


def lacks(record: Record) -> Edition | None:
    return retried(record.facts(), unweighed=bool(unweighed(record)))


def reopen(record: Record, life: Lifecycle, edition: Edition, amendment: Amendment | None, stage: Stage) -> None:
    if life.run.status in UNFINISHED:
        raise InputError(f"Run {record.id} is already being retried.")
    if amendment:
        life.amend(amendment)
    record.reopen(life, edition, user())
    life.stage(stage)


class Control:
    def __init__(self, site: Site) -> None:
        self._site = site

    def _unfinished(self, run_id: str, verb: str) -> Record:
        record = self._site.ledger.find(run_id)
        if (status := record.run().status) not in UNFINISHED:
            hint = (
                " `nightdesk retry` takes it up again." if verb == "resume" and status in ("partial", "failed") else ""
            )
            raise InputError(f"Cannot {verb} run {run_id}: it has ended as {status}.{hint}")
        return record

    def _if_up(self, run_id: str) -> None:
        """The ledger is what counts. This only brings Temporal's view of the run up to date."""
        with suppress(SetupError):
            if not self._site.is_down:
                self._site.executions.wake(run_id, patience=0)

    def pause(self, run_id: str) -> None:
        self._unfinished(run_id, "pause").pause(f"Paused on request. To go on: nightdesk resume {run_id}", user())
        self._if_up(run_id)

    def steer(self, run_id: str, text: str) -> None:
        if not text.strip():
            raise InputError("Say what the run should look into.")
        with self._unfinished(run_id, "steer").changing() as life:
            life.steer(text, user())

    def _amendment(self, brief: Brief, changes: Changes) -> tuple[Amendment | None, Brief]:
        if changes == NO_CHANGES:
            return None, brief
        from nightdesk.briefing import Request, amended

        limits = {name: value for name, value in vars(changes).items() if name != "model"}
        budget, cast = amended(brief, Request("", **limits), self._site.settings, changes.model)
        amendment = Amendment(at=datetime.now(UTC), by=user(), budget=budget, cast=cast)
        if cast:
            self._site.check_keys(amendment.applied(brief))
        return amendment, amendment.applied(brief)

    def resume(self, run_id: str, changes: Changes = NO_CHANGES) -> None:
        """A run that is not paused only takes the changes."""
        site, record = self._site, self._unfinished(run_id, "resume")
        amendment, brief = self._amendment(record.brief, changes)
        site.refresh_keys(brief)
        site.up()
        with record.changing() as life:
            if amendment:
                life.amend(amendment)
            life.resume(user())
        site.executions.wake(run_id)

    def retry(self, run_id: str, changes: Changes = NO_CHANGES) -> None:
        site, record = self._site, self._site.ledger.find(run_id)
        site.reconcile([record.run()])
        if (status := record.run().status) not in ("partial", "failed"):
            raise InputError(f"Cannot retry run {run_id}: it is {status}. Only a partial or failed run lacks anything.")
        amendment, brief = self._amendment(record.brief, changes)
        if not (edition := lacks(record)):
            raise InputError(f"More work would not help run {run_id}. {record.run().reason}")
        if spent := _spent_budget(record, brief):
            raise InputError(f"Run {run_id} has used up its budget. Retry it with a larger {spent}.")
        site.get_ready(brief)
        site.executions.terminate(run_id, "retried")  # it may be wedged, or on its last step
        with record.changing() as life:
            reopen(record, life, edition, amendment, "starting")
        site.launch(record)

    def cancel(self, run_id: str) -> None:
        """The ledger is what stops a run: the gateway lets no further call out, even if Temporal is down."""
        site = self._site
        if site.ledger.find(run_id).run().status != "cancelled":
            self._unfinished(run_id, "cancel").end("cancelled", f"Cancelled by {user()}. The evidence so far is kept.")
        with suppress(SetupError):
            site.executions.cancel(run_id)
            site.executions.send_notices(site.ledger)

    def decide(
        self,
        run_id: str,
        action: Action,
        text: str = "",
        *,
        version: int | None = None,
        by: str = "",
        edits: Path | None = None,
    ) -> None:
        """With no `version`, it is about the one that the edited file names, or else the one last shown here."""
        site, record = self._site, self._site.ledger.find(run_id)
        site.reconcile([record.run()])
        edited = approvals.read_edits(edits, record.brief) if edits else {}
        if version and edited.get("version", version) != version:
            raise InputError(f"{edits} is an edit of version {edited['version']}, not of version {version}.")
        seen = version or approvals.last_shown(site.folder(run_id))
        try:
            decision = decision_of(action, [{"version": seen, "by": by or user(), "text": text} | edited])
        except ValueError as error:
            raise InputError(str(error)) from None
        if decision.assignments is not None and (fault := plan_fault(record.brief, decision.assignments)):
            raise InputError(f"{edits}: {fault}.")
        if reason := refusal(decision, record.approvals.all()):
            unseen = f" Read it with `nightdesk status {run_id}`." if record.approvals.waiting() else ""
            raise InputError(f"Cannot {action} run {run_id}. {reason}{unseen * (record.run().status in UNFINISHED)}")
        self._unfinished(run_id, action)
        site.refresh_keys(record.brief)
        site.up()
        site.executions.decide(run_id, decision)


def _spent_budget(record: Record, brief: Brief) -> str:
    """The flag of a cap that held the run back, and that has not been raised. Retrying would only hit it again."""
    before, now = record.brief.budget, brief.budget
    since = record.last_told("retry")
    causes = [event.text for event in record.events("over_budget", "review_not_run") if event.at > since]
    causes += [standing.cause for standing in record.progress().standings() if standing.state == "short"]
    for name, flag, old, new in (
        ("the cost budget", "--max-cost", before.cost_usd, now.cost_usd),
        ("the token budget", "--max-tokens", before.tokens, now.tokens),
        ("the time budget", "--max-time", before.seconds, now.seconds),
    ):
        if old and new and new <= old and brief.cast == record.brief.cast and f"{name} ran out" in causes:
            return flag
    return ""
