"""Calculations: inputs, code and result, with one sentence that code wrote about them."""

import inspect
import math
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, Literal

from pydantic import Field

from nightdesk.domain import instruments
from nightdesk.domain.base import Frozen, digest
from nightdesk.domain.claim import Evidence, Outcome
from nightdesk.domain.quantities import shown
from nightdesk.domain.series import Series

Method = Literal["recompute", "trend", "montecarlo", "survey", "benchmark"]
Bound = Literal["", "at least", "at most"]
_YEAR = 365.25


class Input(Frozen):
    name: str
    value: float
    evidence: Evidence | None = None  # None where the user gave it


class Calculation(Frozen):
    method: Method | Literal["total"]
    outcome: Outcome  # failed: a stated figure does not follow. warned: it needs a caveat
    summary: str
    inputs: tuple[Input, ...] = ()
    code: str = ""
    result: dict[str, int | float | bool | str | None] = Field(default_factory=dict)
    by: str = "code"  # or the model that wrote the code
    claim: str = ""
    series: Series | None = None
    source_id: str = ""  # of the series

    @property
    def id(self) -> str:
        return digest(self.model_dump_json())[:10]

    @property
    def evidence(self) -> list[Evidence]:
        return [entry.evidence for entry in self.inputs if entry.evidence]


class Stated(Frozen):
    """A figure that is to be recomputed."""

    figure: Input
    unit: str = "%"
    slack: float = 0  # for its rounding
    bound: Bound = ""


def source_of(*functions: Callable[..., Any]) -> str:
    return "\n\n".join(map(inspect.getsource, functions))


def _agrees(stated: Stated, computed: float, tolerance: float) -> bool:
    said = stated.figure.value
    if stated.bound and said * computed >= 0 and (abs(computed) >= abs(said)) == (stated.bound == "at least"):
        return True
    return abs(said - computed) <= max(tolerance * abs(computed), stated.slack) + 1e-9


def compared(
    calculation: Calculation, computed: float, stated: Stated | None, tolerance: float, possible: Sequence[float] = ()
) -> Calculation:
    """With its verdict on the stated figure. `possible` are the results that the inputs' rounding allows."""
    if stated is None:
        return calculation.model_copy(update={"summary": f"{calculation.summary}.", "result": {"computed": computed}})
    said, outcome = stated.figure.value, "passed"
    claimed = f"{stated.bound} {shown(said, 4)}{stated.unit}".strip()
    verdict = f"which agrees with the stated {claimed}"
    if not _agrees(stated, computed, tolerance):
        outcome, verdict = "failed", f"not the stated {claimed}"
        if possible and min(possible) <= said <= max(possible):
            outcome, verdict = "warned", f"{verdict}, though their rounding could explain that"
    difference = 100 * abs(said - computed) / abs(computed) if computed else None
    update = {
        "outcome": outcome,
        "summary": f"{calculation.summary}, {verdict}.",
        "inputs": (*calculation.inputs, stated.figure),
        "result": {
            "computed": computed,
            "stated": said,
            "difference_percent": difference,
            "flagged": outcome == "failed",
        },
    }
    return calculation.model_copy(update=update)


def written(figure: Input) -> str:
    return figure.evidence.quote if figure.evidence else shown(figure.value, 9)


def _begun(method: Method, summary: str, function: Callable[..., Any], *inputs: Input) -> Calculation:
    return Calculation(method=method, outcome="passed", summary=summary, inputs=inputs, code=source_of(function))


def growth(
    before: Input,
    after: Input,
    stated: Stated | None,
    tolerance: float,
    *,
    years: float = 1,
    slack: Sequence[float] = (0, 0),
) -> Calculation:
    rate = instruments.growth(before.value, after.value, years)
    possible = [
        instruments.growth(before.value + s * slack[0], max(0, after.value - s * slack[1]), years) for s in (-1, 1)
    ]
    span = [Input(name="periods", value=years)] * (years != 1)
    said = f"From {written(before)} to {written(after)} is a change of {shown(rate)}%" + " a year" * (years != 1)
    return compared(
        _begun("recompute", said, instruments.growth, before, after, *span), rate, stated, tolerance, possible
    )


def share(part: Input, whole: Input, stated: Stated | None, tolerance: float) -> Calculation:
    value = instruments.share(part.value, whole.value)
    said = f"{written(part)} of {written(whole)} is {shown(value)}%"
    return compared(_begun("recompute", said, instruments.share, part, whole), value, stated, tolerance)


def ratio(
    baseline: Input, candidate: Input, stated: Stated | None, tolerance: float, slack: Sequence[float] = (0, 0)
) -> Calculation:
    value = instruments.ratio(baseline.value, candidate.value)
    possible = [instruments.ratio(baseline.value + s * slack[0], candidate.value - s * slack[1]) for s in (-1, 1)]
    said = f"{written(baseline)} against {written(candidate)} is a ratio of {shown(value)}×"
    return compared(
        _begun("benchmark", said, instruments.ratio, baseline, candidate), value, stated, tolerance, possible
    )


def backwards(made: Calculation) -> Calculation:
    """A ratio whose figures favour the other side, whatever its size."""
    said = f"{' against '.join(map(written, made.inputs[:2]))} favours the other side from the one that is stated."
    return made.model_copy(update={"outcome": "failed", "summary": said, "result": made.result | {"flagged": True}})


def survey(percent: Input, n: Input) -> Calculation:
    low, high = instruments.wilson(percent.value, n.value)
    is_small = n.value < instruments.SMALL_SAMPLE
    said = f"{shown(percent.value)}% of {n.value:,.0f} answers has a 95% interval of {shown(low)}% to {shown(high)}%"
    said += f"; under {instruments.SMALL_SAMPLE} answers is a small sample." if is_small else "."
    result = {"share": percent.value, "n": n.value, "low": low, "high": high, "small_sample": is_small}
    update = {"outcome": "warned" if is_small else "passed", "result": result}
    return _begun("survey", said, instruments.wilson, percent, n).model_copy(update=update)


def positions(series: Series) -> list[float]:
    """Along the x axis. Dates count in days from the first."""
    first = series.points[0][0]
    return [float((x - first).days) if isinstance(x, date) and isinstance(first, date) else x for x, _ in series.points]  # type: ignore[misc]


def trend(series: Series, source_id: str = "", inputs: Sequence[Input] = ()) -> Calculation:
    about = {"method": "trend", "series": series, "source_id": source_id, "inputs": inputs}
    if series.shares:
        (name, most), whole = max(series.shares, key=lambda part: part[1]), sum(part for _, part in series.shares)
        top = instruments.share(most, whole) if whole else 0
        said = f"{name} has the largest share: {shown(most)} of {shown(whole)}, or {shown(top)}%."
        return Calculation(
            outcome="passed", summary=said, code=source_of(instruments.share), result={"top_share": top}, **about
        )
    if len({x for x, _ in series.points}) < 2:
        now = "".join(f"It stands at {shown(y)}. " for _, y in series.points[-1:])
        return Calculation(outcome="not_run", summary=f"{now}A trend needs two points or more.", **about)
    xs, ys, dated = positions(series), [y for _, y in series.points], isinstance(series.points[0][0], date)
    slope, intercept, r2 = instruments.fit(xs, ys)
    rate, start, log_r2 = instruments.fit(xs, list(map(math.log, ys))) if min(ys) > 0 else (None, None, None)
    # A line is the simpler account, so a curve has to beat it clearly.
    is_curve = log_r2 is not None and log_r2 > r2 + 0.01
    is_noise = max(r2, log_r2 or 0) < instruments.NOISE
    step = "a day" if dated else "a year" if all(1900 <= x <= 2100 for x in xs) else "for each step of 1"
    said = f"{'Rising' if slope > 0 else 'Falling'} by {shown(abs(slope))} {step} (linear fit, R² {r2:.2f})."
    if rate is not None and is_curve:
        days = (_YEAR if xs[-1] >= _YEAR else 7) if dated else 1
        percent, period = 100 * math.expm1(min(rate * days, 700)), {_YEAR: "a year", 7: "a week"}.get(days, step)
        said += f" An exponential fit is closer: {shown(percent)}% {period} (R² {log_r2:.2f})."
    if is_noise:
        said = (
            f"No trend: the slope is {shown(slope)} {step}, but an R² of {r2:.2f} is noise."
            if len(set(ys)) > 1
            else "No change."
        )
    said += " Two points always fit a line." * (len(xs) == 2)
    result: dict[str, Any] = {
        "slope": slope,
        "r2": r2,
        "intercept": intercept,
        "n": len(xs),
        "per": "day" if dated else "unit",
    }
    result |= {"exponential_rate": rate, "exponential_intercept": start, "exponential_r2": log_r2}
    result |= {"best": "exponential" if is_curve else "linear", "noise": is_noise}
    outcome = "warned" if is_noise or len(xs) == 2 else "passed"
    return Calculation(outcome=outcome, summary=said, code=source_of(instruments.fit), result=result, **about)
