"""Forecasts: published claims and a user's own predictions, and how well their probabilities have held."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from statistics import fmean
from typing import NamedTuple, get_args

from nightdesk.domain.appraisal import Verdict
from nightdesk.domain.base import Frozen, digest
from nightdesk.domain.claim import Claim
from nightdesk.domain.instruments import wilson
from nightdesk.domain.recipe import Probability, Tag
from nightdesk.domain.report import Report
from nightdesk.domain.source import Source
from nightdesk.domain.words import clean

OWN = "own"  # in place of a tag, for the user's own forecasts
_DIGITS = 6


class Forecast(Frozen):
    id: str
    text: str
    probability: Probability
    created_at: datetime
    resolves_by: date | None = None
    outcome: bool | None = None
    resolved_at: datetime | None = None
    # For a published claim, as it was first published.
    run: str = ""
    claim: str = ""
    tag: Tag | None = None
    verdict: Verdict | None = None
    source: str = ""
    private: bool = False  # its text and source are then kept only in the runs that published it

    def is_due(self, today: date) -> bool:
        return self.outcome is None and self.resolves_by is not None and self.resolves_by <= today


class Published(NamedTuple):
    forecast: Forecast
    ids: dict[str, str]  # its own, and those that it would have if a claim that repeats it had led; with those claims


def asserted(report: Report) -> list[str]:
    """The claims that a report cites, and the values of a survey's cells."""
    cells = (name for line in report.annex.lines for cell in line.cells if cell.has_value for name in cell.claims)
    return [name for name in dict.fromkeys([*report.cited, *cells]) if name in report.appraisals]


def published(
    run: str, report: Report, claims: Mapping[str, Claim], sources: Mapping[str, Source], now: datetime
) -> Iterator[Published]:
    """An id depends on the words and their source alone, so that to publish them again makes no second forecast."""

    def source_of(claim: Claim) -> Source:
        return sources[claim.evidence[0].source_id]

    for name in asserted(report):
        claim, appraisal = claims[name], report.appraisals[name]
        if appraisal.probability is None or not claim.evidence:
            continue
        alike = [claim, *(claims[other] for other in appraisal.merged)]
        ids = {digest(clean(one.text).casefold(), source_of(one).url): one.id for one in alike}
        forecast = Forecast(
            id=next(iter(ids)),
            text=claim.text,
            probability=appraisal.probability,
            created_at=now,
            run=run,
            claim=name,
            tag=appraisal.tag,
            verdict=appraisal.verdict,
            source=source_of(claim).url,
            private=any(sources[entry.source_id].private for entry in claim.evidence),
        )
        yield Published(forecast, ids)


class Settled(NamedTuple):
    probability: float
    outcome: bool
    tag: str | None


class Reliability(Frozen):
    """Of some resolved forecasts. With none, there are no figures."""

    label: str
    count: int
    mean_probability: float | None = None
    observed: float | None = None  # the share that came true
    interval: tuple[float, float] | None = None  # of that share: Wilson, 95%
    brier: float | None = None

    @property
    def reading(self) -> str:
        """Only where the interval leaves out what was said."""
        if self.interval is None or self.mean_probability is None:
            return ""
        low, high = self.interval
        return "too high" if self.mean_probability > high else "too low" if self.mean_probability < low else ""


class Calibration(Frozen):
    brier: float | None
    base_rate_brier: float | None  # of always giving the share that came true
    resolved: int
    open: int
    due: int  # of those that are open
    reliability: tuple[Reliability, ...]  # by decile
    tags: tuple[Reliability, ...]


def _reliability(label: str, settled: Sequence[Settled]) -> Reliability:
    if not settled:
        return Reliability(label=label, count=0)
    observed = fmean(entry.outcome for entry in settled)
    return Reliability(
        label=label,
        count=len(settled),
        mean_probability=round(fmean(entry.probability for entry in settled), _DIGITS),
        observed=round(observed, _DIGITS),
        interval=[round(end / 100, _DIGITS) for end in wilson(100 * observed, len(settled))],
        brier=round(fmean((entry.probability - entry.outcome) ** 2 for entry in settled), _DIGITS),
    )


def calibration(settled: Sequence[Settled], still_open: int, due: int) -> Calibration:
    """A decile holds its lower bound, and the last holds 1 too."""
    by_decile, by_tag = defaultdict[int, list[Settled]](list), defaultdict[str, list[Settled]](list)
    for entry in settled:
        by_decile[min(9, int(round(10 * entry.probability, 9)))].append(entry)
        by_tag[entry.tag or OWN].append(entry)
    whole = _reliability("", settled)
    return Calibration(
        brier=whole.brier,
        base_rate_brier=whole.observed and round(whole.observed * (1 - whole.observed), _DIGITS),
        resolved=len(settled),
        open=still_open,
        due=due,
        reliability=[_reliability(f"{n / 10:.1f}-{(n + 1) / 10:.1f}", by_decile[n]) for n in range(10)],
        tags=[_reliability(tag, by_tag[tag]) for tag in (*get_args(Tag), OWN) if tag in by_tag],
    )
