"""Where an experiment stands, with its results and what they mean."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from nightdesk.domain.base import Frozen
from nightdesk.domain.batch import Terms
from nightdesk.domain.experiment import Purpose, Score
from nightdesk.domain.paired import Difference
from nightdesk.domain.results import Calibrated, Regression, Results, Standing
from nightdesk.domain.run import UNFINISHED, Status, Usage
from nightdesk.domain.scoring import METRICS, Values
from nightdesk.reports.digest import BatchStatus
from nightdesk.reports.markup import counted

NO_DIFFERENCE = "no measurable difference"


class Progress(NamedTuple):
    ended: list[Status]
    runs: int
    waiting: str


class Measured(Frozen):
    name: str
    metrics: Values
    calibration: tuple[Calibrated, ...]
    differences: dict[str, Difference]  # from the first variant
    verdict: str


class ExperimentStatus(BatchStatus):
    purpose: Purpose
    suite: str
    setup: str
    questions: dict[str, str]  # by id
    reason: str
    metrics: Values  # of the first variant
    variants: tuple[Measured, ...]
    baseline: str | None  # the evaluation that this one is held to
    baseline_metrics: Values | None
    regressions: tuple[Regression, ...]
    accepted: bool
    grader: str | None  # the model
    left_out: dict[str, str]  # questions, with the cause
    notes: tuple[str, ...]
    scores: tuple[Score, ...]

    @property
    def exit_code(self) -> int:
        if self.status in UNFINISHED:
            return 0 if self.status == "running" else 4
        if (self.regressions and not self.accepted) or any(score.status == "failed" for score in self.scores):
            return 1
        return 3 if self.left_out else 0


class Past(Frozen):
    id: str
    suite: str
    setup: str
    created_at: datetime
    questions: int
    scored: int
    metrics: Values
    regressions: tuple[Regression, ...]
    accepted: bool


def judged(name: str, entry: Difference) -> str:
    metric = METRICS[name]
    if not entry.measurable:
        return NO_DIFFERENCE
    if metric.is_share:
        return "better" if entry.mean * metric.better > 0 else "worse"
    return "higher" if entry.mean > 0 else "lower"


def _verdict(differences: dict[str, Difference]) -> str:
    if not differences:
        return "no question to compare on"
    found = defaultdict(list)
    for name, entry in differences.items():
        found[judged(name, entry)].append(METRICS[name].title[0].lower() + METRICS[name].title[1:])
    quality = [f"{word} in {'; '.join(found[word])}" for word in ("better", "worse") if found[word]]
    other = [f"{word} in {'; '.join(found[word])}" for word in ("higher", "lower") if found[word]]
    if all(entry.low is None for entry in differences.values()):
        return f"{NO_DIFFERENCE}; it takes at least six questions to show one"
    return ", and ".join([*(quality or [NO_DIFFERENCE + " in quality" * bool(other)]), *other])


def _notes(results: Results, standing: Standing | None) -> Iterator[str]:
    experiment, before = results.experiment, standing and standing.baseline
    scores = [score for variant in experiment.variants for score in results.of(variant.name)]
    graded = {case.id for case in experiment.cases if case.rubric}
    if graded and not experiment.grading:
        yield "The rubric was not graded: that needs a model other than the writer. Name one with --grader."
    elif graded and experiment.grading:
        yield f"The rubric is model-graded, by {experiment.grading.models[0]}. All else is scored by code."
        if lost := sum(s.case in graded and s.values.get("rubric") is None for s in scores):
            yield f"{counted(lost, 'report')} could not be graded, and so the rubric's mean is of the others."
    if partial := sum(score.status == "partial" for score in scores):
        yield f"{counted(partial, 'run')} ended with shortfalls, and scored for what was published."
    if experiment.live:
        yield "It searched the live web, so no two runs saw quite the same world. --frozen takes this experiment's id."
    if before and before.experiment.setup != experiment.setup:
        yield f"The evaluation that it is compared with had: {before.experiment.setup}."
    if before and before.experiment.sources != experiment.sources:
        yield "Its sources are not those of the evaluation that it is compared with."
    for entry in standing.slower if standing else ():
        yield f"A run took {entry.now:.1f} s, against {entry.before:.1f} s in the last three evaluations."


def _state(results: Results, batch: BatchStatus | None) -> tuple[Status, str]:
    if paused := next((run for run in (batch.runs if batch else ()) if run.status == "paused"), None):
        return "paused", f"Run {paused.id}: {paused.reason}. For all its runs: nightdesk resume {results.experiment.id}"
    if batch and batch.status in UNFINISHED:
        return "running", "It is still running, so these figures will change."
    ended = [score.status for score in results.scores.values()]
    if len(results.left_out) == len(results.experiment.cases):
        return "cancelled", "No question was finished."
    lacks = [f"{counted(ended.count('failed'), 'run')} failed."] * ("failed" in ended)
    lacks += [f"{counted(len(results.left_out), 'question')} left out."] * bool(results.left_out)
    return "failed" if set(ended) == {"failed"} else "partial" if lacks else "done", " ".join(lacks)


def status_of(results: Results, standing: Standing | None, batch: BatchStatus | None) -> ExperimentStatus:
    """There is no `batch` once the runs have been pruned."""
    experiment, (status, reason) = results.experiment, _state(results, batch)
    variants = []
    for n, name in enumerate(variant.name for variant in experiment.variants):
        differences = results.differences(name) if n else {}
        measured = {"metrics": results.means(name), "calibration": tuple(results.calibration(name))}
        variants.append(
            Measured(name=name, differences=differences, verdict=_verdict(differences) * bool(n), **measured)
        )
    before = standing and standing.baseline
    pruned = {"id": experiment.id, "schedule": "", "created_at": experiment.created_at, "terms": Terms(), "runs": ()}
    return ExperimentStatus(
        **(dict(batch) if batch else pruned | {"usage": Usage()}) | {"status": status},
        purpose=experiment.purpose,
        suite=experiment.name,
        setup=experiment.setup,
        questions={case.id: case.question for case in experiment.cases},
        reason=reason,
        metrics=results.overall,
        variants=variants,
        baseline=before and before.experiment.id,
        baseline_metrics=before and before.overall,
        regressions=standing.regressions if standing else (),
        accepted=experiment.accepted,
        grader=experiment.grading and str(experiment.grading.models[0]),
        left_out=results.left_out,
        notes=tuple(_notes(results, standing)),
        scores=tuple(results.scores.values()),
    )


def past(results: Results, standing: Standing) -> Past:
    experiment = results.experiment
    return Past(
        **experiment.model_dump(include={"id", "setup", "created_at", "accepted"}),
        suite=experiment.name,
        questions=len(experiment.cases),
        scored=len(experiment.cases) - len(results.left_out),
        metrics=results.overall,
        regressions=standing.regressions,
    )
