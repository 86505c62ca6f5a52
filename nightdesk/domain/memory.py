"""Memory: what earlier runs established, and the rules for weighing it and for letting a run have it."""

import math
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from typing import Literal

from nightdesk.domain.base import Frozen, digest
from nightdesk.domain.brief import Brief
from nightdesk.domain.claim import Claim, Evidence
from nightdesk.domain.recipe import Tag
from nightdesk.domain.source import Source
from nightdesk.domain.words import keywords, plain, stems

# Three levels: the record of a run, its summary, and what it established. An insight is our own analysis.
Level = Literal["run", "summary", "claim", "technique", "insight"]
Volatility = Literal["high", "medium", "low", "stable"]
MEMORY = "memory"  # the specialist of a remembered claim
_THRESHOLD = 0.45
_HALF_LIFE_DAYS: dict[Volatility, float] = {"high": 90, "medium": 365, "low": 1825, "stable": 3650}
_STANDS_ALONE = 5  # words
_ENOUGH_WORDS = 6  # a longer query is held to the threshold as if it had this many
_ASKING = stems("tell explain describe know find show learn give say said work mean happen research report")


class Memory(Frozen):
    id: str
    level: Level
    text: str
    run: str
    question: str
    at: datetime  # when its source was read, or its run made
    volatility: Volatility
    topics: tuple[str, ...] = ()
    status: str = ""  # of a run
    tag: Tag | None = None
    claim: Claim | None = None
    source: Source | None = None
    rests_on: tuple[str, ...] = ()  # the marks of quotes. It is withdrawn with any of them
    needs: tuple[str, ...] = ()  # private snapshots, which a run must have been given
    read_on: tuple[str, ...] = ()  # the addresses of its public sources
    is_sealed: bool = False  # by other private material, so that only the user ever sees it

    @property
    def is_public(self) -> bool:
        return not (self.needs or self.is_sealed)

    @property
    def words(self) -> frozenset[str]:
        title = self.source.title if self.source else ""
        return words_of(self.text) | words_of(self.question) | words_of(" ".join((title, *self.topics)))

    def is_open_to(self, brief: Brief, given: Collection[str]) -> bool:
        """A run over documents alone gets nothing from the web, and every run's filters hold."""
        if self.is_sealed or not all(snapshot in given for snapshot in self.needs):
            return False
        if (self.read_on or not self.needs) and not brief.connectors:
            return False
        published = self.source.published_at if self.source else None
        return all(map(brief.filters.allows_url, self.read_on)) and brief.filters.allows_date(published)


class Recalled(Frozen):
    memory: Memory
    relevance: float
    freshness: float
    uses: int

    @property
    def is_stale(self) -> bool:
        return self.freshness < 0.5

    @property
    def score(self) -> float:
        return self.relevance * (1 + self.freshness) / 2 * (1 + min(0.3, 0.1 * math.log1p(self.uses)))


def mark_of(evidence: Evidence, url: str) -> str:
    """A sentence means the same wherever it is printed. A few words, such as "Status: Draft", do not."""
    return digest(plain(evidence.quote), url * (len(stems(evidence.quote)) < _STANDS_ALONE))


def words_of(text: str) -> frozenset[str]:
    return stems(" ".join(keywords(text)))


def sought(query: str) -> frozenset[str]:
    return words_of(query) - _ASKING or words_of(query)


def weights(wanted: Collection[str], rarity: Callable[[str], float]) -> dict[str, float]:
    """A common word still counts half: in a small memory, all its words are common."""
    return {word: (1 + rarity(word)) / 2 for word in wanted}


def relevance(weighed: Mapping[str, float], words: Collection[str]) -> float:
    """The share of a query that these words have. Nothing, below the threshold."""
    shared = [weighed[word] for word in weighed.keys() & words]
    enough = sum(shared) >= _THRESHOLD * sum(sorted(weighed.values())[-_ENOUGH_WORDS:])
    return sum(shared) / sum(weighed.values()) if enough and len(shared) >= min(2, len(weighed)) else 0.0


def freshness(memory: Memory, now: datetime) -> float:
    return float(0.5 ** (max(0.0, (now - memory.at).total_seconds()) / 86400 / _HALF_LIFE_DAYS[memory.volatility]))
