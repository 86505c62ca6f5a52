"""Scholarly papers, as the indexes describe them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date

from pydantic import Field

from nightdesk.domain.base import Frozen
from nightdesk.domain.groups import joined
from nightdesk.domain.patterns import pattern
from nightdesk.domain.words import plain

_ARXIV_DOI = "10.48550/arxiv."
_NOTICE = pattern(r"^\W*(?:retracted|withdrawn)(?: article)?\s*[:\]]", re.IGNORECASE)


class Paper(Frozen):
    title: str
    url: str  # the page that a reader would open
    # By scheme: doi (lower case, no resolver), arxiv (no version), pmid, pmcid, openalex, semantic_scholar.
    ids: dict[str, str] = Field(default_factory=dict)
    authors: tuple[str, ...] = ()  # each as "Given Family"
    year: int | None = None
    published: date | None = None
    venue: str = ""
    abstract: str = ""
    full_text: str = ""  # the address of an open copy
    citations: int | None = None
    is_preprint: bool = False
    is_review: bool = False
    retracted: bool = False

    @property
    def publisher(self) -> str:
        """As for its pages on the web, so that all copies of it share an origin."""
        if arxiv := self.ids.get("arxiv"):
            return f"arxiv.org/{arxiv}"
        return f"doi.org/{self.ids['doi']}" if "doi" in self.ids else self.url

    @property
    def latest_day(self) -> date | None:
        """On which it can have appeared."""
        return self.published or (date(self.year, 12, 31) if self.year and 0 < self.year < 10_000 else None)


class Citing(Frozen):
    """A paper at the other end of a citation."""

    paper: Paper
    contexts: tuple[str, ...] = ()  # the citing paper's sentences around it, where the index has them


def _marks(paper: Paper) -> list[str]:
    """Two records that share one are of the same paper. A preprint and its journal version share their title."""
    marks = [f"{scheme}:{value.lower()}" for scheme, value in paper.ids.items()]
    if (doi := paper.ids.get("doi", "").lower()).startswith(_ARXIV_DOI):
        marks.append(f"arxiv:{doi.removeprefix(_ARXIV_DOI)}")
    if paper.authors and len(title := plain(_NOTICE.sub("", paper.title)).split()) >= 3:
        marks.append(f"title:{' '.join(title)}/{plain(paper.authors[0]).rpartition(' ')[2]}")
    return [*marks, f"url:{paper.url}"]


def _combined(records: Sequence[Paper]) -> Paper:
    """The published version leads, and the others fill in what it lacks."""
    ranked = sorted(records, key=lambda paper: (paper.is_preprint, "doi" not in paper.ids, paper.url))
    fields = {name: next(filter(None, (getattr(p, name) for p in ranked)), value) for name, value in ranked[0]}
    counts = [paper.citations for paper in ranked if paper.citations is not None]
    return Paper(
        **fields
        | {
            "ids": {scheme: value for paper in reversed(ranked) for scheme, value in paper.ids.items()},
            "citations": max(counts, default=None),
            "is_preprint": ranked[0].is_preprint,
            "published": next((p.published for p in ranked if p.published and p.year == fields["year"]), None),
            "retracted": any(paper.retracted or _NOTICE.match(paper.title) for paper in ranked),
        }
    )


def merger(records: Iterable[Paper]) -> Callable[[Paper], Paper]:
    """For any of the records, all that they say of its paper."""
    records = list(records)
    root = joined((marks[0], mark) for marks in map(_marks, records) for mark in marks)
    groups: dict[str, list[Paper]] = defaultdict(list)
    for paper in records:
        groups[root(_marks(paper)[0])].append(paper)
    papers = {name: _combined(group) for name, group in groups.items()}
    return lambda paper: papers[root(_marks(paper)[0])]
