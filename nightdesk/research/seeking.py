"""The first step of a survey's task: fetch the entity's own pages, and then what searches find on it."""

from collections.abc import Mapping, Sequence
from functools import partial
from urllib.parse import unquote, urlsplit

from pydantic import Field

from nightdesk.analysts.analyst import Leads
from nightdesk.domain.base import Frozen
from nightdesk.domain.entities import is_on_site
from nightdesk.domain.fields import share_of
from nightdesk.domain.plan import Lead, Round
from nightdesk.domain.source import Source
from nightdesk.domain.survey import Column, Entity
from nightdesk.domain.words import keywords, stems
from nightdesk.errors import Failed
from nightdesk.research.clearing import cleared_leads
from nightdesk.research.desk import Job
from nightdesk.research.querying import ask, each
from nightdesk.research.searching import NETWORK_FAULTS, own_rounds
from nightdesk.sources.choice import for_looking_up
from nightdesk.store.record import Row

_PAGES = {"quick": 3, "standard": 4, "deep": 6}  # of the entity's own site, and as many again from searches
_FIELDS_PER_SEARCH, _MOST_SEARCHES = 4, 8
_ABOUT = stems("about company overview pricing plans product features faq security")
_AGAINST = ("changed update", "review correction")


class Sought(Frozen):
    leads: tuple[Lead, ...] = ()
    answered: tuple[str, ...] = ()
    tried: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    inaccessible: dict[str, str] = Field(default_factory=dict)
    fault: str = ""


def entity_of(job: Job) -> Entity:
    assert job.task.entity, "only a survey's tasks have one"
    return job.task.entity


def columns_of(job: Job) -> list[Column]:
    assert job.brief.survey
    return [job.brief.survey.fields[name] for name in job.task.targets]


def leads_for(job: Job) -> Leads:
    """Made of the user's words and the entity's name alone, so that no value from a private source is ever sent."""
    entity, columns = entity_of(job), columns_of(job)
    parts = range(0, len(columns), _FIELDS_PER_SEARCH)
    groups = [" ".join(column.words for column in columns[n : n + _FIELDS_PER_SEARCH]) for n in parts]
    if job.task.kind == "challenge":
        leads = [
            Lead(text=f"{entity.name} {words} {doubt}", purpose="against") for words in groups for doubt in _AGAINST
        ]
    elif not job.task.depends_on:
        leads = [Lead(text=f"{entity.name} {words}") for words in groups]
    else:
        texts = [f"{entity.name} {' '.join(keywords(column.meaning)[:8]) or column.words}" for column in columns]
        texts = texts if len(texts) <= _MOST_SEARCHES else [f"{entity.name} {words} details" for words in groups]
        leads = [Lead(text=text) for text in (*texts, *(f"{alias} {groups[0]}" for alias in entity.aliases[:2]))]
    leads += [Lead(text=f"{entity.name} {note}") for note in job.record.steering() if job.task.kind == "fill"]
    return Leads(searches=tuple(dict.fromkeys(leads)))


def _promise(columns: Sequence[Column], url: str) -> float:
    path = unquote(urlsplit(url).path)
    return (
        sum(share_of(column, path) for column in columns)
        + 0.5 * bool(stems(path) & _ABOUT)
        - 0.1 * path.strip("/").count("/")
    )


def _own_pages(job: Job, rounds: Sequence[Round]) -> dict[str, Source | Failed]:
    """Its front page, and those whose addresses promise most, from its sitemap and from the front page's links."""
    entity, web, tried = entity_of(job), job.web, {url for entry in rounds for url in entry.tried}
    if not (home := entity.site and web.wanted(entity.site)) or job.task.kind == "challenge":
        return {}
    (front,) = each(web.fetch, [home])
    (mapped,) = each(web.site_map, [home])
    blocks = job.record.snapshots.get(front.snapshot).blocks if isinstance(front, Source) else ()
    linked = (web.wanted(target) for block in blocks for _, target in block.links)
    listed = dict.fromkeys([*([] if isinstance(mapped, Failed) else mapped), *filter(None, linked)])
    urls = [url for url in listed if url != home and url not in tried and is_on_site(url, entity)]
    urls = sorted(urls, key=partial(_promise, columns_of(job)), reverse=True)[: _PAGES[job.brief.depth]]
    return {home: front} | dict(zip(urls, each(web.fetch, urls), strict=True))


def as_sought(
    leads: Sequence[Lead], answered: Sequence[str], pages: Mapping[str, Source | Failed], fault: str
) -> Sought:
    closed = {url: page for url, page in pages.items() if isinstance(page, Failed) and page.code != "filtered"}
    sources = tuple(dict.fromkeys(page.id for page in pages.values() if isinstance(page, Source)))
    blocking = [str(failure) for failure in closed.values() if failure.code in (*NETWORK_FAULTS, "private")]
    is_cut_off = not sources and len(blocking) > 1
    return Sought(
        leads=leads,
        answered=() if is_cut_off else answered,
        tried=tuple(pages),
        sources=sources,
        inaccessible={url: str(failure) for url, failure in closed.items()},
        fault=fault or (f"no page could be fetched ({blocking[0]})" if is_cut_off else ""),
    )


def seek(job: Job) -> None:
    def work() -> tuple[Sought, list[Row]]:
        if not job.brief.connectors:
            return Sought(leads=leads_for(job).searches), []
        leads = cleared_leads(job, "choose", lambda _: leads_for(job)).searches
        rounds = [entry for entry in own_rounds(job) if not (entry.fault and job.task.edition > 1)]
        pages = _own_pages(job, rounds)
        answers = ask(job, "seek", job.task.specialist, leads, for_looking_up(job.brief))
        known = {*pages, *(url for entry in rounds for url in entry.tried)}
        urls = [url for url in answers.fused() if url not in known][: _PAGES[job.brief.depth] + len(leads) // 2]
        pages |= zip(urls, each(answers.shelf.read, urls), strict=True)
        answered = sorted({row.text for row in answers.rows if not row.error})
        sources = [page for page in pages.values() if isinstance(page, Source)]
        return as_sought(leads, answered, pages, answers.fault), [*answers.rows, *sources]

    job.record.once(job.at.key("seek"), Sought, work)
