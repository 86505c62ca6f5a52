"""What the evidence lacks. The completeness gate turns gaps into tasks, and the report names those that remain."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from nightdesk.domain.appraisal import months_old
from nightdesk.domain.brief import Brief
from nightdesk.domain.claim import Claim
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.figures import names
from nightdesk.domain.patterns import pattern
from nightdesk.domain.plan import Assignment
from nightdesk.domain.words import coverage, keywords, stems

_KEY_CLAIMS = 5
_WEIGHS = pattern(
    r"\b(?:should|better|best|worth|vs|versus|benefits?|advantages?|recommend\w*|safe|effective|good)\b", re.IGNORECASE
)
_RESERVATION = pattern(
    r"\b(?:however|but|not|only|risks?|limit\w+|drawbacks?|slower|worse|fail\w*|critic\w+|concerns?|overhead|costly)\b",
    re.IGNORECASE,
)
_WORLDWIDE = pattern(r"\b(?:global\w*|world\w*|international\w*|countries|markets?|industry)\b", re.IGNORECASE)
_REGIONS = {
    "North America": r"U\.?S\.?A?|United States|(?<!Latin )(?<!South )America\w*|Canad\w+|California",
    "Europe": r"Europe\w*|EU|UK|Brit\w+|United Kingdom|German\w*|France|French|Spain|Ital\w+|Netherlands|Swed\w+",
    "Asia": r"Asia\w*|Chin(?:a|ese)|Japan\w*|Korea\w*|India\w?|Indonesia\w?|Singapore|Taiwan|Vietnam\w*",
    "Latin America": r"(?:Latin|South) America\w*|Brazil\w*|Mexic\w+|Argentin\w+|Chile\w*",
    "Africa and the Middle East": r"Africa\w?|Nigeria\w?|Kenya\w?|Egypt\w*|Middle East|Saudi|Israel\w?",
    "Oceania": r"Australia\w?|New Zealand",
}


@dataclass(frozen=True)
class Gap:
    kind: str
    said: str  # for the report, so made of the user's words and ours, never a model's
    question: str  # what a fill-in task asks; empty for the run's own questions
    hints: tuple[str, ...] = ()  # words to add to its searches
    on_web: bool = True
    in_documents: bool = False  # most gaps can't be filled from documents that have been searched already


def _regions(text: str) -> list[str]:
    return [region for region, signs in _REGIONS.items() if re.search(rf"\b(?:{signs})(?!\w)", text)]


def is_worldwide(question: str) -> bool:
    return bool(_WORLDWIDE.search(question)) and not _regions(question)


def only_region(question: str, texts: Sequence[str]) -> str | None:
    """Where the question is about the world, and at least three claims name one region and none another."""
    named = Counter(region for text in texts for region in _regions(text))
    return next(iter(named)) if is_worldwide(question) and len(named) == 1 and named.total() >= 3 else None


def is_reservation(claim: Claim) -> bool:
    return claim.caveat or bool(_RESERVATION.search(claim.text))


def dimension_question(dimension: str, question: str) -> str:
    subject = " ".join(list(dict.fromkeys(names(question) or keywords(question)))[:4])
    return dimension if stems(subject) <= stems(dimension) else f"{dimension} ({subject})"


def covering(dimension: str, brief: Brief, dossier: Dossier) -> list[Claim]:
    """The claims that speak to a registered dimension: by its words, by its gloss, or as answers to it."""
    glossary = brief.registration.glossary if brief.registration else {}
    wordings = [dimension, *(gloss for term, gloss in glossary.items() if stems(term) == stems(dimension))]
    worded = [claim for claim in dossier.claims if any(coverage(w, claim.text) > 0.5 for w in wordings)]
    asked = dimension_question(dimension, brief.question)
    return worded or [c for c in dossier.claims if c.question == asked and c.method == "paraphrase"]


def _registered(brief: Brief, dossier: Dossier) -> Iterator[Gap]:
    for dimension in brief.registration.dimensions if brief.registration else ():
        if not covering(dimension, brief, dossier):
            said = f"Nothing was found on the registered dimension “{dimension}”."
            yield Gap("dimension", said, dimension_question(dimension, brief.question), in_documents=True)


def _uncovered(assignments: Sequence[Assignment], dossier: Dossier) -> Iterator[Gap]:
    """A question that had a specialist to itself has had its chance."""
    answered = {claim.question for claim in dossier.claims}
    for assignment in assignments:
        for question in assignment.questions if len(assignment.questions) > 1 else ():
            if question not in answered:
                answered.add(question)
                said, private = "A part of the plan found nothing.", assignment.private
                yield Gap("question", said, question, on_web=not private, in_documents=private)


def _in_claims(brief: Brief, dossier: Dossier, today: date) -> Iterator[Gap]:
    for claim in dossier.claims[:_KEY_CLAIMS]:
        appraisal, sources = dossier.appraisals[claim.id], dossier.sources
        public = not any(sources[e.source_id][0].private for e in (*appraisal.support, *appraisal.against))
        dates = [sources[entry.source_id][0].published_at for entry in appraisal.support]
        if appraisal.tag == "Contested":
            said = "Sources disagree on a key claim, and nothing that was found settles it."
            yield Gap("contradiction", said, claim.question, ("correction", "official figures"), public)
        if appraisal.echoes:
            said = "A key claim looks better supported than it is: its sources repeat one original."
            yield Gap("inflated", said, claim.question, ("independent confirmation",), public)
        stale = all(day and months_old(day, today) > brief.recipe.rules.stale_months for day in dates)
        if stale and appraisal.volatility in ("high", "medium"):
            said = f"A key claim that may have changed rests on data over {brief.recipe.rules.stale_months} months old."
            yield Gap("age", said, claim.question, (str(today.year), "latest"), public)


def _in_sources(brief: Brief, dossier: Dossier) -> Iterator[Gap]:
    question, appraisals = brief.question, [dossier.appraisals[claim.id] for claim in dossier.claims]
    origins = {origin for appraisal in appraisals for origin in appraisal.origins}
    if brief.connectors and len(origins) < (least := brief.recipe.rules.origins):
        said = f"The evidence has fewer than {least} independent origins."
        yield Gap("origins", said, "", ("independent analysis", "study"))
    if all(appraisal.vendor_only for appraisal in appraisals):
        yield Gap("vendor", "All the evidence comes from vendors.", "", ("independent review", "user experience"))
    if _WEIGHS.search(question) and not any(map(is_reservation, dossier.claims)):
        said = "No evidence was found for the other side."
        yield Gap("one side", said, "", ("criticism drawbacks", "risks failures"), in_documents=True)
    if region := only_region(question, [claim.text for claim in dossier.claims]):
        elsewhere = tuple(other for other in ("Europe", "Asia", "Latin America") if other != region)
        yield Gap("region", f"Where the evidence names a region, it is always {region}.", "", elsewhere)


def gaps(brief: Brief, assignments: Sequence[Assignment], dossier: Dossier, today: date) -> list[Gap]:
    """The most pressing first."""
    found = [*_registered(brief, dossier), *_uncovered(assignments, dossier)]
    if dossier.claims:
        found += [*_in_claims(brief, dossier, today), *_in_sources(brief, dossier)]
    return list(dict.fromkeys(found))
