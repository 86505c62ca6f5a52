"""What an experiment's scores add up to: means, paired differences, calibration and regressions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from nightdesk.domain.base import Frozen
from nightdesk.domain.experiment import Experiment, Score
from nightdesk.domain.paired import Difference, difference
from nightdesk.domain.recipe import Tag
from nightdesk.domain.scoring import METRICS, Values

FALL = 0.05  # in a share
RISE, RECENT = 0.15, 3  # in what a run takes, over the mean of the last few


class Calibrated(Frozen):
    tag: Tag
    probability: float
    claims: int
    judged: int
    right: float | None  # the share of those judged
    brier: float | None


class Regression(Frozen):
    metric: str
    before: float
    now: float


@dataclass(frozen=True)
class Results:
    experiment: Experiment
    stored: Sequence[Score]  # those of the gradings too

    @cached_property
    def scores(self) -> dict[tuple[str, str], Score]:
        """By case and variant, each with its grade. A trial that has not ended has none."""
        by_run, found = {score.run: score for score in self.stored}, {}
        for trial in self.experiment.trials:
            if score := by_run.get(trial.run):
                grade = {"rubric": by_run[score.grading].values["rubric"]} if score.grading in by_run else {}
                found[trial.case, trial.variant] = score.model_copy(update={"values": score.values | grade})
        return found

    @cached_property
    def left_out(self) -> dict[str, str]:
        """By case, with the cause. One counts for all the variants or for none."""
        causes: dict[str, str] = {}
        for trial in self.experiment.trials:
            score = self.scores.get((trial.case, trial.variant))
            if cause := score.left_out if score else "It has not ended.":
                causes.setdefault(trial.case, cause)
        return causes

    def of(self, variant: str) -> list[Score]:
        """In the order of the cases, so that two variants' lists pair up."""
        return [self.scores[case.id, variant] for case in self.experiment.cases if case.id not in self.left_out]

    def means(self, variant: str) -> Values:
        """Each question counts once. A cost that is unknown for one run is unknown for all."""
        columns = {name: [score.values.get(name) for score in self.of(variant)] for name in METRICS}
        known = {name: [value for value in column if value is not None] for name, column in columns.items()}
        known["cost_usd"] *= None not in columns["cost_usd"]
        return {name: fmean(column) if column else None for name, column in known.items()}

    def differences(self, variant: str) -> dict[str, Difference]:
        """From the first variant, for each metric that applies."""
        pairs = list(zip(self.of(self.experiment.variants[0].name), self.of(variant), strict=True))
        found = {name: difference((a.values.get(name), b.values.get(name)) for a, b in pairs) for name in METRICS}
        return {name: entry for name, entry in found.items() if entry}

    def calibration(self, variant: str) -> Iterator[Calibrated]:
        tallies = [pair for score in self.of(variant) for pair in score.tags.items()]
        for tag, p in sorted({(tag, tally.probability) for tag, tally in tallies}, key=lambda pair: -pair[1]):
            own = [tally for name, tally in tallies if (name, tally.probability) == (tag, p)]
            right, wrong = sum(tally.right for tally in own), sum(tally.wrong for tally in own)
            judged = right + wrong
            yield Calibrated(
                tag=tag,
                probability=p,
                claims=sum(tally.claims for tally in own),
                judged=judged,
                right=right / judged if judged else None,
                brier=(right * (1 - p) ** 2 + wrong * p**2) / judged if judged else None,
            )

    @cached_property
    def overall(self) -> Values:
        """Of an evaluation, which has one variant."""
        return self.means(self.experiment.variants[0].name)


def fallen(now: Values, before: Values) -> Iterator[Regression]:
    for name, metric in METRICS.items():
        old, new = before.get(name), now.get(name)
        if metric.is_share and old is not None and new is not None and round((old - new) * metric.better, 9) > FALL:
            yield Regression(metric=name, before=old, now=new)


def risen(now: Values, earlier: Sequence[Values], names: Iterable[str]) -> Iterator[Regression]:
    for name in names:
        recent = [value for values in earlier[-RECENT:] if (value := values.get(name)) is not None]
        if len(recent) == RECENT and (new := now.get(name)) is not None and new > (1 + RISE) * fmean(recent):
            yield Regression(metric=name, before=fmean(recent), now=new)


@dataclass(frozen=True)
class Standing:
    """An evaluation against those before it."""

    baseline: Results | None
    regressions: Sequence[Regression]
    slower: Sequence[Regression]  # time depends on what else the machine does, so it is told and fails nothing


def standings(history: Sequence[Results]) -> Mapping[str, Standing]:
    """Of evaluations of one suite, oldest first.

    Only one that is whole and has not regressed becomes the baseline, or else a second try would clear a regression.
    """
    good: list[Results] = []
    found = {}
    for results in history:
        now, earlier = results.overall, [entry.overall for entry in good]
        is_comparable = bool(good) and not results.left_out
        regressions = [*fallen(now, earlier[-1]), *risen(now, earlier, ("tokens", "cost_usd"))] if is_comparable else []
        slower = list(risen(now, earlier, ["seconds"])) if is_comparable else []
        found[results.experiment.id] = Standing(good[-1] if is_comparable else None, regressions, slower)
        if not results.left_out and (results.experiment.accepted or not (regressions or now["failed"])):
            good = [results] if regressions else [*good, results]
    return found
