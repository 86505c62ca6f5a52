"""An experiment's runs: making them, and scoring each as it ends. Both need only the ledger."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from nightdesk.domain.batch import ALLOTTER, Batch, Terms
from nightdesk.domain.brief import Approving, Brief
from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.experiment import Experiment, Score, Trial
from nightdesk.domain.plan import SEARCHER, SERVICES
from nightdesk.domain.platforms import FROZEN
from nightdesk.domain.results import Results
from nightdesk.domain.run import PUBLISHED, UNFINISHED, Run
from nightdesk.domain.scoring import Outcome, Values, measure, tallies
from nightdesk.domain.source import CODEBASE, DATA, Source
from nightdesk.domain.suite import Case, fingerprint
from nightdesk.store.ledger import Ledger, new_id
from nightdesk.store.record import Record
from nightdesk.store.review import for_review


def new_experiment_id() -> str:
    return f"experiment-{new_id()}"


def read_by(records: Sequence[Record]) -> list[Source]:
    """All that those runs had, to be frozen. What a private service gave becomes a document, and so stays private."""
    sources = (source for record in records for source in record.all(Source) if source.via not in (CODEBASE, DATA))
    fresh = {"earlier": "", "remembered": False}
    return list({s.id: s.model_copy(update=fresh | ({"via": ""} if s.private else {})) for s in sources}.values())


def _as_trial(brief: Brief, experiment: Experiment, sources: Sequence[Source]) -> Brief:
    """Nobody is asked or told anything, and unless the experiment is live, nothing is reached but the models."""
    update: dict[str, object] = {
        "experiment": experiment.id,
        "frozen": experiment.sources,
        "documents": sum(source.private and not source.via for source in sources),
        "approve": Approving(),
        "notify": None,
        "previous": "",
    }
    if not experiment.live:
        update |= {
            "connectors": {} if all(source.private for source in sources) else {FROZEN: experiment.sources},
            "open_web": True,
            "services": {},
            "roles": {name: role for name, role in brief.roles.items() if name != SERVICES},
            "cast": {name: casting for name, casting in brief.cast.items() if name != SEARCHER},
        }
    return brief.model_copy(update=update)


def create(
    ledger: Ledger,
    experiment: Experiment,
    briefs: Mapping[tuple[str, str], Brief],
    sources: Sequence[Source],
    terms: Terms,
) -> Batch:
    """Store it, with a queued run for each of `briefs`, which are by case and variant. Doing so twice does nothing.

    It begins when the batch's workflow is started. Private `sources` are its documents, and public ones its web.
    """
    now, name = datetime.now(UTC), experiment.id
    with ledger.batches.changing() as connection:
        if made := ledger.batches.get(name):
            return made
        frozen = ledger.experiments.freeze(connection, sources) if sources else ""
        experiment = experiment.model_copy(update={"suite": fingerprint(experiment.cases), "sources": frozen})
        batch = Batch(id=name, workflow=name, origin=experiment.name, terms=terms, created_at=now, submitted_at=now)
        trials, together = [], []
        for n, case in enumerate(experiment.cases):
            # They take turns to go first, because the second finds the caches warm.
            turn = n % len(experiment.variants)
            for variant in (*experiment.variants[turn:], *experiment.variants[:turn]):
                brief = _as_trial(briefs[case.id, variant.name], experiment, sources)
                run = ledger.create(brief, (), (connection, batch)).id
                trials.append(Trial(case=case.id, variant=variant.name, run=run))
            together.append(tuple(trial.run for trial in trials[-len(experiment.variants) :]))
        batch = batch.model_copy(update={"runs": {t.run: t.run for t in trials}, "together": tuple(together)})
        ledger.batches.put(connection, batch)
        ledger.experiments.add(connection, experiment.model_copy(update={"trials": tuple(trials)}))
    return batch


def _left_out(record: Record, run: Run) -> str:
    """A run that failed, or reached a cap of its own, says something of its variant. These don't."""
    if run.status == "cancelled":
        return run.reason
    if run.brief.cast != run.original.cast or record.steering():
        return "One of its runs was steered, or given another model."
    was_rationed = any(amendment.by == ALLOTTER for amendment in run.amendments)
    said = (event.text for event in record.events() if was_rationed)
    if any(f"the {kind} budget ran out" in text for text in said for kind in ("token", "cost")):
        return "What was left of the total budget did not see its runs through."
    return ""


def _spent(record: Record) -> Values:
    usage = record.calls.usage()
    return {"tokens": usage.tokens, "cost_usd": usage.cost_usd, "seconds": round(record.work_seconds(), 2)}


def _score(record: Record, trial: Trial, case: Case, is_graded: bool) -> Score:
    run = record.run()
    score = Score(**dict(trial), status=run.status, reason=run.reason, left_out=_left_out(record, run))
    if run.status == "cancelled":
        return score.model_copy(update={"values": _spent(record)})
    try:
        return _measured(record, run, score, case, is_graded)
    except (LookupError, ValueError, ArithmeticError) as error:  # or else one odd report would hold up all the rest
        return score.model_copy(
            update={"status": "failed", "left_out": f"Run {run.id} could not be scored: {error!r}."}
        )


def _measured(record: Record, run: Run, score: Score, case: Case, is_graded: bool) -> Score:
    outcome = Outcome(run.status, drawn=record.all(Claim) if run.status != "failed" else ())
    if run.status in PUBLISHED and (report := record.published()):
        draft = next(iter(record.drafts()), None)
        outcome = Outcome(run.status, report, record.appraised(report), record.all(Check), draft, outcome.drawn)
    values, missed = measure(case, outcome)
    values |= {"rubric": 0.0 if is_graded and case.rubric and not outcome.report else None} | _spent(record)
    return score.model_copy(update={"values": values, "missed": tuple(missed), "tags": tallies(case, outcome)})


def _grade(record: Record) -> Score:
    run = record.run()
    marks = [check.score for check in record.all(Check) if check.kind == "judge" and check.score is not None]
    values = {"rubric": sum(marks) / (10 * len(marks)) if marks else None} | _spent(record)
    return Score(run=run.id, case="", variant="", status=run.status, reason=run.reason, values=values, grading=run.id)


def _start_grading(ledger: Ledger, connection: sa.Connection, batch: Batch, brief: Brief, record: Record) -> Batch:
    """A critique of the report, as a row of the batch: durable, within the budget, and no cost of the trial's."""
    run = ledger.create(brief, for_review(record), (connection, batch)).id
    return batch.model_copy(update={"runs": {run: run} | batch.runs})


def settle(ledger: Ledger, name: str) -> None:
    """Score the runs that have ended since the last time. One that is being retried loses its score."""
    places, scored = ledger.batches.places(name), ledger.experiments.scored(name)
    if retried := scored & {place.run for place in places if place.status in UNFINISHED}:
        with ledger.batches.changing() as connection:
            ledger.experiments.drop_scores(connection, retried)
    if not (ended := [place.run for place in places if place.status not in UNFINISHED and place.run not in scored]):
        return
    experiment = ledger.experiments.find(name)
    trials, cases = {trial.run: trial for trial in experiment.trials}, {case.id: case for case in experiment.cases}
    for record in map(ledger.record, ended):
        trial, grading = trials.get(record.id), experiment.grading
        score = _score(record, trial, cases[trial.case], bool(grading)) if trial else _grade(record)
        with ledger.batches.changing() as connection:
            is_due = trial and cases[trial.case].rubric and score.status in PUBLISHED and not score.left_out
            if grading and is_due and record.id not in ledger.experiments.scored(name):
                asked = {"question": record.brief.question, "rubric": cases[score.case].rubric, "experiment": name}
                batch = _start_grading(
                    ledger, connection, ledger.batches.find(name), grading.model_copy(update=asked), record
                )
                ledger.batches.put(connection, batch)
                score = score.model_copy(update={"grading": next(iter(batch.runs))})
            ledger.experiments.add_score(connection, name, score)


def results(ledger: Ledger, name: str) -> Results:
    """As far as it has got."""
    settle(ledger, name)
    return ledger.experiments.results(ledger.experiments.find(name))
