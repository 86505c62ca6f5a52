"""The web as an experiment froze it: searches and fetches that are answered from snapshots, and reach nothing."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from nightdesk.domain.brief import Filters
from nightdesk.domain.platforms import FROZEN
from nightdesk.domain.source import Source
from nightdesk.errors import Failed
from nightdesk.sources.connector import RESULTS, Search
from nightdesk.sources.services import Listing, Services
from nightdesk.sources.web import Web, canonical
from nightdesk.store.index import Index
from nightdesk.store.record import Record

_PASSAGES = 2000  # that a search looks through for its pages


class FrozenServices(Services):
    def __init__(self, search: Callable[[Search, int], list[Listing]]) -> None:
        self._search = search

    def call(self, key: str, name: str, *_: Any, **__: Any) -> Any:
        raise Failed(f"{name} is not among the frozen sources", "filtered")

    def search(self, key: str, name: str, query: Search, *, most: int = RESULTS, alone: bool = False) -> list[Listing]:
        return self._search(query, most)


class FrozenWeb(Web):
    """It is given no gateway and no HTTP client, so it cannot contact anything."""

    def __init__(
        self, record: Record, frozen: Mapping[str, Source], index: Callable[[Sequence[Source]], Index]
    ) -> None:
        self._record = record
        self._brief = record.brief
        self._public = {name: source for name, source in frozen.items() if not source.private}
        self._index_of = index
        self.services = FrozenServices(self._search)

    @cached_property
    def _index(self) -> Index:
        return self._index_of(list(self._public.values()))

    @cached_property
    def _by_address(self) -> dict[str, Source]:
        """Of several snapshots of one address, the newest."""
        by_age = sorted(self._public.values(), key=lambda source: (source.retrieved_at, source.id))
        return {address: source for source in by_age if (address := canonical(source.url))}

    def _search(self, query: Search, most: int) -> list[Listing]:
        filters = Filters(include_domains=query.sites, exclude_domains=query.excluded, since=query.since)
        found = map(
            self._public.__getitem__, dict.fromkeys(h.source_id for h in self._index.search(query.text, _PASSAGES))
        )
        kept = [
            source for source in found if filters.allows_url(source.url) and filters.allows_date(source.published_at)
        ]
        return [self._listing(source) for source in kept[:most]]

    def _listing(self, source: Source) -> Listing:
        """One that fetching its address would not give comes as a copy."""
        listing = Listing(url=source.url, title=source.title, published=source.published_at, via=FROZEN)
        is_page = self._by_address.get(canonical(source.url) or "") == source
        copy = {"copy_id": source.snapshot, "is_whole": True, "parent": source.parent}
        return listing if is_page else listing.model_copy(update=copy)

    def fetch(self, url: str) -> Source:
        source = self._by_address.get(canonical(url) or "")
        if not source or not self._brief.filters.allows_date(source.published_at):
            raise Failed("it is not among the frozen sources", "filtered")
        return source

    def site_map(self, url: str) -> list[str]:
        return [address for address in self._by_address if urlsplit(address).netloc == urlsplit(url).netloc]
