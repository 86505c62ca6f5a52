"""The sections that recipes add to a report: papers to read, deals, and findings in a codebase or for a profile."""

import itertools
from collections.abc import Iterator, Sequence

from nightdesk.domain.annex import Annex, Application, Reading, Stage
from nightdesk.domain.brief import Brief
from nightdesk.domain.deals import PEOPLE, Deal, Event, Mention
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.quantities import PERCENT, money, shown
from nightdesk.domain.report import Report
from nightdesk.reports.markup import bullets, counted, grid, inert
from nightdesk.reports.numbers import verified
from nightdesk.reports.page import Page

_STAGES: dict[Stage, str] = {
    "overview": "Start with an overview",
    "foundations": "What the others here build on",
    "further": "Further work",
    "retracted": "Retracted: do not rely on these",
}
_MOST_FITS = 5
_EVENTS: dict[Event, str] = {"round": "Funding rounds", "layoff": "Layoffs"}


def _reading(reading: Reading, dossier: Dossier, page: Page) -> str:
    paper, source = reading.paper, dossier.sources[reading.source_id][0] if reading.source_id else None
    authors = " and ".join(paper.authors) if len(paper.authors) < 3 else f"{paper.authors[0]} et al."
    about = ", ".join(filter(None, (authors, paper.venue, str(paper.year or ""), "preprint" * paper.is_preprint)))
    facts = [counted(paper.citations, "citation")] if paper.citations is not None else []
    facts += [f"cited by {reading.cited_by} of the papers met on this topic"] * bool(reading.cited_by)
    facts.append("could not be read" if not source else "abstract read" if source.via else "read in full")
    title = page.source(source.id) if source else inert(paper.title)
    line = f"{'**Retracted.** ' * paper.retracted}{title}. {inert(about)} ({'; '.join(facts)})."
    return line + "".join(f"\n    - May be critical of it: {page.quote(entry)}" for entry in reading.critics)


def reading_order(readings: Sequence[Reading], dossier: Dossier, page: Page) -> Iterator[str]:
    yield from ["## Reading order"] * bool(readings)
    for stage, group in itertools.groupby(enumerate(readings, 1), lambda entry: entry[1].stage):
        yield from (f"**{_STAGES[stage]}**", "\n".join(f"{n}. {_reading(r, dossier, page)}" for n, r in group))


def _amount(mention: Mention) -> str:
    words = {PEOPLE: f"{mention.amount:,.0f} jobs", PERCENT: f"{shown(mention.amount)}% of staff"}
    return words.get(mention.unit) or money(mention.amount, mention.unit)


def _standing(deal: Deal, page: Page) -> str:
    def cited(mention: Mention) -> str:
        return page.footnote(page.quote(mention.evidence))

    alone = "filing only" if deal.lead.is_filing else "single source"
    why = {"Verified": "filing and press", "Likely": "independent reports", "Speculative": alone}.get(deal.tag)
    said = f"{deal.tag}{f': {why}' if why else ''}{''.join(map(cited, deal.mentions))}"
    others = [*deal.disputed, *(m for m in deal.mentions if m.is_filing and m.amount != deal.lead.amount)]
    said += "".join(f"; {'a filing' if m.is_filing else 'another report'} has {_amount(m)}{cited(m)}" for m in others)
    return said if deal.is_counted else f"**{said}; not in the total**"


def deals(annex: Annex, brief: Brief, page: Page) -> Iterator[str]:
    since = f" since {brief.filters.since}" if brief.filters.since else ""
    for event, title in _EVENTS.items():
        found = [deal for deal in annex.deals if deal.lead.event == event]
        sums = [
            c for c in annex.calculations if c.method == "total" and (c.result["unit"] == PEOPLE) == (event == "layoff")
        ]
        left = sum(not deal.is_counted for deal in found)
        yield f"## {title}{since}"
        said = [*map(verified, sums), *[f"Left out as uncorroborated, disputed or undated: {left}."] * bool(left)]
        yield " ".join(said) if found else "None was found, which does not show that there was none."
        details = ["Stage", "Investors"] * (event == "round")
        rows = [
            [
                inert(deal.lead.company),
                _amount(deal.lead),
                str(deal.day or "undated"),
                *(inert(max((getattr(m, name.lower()) for m in deal.mentions), key=len)) or "—" for name in details),
                _standing(deal, page),
            ]
            for deal in found
        ]
        yield from [grid(["Company", "Amount", "Reported", *details, "Standing"], rows)] * bool(rows)


def in_codebase(applications: Sequence[Application], page: Page) -> Iterator[str]:
    def ours(text: str) -> str:
        return f"**Our analysis:** *{inert(text)}*" if text else ""

    def line(entry: Application) -> str:
        details = [*map(page.lines, entry.places), ours(entry.note)]
        return page.claim(entry.claim) + "".join(f"\n  - {detail}" for detail in details if detail)

    judged = any(entry.note or entry.experiment for entry in applications)
    parts = {
        "Where the findings apply" if judged else "Code that shares a finding's words": [
            line(e) for e in applications if not e.is_gap
        ],
        "Gaps" if judged else "Findings that nothing in the code matches": [line(e) for e in applications if e.is_gap],
        "Experiments to try (not run)": [
            ours(e.experiment) + page.notes_of(e.claim) for e in applications if e.experiment
        ],
    }
    yield "## In your codebase"
    yield from ["No finding was judged to apply to it."] * (not applications)
    yield from (block for title, lines in parts.items() if lines for block in (f"**{title}**", bullets(lines)))


def for_profile(report: Report, page: Page) -> Iterator[str]:
    fits = [fit for fit in report.annex.fits if fit.claim in report.cited]
    near = [f"Your {inert(str(fit.entry))}. {page.claim(fit.claim)}" for fit in fits if fit.applies][:_MOST_FITS]
    far = sum(not fit.applies for fit in fits)
    yield f"## {page.say('For your profile')}"
    yield from [bullets(near)] * bool(near)
    yield (
        f"Marked above as not applying to you: {counted(far, 'finding')}." if far else "No finding was ruled out by it."
    )
