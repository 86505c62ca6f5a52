"""The steps that fact-check some statements of a manuscript: gather what they cite, and weigh them against it."""

from datetime import UTC, datetime

from pydantic import Field

from nightdesk.checks.citations import Page, Result, check_cited, check_uncited
from nightdesk.checks.library import Library
from nightdesk.domain.base import Frozen, Nothing
from nightdesk.domain.claim import Check, Claim, Outcome
from nightdesk.domain.manuscript import Manuscript, Statement
from nightdesk.domain.plan import Lead
from nightdesk.domain.source import Source
from nightdesk.domain.words import keywords
from nightdesk.errors import Failed
from nightdesk.research.desk import Job
from nightdesk.research.querying import each
from nightdesk.research.searching import Found, look_up
from nightdesk.sources.web import canonical
from nightdesk.store.record import Row

_WALLED = ("HTTP 401", "HTTP 402", "HTTP 403", "HTTP 451")
_QUERY_WORDS = 12


class Gathered(Frozen):
    pages: dict[str, Page] = Field(default_factory=dict)  # by the address as it is cited
    found: dict[str, Found] = Field(default_factory=dict)  # by place, for the uncited


def _statements(job: Job) -> dict[str, Statement]:
    (manuscript,) = job.record.all(Manuscript)
    return {place: statement for place, statement in manuscript.statements() if place in job.task.targets}


def _page(got: Source | Failed) -> Page:
    if isinstance(got, Source):
        return Page(source=got.id)
    cause = str(got).partition(": ")[2] if "://" in str(got).partition(": ")[0] else str(got)
    if got.code in ("throttled", "timeout"):  # it may well be there
        return Page(cause=cause, finding="unchecked")
    return Page(
        cause=cause, finding="paywalled" if got.code in ("wall", "robots", "scripts") or cause in _WALLED else "broken"
    )


def gather(job: Job) -> None:
    def work() -> tuple[Gathered, list[Row]]:
        statements = {} if job.out_of_time else _statements(job)
        urls = list(dict.fromkeys(c.url for statement in statements.values() for c in statement.citations if c.url))
        documents = {source.url: source for source in job.documents}

        def fetch(url: str) -> Source:
            if address := canonical(url):
                return job.web.fetch(address)
            if document := documents.get(url.partition("#")[0]):
                return document
            raise Failed("it is not a web address, nor one of the files given with --docs", "address")

        got = dict(zip(urls, each(fetch, urls), strict=True))
        searches = {
            place: [Lead(text=" ".join(keywords(statement.text)[:_QUERY_WORDS]) or statement.text)]
            for place, statement in statements.items()
            if not statement.citations and job.brief.connectors
        }
        found, rows = look_up(job, "gather", job.task.id, searches)
        gathered = Gathered(pages={url: _page(page) for url, page in got.items()}, found=found)
        return gathered, [*rows, *(page for page in got.values() if isinstance(page, Source))]

    job.record.once(job.at.key("gather"), Gathered, work)


def _rows(job: Job, place: str, statement: Statement, result: Result) -> list[Row]:
    ran = result.finding != "unchecked"
    claim = Claim(
        id=place,
        task=job.task.id,
        specialist="",
        question=statement.subject,
        text=statement.text,
        evidence=tuple(entry for entry in result.evidence if entry.stance != "related"),
        support=result.support,
        method="asserted",
    )
    outcome: Outcome = "passed" if result.finding == "supported" else "failed" if ran else "not_run"
    check = Check(
        id=place,
        kind="source",
        subject=place,
        outcome=outcome,
        by=result.by,
        text=statement.text,
        topic=result.finding,
        reason=result.reason,
        quote=" … ".join(entry.quote for entry in result.evidence),
        evidence=tuple(entry for entry in result.evidence if entry.stance == "related"),
        score=result.score and round(result.score, 3),
        at=datetime.now(UTC),
    )
    return [claim, check]


def weigh(job: Job) -> None:
    def work() -> tuple[Nothing, list[Row]]:
        gathered = job.record.result(job.at.key("gather"), Gathered)
        statements = {} if job.out_of_time else _statements(job)
        pages = [name for found in gathered.found.values() for name in found.sources]
        wanted = any(not statement.citations for statement in statements.values())
        library = Library(job.sources, job.checker, job.indexes(pages) if wanted else [])
        rows: list[Row] = []
        for place, statement in statements.items():
            key, found = f"{job.at.key('weigh')}/{place}", gathered.found.get(place)
            if statement.citations:
                result = check_cited(key, statement, gathered.pages, library)
            else:
                result = check_uncited(key, statement, library, bool(found.answered if found else job.brief.documents))
            rows += _rows(job, place, statement, result)
        return Nothing(), rows

    job.record.once(job.at.key("weigh"), Nothing, work)
