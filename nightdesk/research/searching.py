"""The first half of a specialist's round: choose searches, make them, and fetch what they find."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from pydantic import Field

from nightdesk.analysts.analyst import Leads, Notebook
from nightdesk.analysts.aspects import Aspect
from nightdesk.analysts.pairing import pairs
from nightdesk.domain.base import Frozen
from nightdesk.domain.claim import findings
from nightdesk.domain.floors import floor_of, lacking
from nightdesk.domain.plan import MOST_SEARCHES, PAGES_PER_ROUND, Lead, Purpose, Query, Round
from nightdesk.domain.source import Source
from nightdesk.domain.words import stems
from nightdesk.errors import Failed
from nightdesk.research.clearing import cleared_leads
from nightdesk.research.desk import Job
from nightdesk.research.querying import ask, each
from nightdesk.sources.choice import for_looking_up, for_specialist, of_the_web
from nightdesk.sources.families import connector_of
from nightdesk.sources.services import Listing
from nightdesk.sources.shelf import Shelf
from nightdesk.store.record import Row

_PAIRS_PER_ROUND = 2
_MOST_LINKS = 4
_EARLIER = 8  # findings
_SITES_PER_ROUND = 3
_FULL_TEXTS = 3  # of a round's papers; of the rest, the abstracts
_LEAST_PAGES = 3
NETWORK_FAULTS = ("offline", "transient", "throttled", "timeout")


class Searched(Frozen):
    urls: tuple[str, ...] = ()  # or handles
    listings: tuple[Listing, ...] = ()
    fault: str = ""
    complete: bool = True  # every search got an answer from some connector


class Fetched(Frozen):
    sources: tuple[str, ...] = ()
    inaccessible: dict[str, str] = Field(default_factory=dict)
    fault: str = ""


class Found(Frozen):
    answered: tuple[str, ...]  # the searches that worked
    sources: tuple[str, ...]


def own_rounds(job: Job) -> list[Round]:
    return job.record.having(Round, "specialist", job.task.specialist)


def count_pairs(searches: Sequence[Lead]) -> int:
    return min(sum(lead.purpose == side for lead in searches) for side in ("for", "against"))


def _notebook(job: Job) -> Notebook:
    name, progress, rounds = job.task.specialist, job.record.progress(), own_rounds(job)
    own, floor = progress.count([name]), floor_of(job.assignment, job.brief)
    tried = {url for entry in rounds for url in entry.tried}
    before = job.brief.recipe.before(job.task.step)
    shown = {
        state.task.specialist
        for state in progress.tasks
        if state.task.step in before
        and state.task.assignment
        and state.task.assignment.private <= job.assignment.private
    }
    return Notebook(
        assignment=job.assignment,
        found=job.record.dossier(findings(claim for claim in progress.claims if claim.specialist == name)),
        searched=[query.text for query in job.record.all(Query) if query.specialist == name and not query.error],
        links={url: text for entry in rounds for url, text in entry.links.items() if url not in tried},
        lacks=lacking(own, floor),
        pairs_wanted=min(_PAIRS_PER_ROUND, max(0, floor.pairs - own.pairs)),
        steering=job.record.steering(),
        earlier=[claim.text for claim in findings(c for c in progress.claims if c.specialist in shown)[:_EARLIER]],
    )


def _hinted(questions: Sequence[str], hints: Sequence[str], gap: str) -> tuple[Lead, ...]:
    purpose: Purpose = "against" if gap == "one side" else "explore"
    topics = enumerate(Aspect(question).topic for question in questions[:3])
    return tuple(Lead(text=f"{topic} {hint}", question=n, purpose=purpose) for n, topic in topics for hint in hints)


def _on_sites(job: Job, notebook: Notebook) -> list[Lead]:
    """The next of its role's sites."""
    brief, topic = job.brief, Aspect(job.assignment.questions[0]).topic
    if job.assignment.private or not brief.open_web or brief.filters.include_domains:
        return []
    sites = (site for site in brief.roles[job.assignment.role].sites if brief.filters.allows_url(f"//{site}"))
    texts = [text for site in sites if (text := f"{topic} site:{site}") not in notebook.searched]
    return [Lead(text=text) for text in texts[:_SITES_PER_ROUND]]


def choose(job: Job) -> None:
    """The analyst proposes. Code drops repeats and unoffered links, and adds the pairs that the floor needs."""

    def propose(key: str) -> Leads:
        if hints := job.assignment.hints:
            return Leads(searches=_hinted(job.assignment.questions, hints, job.assignment.fills))
        notebook = _notebook(job)
        asked = tuple(Lead(text=text, question=n) for n, text in enumerate(job.assignment.questions))
        leads = job.analyst.choose(key, notebook) if job.brief.recipe.reformulate else Leads(searches=asked)
        seen = {stems(text) for text in notebook.searched}
        searches = []
        for lead in leads.searches:
            if stems(lead.text) not in seen:
                seen.add(stems(lead.text))
                searches.append(lead)
        turns = zip_longest(*([s for s in searches if s.question == n] for n in range(len(job.assignment.questions))))
        searches = [lead for turn in turns for lead in turn if lead][:MOST_SEARCHES]
        searches += _on_sites(job, notebook)
        searches += pairs(notebook, max(0, notebook.pairs_wanted - count_pairs(searches)))
        links = [url for url in leads.links if url in notebook.links][:_MOST_LINKS]
        return Leads(searches=tuple(searches), links=tuple(links))

    job.record.once(job.at.key("choose"), Leads, lambda: (cleared_leads(job, "choose", propose), []))


def _connectors(job: Job) -> list[str]:
    """Route around a connector that failed every search of an earlier round, while another is left."""
    names = for_specialist(job.brief, job.assignment)
    mine = [query for query in job.record.all(Query) if query.specialist == job.task.specialist]
    down = {query.connector for query in mine} - {query.connector for query in mine if not query.error}
    others = [] if job.assignment.private else of_the_web(job.brief.connectors)
    working = ([name for name in group if name not in down] for group in (names, others))
    return next((group for group in working if any(connector_of(name).reach != "feed" for name in group)), names)


def _left_over(job: Job) -> list[str]:
    """In a retry's first round: the pages that a fault kept from the rounds before."""
    is_retry = job.task.edition > 1 and job.at.round == 1
    return [url for entry in own_rounds(job) if is_retry and entry.fault for url in entry.inaccessible]


def _stale(job: Job) -> list[str]:
    """In a first round: the pages of remembered claims that are too old to use as they are."""
    stale = (
        [] if job.assignment.private or job.at.round > 1 else [e.memory for e in job.record.recalled() if e.is_stale]
    )
    return list(dict.fromkeys(m.source.url for m in stale if m.source and not m.source.private))[:_MOST_LINKS]


def search(job: Job) -> None:
    def work() -> tuple[Searched, list[Query]]:
        leads, name = job.record.result(job.at.key("choose"), Leads), job.task.specialist
        answers = ask(job, "search", name, leads.searches, _connectors(job), job.assignment.role)
        # A fill-in that asks an old question again is after pages that nobody has read.
        tried = {
            url for entry in (job.record.all(Round) if job.assignment.hints else own_rounds(job)) for url in entry.tried
        }
        found = [*_left_over(job), *(url for url in (*_stale(job), *answers.fused()) if url not in tried)]
        urls = tuple(dict.fromkeys([*leads.links, *found[: PAGES_PER_ROUND[job.brief.depth]]]))
        searched = Searched(
            urls=urls, listings=answers.shelf.kept(urls), fault=answers.fault, complete=answers.is_complete
        )
        return searched, answers.rows

    job.record.once(job.at.key("search"), Searched, work)


def look_up(job: Job, step: str, by: str, wanted: Mapping[str, Sequence[Lead]]) -> tuple[dict[str, Found], list[Row]]:
    """Search and fetch in one go: for each name a few new pages, and the results that the run has fetched already."""
    leads = list(dict.fromkeys(lead for group in wanted.values() for lead in group))
    # None is routed around, because a choice that depended on other tasks could change when the step is repeated.
    answers = ask(job, step, by, leads, for_looking_up(job.brief))
    tried = {url for entry in job.record.all(Round) for url in entry.tried}
    chosen: dict[str, list[str]] = {}
    for name, group in wanted.items():
        ranked = answers.fused(lead.text for lead in group)
        fresh = [url for url in ranked if url not in tried][: max(_LEAST_PAGES, 2 * len(group))]
        chosen[name] = [*fresh, *(url for url in ranked if url in tried)]
    urls = list(dict.fromkeys(url for group in chosen.values() for url in group))
    pages = dict(zip(urls, each(answers.shelf.read, urls), strict=True))
    found = {}
    for name, group in wanted.items():
        got = [pages[url] for url in chosen[name]]
        # Results of which none could be read are no search at all.
        cut_off = bool(got) and all(isinstance(page, Failed) and page.code != "filtered" for page in got)
        answered = {row.text for row in answers.rows if not row.error and not cut_off} & {lead.text for lead in group}
        found[name] = Found(answered=tuple(sorted(answered)), sources=tuple(p.id for p in got if isinstance(p, Source)))
    return found, [*answers.rows, *(page for page in pages.values() if isinstance(page, Source))]


def fetch(job: Job) -> None:
    def work() -> tuple[Fetched, list[Source]]:
        searched = job.record.result(job.at.key("search"), Searched)
        shelf = Shelf(job.record, job.web, searched.listings)
        # A private specialist's addresses are private too, so it reads only what came with its results.
        urls = [url for url in searched.urls if not job.assignment.private or url in shelf]
        in_full = list(filter(shelf.is_paper, urls))[:_FULL_TEXTS]
        pages = dict(zip(urls, each(lambda url: shelf.read(url, in_full=url in in_full), urls), strict=True))
        sources = [page for page in pages.values() if isinstance(page, Source)]
        failures = {url: page for url, page in pages.items() if isinstance(page, Failed)}
        # Some dead pages are ordinary. Getting none at all, for reasons that aren't the pages', is a fault.
        blocking = [str(f) for f in failures.values() if f.code in (*NETWORK_FAULTS, "private")]
        nothing_yet = not sources and not any(entry.fetched for entry in own_rounds(job))
        fetched = Fetched(
            sources=tuple(dict.fromkeys(source.id for source in sources)),
            inaccessible={url: str(failure) for url, failure in failures.items() if failure.code != "filtered"},
            fault=f"no page could be fetched ({blocking[0]})"
            if blocking and (nothing_yet or 2 < len(blocking) == len(urls))
            else "",
        )
        return fetched, sources

    job.record.once(job.at.key("fetch"), Fetched, work)
