"""An experiment's results, as data and as Markdown."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from nightdesk.domain.base import Frozen
from nightdesk.domain.batch import Terms
from nightdesk.domain.experiment import Purpose, Score
from nightdesk.domain.paired import Difference
from nightdesk.domain.results import Calibrated, Regression, Results, Standing
from nightdesk.domain.run import PUBLISHED, UNFINISHED, Status, Usage
from nightdesk.domain.scoring import METRICS, Values
from nightdesk.reports.digest import BatchStatus, outcome
from nightdesk.reports.markup import bullets, counted, grid, inert
from nightdesk.reports.status import spend

NO_DIFFERENCE = "no measurable difference"
_MOST_NAMED = 15
_IN_HISTORY = ("factual_accuracy", "numeric_accuracy", "evidence_recall", "coverage", "answered", "abstained")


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


def _judged(name: str, entry: Difference) -> str:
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
        found[_judged(name, entry)].append(METRICS[name].title[0].lower() + METRICS[name].title[1:])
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


def _shown(name: str, value: float | None, sign: str = "") -> str:
    digits = 2 if METRICS[name].is_share else {"cost_usd": 4, "seconds": 1, "gold_rank": 1}.get(name, 0)
    return "–" if value is None else f"{round(value, digits) + 0:{sign},.{digits}f}"


def _evaluation(status: ExperimentStatus) -> Iterator[str]:
    before, fallen = status.baseline_metrics, {entry.metric for entry in status.regressions}
    counts = Counter(
        n for s in status.scores for n, v in s.values.items() if v is not None and s.case not in status.left_out
    )
    rows = [
        [METRICS[name].title, _shown(name, value), str(counts[name])]
        + ([_shown(name, before[name]) + " **regression**" * (name in fallen)] if before else [])
        for name, value in status.metrics.items()
        if value is not None
    ]
    yield from [grid(["Metric", "Mean", "Questions", *["Before"] * bool(before)], rows)] * bool(rows)
    if tags := status.variants[0].calibration:
        rows = [
            [t.tag, f"{t.probability:.2f}", str(t.claims), str(t.judged), "–" if t.right is None else f"{t.right:.2f}"]
            for t in tags
        ]
        yield "## Calibration by tag"
        yield grid(["Tag", "Probability", "Claims cited", "Judged by the suite", "Right"], rows)
        if all(tag.right in (None, 1) for tag in tags):
            yield "A claim counts as wrong only where the suite lists it under `wrong`, and none did."


def _against_earlier(status: ExperimentStatus) -> str:
    if not status.baseline:
        whole = "There is no earlier result on these questions to compare it with."
        return "It is not whole, and so is compared with nothing." if status.left_out else whole
    said = (
        f"{METRICS[r.metric].title} went from {_shown(r.metric, r.before)} to {_shown(r.metric, r.now)}."
        for r in status.regressions
    )
    if not status.regressions:
        return f"No regression against {status.baseline}."
    then = (
        "It was accepted as the new baseline."
        if status.accepted
        else f"If that is meant: `nightdesk eval {status.id} --accept`"
    )
    return f"**{counted(len(status.regressions), 'regression')}** against {status.baseline}. {' '.join(said)} {then}"


def _comparison(first: Measured, variant: Measured) -> Iterator[str]:
    def interval(name: str, entry: Difference) -> str:
        bounds = f"{_shown(name, entry.low, '+')} to {_shown(name, entry.high, '+')}"
        return "too few questions" if entry.low is None else bounds

    differing = {name: entry for name, entry in variant.differences.items() if entry.higher or entry.lower}
    rows = [
        [
            METRICS[name].title,
            *(_shown(name, value) for value in (entry.first, entry.second)),
            _shown(name, entry.mean, "+"),
            interval(name, entry),
            f"{entry.higher} / {entry.lower} / {entry.pairs}",
            _judged(name, entry) if entry.measurable else "",
        ]
        for name, entry in differing.items()
    ]
    yield f"## {inert(variant.name)}: {variant.verdict}"
    header = ["Metric", inert(first.name), inert(variant.name), "Difference", "95% interval", "Up / down / pairs", ""]
    yield from [grid(header, rows)] * bool(rows)
    if same := [
        f"{METRICS[n].title} {_shown(n, e.first)}" for n, e in variant.differences.items() if n not in differing
    ]:
        yield f"The same on every question: {'; '.join(same)}."


def _some(lines: Sequence[str]) -> str:
    more = [f"And {len(lines) - _MOST_NAMED} more, which --json lists."] * (len(lines) > _MOST_NAMED)
    return bullets([*lines[:_MOST_NAMED], *more])


def _left_out(causes: dict[str, str]) -> Iterator[str]:
    for cause in dict.fromkeys(causes.values()):
        ids = [name for name in causes if causes[name] == cause]
        more = f" and {len(ids) - _MOST_NAMED} more, which --json lists" * (len(ids) > _MOST_NAMED)
        yield f"Question{'s' * (len(ids) > 1)} {', '.join(ids[:_MOST_NAMED])}{more}: {cause}"


def _shortcomings(status: ExperimentStatus) -> Iterator[str]:
    def named(score: Score) -> str:
        variant = f"{score.variant}, " * (len(status.variants) > 1)
        return inert(f"{score.case}. {status.questions[score.case][:100]} ({variant}run {score.run})")

    def lacks(score: Score) -> str:
        ending = f"Ended as {score.status.replace('_', ' ')}. " * (score.status not in PUBLISHED)
        return ending + f"Missed {'; '.join(score.missed)}." * bool(score.missed)

    counting = [score for score in status.scores if not score.left_out]
    if failed := [f"{named(s)}: {inert(s.reason)}" for s in counting if s.status == "failed"]:
        yield from ("## Failed, and scored as finding nothing", _some(failed))
    missing = [s for s in counting if s.status != "failed" and (s.missed or s.values.get("answered") == 0)]
    if missing and len(status.variants) == 1:
        yield from ("## Missed", _some([f"{named(s)}: {inert(lacks(s))}" for s in missing]))
    if status.left_out and status.status not in UNFINISHED:
        yield "## Left out" + ", for every variant" * (len(status.variants) > 1)
        yield _some([inert(line) for line in _left_out(status.left_out)])


def render(status: ExperimentStatus) -> str:
    scored = len(status.questions) - len(status.left_out)
    ended = outcome(score.status for score in status.scores) or "none has ended"
    name = status.id + f" ({status.setup})" * bool(status.setup)
    said = f"{name}: {scored} of {counted(len(status.questions), 'question')} scored. Runs: {ended}"
    blocks = [
        f"# {'Evaluation' if status.purpose == 'eval' else 'Ablation'} on {inert(status.suite)}",
        inert(f"{said}{f'; {spend(status.usage)}' * bool(status.runs)}."),
        inert(status.reason) * (status.status in UNFINISHED),
    ]
    if len(status.variants) == 1:
        blocks += [_against_earlier(status)] * (status.status not in UNFINISHED) + [*_evaluation(status)]
    for variant in status.variants[1:]:
        blocks += _comparison(status.variants[0], variant)
    blocks += [*_shortcomings(status), *(("## Notes", bullets(map(inert, status.notes))) if status.notes else ())]
    return "\n\n".join(filter(None, blocks)) + "\n"


def render_history(history: Sequence[Past]) -> str:
    names = [name for name in _IN_HISTORY if any(entry.metrics[name] is not None for entry in history)]
    rows = [
        [
            entry.id,
            inert(entry.suite),
            f"{entry.scored} of {entry.questions}",
            *(_shown(name, entry.metrics[name]) for name in names),
            ", ".join(inert(r.metric) for r in entry.regressions)
            + " (accepted)" * (entry.accepted and bool(entry.regressions)),
        ]
        for entry in history
    ]
    return grid(["Evaluation", "Suite", "Scored", *(METRICS[name].title for name in names), "Regressions"], rows) + "\n"
