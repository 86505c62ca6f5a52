"""Scholarly papers, as the indexes describe them."""

from datetime import date

from pydantic import Field

from nightdesk.domain.base import Frozen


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


class Citing(Frozen):
    """A paper at the other end of a citation."""

    paper: Paper
    contexts: tuple[str, ...] = ()  # the citing paper's sentences around it, where the index has them
