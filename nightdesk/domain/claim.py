"""Claims, their evidence, and the checks on them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Literal

from nightdesk.domain.base import Frozen
from nightdesk.domain.figures import figures, names
from nightdesk.domain.qualifiers import differ
from nightdesk.domain.recipe import Critic
from nightdesk.domain.values import Value, agree
from nightdesk.domain.words import coverage, overlap, stems

Support = Literal["supported", "partial", "contradicted", "unsupported"]
Stance = Literal["supports", "contradicts", "related"]  # related: the nearest passage, where none settles it
Outcome = Literal["passed", "warned", "failed", "not_run"]
# grounding: a claim or a sentence against its quote. source and counter: the adversary's. compute: a calculation.
# The rest: a critic's.
CheckKind = Literal["grounding", "source", "counter", "compute"] | Critic
_ALIKE = 0.75  # of their stems, that claims which repeat each other share


class Proposal(Frozen):
    """What an analyst says a passage shows. Nothing in it is trusted, the pointer included."""

    text: str
    quote: str
    passage: int | None = None
    caveat: bool = False
    verbatim: bool = False  # chosen by code, so the text is the quote


class Evidence(Frozen):
    source_id: str
    start: int
    end: int
    quote: str
    stance: Stance = "supports"

    def overlaps(self, other: "Evidence") -> bool:
        return self.source_id == other.source_id and self.start < other.end and other.start < self.end


class Claim(Frozen):
    id: str
    task: str
    specialist: str
    question: str
    text: str
    evidence: tuple[Evidence, ...]
    support: Support
    # asserted: a sentence of someone's manuscript. labelled: read by code from a labelled line or a table.
    method: Literal["quote", "paraphrase", "asserted", "labelled"]
    relevance: float = 0.0
    caveat: bool = False
    nearby: bool = False  # as its excerpt is
    # For a survey's cell.
    entity: str = ""
    field: str = ""
    value: Value | None = None


class Check(Frozen):
    id: str
    kind: CheckKind = "grounding"
    subject: str  # a claim's id, a draft's, or a draft's and the place of a sentence in it
    outcome: Outcome
    by: str
    text: str = ""
    topic: str = ""  # which bias, flaw or score it is about; for a manuscript's claim, what was found
    reason: str = ""
    quote: str = ""
    score: float | None = None
    evidence: tuple[Evidence, ...] = ()  # found by the check, beside the claim's own
    at: datetime | None = None


def repeats(first: Claim, second: Claim) -> bool:
    """Claims that differ in a figure, a date, a subject, a negation or a qualifier are never the same claim."""
    if first.value and second.value:
        return bool(agree(first.value, second.value))
    if first.method == second.method == "quote" and any(a.overlaps(b) for a in first.evidence for b in second.evidence):
        return True
    a, b = first.text, second.text
    return (
        overlap(a, b) >= _ALIKE
        # One word in place of another may be the subject, or the direction of an effect.
        and (stems(a) <= stems(b) or stems(b) <= stems(a))
        and figures(a) == figures(b)
        and not differ(a, b)
        and all(coverage(name, other) == 1 for one, other in ((a, b), (b, a)) for name in names(one))
    )


def merged(claims: Iterable[Claim]) -> Sequence[Sequence[Claim]]:
    """The supported claims, most relevant first, each followed by those that repeat it."""
    return _merged(tuple(claims))


def _marks(claim: Claim, uses: Counter[str]) -> set[tuple[str, ...]]:
    """Claims that repeat each other have one of these in common, so no others need be compared.

    Two sets of stems that are `_ALIKE` share one of their rarest few, in any one order of rarity.
    """
    rarest = sorted(stems(claim.text), key=lambda stem: (uses[stem], stem))
    few = rarest[: len(rarest) - math.ceil(_ALIKE * len(rarest)) + 1] or [""]
    marks = [*(("stem", stem) for stem in few), *(("source", entry.source_id) for entry in claim.evidence)]
    return {(claim.entity, claim.field, *mark) for mark in (*marks, *[("value",)] * bool(claim.value))}


@lru_cache(maxsize=32)  # the live view asks four times a second
def _merged(claims: tuple[Claim, ...]) -> Sequence[Sequence[Claim]]:
    found = [claim for claim in claims if claim.support == "supported" and claim.method != "asserted"]
    uses = Counter(stem for claim in found for stem in stems(claim.text))
    groups: list[list[Claim]] = []
    marked: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for claim in sorted(found, key=lambda claim: (-claim.relevance, claim.id)):
        marks = _marks(claim, uses)
        rivals = (groups[n] for n in sorted({n for mark in marks for n in marked[mark]}))
        if group := next((group for group in rivals if repeats(claim, group[0])), None):
            group.append(claim)
        else:
            for mark in marks:
                marked[mark].append(len(groups))
            groups.append([claim])
    return groups


def findings(claims: Iterable[Claim]) -> list[Claim]:
    """The supported claims, most relevant first, each said once."""
    return [group[0] for group in merged(claims)]
