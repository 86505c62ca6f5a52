"""An experiment's results, and the history of evaluations, as Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence

from nightdesk.domain.experiment import Score
from nightdesk.domain.paired import Difference
from nightdesk.domain.run import PUBLISHED, UNFINISHED
from nightdesk.domain.scoring import METRICS
from nightdesk.reports.digest import outcome
from nightdesk.reports.experiment import ExperimentStatus, Measured, Past, judged
from nightdesk.reports.markup import bullets, counted, grid, inert
from nightdesk.reports.status import spend

_TITLES = {"eval": "Evaluation", "ablate": "Ablation", "improve": "Experiment"}
_MOST_NAMED = 15
_IN_HISTORY = ("factual_accuracy", "numeric_accuracy", "evidence_recall", "coverage", "answered", "abstained")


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
            judged(name, entry) if entry.measurable else "",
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
        f"# {_TITLES[status.purpose]} on {inert(status.suite)}",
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
