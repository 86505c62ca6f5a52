"""The steps of a schedule's later firings: fetch again what was cited last time, and compare."""

from pydantic import Field

from nightdesk.checks.changes import Comparison, watched
from nightdesk.domain.base import Frozen, Nothing
from nightdesk.domain.changes import Change
from nightdesk.domain.source import Source
from nightdesk.errors import Failed
from nightdesk.research.desk import Job
from nightdesk.research.querying import each


class Revisited(Frozen):
    gone: dict[str, str] = Field(default_factory=dict)  # address to cause


def comparison(job: Job) -> Comparison:
    ledger = job.desk.ledger
    return Comparison(ledger, ledger.find(job.brief.previous), job.record)


def revisit(job: Job) -> None:
    def work() -> tuple[Revisited, list[Source]]:
        seen = [sighting for change in watched(comparison(job).earlier) for sighting in change.before]
        web = job.web
        # A service's copy is not the page at its address, so only a search can bring it again.
        copies = {s.id for s in comparison(job).earlier.all(Source) if s.via and (s.parent or not web.reader_of(s.url))}
        urls = list(dict.fromkeys(s.url for s in seen if not s.private and s.source_id not in copies))
        pages = dict(zip(urls, each(web.fetch, urls), strict=True))
        gone = {url: "its page is gone" for url, page in pages.items() if str(page).endswith(("HTTP 404", "HTTP 410"))}
        if not job.brief.unreadable:  # or else the file may be one of those
            present = {source.url for source in job.documents}
            gone |= {s.url: "its file is gone" for s in seen if s.url.startswith("file:") and s.url not in present}
        # A page that has moved answers for its old address.
        moved = {url: page for url, page in pages.items() if isinstance(page, Source) and page.url != url}
        gone |= dict.fromkeys(moved, "its address now leads to a page that does not say it")
        return Revisited(gone=gone), [page for page in pages.values() if not isinstance(page, Failed)]

    job.record.once(job.at.key("revisit"), Revisited, work)


def compare(job: Job) -> None:
    def work() -> tuple[Nothing, list[Change]]:
        gone = job.record.result(job.at.key("revisit"), Revisited).gone
        return Nothing(), comparison(job).recheck(job.at.key("compare"), job.checker, gone)

    job.record.once(job.at.key("compare"), Nothing, work)
