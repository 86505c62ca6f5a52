"""From search results to sources: the page itself, a paper's text, or the copy that came with the result."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from nightdesk.documents.builder import Builder
from nightdesk.domain.base import has_words
from nightdesk.domain.papers import Paper, merger
from nightdesk.domain.source import Snapshot, Source
from nightdesk.domain.words import coverage
from nightdesk.errors import Failed
from nightdesk.sources.services import Listing
from nightdesk.sources.walls import wall
from nightdesk.sources.web import Web
from nightdesk.store.record import Record

_OPENING = 5000  # characters of a full text, in which its title must stand


def _kept(web: Web, url: str, snapshot: Snapshot, paper: Paper, via: str = "") -> Source:
    described = replace(
        snapshot,
        title=paper.title[:200],
        published=paper.published or snapshot.published,
        standing="Retracted" if paper.retracted else "",
        genre="preprint" if paper.is_preprint else "journal",
    )
    return web.keep(url, described, via=via, publisher=paper.publisher, paper=paper.model_copy(update={"abstract": ""}))


class Shelf:
    """What some searches gave. Each result has a handle, by which specialists choose and remember it."""

    def __init__(self, record: Record, web: Web, listings: Iterable[Listing]) -> None:
        self._record = record
        self._web = web
        listings = list(listings)
        self._merged = merger(entry.paper for entry in listings if entry.paper)
        # Of several results for one address, the one that says most.
        ranked = sorted(listings, key=lambda entry: (bool(entry.paper), bool(entry.copy_id), bool(entry.published)))
        self._listings = {handle: entry for entry in ranked if (handle := self.handle(entry))}

    def __contains__(self, handle: str) -> bool:
        return handle in self._listings

    def kept(self, handles: Iterable[str]) -> tuple[Listing, ...]:
        """From which a later step can make a shelf with these handles."""
        listings = (self._listings[handle] for handle in handles if handle in self)
        return tuple(
            entry.model_copy(update={"paper": entry.paper and self._merged(entry.paper)}) for entry in listings
        )

    def handle(self, listing: Listing) -> str | None:
        """None where a filter rules it out, whatever the service made of that filter."""
        paper = listing.paper and self._merged(listing.paper)
        if not self._record.brief.filters.allows_date(paper.latest_day if paper else listing.published):
            return None
        if listing.is_whole:  # a service may give several parts of one page
            is_allowed = listing.url.startswith("mcp://") or self._web.wanted(listing.url)
            return f"{listing.url}#{listing.copy_id}" if is_allowed else None
        return self._web.wanted(paper.url if paper else listing.url) or self._web.wanted(listing.url)

    def is_paper(self, handle: str) -> bool:
        return handle in self._listings and bool(self._listings[handle].paper)

    def read(self, handle: str, *, in_full: bool = False) -> Source:
        listing = self._listings.get(handle)
        if listing and listing.paper:
            paper = self._merged(listing.paper).model_copy(update={"url": handle})
            return read_paper(self._record, self._web, paper, listing.via, in_full=in_full)
        if listing and listing.is_whole:
            return self._copy(listing)
        try:
            source = self._web.fetch(handle)
        except Failed as failure:
            if not listing or not listing.copy_id or failure.code in ("filtered", "private"):
                raise
            return self._copy(listing)
        return source.model_copy(update={"published_at": source.published_at or (listing and listing.published)})

    def _copy(self, listing: Listing) -> Source:
        snapshot, private = self._record.snapshots.get(listing.copy_id), listing.via in self._record.brief.services
        if not listing.is_whole and (kind := wall(snapshot)):
            raise Failed(f"it is {kind}", "wall")
        snapshot = replace(
            snapshot, title=listing.title[:200] or snapshot.title, published=listing.published or snapshot.published
        )
        if not self._record.brief.filters.allows_date(snapshot.published):
            raise Failed(f"it was published before {self._record.brief.filters.since}", "filtered")
        source = self._web.keep(listing.url, snapshot, via=listing.via, parent=listing.parent, private=private)
        return source.model_copy(update={"id": f"p{source.id}"}) if private else source


def _is_known_retracted(record: Record, paper: Paper) -> bool:
    """Most indexes don't say, so what the run's walk found out holds for every record of the paper."""
    known = [entry.paper for annex in record.annexes().values() for entry in annex.readings if entry.paper.retracted]
    return bool(known) and merger([paper, *known])(paper).retracted


def read_paper(record: Record, web: Web, paper: Paper, via: str, *, in_full: bool) -> Source:
    """Its open full text if that is wanted and can be had; or else its abstract; or else its own page."""
    if _is_known_retracted(record, paper):
        paper = paper.model_copy(update={"retracted": True})
    if (in_full or not paper.abstract) and (address := web.wanted(paper.full_text)):
        with suppress(Failed):
            page = web.fetch(address)
            snapshot = record.snapshots.get(page.snapshot)
            is_it = coverage(paper.title, f"{snapshot.title} {snapshot.text[:_OPENING]}") >= 0.7
            if is_it and len(snapshot.text) > 2 * len(paper.abstract):
                return _kept(web, page.url, snapshot, paper)
    if not has_words(paper.abstract):
        page = web.fetch(paper.url)
        return _kept(web, page.url, record.snapshots.get(page.snapshot), paper, "its own page")
    return read_citer(web, paper, (), via)


def read_citer(web: Web, paper: Paper, contexts: Sequence[str], via: str) -> Source:
    """What an index has of a paper: its abstract, and the sentences in which it cites another."""
    builder = Builder("abstract/1")
    builder.heading(1, paper.title)
    for heading, paragraphs in (("Abstract", [paper.abstract]), ("Where it cites", contexts)):
        builder.heading(2, heading * any(paragraphs))
        for paragraph in paragraphs:
            builder.add("paragraph", paragraph)
    return _kept(web, paper.url, builder.snapshot(), paper, via)
