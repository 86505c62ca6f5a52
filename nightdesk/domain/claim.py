"""Claims, their evidence, and the checks on them."""

import re
from collections.abc import Iterable
from typing import Literal

from nightdesk.domain.base import Frozen
from nightdesk.domain.figures import figures, names
from nightdesk.domain.words import coverage, overlap

Support = Literal["supported", "partial", "contradicted", "unsupported"]
Outcome = Literal["passed", "failed", "not_run"]
_NEGATION = re.compile(r"\b(?:no|not|never|without|cannot|neither)\b|n['’]t\b", re.IGNORECASE)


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
    stance: Literal["supports"] = "supports"


class Claim(Frozen):
    id: str
    task: str
    specialist: str
    question: str
    text: str
    evidence: tuple[Evidence, ...]
    support: Support
    method: Literal["quote", "paraphrase"]
    relevance: float = 0.0
    caveat: bool = False


class Check(Frozen):
    id: str
    subject: str  # a claim's id, or a draft and the place of a sentence in it
    outcome: Outcome
    by: str
    text: str
    reason: str = ""
    quote: str = ""
    score: float | None = None


def repeats(first: Claim, second: Claim) -> bool:
    """Claims that differ in a figure, a name or a negation are never the same claim."""
    if first.method == second.method == "quote" and any(
        a.source_id == b.source_id and a.start < b.end and b.start < a.end
        for a in first.evidence
        for b in second.evidence
    ):
        return True
    a, b = first.text, second.text
    return (
        overlap(a, b) >= 0.75
        and figures(a) == figures(b)
        and bool(_NEGATION.search(a)) == bool(_NEGATION.search(b))
        and all(coverage(name, other) == 1 for one, other in ((a, b), (b, a)) for name in names(one))
    )


def findings(claims: Iterable[Claim]) -> list[Claim]:
    """The supported claims, most relevant first, each said once."""
    kept: list[Claim] = []
    for claim in sorted(claims, key=lambda claim: (-claim.relevance, claim.id)):
        if claim.support == "supported" and not any(repeats(claim, other) for other in kept):
            kept.append(claim)
    return kept
