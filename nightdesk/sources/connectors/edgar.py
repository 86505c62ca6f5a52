"""The SEC's EDGAR: full-text search, and the filings in its archive."""

import re
from dataclasses import replace
from datetime import date
from html import unescape
from typing import Any

from nightdesk.domain.source import Snapshot
from nightdesk.domain.words import clean
from nightdesk.errors import Failed, Throttled, Unreadable
from nightdesk.sources.connector import Connector, Page, Result, Search, Service, json_object
from nightdesk.sources.connectors import filings
from nightdesk.sources.connectors.queries import terms, today
from nightdesk.sources.connectors.replies import day, each
from nightdesk.sources.transport import Reply

SEARCH, SITE = "https://efts.sec.gov", "https://www.sec.gov"
_DOCUMENT = r"(?P<folder>/Archives/edgar/data/\d+/(?P<number>\d{18}))/(?P<style>xsl\w+/)?(?P<file>\w[\w.-]*)"
_DEEPEST = 9900  # with its page of 100, the last hit that can be asked for


def _get(service: Service, url: str, params: dict[str, Any] | None = None) -> Reply:
    reply = service.get(url, params)
    if reply.status == 403 and b"Rate Threshold" in reply.body:
        raise Throttled("throttled (HTTP 403)", 600)  # the SEC's block lasts ten minutes
    if reply.status == 403:
        raise Failed("HTTP 403; the SEC wants a name and an email address in NIGHTDESK_CONTACT", "status")
    return reply


def _archive(base: str) -> str:
    return SITE if base == SEARCH else base


def _result(archive: str, hit: dict[str, Any]) -> Result:
    about, (number, file) = hit["_source"], hit["_id"].split(":")
    form, filed = about["form"], day(about["file_date"])
    # Other forms in XML are read as the SEC lays them out.
    style = f"{about['xsl']}/" if about.get("xsl") and form not in filings.FORM_D else ""
    url = f"{archive}/Archives/edgar/data/{int(about['ciks'][0])}/{number.replace('-', '')}/{style}{file}"
    company = re.split(r"\s{2}\(|\s\(CIK ", about["display_names"][0])[0]  # its tickers and its number follow
    return Result(url, filings.title(company, form, filed, about.get("file_type") or ""), filed)


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    start = int(cursor or 0)
    forms = [kind for kind in query.kinds if kind == kind.upper()]
    # With a form and no words, it lists that form's filings.
    words = [] if forms and not query.text.strip() else terms(query.text, 5)
    params: dict[str, Any] = {"q": " ".join(f'"{word}"' for word in words), "from": start}
    if forms:
        params["forms"] = ",".join(forms)
    if query.since:
        params |= {"dateRange": "custom", "startdt": str(query.since), "enddt": str(today())}
    content = json_object(_get(service, "/LATEST/search-index", params))
    hits = content["hits"]["hits"][: query.size]  # it always gives 100
    if content.get("timed_out") and not hits:
        raise Throttled("EDGAR's search ran out of time")
    following = start + len(hits)
    has_more = hits and following < content["hits"]["total"]["value"] and following <= _DEEPEST
    return Page(each(lambda hit: _result(_archive(service.base), hit), hits), str(following) if has_more else "")


def _document(base: str, url: str) -> re.Match[str] | None:
    return re.fullmatch(rf"(?:https?://(?:www\.)?sec\.gov|{re.escape(_archive(base))}){_DOCUMENT}", url, re.ASCII)


def _header(service: Service, folder: str, number: str) -> tuple[str, str, date | None] | None:
    """The company, the form and the day of filing, which a document does not give. Old filings have no such page."""
    try:
        reply = _get(service, f"{folder}/{number[:10]}-{number[10:12]}-{number[12:]}-index-headers.html")
        reply.check()
    except Failed:
        return None
    text = unescape(reply.body.decode(errors="replace"))
    labels = ("COMPANY CONFORMED NAME", "CONFORMED SUBMISSION TYPE", "FILED AS OF DATE")
    found = [clean(match[1]) for label in labels if (match := re.search(rf"{label}:[ \t]*(.+)", text))]
    return (found[0], found[1], day(found[2])) if len(found) == len(labels) else None


def read(service: Service, url: str) -> Snapshot:
    if not (match := _document(service.base, url)):
        raise Failed("it is not a document in EDGAR's archive", "address")
    folder, style = _archive(service.base) + match["folder"], match["style"] or ""
    style = "" if style.startswith("xslFormD") else style  # the data behind the page is read instead
    reply = _get(service, f"{folder}/{style}{match['file']}")
    reply.check()
    try:
        suffix = "htm" if style else match["file"].rpartition(".")[2].lower()
        snapshot = replace(filings.read(reply.body, suffix), genre="filing")
    except Unreadable as error:
        raise Failed(str(error), "unreadable") from error
    if not (header := _header(service, folder, match["number"])):
        return snapshot
    return replace(snapshot, title=filings.title(*header, filings.document_type(reply.body))[:200], published=header[2])


CONNECTOR = Connector(
    search,
    url=SEARCH,
    interval=0.15,
    per_round=3,
    needs_contact=True,
    hosts=("sec.gov",),
    reads=lambda base, url: bool(_document(base, url)),
    read=read,
)
