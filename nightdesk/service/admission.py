"""Which of a batch's runs start next, and with what part of its budget."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime

import sqlalchemy as sa

from nightdesk.domain.batch import ALLOTTER, Batch, allotted
from nightdesk.domain.brief import Amendment
from nightdesk.domain.notice import notice
from nightdesk.domain.run import IN_LINE, UNFINISHED, Run, Spend
from nightdesk.reports.digest import outcome
from nightdesk.store import notices
from nightdesk.store.batches import Place
from nightdesk.store.ledger import Ledger
from nightdesk.store.lifecycle import Lifecycle


def under_way(ledger: Ledger, name: str, started: Collection[str]) -> list[Run]:
    """Note the runs whose workflows have been started, and give all that have one."""
    for run_id in started:
        with ledger.record(run_id).changing() as life:
            life.started()
    places = ledger.batches.places(name)
    return [
        ledger.record(p.run).run() for p in places if p.status in UNFINISHED and p.stage in ("started", "returning")
    ]


def admit(ledger: Ledger, name: str) -> list[Run] | None:
    """The runs to start; none when the batch is over; None when it has to wait.

    A run that waits for a person keeps its budget, but gives up its place.
    """
    with ledger.batches.changing() as connection:
        batch = ledger.batches.find(name)
        order = {run: n for n, run in enumerate(batch.runs.values())}  # a row taken out of the file may be at work
        unfinished = [place for place in ledger.batches.places(name) if place.status in UNFINISHED]
        if not unfinished:
            _close(ledger, connection, batch)
            return []
        starting = [ledger.record(place.run).run() for place in unfinished if place.stage == "starting"]
        # A retried run may await approval already, and needs its workflow to take the decision.
        wanting = {("returning", "running"), ("queued", "running"), ("queued", "awaiting_approval")}
        in_line = [place for place in unfinished if (place.stage, place.status) in wanting]
        in_line.sort(key=lambda place: (IN_LINE.index(place.stage), order.get(place.run, 0)))
        free = batch.terms.concurrency - sum(p.status == "running" and p.stage not in IN_LINE for p in unfinished)
        if chosen := [place.run for place in in_line[: max(0, free)]]:
            starting += _let_in(ledger, connection, batch, chosen, unfinished)
        return starting or None


def _let_in(
    ledger: Ledger, connection: sa.Connection, batch: Batch, chosen: list[str], unfinished: list[Place]
) -> list[Run]:
    committed = defaultdict(Spend, ledger.batches.spent(batch.id))
    unallotted = {place.run for place in unfinished if place.stage == "queued"}

    def hold(run: Run) -> None:
        so_far, cap = committed[run.id], run.brief.budget
        cost = max(so_far.cost_usd or 0, cap.cost_usd or 0)
        committed[run.id] = Spend(input_tokens=max(so_far.tokens, cap.tokens or 0), cost_usd=cost)

    for name in {place.run for place in unfinished} - unallotted:
        hold(ledger.record(name).run())
    admitted = []
    for name in chosen:
        life = Lifecycle(ledger.database, connection, name)
        if name in unallotted and life.run.brief.cast:
            budget = allotted(life.run.brief.budget, committed[name], batch.terms, committed.values(), len(unallotted))
            if budget is None:
                life.end("failed", "The batch's total budget is spent. Submit its file again with a larger one.")
                continue
            life.amend(Amendment(at=datetime.now(UTC), by=ALLOTTER, budget=budget))
            hold(life.run)
        unallotted.discard(name)
        life.stage("starting")
        admitted.append(life.run)
    return admitted


def _close(ledger: Ledger, connection: sa.Connection, batch: Batch) -> None:
    if batch.ended_at:
        return
    ledger.batches.put(connection, batch.model_copy(update={"ended_at": datetime.now(UTC)}))
    runs = [ledger.record(name).run() for name in batch.runs.values()]
    to = runs[0].brief.notify
    if to and to.on == "all" and len(runs) > 1:
        text = (
            f"Batch {batch.id} has ended: {outcome(run.status for run in runs)}. To read: nightdesk status {batch.id}"
        )
        rows = [{"id": run.id, "question": run.brief.question, "status": run.status} for run in runs]
        made = notice("batch.ended", (batch.id, batch.submitted_at), text, batch=batch.id, runs=rows)
        notices.queue(ledger.database, connection, made, to)
