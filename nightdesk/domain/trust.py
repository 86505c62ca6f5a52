"""The trust score, which is never shown without the verdicts behind it."""

from collections import Counter
from collections.abc import Collection
from statistics import fmean
from typing import get_args

from nightdesk.domain.appraisal import Appraisal, Verdict
from nightdesk.domain.base import Frozen
from nightdesk.domain.dossier import Dossier

_MOST_ATTACKED = 5


class Attacked(Frozen):
    claim: str
    text: str
    verdict: Verdict
    reasons: tuple[str, ...]


class Trust(Frozen):
    score: float | None  # the mean survival score; None until a claim has been reviewed
    verdicts: dict[Verdict, int]
    claims: int
    reviewed: int
    share_reviewed: float
    most_attacked: tuple[Attacked, ...]


def _harm(appraisal: Appraisal) -> tuple[bool, int, int]:
    return appraisal.verdict == "refuted", len(appraisal.landed), len(appraisal.against)


def scored(appraisals: Collection[Appraisal]) -> Trust:
    """Without the most attacked, which take the claims' words."""
    counts = Counter(appraisal.verdict for appraisal in appraisals)
    scores = [appraisal.survival for appraisal in appraisals if appraisal.survival is not None]
    return Trust(
        score=round(fmean(scores), 2) if scores else None,
        verdicts={verdict: counts[verdict] for verdict in get_args(Verdict)},
        claims=len(appraisals),
        reviewed=len(scores),
        share_reviewed=round(len(scores) / (len(appraisals) or 1), 2),
        most_attacked=(),
    )


def trust(dossier: Dossier) -> Trust:
    appraisals = [dossier.appraisals[claim.id] for claim in dossier.claims]
    hit = sorted((a for a in appraisals if a.verdict in ("refuted", "weakened")), key=_harm, reverse=True)
    most = (
        Attacked(
            claim=a.claim,
            text=dossier.by_id[a.claim].text,
            verdict=a.verdict,
            reasons=tuple(attack.reason for attack in a.landed),
        )
        for a in hit[:_MOST_ATTACKED]
    )
    return scored(appraisals).model_copy(update={"most_attacked": tuple(most)})
