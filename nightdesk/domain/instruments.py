"""The statistics of the method. Each function's source is kept with its result, so each stands alone."""

import math
import random
import statistics
from collections.abc import Mapping, Sequence

NOISE = 0.5  # an R² below this
SMALL_SAMPLE = 100


def growth(before: float, after: float, periods: float = 1) -> float:
    """In percent for each period, compounded."""
    return 100 * (math.pow(after / before, 1 / periods) - 1)


def share(part: float, whole: float) -> float:
    """In percent."""
    return 100 * part / whole


def ratio(baseline: float, candidate: float) -> float:
    """The larger over the smaller, as in "three times faster"."""
    return max(baseline, candidate) / min(baseline, candidate)


def total(amounts: Sequence[float]) -> float:
    return math.fsum(amounts)


def wilson(share: float, n: float) -> tuple[float, float]:
    """The 95% interval of a share of `n` answers, in percent."""
    p, z = share / 100, statistics.NormalDist().inv_cdf(0.975)
    centre, reach = p + z * z / (2 * n), z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
    return max(0.0, 100 * (centre - reach) / (1 + z * z / n)), min(100.0, 100 * (centre + reach) / (1 + z * z / n))


def fit(xs: Sequence[float], ys: Sequence[float]) -> tuple[float, float, float]:
    """Least squares: the slope, the intercept and R². An exponential trend is this, fitted to log(y)."""
    slope, intercept = statistics.linear_regression(xs, ys)
    return slope, intercept, min(1.0, statistics.correlation(xs, ys) ** 2) if len(set(ys)) > 1 else 0.0


def draws(ranges: Mapping[str, Sequence[float]], seed: int, count: int) -> list[list[float]]:
    """Independent draws: uniform for (low, high), and triangular for (low, likely, high)."""
    dice = random.Random(seed)

    def one(low: float, *rest: float) -> float:
        return dice.triangular(low, rest[1], rest[0]) if len(rest) == 2 else dice.uniform(low, rest[0])

    return [[one(*bounds) for bounds in ranges.values()] for _ in range(count)]


def percentiles(outcomes: Sequence[float]) -> tuple[float, float, float]:
    """P10, P50 and P90."""
    deciles = statistics.quantiles(outcomes, n=10, method="inclusive")
    return deciles[0], deciles[4], deciles[8]
