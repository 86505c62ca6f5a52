"""The step that recomputes: the figures that claims state, or the one claim that the user gave."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from statistics import median_low

from nightdesk.analysts.calculating import Sum
from nightdesk.checks import sandbox
from nightdesk.checks.numbers import Recomputing, given, located, trend_near
from nightdesk.domain.annex import Annex
from nightdesk.domain.calculations import Calculation
from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.figures import has_measurement
from nightdesk.domain.operands import Place, amounts
from nightdesk.research.desk import Job

_KEY_CLAIMS, _FOR_THE_MODEL = 20, 6


def _place(claim: Claim, dossier: Dossier) -> Place:
    evidence = claim.evidence[0]
    return Place(evidence.source_id, dossier.sources[evidence.source_id][1], evidence.start, evidence.end)


def _of_claims(job: Job, dossier: Dossier) -> list[Calculation]:
    """Code tries every claim. A model gets the key ones for which code knows no formula."""
    tolerance, found, left = job.brief.recipe.rules.tolerance, [], []
    for n, claim in enumerate(dossier.claims):
        place = _place(claim, dossier)
        made = [c for sentence in place.sentences() for c in Recomputing(sentence, sentence, tolerance).all()]
        found += [calculation.model_copy(update={"claim": claim.id}) for calculation in made]
        if not made and n < _KEY_CLAIMS and has_measurement(place.text) and len(amounts(place.paragraph())) > 2:
            left.append(Sum(claim.id, place, place.paragraph()))
    return found + _by_a_model(job, left)


def _by_a_model(job: Job, sums: Sequence[Sum]) -> list[Calculation]:
    return job.reviewer.calculations(job.at.key("compute"), sums[:_FOR_THE_MODEL]) if sums else []


def _spread(places: Sequence[Place]) -> Iterator[Calculation]:
    """Of the estimates that the findings give, in their commonest unit."""
    figures = [(place, figure) for place in places for figure in amounts(place) if figure.unit]
    for unit, count in Counter(figure.unit for _, figure in figures).most_common(1):
        alike = sorted((pair for pair in figures if pair[1].unit == unit), key=lambda pair: pair[1].value)
        picked = {"low": 0, "likely": median_low(range(count)), "high": -1} if count > 2 else {"low": 0, "high": -1}
        if alike[0][1].value < alike[-1][1].value:
            yield sandbox.simulated({"estimate": [located(name, *alike[n]) for name, n in picked.items()]})


def _of_the_users_claim(job: Job, dossier: Dossier) -> list[Calculation]:
    """From the most relevant finding that has the figures for it."""
    method, statement = job.brief.inputs.method, given(job.brief.question)
    places = [_place(claim, dossier) for claim in dossier.claims[:_KEY_CLAIMS]]
    if method == "montecarlo":
        return list(_spread(places))
    for place in places:
        if method == "trend":
            made = list(filter(None, [trend_near(statement.text, place)]))
        else:
            made = [
                c for c in Recomputing(statement, place, job.brief.recipe.rules.tolerance).all() if c.method == method
            ]
        if made:
            return made
    around = dict.fromkeys(place.paragraph() for place in places if len(amounts(place.paragraph())) > 1)
    return _by_a_model(
        job, [Sum("", statement, place) for place in around] if method in ("recompute", "benchmark") else []
    )[:1]


def _check(calculation: Calculation) -> Check:
    return Check(
        id=f"compute/{calculation.id}",
        kind="compute",
        subject=calculation.claim,
        outcome=calculation.outcome,
        by=calculation.by,
        topic=calculation.method,
        reason=calculation.summary,
        evidence=[entry.model_copy(update={"stance": "related"}) for entry in calculation.evidence],
        at=datetime.now(UTC),
    )


def compute(job: Job) -> None:
    def work() -> tuple[Annex, list[Check]]:
        dossier, is_asked = job.record.appraised(), job.brief.inputs.method
        made = _of_the_users_claim(job, dossier) if is_asked else _of_claims(job, dossier)
        missing = ["Nothing was computed: what was found does not give the figures that this method needs."]
        annex = Annex(calculations=made, shortfalls=missing if is_asked and not made else [])
        return annex, [_check(calculation) for calculation in made if calculation.claim]

    job.record.once(job.at.key("compute"), Annex, work)
