"""The step that tallies funding: read deals out of what was found, then look for their filings and a second report."""

from collections.abc import Iterable, Sequence

from nightdesk.analysts.analyst import Leads
from nightdesk.domain.annex import Annex
from nightdesk.domain.brief import Brief
from nightdesk.domain.deals import Deal, Mention, mentions_in, name_of, reconciled, totals
from nightdesk.domain.origins import rate
from nightdesk.domain.plan import Lead, Query
from nightdesk.domain.source import CODEBASE, Snapshot, Source
from nightdesk.domain.tiers import kind_of
from nightdesk.domain.words import coverage, plain
from nightdesk.errors import Failed
from nightdesk.reports.markup import counted
from nightdesk.research.clearing import cleared_leads
from nightdesk.research.desk import Job
from nightdesk.research.querying import ask, each
from nightdesk.research.searching import look_up
from nightdesk.store.record import Row

Read = dict[str, tuple[Source, Snapshot]]

_LOOKED_UP = 20  # companies
_FILINGS = 3  # of one company
_OPENING = 600  # characters that say what a page is about
_EDGAR, _ROLE = "edgar", "funding_activity"


def _is_wanted(brief: Brief, mention: Mention, source: Source, snapshot: Snapshot) -> bool:
    companies, investors, said = brief.inputs.companies, brief.inputs.investors, mention.evidence
    paragraph = snapshot.text[snapshot.block_at(said.start).start : said.end + _OPENING]
    if companies or investors:
        backs = any(f" {plain(name)} " in f" {plain(paragraph.partition(chr(10))[0])} " for name in investors)
        return backs or name_of(mention.company) in map(name_of, companies)
    return coverage(brief.question, f"{source.title} {snapshot.text[:_OPENING]} {paragraph}") >= 0.5


def _deals(brief: Brief, read: Read, known: Iterable[str] | None = None) -> list[Deal]:
    """Those on the subject. With `known`, those of these companies instead, wherever they were mentioned."""
    found = [
        (mention, _is_wanted(brief, mention, source, snapshot))
        for source, snapshot in read.values()
        for mention in mentions_in(source, snapshot, is_filing=kind_of(source.url, snapshot) == "filing")
    ]
    names = set(known) if known is not None else {name_of(mention.company) for mention, is_wanted in found if is_wanted}
    mentions = [mention for mention, _ in found if name_of(mention.company) in names]
    return reconciled(mentions, rate({m.evidence.source_id: read[m.evidence.source_id] for m in mentions}, ""))


def _leads(brief: Brief, deals: Sequence[Deal]) -> Leads:
    """A company's name alone goes to EDGAR."""
    names = {name_of(name): name for name in (*brief.inputs.companies, *(deal.lead.company for deal in deals))}
    kept = list(names)[:_LOOKED_UP]
    filings = [Lead(text=names[name]) for name in kept if _EDGAR in brief.connectors]
    lone = [deal.lead for deal in deals if deal.tag != "Likely" and name_of(deal.lead.company) in kept]
    press = [
        Lead(text=f"{m.company} {'layoffs' if m.event == 'layoff' else f'raises {m.stage}'}".strip(), purpose="for")
        for m in lone
    ]
    return Leads(searches=tuple(dict.fromkeys([*filings, *press])))


def _filings(job: Job, leads: Sequence[Lead]) -> tuple[list[Row], bool]:
    """With whether EDGAR answered. Full-text search also finds those who merely name a company."""
    answers = ask(job, "filings", job.task.id, leads, [_EDGAR], _ROLE, most=30)
    handles = []
    for row, found in answers.lists:
        own = [h for h in found if name_of(answers.shelf.kept([h])[0].title.rpartition(": ")[0]) == name_of(row.text)]
        handles += sorted(own, key=lambda handle: "Form D" not in answers.shelf.kept([handle])[0].title)[:_FILINGS]
    got = each(answers.shelf.read, list(dict.fromkeys(handles)))
    is_whole = not answers.fault and not any(isinstance(f, Failed) and f.code != "filtered" for f in got)
    return [*answers.rows, *(source for source in got if isinstance(source, Source))], is_whole


def _why_no_filings(brief: Brief) -> str:
    if not brief.connectors:
        return ", since the run keeps to your documents"
    if _EDGAR not in brief.connectors:
        return ": that needs NIGHTDESK_CONTACT, and the edgar connector among the sources"
    return "" if brief.filters.allows_url("//www.sec.gov") else ", since the domain filters leave out sec.gov"


def tally(job: Job) -> None:
    def work() -> tuple[Annex, list[Row]]:
        brief, record = job.brief, job.record
        read = record.sources(source.id for source in record.all(Source) if source.via != CODEBASE)
        public = {name: pair for name, pair in read.items() if not pair[0].private}
        # Only what public sources say is looked up.
        leads = cleared_leads(job, "tally", lambda _: _leads(brief, _deals(brief, public))).searches
        is_late = bool(leads and job.out_of_time)
        leads = () if is_late else leads
        known = {*map(name_of, brief.inputs.companies), *(name_of(deal.lead.company) for deal in _deals(brief, read))}
        names = [lead for lead in leads if lead.purpose == "explore" and _EDGAR in brief.connectors]
        rows, is_whole = _filings(job, names)
        found, more = look_up(job, "press", job.task.id, {lead.text: [lead] for lead in leads if lead not in names})
        searched = {row.text for row in rows if isinstance(row, Query) and not row.error}
        rows += more
        read |= {row.id: (row, record.snapshots.get(row.snapshot)) for row in rows if isinstance(row, Source)}
        deals = _deals(brief, read, known)
        method = [
            "Rounds and layoffs were read by code from English sentences that name a company and an amount, so some "
            "are missed. Each has the date of its earliest source.",
            f"EDGAR was searched for the filings of {counted(len(searched), 'company')}."
            if searched
            else f"EDGAR was not searched for any company's filings{_why_no_filings(brief)}.",
        ]
        method += [f"Only {_LOOKED_UP} of {len(known)} companies were looked up."] * (len(known) > _LOOKED_UP)
        shortfalls = [
            "Some filings could not be searched for or read, so deals may be better supported than shown."
        ] * (not is_whole)
        shortfalls += ["The time budget ran out, so no filings or second reports were looked for."] * is_late
        unanswered = sum(not entry.answered for entry in found.values())
        shortfalls += [f"{counted(unanswered, 'search')} for a second report failed."] * bool(unanswered)
        return Annex(deals=deals, calculations=tuple(totals(deals)), method=method, shortfalls=shortfalls), rows

    job.record.once(job.at.key("tally"), Annex, work)
