"""Which sources are about a question's subject, as opposed to mentioning it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

from nightdesk.analysts.aspects import Aspect
from nightdesk.checks.selection import Relevance
from nightdesk.domain.source import Snapshot, Source, has_lapsed
from nightdesk.domain.words import keywords, stems
from nightdesk.store.index import Index

Loader = Callable[[Collection[str]], Mapping[str, tuple[Source, Snapshot]]]

_ABOUT = 2.0  # a logit
_FIRST = 3.0
_HITS = 200
_MOST_SOURCES = 20
_LEAD_CHARS = 600


def spelled_out(topic: str, texts: Iterable[str]) -> str:
    """`topic`, with its abbreviations as the sources define them: titles often use the long form."""
    text = "\n".join(texts)
    for short in dict.fromkeys(re.findall(r"\b[A-Z]{2,6}\b", topic)):
        for found in re.finditer(rf"\([\"“]?{short}s?\b", text):
            before = keywords(text[max(0, found.start() - 100) : found.start()].replace("-", " "))[-len(short) :]
            if "".join(word[0] for word in before).upper() == short:
                topic = f"{topic} ({' '.join(before).lower()})"
                break
    return topic


def _lead(source: Source, snapshot: Snapshot) -> str:
    prose = (b for b in snapshot.blocks if b.kind == "paragraph" and b.end - b.start > 80)
    opening = " ".join(snapshot.text[block.start : block.end] for _, block in zip(range(2), prose, strict=False))
    return f"{source.title}. {opening[:_LEAD_CHARS]}"


def _earliest(names: Collection[str], load: Loader) -> str | None:
    live = [(s.published_at, s.id) for s, _ in load(names).values() if s.published_at and not has_lapsed(s)]
    return min(live)[1] if live else None


def _discussing(aspect: Aspect, index: Index, load: Loader) -> list[str]:
    """The sources that name the subject in several passages."""
    hits = index.search(aspect.topic, 4 * _HITS)
    sources = load({hit.source_id for hit in hits})
    texts = ((hit.source_id, sources[hit.source_id][1].text[hit.start : hit.end]) for hit in hits)
    # As written, too: the stems of "f-strings" are in any passage on strings.
    rarest = max(aspect.topic.split(), key=lambda word: sum(map(index.rarity, stems(word))))
    name = re.compile(rf"\b{re.escape(rarest.removesuffix('s'))}", re.IGNORECASE)
    mentions = Counter(source for source, text in texts if name.search(text) and index.share(aspect.topic, text) > 0.7)
    return [source for source, count in mentions.items() if count >= 3]


def devoted_sources(aspect: Aspect, index: Index, load: Loader, relevance: Relevance) -> dict[str, float]:
    """The sources whose title and opening are about the subject, each with how far it is behind the best."""
    hits = index.search(aspect.topic, _HITS)
    sources = load({hit.source_id for hit in hits})
    topic = spelled_out(aspect.topic, (sources[hit.source_id][1].text[hit.start : hit.end] for hit in hits))
    mass = Counter[str]()
    for rank, hit in enumerate(hits if topic == aspect.topic else index.search(topic, _HITS)):
        mass[hit.source_id] += round(1e6 / (rank + 20))
    top = mass.most_common(_MOST_SOURCES)
    sources = load([name for name, _ in top])
    logits = relevance([(topic, _lead(*sources[name])) for name, _ in top])
    scores = {
        name: logit + math.log(amount / top[0][1]) - 2.0 * (has_lapsed(sources[name][0]) and not aspect.wants_history)
        for (name, amount), logit in zip(top, logits, strict=True)
        if logit >= _ABOUT
    }
    # Later sources take the subject as known, and add to it. The one that introduced it may not have it in its title.
    if aspect.wants("overview") and (first := _earliest(scores, load)):
        scores[first] += _FIRST
    if aspect.wants("origin") and scores and (first := _earliest(_discussing(aspect, index, load), load)):
        scores[first] = max(scores.values()) + _FIRST
    return {name: max(scores.values()) - score for name, score in scores.items()}
