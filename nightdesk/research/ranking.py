"""Find the passages that answer a specialist's questions: BM25, then the cross-encoder, then their sentences."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from nightdesk.analysts import excerpts
from nightdesk.analysts.aspects import Aspect
from nightdesk.domain.plan import Lead
from nightdesk.domain.source import Excerpt, Passage, Snapshot, Source, context_of
from nightdesk.domain.words import is_english, stems
from nightdesk.store.index import Hit, Index

Relevance = Callable[[Sequence[tuple[str, str]]], list[float]]
Loader = Callable[[Collection[str]], Mapping[str, tuple[Source, Snapshot]]]

RELEVANT = 0.0  # a logit
_NEAR_BEST = 5.0  # below the question's best passage by more than this, a passage is padding
_ON_TOPIC = 0.5  # of the question's topic words, weighted by rarity
_HITS_PER_SEARCH = 60
_CANDIDATES = 100  # in a round, over all of a specialist's questions
_SAME_SOURCE = 0.25  # what each better passage of its source costs a passage, in logits


def passage_key(question: int, hit: Hit | Passage) -> str:
    return f"{question}:{hit.source_id}:{hit.start}"


@dataclass(frozen=True)
class Ranker:
    index: Index
    load: Loader
    relevance: Relevance
    questions: Sequence[str]
    strict: bool  # with no language model to read them, passages must also hold the question's words

    def search(self, lead: Lead, seen: Collection[str]) -> list[Hit]:
        """The best hits that no earlier round has settled."""
        hits = self.index.search(lead.text, _HITS_PER_SEARCH + len(seen))
        return [hit for hit in hits if passage_key(lead.question, hit) not in seen][:_HITS_PER_SEARCH]

    def score(self, found: Sequence[tuple[Lead, list[Hit]]]) -> list[Passage]:
        """Score the hits that the searches most agree on. Best first."""
        votes = [Counter[Hit]() for _ in self.questions]
        for lead, hits in found:
            weight = 1.0 if lead.purpose == "explore" else 0.4
            for rank, hit in enumerate(hits):
                votes[lead.question][hit] += round(weight * 1e6 / (rank + 5))
        turns = zip_longest(*([(n, hit) for hit, _ in tally.most_common()] for n, tally in enumerate(votes)))
        chosen = [entry for turn in turns for entry in turn if entry][: _CANDIDATES + 20 * (len(votes) - 1)]
        sources = self.load({hit.source_id for _, hit in chosen})
        passages = []
        for n, hit in chosen:
            source, snapshot = sources[hit.source_id]
            block = snapshot.block_at(hit.start)
            if not excerpts.is_back_matter(block):
                text, context = snapshot.text[hit.start : hit.end], context_of(source.title, block)
                passages.append(Passage(**hit._asdict(), text=text, context=context, question=n, score=0))
        scores = self._scores([(passage.question, passage.context, passage.text) for passage in passages])
        scored = [p.model_copy(update={"score": score}) for p, score in zip(passages, scores, strict=True)]
        return sorted(scored, key=lambda passage: -passage.score)

    def _on_topic(self, aspect: Aspect, text: str) -> float:
        weights = {stem: self.index.rarity(stem) for stem in stems(aspect.topic)}
        return sum(weights[stem] for stem in weights.keys() & stems(text)) / (sum(weights.values()) or 1)

    def _scores(self, entries: Sequence[tuple[int, str, str]]) -> list[float]:
        """For each (question, context, text). Where the English model can't be trusted, shared words decide."""
        aspects = [Aspect(question) for question in self.questions]
        shares = [self._on_topic(aspects[n], f"{context} {text}") for n, context, text in entries]
        pairs = [
            [(wording, f"{context}: {text}") for wording in aspects[n].wordings]
            if is_english(aspects[n].text) and is_english(text)
            else []
            for n, context, text in entries
        ]
        logits = iter(self.relevance([pair for group in pairs for pair in group]))
        scores = []
        for group, share in zip(pairs, shares, strict=True):
            score = max((next(logits) for _ in group), default=12 * (share - 0.25))
            missing = max(0.0, _ON_TOPIC - share) if group and self.strict else 0
            scores.append(round(score - 16 * missing, 3))
        return scores

    def with_excerpts(self, passages: Sequence[Passage]) -> list[Passage]:
        """Add to each passage its quotable sentences, best first and not overlapping."""
        sources = self.load({passage.source_id for passage in passages})
        windows = [excerpts.windows(passage.text) for passage in passages]
        entries = [
            (passage.question, passage.context, passage.text[slice(*window.span)])
            for passage, found in zip(passages, windows, strict=True)
            for window in found
        ]
        scores = iter(self._scores(entries))
        result = []
        for passage, found in zip(passages, windows, strict=True):
            source, snapshot = sources[passage.source_id]
            block, aspect = snapshot.block_at(passage.start), Aspect(self.questions[passage.question])
            candidates = []
            for _, (start, end) in found:
                text = passage.text[start:end]
                score = 0.35 * passage.score + 0.65 * next(scores)
                score += excerpts.form(text, block) + excerpts.fit(text, block, source, aspect)
                candidates.append(Excerpt(start=passage.start + start, end=passage.start + end, text=text, score=score))
            kept: list[Excerpt] = []
            for excerpt in sorted(candidates, key=lambda excerpt: -excerpt.score):
                if all(excerpt.end <= other.start or other.end <= excerpt.start for other in kept):
                    kept.append(excerpt)
            result.append(passage.model_copy(update={"excerpts": tuple(kept)}))
        return result


def relevant(scored: Sequence[Passage], best: Mapping[int, float]) -> list[Passage]:
    return [passage for passage in scored if passage.score >= max(RELEVANT, best[passage.question] - _NEAR_BEST)]


def spread(passages: Sequence[Passage], most: int) -> list[Passage]:
    """The best `most`, with the questions taking turns and no source crowding out the rest."""
    queues: dict[int, list[tuple[float, Passage]]] = {}
    before = Counter[tuple[int, str]]()
    for passage in passages:
        place = (passage.question, passage.source_id)
        queues.setdefault(passage.question, []).append((passage.score - _SAME_SOURCE * before[place], passage))
        before[place] += 1
    turns = zip_longest(*(sorted(queue, key=lambda entry: -entry[0]) for queue in queues.values()))
    return [entry[1] for turn in turns for entry in turn if entry][:most]
