"""What the paper indexes share: one spelling for each id, and so one address for a paper."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from nightdesk.domain.papers import Paper
from nightdesk.sources.connector import Result

ARXIV_DOI = "10.48550/arxiv."
_IDS = {
    "doi": r"(10\.\d{4,9}/\S+)$",
    "arxiv": r"(\d{4}\.\d{4,5}|[a-z-]+(?:\.[A-Za-z]{2})?/\d{7})(?:v\d+)?(?:\.pdf)?$",
    "pmid": r"(\d+)/?$",
    "pmcid": r"(\d+)/?$",
    "openalex": r"(W\d+)$",
    "semantic_scholar": r"(\w+)$",
}
# Publishers mark a retracted paper's title in place. "Retraction: …" is the notice, which is another paper.
_RETRACTED = re.compile(r"\[?(?:retracted|withdrawn)(?: article)? ?[:\]]", re.IGNORECASE)
_PREPRINT_SERVER = re.compile(r"rxiv\b|\b(?:ssrn|research square|preprints)\b", re.IGNORECASE)


def ids(**given: object) -> dict[str, str]:
    """By scheme, from bare ids or their addresses. What is absent or is no id is left out."""
    matches = {scheme: re.search(_IDS[scheme], str(value or "").strip()) for scheme, value in given.items()}
    found = {scheme: match[1] for scheme, match in matches.items() if match}
    if "pmcid" in found:
        found["pmcid"] = f"PMC{found['pmcid']}"
    if "doi" in found:
        found["doi"] = unquote(found["doi"]).lower()
        if found["doi"].startswith(ARXIV_DOI):  # it would clash with the DOI of the same paper in a journal
            found.setdefault("arxiv", found.pop("doi").removeprefix(ARXIV_DOI))
    return found


def page_of(known: Mapping[str, str], otherwise: str) -> str:
    if "doi" in known:
        return f"https://doi.org/{quote(known['doi'], safe='/():;')}"
    if "arxiv" in known:
        return f"https://arxiv.org/abs/{known['arxiv']}"
    return f"https://pubmed.ncbi.nlm.nih.gov/{known['pmid']}/" if "pmid" in known else otherwise


def open_copy(known: Mapping[str, str], stated: str | None = None) -> str:
    """The archives come first, because publishers' sites often turn programs away."""
    if "arxiv" in known:
        return f"https://arxiv.org/pdf/{known['arxiv']}"
    return f"https://pmc.ncbi.nlm.nih.gov/articles/{known['pmcid']}/" if "pmcid" in known else stated or ""


def is_marked_retracted(title: str) -> bool:
    return bool(_RETRACTED.match(title))


def is_preprint_server(venue: str) -> bool:
    return bool(_PREPRINT_SERVER.search(venue))


def result(paper: Paper) -> Result:
    return Result(paper.url, paper.title, paper.published, paper=paper)
