"""Semantic Scholar's Academic Graph API."""

from typing import Any
from urllib.parse import quote

from nightdesk.domain.papers import Citing, Paper
from nightdesk.domain.words import clean
from nightdesk.sources.connector import Connector, Direction, Page, Result, Search, Service, json_object, refuse_on
from nightdesk.sources.connectors import scholarly
from nightdesk.sources.connectors.queries import terms
from nightdesk.sources.connectors.replies import day, each
from nightdesk.sources.transport import Reply

KEY = "SEMANTIC_SCHOLAR_API_KEY"
_FIELDS = "title,abstract,externalIds,authors,year,publicationDate,venue,citationCount,openAccessPdf,publicationTypes"
_PREFIXES = {"semantic_scholar": "", "doi": "DOI:", "arxiv": "ARXIV:", "pmid": "PMID:"}
_DEEPEST = 1000  # a search gives no result beyond this


def _get(service: Service, path: str, params: dict[str, Any]) -> Reply:
    has_key = KEY in service.keys
    reply = service.get(f"/graph/v1/paper/{path}", params, {"x-api-key": service.key(KEY)} if has_key else {})
    if has_key:
        refuse_on(reply, KEY)
    return reply


def _paper(entry: dict[str, Any]) -> Paper | None:
    if entry["paperId"] is None:  # a line of a bibliography that matched no paper
        return None
    other = entry.get("externalIds") or {}
    known = scholarly.ids(
        semantic_scholar=entry["paperId"],
        doi=other.get("DOI"),
        arxiv=other.get("ArXiv"),
        pmid=other.get("PubMed"),
        pmcid=other.get("PubMedCentral"),
    )
    title, venue = clean(entry["title"]), clean(entry.get("venue") or "")
    return Paper(
        title=title,
        url=scholarly.page_of(known, f"https://www.semanticscholar.org/paper/{known['semantic_scholar']}"),
        ids=known,
        authors=tuple(clean(author["name"]) for author in entry.get("authors") or () if author.get("name")),
        year=entry.get("year"),
        published=day(entry.get("publicationDate")),
        venue=venue,
        abstract=clean(entry.get("abstract") or ""),
        full_text=scholarly.open_copy(known, (entry.get("openAccessPdf") or {}).get("url")),
        citations=entry.get("citationCount"),
        is_preprint=scholarly.is_preprint_server(venue) if venue else "arxiv" in known and "doi" not in known,
        is_review=bool({"Review", "MetaAnalysis"} & set(entry.get("publicationTypes") or ())),
        retracted=scholarly.is_marked_retracted(title),
    )


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    offset = int(cursor or 0)
    params = {
        "query": " ".join(terms(query.text, 8)).replace("-", " "),  # a hyphenated word matches nothing
        "fields": _FIELDS,
        "offset": offset,
        "limit": min(query.size, 100, _DEEPEST - 1 - offset),
    } | ({"publicationDateOrYear": f"{query.since}:"} if query.since else {})
    content = json_object(_get(service, "search", params))
    papers = each(_paper, [] if content["total"] == 0 else content["data"])
    following = content.get("next") or _DEEPEST
    return Page([scholarly.result(paper) for paper in papers], str(following) if following < _DEEPEST - 1 else "")


def related(service: Service, paper: Paper, direction: Direction, size: int, cursor: str) -> Page[Citing] | None:
    def citing(entry: dict[str, Any]) -> Citing | None:
        other = _paper(entry["citingPaper" if direction == "citations" else "citedPaper"])
        return Citing(paper=other, contexts=tuple(map(clean, entry.get("contexts") or ()))) if other else None

    params = {"fields": f"contexts,{_FIELDS}", "offset": cursor or 0, "limit": min(size, 1000)}
    for name in (prefix + paper.ids[scheme] for scheme, prefix in _PREFIXES.items() if scheme in paper.ids):
        reply = _get(service, f"{quote(name, safe=':/')}/{direction}", params)
        if reply.status != 404:
            content = json_object(reply)
            # `data` is null where the publisher withholds a paper's references.
            return Page(each(citing, content["data"] or []), str(content.get("next") or ""))
    return None


CONNECTOR = Connector(
    search, url="https://api.semanticscholar.org", interval=1.1, per_round=2, takes=(KEY,), related=related
)
