"""Whether one variant differs from another on the same questions by more than chance would make it."""

import random
from collections.abc import Iterable, Sequence
from itertools import compress, product
from statistics import fmean

from nightdesk.domain.base import Frozen

_DRAWS = 4096  # so every subset is tried up to twelve pairs
_DIGITS = 9  # beyond these, a difference is rounding


class Difference(Frozen):
    """The second variant's values, less the first's."""

    pairs: int
    first: float
    second: float
    mean: float
    low: float | None  # None: there are too few pairs for any interval at this level
    high: float | None
    higher: int  # pairs
    lower: int
    measurable: bool  # the interval leaves out zero


def _subset_means(differences: Sequence[float], seed: int) -> list[float]:
    count, chance = len(differences), random.Random(seed)
    subsets: Iterable[Sequence[int]] = (
        product((0, 1), repeat=count)
        if 2**count <= _DRAWS
        else ([*map(int, f"{chance.getrandbits(count):0{count}b}")] for _ in range(_DRAWS - 1))
    )
    return sorted(fmean(compress(differences, subset)) for subset in subsets if any(subset))


def difference(
    pairs: Iterable[tuple[float | None, float | None]], *, level: float = 0.95, seed: int = 0
) -> Difference | None:
    """Over the pairs that have both values. None if there are none.

    The interval holds the shifts that a sign-flip test would not reject, which are the middle of the means of random
    subsets (Hartigan, 1969). Unlike a bootstrap it keeps its level with few pairs: at 95%, five give no interval.
    """
    if not (whole := [(a, b) for a, b in pairs if a is not None and b is not None]):
        return None
    differences = sorted(round(b - a, _DIGITS) for a, b in whole)
    means = _subset_means(differences, seed)
    outside = int((len(means) + 1) * (1 - level) / 2)
    low, high = (round(means[n], _DIGITS) if outside else None for n in (outside - 1, -outside))
    return Difference(
        pairs=len(whole),
        first=fmean(a for a, _ in whole),
        second=fmean(b for _, b in whole),
        mean=fmean(differences),
        low=low,
        high=high,
        higher=sum(value > 0 for value in differences),
        lower=sum(value < 0 for value in differences),
        measurable=low is not None and high is not None and (low > 0 or high < 0),
    )
