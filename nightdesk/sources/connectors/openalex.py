"""OpenAlex's works."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from nightdesk.domain.papers import Citing, Paper
from nightdesk.domain.words import clean
from nightdesk.sources.connector import Connector, Direction, Page, Result, Search, Service, json_object, refuse_on
from nightdesk.sources.connectors import markup, scholarly
from nightdesk.sources.connectors.queries import terms
from nightdesk.sources.connectors.replies import day, each, throttle_on
from nightdesk.sources.transport import Reply

KEY = "OPENALEX_API_KEY"
_FIELDS = (
    "id,doi,ids,title,type,authorships,publication_year,publication_date,primary_location,locations,"
    "best_oa_location,open_access,abstract_inverted_index,cited_by_count,is_retracted"
)
_AT_ONCE = 50
_DEEPEST = 10_000  # numbered pages reach no further
# Abstracts hold both tags and comparisons, such as "p<0.05", that an HTML parser could take for tags.
_TAG = re.compile(r"</?(?:jats:\w+|mml:\w+|[pibu]|em|strong|su[bp]|scp|br|h\d)(?: [^<>]*=[^<>]*)?/?>")


def _get(service: Service, path: str, params: dict[str, Any]) -> Reply:
    key = service.keys.get(KEY)  # a blank one would be rejected
    reply = service.get_moved(path, params | ({"api_key": key} if key else {}))
    if key:
        refuse_on(reply, KEY, (401,))
    throttle_on(reply, (403, 429))  # too fast, and the day's allowance spent
    return reply


def _abstract(index: dict[str, list[int]] | None) -> str:
    placed = sorted((place, word) for word, places in (index or {}).items() for place in places)
    return clean(_TAG.sub(" ", re.sub(r"<sup>(?=[-−]?\d)", "^", " ".join(word for _, word in placed))))


def _paper(work: dict[str, Any]) -> Paper | None:
    if not work["title"]:
        return None
    other = work.get("ids") or {}
    pages = (place.get("landing_page_url") or "" for place in work.get("locations") or ())
    known = scholarly.ids(
        openalex=work["id"],
        doi=work.get("doi"),
        arxiv=next((page for page in pages if "//arxiv.org/abs/" in page), None),
        pmid=other.get("pmid"),
        pmcid=other.get("pmcid"),
    )
    title = markup.line(work["title"])
    venue = clean(((work.get("primary_location") or {}).get("source") or {}).get("display_name") or "")
    names = ((entry.get("author") or {}).get("display_name") for entry in work.get("authorships") or ())
    stated = (work.get("best_oa_location") or {}).get("pdf_url") or (work.get("open_access") or {}).get("oa_url")
    return Paper(
        title=title,
        url=scholarly.page_of(known, f"https://openalex.org/{known['openalex']}"),
        ids=known,
        authors=tuple(clean(name) for name in names if name),
        year=work.get("publication_year"),
        published=day(work.get("publication_date")),
        venue=venue,
        abstract=_abstract(work.get("abstract_inverted_index")),
        full_text=scholarly.open_copy(known, stated),
        citations=work.get("cited_by_count"),
        is_preprint=work.get("type") == "preprint" or scholarly.is_preprint_server(venue),
        is_review=work.get("type") == "review",
        retracted=bool(work.get("is_retracted")) or scholarly.is_marked_retracted(title),
    )


def _works(service: Service, params: dict[str, Any], size: int, cursor: str = "") -> Page[Paper]:
    page, size = int(cursor or 1), min(size, 100)
    content = json_object(_get(service, "/works", params | {"select": _FIELDS, "per_page": size, "page": page}))
    has_more = page * size < min(content["meta"]["count"], _DEEPEST - size + 1)
    return Page(each(_paper, content["results"]), str(page + 1) if has_more else "")


def search(service: Service, query: Search, cursor: str) -> Page[Result]:
    params = {"search": " ".join(terms(query.text, 6))}
    if query.since:
        params["filter"] = f"from_publication_date:{query.since}"
    found = _works(service, params, query.size, cursor)
    return Page([scholarly.result(paper) for paper in found.items], found.cursor)


def _names(paper: Paper) -> list[tuple[str, str]]:
    """The filters and values that it can be looked up by, best first."""
    names: list[tuple[str, str]] = [(scheme, paper.ids[scheme]) for scheme in ("doi", "pmid") if scheme in paper.ids]
    return names + ([("doi", scholarly.ARXIV_DOI + paper.ids["arxiv"])] if "arxiv" in paper.ids else [])


def _work_id(service: Service, paper: Paper) -> str | None:
    if "openalex" in paper.ids:
        return paper.ids["openalex"]
    for scheme, value in _names(paper):
        reply = _get(service, f"/works/{scheme}:{quote(value)}", {"select": "id"})
        if reply.status != 404:
            return scholarly.ids(openalex=json_object(reply)["id"])["openalex"]
    return None


def related(service: Service, paper: Paper, direction: Direction, size: int, cursor: str) -> Page[Citing] | None:
    if not (work := _work_id(service, paper)):
        return None
    relation = "cites" if direction == "citations" else "cited_by"
    found = _works(service, {"filter": f"{relation}:{work}", "sort": "cited_by_count:desc"}, size, cursor)
    return Page([Citing(paper=other) for other in found.items], found.cursor)


def describe(service: Service, papers: Sequence[Paper]) -> list[Paper]:
    """OpenAlex's own records of those that it knows, in no order.

    One request takes 50 DOIs. A filter cannot mix kinds of id, so papers that have only a PMID take another.
    """
    wanted: dict[str, list[str]] = {}
    for paper in papers:
        usable = [name for name in _names(paper) if not re.search(r"[,|+]", name[1])]  # a filter's own syntax
        for scheme, value in usable[:1]:
            wanted.setdefault(scheme, []).append(value)
    filters = [
        f"{scheme}:{'|'.join(values[start : start + _AT_ONCE])}"
        for scheme, values in wanted.items()
        for start in range(0, len(values), _AT_ONCE)
    ]
    # A DOI can have two records.
    return [paper for text in filters for paper in _works(service, {"filter": text}, 2 * _AT_ONCE).items]


CONNECTOR = Connector(search, url="https://api.openalex.org", interval=0.2, per_round=2, takes=(KEY,), related=related)
