"""What a report says of how its claims stood up to the adversary."""

from collections.abc import Iterator, Sequence

from nightdesk.domain.brief import Brief
from nightdesk.domain.claim import Evidence
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.report import Report
from nightdesk.domain.trust import Trust, trust
from nightdesk.reports.markup import bullets, counted, grid, inert
from nightdesk.reports.page import Page, worst

_LEGEND = (
    "Verified means three independent origins; Likely, two or one primary source; Speculative, one other source; "
    "Contested, evidence on both sides."
)
_OVERTURNED_BY = {
    "disputed": "A primary source, or more independent ones, on the other side",
    "echo": "A correction of that one original",
    "vendor-only": "An independent test with another result",
    "outdated": "A current source that says otherwise",
    "miscalculated": "A correction of the figures that it was recomputed from",
    "partial": "A reading of the whole passage",
}


def trust_line(found: Trust) -> str:
    if found.score is None:
        return f"No trust score: none of {counted(found.claims, 'claim')} was reviewed."
    counts = ", ".join(f"{count} {verdict}" for verdict, count in found.verdicts.items())
    reviewed = f"{found.reviewed} of {counted(found.claims, 'claim')} reviewed ({found.share_reviewed:.0%})"
    return f"Trust score {found.score:.2f} of 1, with {reviewed}: {counts}."


def weakest_point(claims: Sequence[str], dossier: Dossier, page: Page) -> Iterator[str]:
    """Of the claims under one heading."""
    if not (appraisals := [dossier.appraisals[name] for name in claims]):
        return
    weakest, lone = worst(appraisals), [a for a in appraisals if len(a.origins) == 1]
    if weakest.landed:
        attack, which = weakest.landed[0], "one claim" if len(appraisals) > 1 else "this"
        said = f"{which} is {weakest.verdict}, as {attack.reason}. {_OVERTURNED_BY[attack.flaw]} would overturn it."
    elif len(lone) == len(appraisals) and len({origin for a in lone for origin in a.origins}) == 1:
        said = "all of this rests on one origin. A correction there, or an independent result, could overturn it."
    elif len(lone) == len(appraisals):
        said = "each of these claims rests on one origin. An independent source that found otherwise could overturn it."
    elif lone:
        share = f"{len(lone)} of these {len(appraisals)} claims rest{'s' * (len(lone) == 1)} on one origin"
        said = (
            f"{share}. An independent source that found otherwise could overturn {'it' if len(lone) == 1 else 'them'}."
        )
    else:
        said = "its sources could share one that none of them names. Only a stronger source would overturn it."
    yield f"*{page.say('Weakest point')}: {page.say(said)}*"


def shown(report: Report, dossier: Dossier) -> list[str]:
    """The claims that the report cites, and those that it names as the most attacked."""
    return list(dict.fromkeys([*report.cited, *(entry.claim for entry in trust(dossier).most_attacked)]))


def disagreements(report: Report, dossier: Dossier, page: Page) -> Iterator[str]:
    """Where each of two claims is the evidence against the other, one row shows both."""
    rows: list[list[str]] = []
    printed: list[Evidence] = []
    for name in shown(report, dossier):
        claim, appraisal = dossier.by_id[name], dossier.appraisals[name]
        if appraisal.against and not any(own.overlaps(entry) for own in claim.evidence for entry in printed):
            origins = {dossier.ratings[entry.source_id].origin: entry for entry in reversed(appraisal.against)}
            against = list(origins.values())[::-1][:2]
            printed += against
            rows.append([page.claim(name), "; ".join(map(page.quote, against))])
    if rows:
        yield from (f"## {page.say('Disagreements')}", grid([page.say("One side"), page.say("The other")], rows))


def attacks(report: Report, brief: Brief, dossier: Dossier, page: Page) -> Iterator[str]:
    if not brief.adversary:
        yield "The adversary was skipped (`--no-adversary`): no claim was attacked, so there is no trust score."
        yield _LEGEND
        return
    found = trust(dossier)
    reviewed = sum(dossier.appraisals[name].verdict != "pending" for name in report.cited)
    yield f"{trust_line(found)} Of the {len(report.cited)} cited here, the adversary reviewed {reviewed}. {_LEGEND}"
    if found.most_attacked:
        yield f"{page.say('The most attacked claims')}:"
        yield bullets(f"{page.claim(e.claim)} Why: {inert('; '.join(e.reasons))}." for e in found.most_attacked)
