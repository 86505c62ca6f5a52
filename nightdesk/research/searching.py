"""The first half of a specialist's round: choose searches, make them, and fetch what they find."""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from typing import TypeVar

from pydantic import Field

from nightdesk.analysts.analyst import Leads, Notebook
from nightdesk.analysts.extractive import pairs
from nightdesk.domain.base import Frozen, digest
from nightdesk.domain.claim import findings
from nightdesk.domain.floors import lacking
from nightdesk.domain.plan import Lead, Query, Round
from nightdesk.domain.source import Source
from nightdesk.domain.words import stems
from nightdesk.errors import Failed, Wait
from nightdesk.research.desk import Job
from nightdesk.sources.connector import Result

T = TypeVar("T")
R = TypeVar("R")

_AT_ONCE = 8
_PAIRS_PER_ROUND = 2
_MOST_SEARCHES = 10
_MOST_LINKS = 4
_PAGES_PER_ROUND = {"quick": 12, "standard": 16, "deep": 20}
_NETWORK_FAULTS = ("offline", "transient", "throttled", "timeout")


class Searched(Frozen):
    urls: tuple[str, ...] = ()
    fault: str = ""
    complete: bool = True  # every search got an answer from some connector


class Fetched(Frozen):
    sources: tuple[str, ...] = ()
    inaccessible: dict[str, str] = Field(default_factory=dict)
    fault: str = ""


def own_rounds(job: Job) -> list[Round]:
    return [entry for entry in job.record.all(Round) if entry.specialist == job.task.specialist]


def query_row(job: Job, lead: Lead, connector: str, hits: int, error: str = "") -> Query:
    return Query(
        id=digest(job.at.key("search"), lead.text, lead.question, connector),
        task=job.task.id,
        specialist=job.task.specialist,
        text=lead.text,
        connector=connector,
        purpose=lead.purpose,
        hits=hits,
        error=error,
    )


def count_pairs(searches: Sequence[Lead]) -> int:
    return min(sum(lead.purpose == side for lead in searches) for side in ("for", "against"))


def _notebook(job: Job) -> Notebook:
    name, progress, rounds = job.task.specialist, job.record.progress(), own_rounds(job)
    own, floor = progress.count([name]), job.brief.recipe.floors[job.brief.depth]
    tried = {url for entry in rounds for url in entry.tried}
    return Notebook(
        assignment=job.assignment,
        found=job.record.dossier(findings(claim for claim in progress.claims if claim.specialist == name)),
        searched=[query.text for query in job.record.all(Query) if query.specialist == name and not query.error],
        links={url: text for entry in rounds for url, text in entry.links.items() if url not in tried},
        lacks=lacking(own, floor),
        pairs_wanted=min(_PAIRS_PER_ROUND, max(0, floor.pairs - own.pairs)),
        steering=job.record.steering(),
    )


def choose(job: Job) -> None:
    """The analyst proposes. Code drops repeats and unoffered links, and adds the pairs that the floor needs."""

    def work() -> tuple[Leads, list[Query]]:
        notebook = _notebook(job)
        leads = job.analyst.choose(job.at.key("choose"), notebook)
        seen = {stems(text) for text in notebook.searched}
        searches = []
        for lead in leads.searches:
            if stems(lead.text) not in seen:
                seen.add(stems(lead.text))
                searches.append(lead)
        turns = zip_longest(*([s for s in searches if s.question == n] for n in range(len(job.assignment.questions))))
        searches = [lead for turn in turns for lead in turn if lead][:_MOST_SEARCHES]
        searches += pairs(notebook, max(0, notebook.pairs_wanted - count_pairs(searches)))
        links = [url for url in leads.links if url in notebook.links][:_MOST_LINKS]
        return Leads(searches=tuple(searches), links=tuple(links)), []

    job.record.once(job.at.key("choose"), Leads, work)


def _each(call: Callable[[T], R], items: Sequence[T]) -> list[R | Failed]:
    """All get their turn before one that has to wait holds up the step."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        futures = [pool.submit(contextvars.copy_context().run, call, item) for item in items]
    errors = [error for future in futures if (error := future.exception()) and not isinstance(error, Failed)]
    if errors:
        raise min(errors, key=lambda error: error.seconds if isinstance(error, Wait) else -1)
    return [error if isinstance(error := future.exception(), Failed) else future.result() for future in futures]


def _connectors(job: Job) -> list[str]:
    """Route around a connector that failed every search of an earlier round, while another is left."""
    wanted = job.brief.roles[job.assignment.role].connectors
    names = [name for name in job.brief.connectors if name in wanted] or list(job.brief.connectors)
    mine = [query for query in job.record.all(Query) if query.specialist == job.task.specialist]
    down = {query.connector for query in mine} - {query.connector for query in mine if not query.error}
    return [name for name in names if name not in down] or names


def search(job: Job) -> None:
    def work() -> tuple[Searched, list[Query]]:
        leads, names, web = job.record.result(job.at.key("choose"), Leads), _connectors(job), job.web
        asked = [(n, lead, name) for n, lead in enumerate(leads.searches) for name in names]
        domains = job.brief.filters.include_domains

        def ask(entry: tuple[int, Lead, str]) -> list[Result]:
            n, lead, name = entry
            site = f" site:{domains[n % len(domains)]}" if domains and name != "wikipedia" else ""
            return web.search(f"{job.at.key('search')}/{n}.{name}", name, lead.text + site, alone=len(names) == 1)

        answers = list(zip(asked, _each(ask, asked), strict=True))
        rows = [
            query_row(job, lead, name, 0, str(got)) if isinstance(got, Failed) else query_row(job, lead, name, len(got))
            for (_, lead, name), got in answers
        ]
        votes: dict[str, float] = {}
        for _, got in answers:
            for rank, result in enumerate([] if isinstance(got, Failed) else got):
                if url := web.wanted(result.url):
                    votes[url] = votes.get(url, 0) + 1 / (rank + 3)  # reciprocal rank fusion
        tried = {url for entry in own_rounds(job) for url in entry.tried}
        found = [url for url in sorted(votes, key=lambda url: -votes[url]) if url not in tried]
        searched = Searched(
            urls=tuple(dict.fromkeys([*leads.links, *found[: _PAGES_PER_ROUND[job.brief.depth]]])),
            fault=next((row.error for row in rows if row.error), ""),
            complete={row.text for row in rows} == {row.text for row in rows if not row.error},
        )
        return searched, rows

    job.record.once(job.at.key("search"), Searched, work)


def fetch(job: Job) -> None:
    def work() -> tuple[Fetched, list[Source]]:
        urls = job.record.result(job.at.key("search"), Searched).urls
        pages = dict(zip(urls, _each(job.web.fetch, urls), strict=True))
        sources = [page for page in pages.values() if isinstance(page, Source)]
        failures = {url: page for url, page in pages.items() if isinstance(page, Failed)}
        # Some dead pages are ordinary. Getting none at all, for reasons that aren't the pages', is a fault.
        blocking = [str(f) for f in failures.values() if f.code in (*_NETWORK_FAULTS, "private")]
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
