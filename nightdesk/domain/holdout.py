"""Which tasks a role learns from, and which are held out to test it. A task that has been one is never the other."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from nightdesk.domain.base import digest
from nightdesk.domain.contest import level_of
from nightdesk.domain.words import overlap, plain, stems

FEWEST_TASKS, USUAL_TASKS = 6, 12


def key_of(text: str) -> str:
    """Versions outlive runs, so they keep this and not the question."""
    return digest(plain(text))


@dataclass(frozen=True)
class Exercise:
    """What a role did for one question, or for one entity of a survey."""

    text: str
    run: str  # empty for a question of a suite
    is_repeatable: bool
    landed: Counter[str] = field(default_factory=Counter)
    keys: frozenset[str] = frozenset()  # of all its wordings
    was_run: bool = True  # and so could be learnt from


def is_alike(first: str, second: str) -> bool:
    a, b = stems(first), stems(second)
    return plain(first) == plain(second) or (overlap(first, second) >= 0.75 and (a <= b or b <= a))


def pooled(exercises: Sequence[Exercise]) -> list[Exercise]:
    """A question that was asked again, in the same words or nearly, is one task. The first that can be rerun leads."""
    tasks: list[Exercise] = []
    for new in sorted(exercises, key=lambda exercise: not exercise.is_repeatable):
        same = [old for old in tasks if is_alike(old.text, new.text)]
        keys = frozenset([key_of(new.text)]).union(*(old.keys for old in same))
        whole = replace((*same, new)[0], landed=sum((old.landed for old in same), new.landed), keys=keys)
        whole = replace(whole, was_run=bool(new.run) or any(old.was_run for old in same))
        tasks = [*(old for old in tasks if old not in same), whole]
    return tasks


class Split(NamedTuple):
    learning: list[Exercise]
    held_out: list[Exercise]
    level: float  # of confidence that a win on these needs


def split(
    tasks: Sequence[Exercise], learned: Collection[str], uses: Mapping[str, int], most: int, cycles: int
) -> Split:
    """Up to two thirds are set aside, so that later cycles have fresh ones. How a task went plays no part in it."""

    def used(task: Exercise) -> int:
        return max(uses.get(key, 0) for key in task.keys)

    free = [task for task in tasks if task.is_repeatable and task.keys.isdisjoint(learned)]
    free.sort(key=lambda task: (not used(task), task.was_run, min(task.keys)))
    wanted = min(most * cycles, max(FEWEST_TASKS, 2 * len(tasks) // 3), len(tasks) - 1)
    aside = [task for n, task in enumerate(free) if n < wanted or used(task) or not task.was_run]
    held_out = sorted(aside, key=used)[:most]
    learning = [task for task in tasks if task.was_run and task not in aside and not used(task)]
    return Split(learning, held_out, level_of(max(map(used, held_out), default=0)))
