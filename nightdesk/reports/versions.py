"""Versions of roles, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from nightdesk.domain.contest import Showing, Verdict
from nightdesk.domain.instructions import split
from nightdesk.domain.run import Spend
from nightdesk.domain.versions import Version, Wording
from nightdesk.reports.markup import counted


def spent_in_words(spent: Spend) -> str:
    return counted(spent.tokens, "token") + (f" (${spent.cost_usd:.2f})" if spent.cost_usd else "")


def outcome(version: Version) -> str:
    name = f"Version {version.number} of {version.role}"
    if version.state == "on_trial":
        return f"{name} is on trial, in {version.experiment}."
    if version.state == "restored":
        return f"{name} restored version {version.restores}."
    tasks = f" on {counted(len(version.verdict.compared), 'held-out task')}" if version.verdict else ""
    return f"{name} was tried against version {version.parent}{tasks} and {version.state}: {version.reason}."


def differences(old: Wording, new: Wording) -> dict[str, list[str]]:
    before, after = split(old.instructions), split(new.instructions)
    return {
        "removed": [text for text in before if text not in after],
        "added": [text for text in after if text not in before],
        "weaknesses_removed": [text for text in old.weaknesses if text not in new.weaknesses],
        "weaknesses_added": [text for text in new.weaknesses if text not in old.weaknesses],
    }


def changes(old: Wording, new: Wording) -> Iterator[str]:
    found = differences(old, new)
    for title, prefix in (("Instructions", ""), ("Known weaknesses", "weaknesses_")):
        lines = [f"  {sign} {text}" for sign, key in (("-", "removed"), ("+", "added")) for text in found[prefix + key]]
        yield from [f"{title}:", *lines] if lines else ()


def in_full(wording: Wording) -> Iterator[str]:
    for title, texts in (("Instructions", split(wording.instructions)), ("Known weaknesses", wording.weaknesses)):
        yield from [f"{title}:", *(f"  {text}" for text in texts)] if texts else ()


def _totals(showings: Sequence[Showing]) -> Counter[str]:
    totals = Counter(Answers=sum(s.answers for s in showings), Faults=sum(s.faults for s in showings))
    for shown in showings:
        totals.update({f"  {name}": count for name, count in shown.landed.items()})
        totals.update([*["  unchecked"] * shown.unchecked, *(f"  fails “{name}”" for name in shown.failed)])
    return totals


def _scores(verdict: Verdict, level: float) -> Iterator[str]:
    old, new = _totals([pair.old for pair in verdict.compared]), _totals([pair.new for pair in verdict.compared])
    yield f"{'Old':>5}{'New':>5}"
    yield from (f"{old[name]:>5}{new[name]:>5}  {name}" for name in {**old, **new})
    if (found := verdict.faults) and found.low is not None:
        yield (
            f"Faults per task: {found.mean:+.2f} ({100 * level:.3g}% interval {found.low:+.2f} to {found.high:+.2f}). "
            f"Fewer on {counted(found.lower, 'task')}, more on {found.higher}."
        )


def evidence(version: Version) -> Iterator[str]:
    if version.patterns:
        yield f"Learnt from: {', '.join(f'{name} ({count} times)' for name, count in version.patterns.items())}."
    if version.verdict and version.verdict.compared and version.level:
        yield from _scores(version.verdict, version.level)
    if graded := [criterion.name for criterion in version.criteria if criterion.is_graded]:
        yield f"Model-graded: {'; '.join(f'“{name}”' for name in graded)}"
    if version.experiment and version.state != "on_trial":
        yield f"It used {spent_in_words(version.spent)}. The reruns: nightdesk list --batch {version.experiment}"
