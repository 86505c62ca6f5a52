"""A run's references as BibTeX: what its report cites, and the papers of its reading order."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote

from nightdesk.domain.papers import Paper
from nightdesk.domain.source import Source
from nightdesk.domain.words import keywords

_ESCAPES = {character: f"\\{character}" for character in "&%$#_"} | {
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",  # BibTeX counts braces, even escaped ones
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
}
_VERBATIM = ("url", "doi", "eprint")


def _text(text: str) -> str:
    return text.translate(str.maketrans(_ESCAPES))


def _author(name: str) -> str:
    """Braced where BibTeX would take a name for several."""
    return f"{{{_text(name)}}}" if re.search(r"\band\b|,", name, re.IGNORECASE) else _text(name)


def _of_paper(paper: Paper) -> tuple[str, dict[str, str]]:
    is_article = bool(paper.venue) and not paper.is_preprint
    arxiv = {"eprint": paper.ids["arxiv"], "archiveprefix": "arXiv"} if "arxiv" in paper.ids else {}
    fields = {"title": paper.title, "author": " and ".join(map(_author, paper.authors)), "year": str(paper.year or "")}
    fields |= {"journal" if is_article else "howpublished": paper.venue, "doi": paper.ids.get("doi", ""), **arxiv}
    return "article" if is_article else "misc", fields | {"url": paper.url, "note": "Retracted" * paper.retracted}


def _of_page(source: Source) -> tuple[str, dict[str, str]]:
    year = str(source.published_at.year) if source.published_at else ""
    return "misc", {"title": source.title, "year": year, "url": source.url, "urldate": str(source.retrieved_at.date())}


def _value(name: str, value: str) -> str:
    if name in _VERBATIM:
        return quote(value, safe=":/?#@!$&'()*+,;=%~[]<>")
    return value if name == "author" else f"{{{_text(value)}}}" if name == "title" else _text(value)


def render(papers: Iterable[Paper], sources: Iterable[Source]) -> str:
    sources = list(sources)
    works = {paper.publisher: paper for paper in (*papers, *(s.paper for s in sources if s.paper))}
    pages = {s.url: s for s in sources if not s.paper and s.publisher not in works}
    entries, used = [], Counter[str]()
    for kind, fields in (*map(_of_paper, works.values()), *map(_of_page, pages.values())):
        family = fields.get("author", "").partition(" and ")[0].rpartition(" ")[2]
        key = unicodedata.normalize("NFKD", "".join([family, fields["year"], *keywords(fields["title"])[:1]])).lower()
        used[key := re.sub("[^a-z0-9]", "", key) or "source"] += 1
        lines = "".join(f"  {name} = {{{_value(name, value)}}},\n" for name, value in fields.items() if value)
        entries.append(f"@{kind}{{{key}{f'-{used[key]}' * (used[key] > 1)},\n{lines}}}\n")
    return "\n".join(entries)
