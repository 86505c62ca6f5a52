"""Whether new instructions beat the old ones on the same tasks."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic import Field

from nightdesk.domain.base import Frozen
from nightdesk.domain.paired import Difference, difference

AT_ONCE = 4  # reruns
_LUCK = 0.05  # the chance of a false win that all the contests on the same tasks may have between them


class Showing(Frozen):
    """How one version did on one task."""

    is_whole: bool = True  # the run ended by itself, and its criteria could be graded
    answers: int = 0  # findings, or cells with a value
    landed: dict[str, int] = Field(default_factory=dict)
    unchecked: int = 0
    fallbacks: int = 0  # steps in which code stood in for the model
    failed: tuple[str, ...] = ()  # criteria

    @property
    def faults(self) -> int:
        """A count and not a share, so that padding with easy claims gains nothing."""
        return sum(self.landed.values()) + self.unchecked + len(self.failed)


class Pair(Frozen):
    old: Showing
    new: Showing
    runs: tuple[str, ...] = ()


class Verdict(Frozen):
    wins: bool
    reason: str
    faults: Difference | None  # for each task, the new version's less the old one's
    pairs: tuple[Pair, ...]

    @property
    def compared(self) -> list[Pair]:
        return _whole(self.pairs)


def level_of(earlier_uses: int) -> float:
    """Of a two-sided interval. Contests on the same tasks get 1/2, 1/6, 1/12 and so on of the luck, which sum to 1."""
    return 1 - 2 * _LUCK / ((earlier_uses + 1) * (earlier_uses + 2))


def can_tell(tasks: int, level: float) -> bool:
    """With too few tasks, even winning every one could be luck."""
    best = difference([(1, 0)] * tasks, level=level)
    return bool(best and best.measurable)


def _whole(pairs: Sequence[Pair]) -> list[Pair]:
    return [pair for pair in pairs if pair.old.is_whole and pair.new.is_whole]


def _objections(pairs: Sequence[Pair], faults: Difference | None, level: float) -> Iterator[str]:
    whole = _whole(pairs)
    old, new = [pair.old for pair in whole], [pair.new for pair in whole]
    if not can_tell(len(whole), level):
        yield f"too few tasks were finished by both versions: {len(whole)} of {len(pairs)}"
    if sum(pair.old.is_whole - pair.new.is_whole for pair in pairs) > 0:
        yield "it finished fewer tasks"
    if (after := sum(s.answers for s in new)) < (before := sum(s.answers for s in old)):
        yield f"it answers less: {after} answers against {before}"
    if sum(bool(s.answers) for s in new) < sum(bool(s.answers) for s in old):
        yield "it answers less: it found nothing on more of the tasks"
    if sum(s.fallbacks for s in new) > sum(s.fallbacks for s in old):
        yield "code had to stand in for its model more often"
    for name in Counter(name for s in new for name in s.failed) - Counter(name for s in old for name in s.failed):
        yield f"it fails the criterion “{name}” on more tasks"
    if not faults or faults.mean >= 0:
        yield "it has no fewer faults"
    elif not faults.measurable:
        yield "its lead is within noise"


def decide(pairs: Sequence[Pair], level: float) -> Verdict:
    faults = difference([(pair.old.faults, pair.new.faults) for pair in _whole(pairs)], level=level)
    objection = next(_objections(pairs, faults, level), "")
    reason = objection or "it has fewer faults, beyond noise, and answers no less"
    return Verdict(wins=not objection, reason=reason, faults=faults, pairs=pairs)
