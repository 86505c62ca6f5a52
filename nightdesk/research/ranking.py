"""Find the passages that answer a specialist's questions: BM25, then the cross-encoder, then their sentences.

The cross-encoder reads only English. In other languages, the terms that a passage shares with the question decide.

The cross-encoder finds the passage that answers a pointed question. It can't answer a broad one ("How does X
work?"), because every passage about X suits that equally. So for those, the sources devoted to the subject are
found first, and their passages are weighed mostly by where they stand and what kind of thing they say.

A claim that is put up for testing has evidence, not one answer, so more is kept for it.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from nightdesk.analysts import excerpts, merits
from nightdesk.analysts.aspects import Aspect
from nightdesk.checks.selection import Relevance
from nightdesk.domain.figures import figures, names_another_version
from nightdesk.domain.likeness import Likeness
from nightdesk.domain.plan import Lead
from nightdesk.domain.source import PASSAGE_CHARS, Block, Excerpt, Passage, context_of, has_lapsed
from nightdesk.domain.words import count_words, is_english, sentences
from nightdesk.research.subjects import Loader, devoted_sources
from nightdesk.store.index import Hit, Index

RELEVANT = 0.0  # a logit
_NEAR_BEST, _NEAR_BEST_EVIDENCE = 6.0, 10.0  # further below the best for a question, or a claim, a passage is padding
_ON_TOPIC = 0.5  # of the question's topic words, weighted by rarity
_HITS_PER_SEARCH = 60
_CANDIDATES = 80  # in a round, over all of a specialist's questions
_CANDIDATES_AGAIN = 30  # where the same documents are searched again, in much the same words
_SAME_SOURCE = 0.25  # what each better passage of its source costs a passage, in logits
_WEIGHED = 2  # excerpts of a passage
_SECOND_LOOKS = 2  # passages that are read sentence by sentence, before a question is given up
_SURROUNDINGS = 1500  # characters on each side of a passage
_UNREAD = 2.0  # the benefit of the doubt for a passage that only a language model can read
_PER_WORD = 0.005  # where only shared words rank, the answer is often in the sentence beside the one that has them
_BROAD_TRUST = 0.25  # in the cross-encoder, on a broad question
_DIRECT = 6.5  # above this logit, a passage from any other source answers a broad question in so many words
_READ_ON = 4  # of the best passages, the rest of whose paragraphs is read too
_OF_ITS_PARAGRAPH = 0.8  # how far a passage rises towards the best one of its paragraph
_STATED = 3.5  # the cross-encoder learned on questions, and gives a claim's evidence this much less than an answer
_NEARLY = 3.0  # how far the best passages may fall short, to be shown as the nearest; off-topic ones fall further
_ON_A_CLAIM = 0.25  # in place of `_ON_TOPIC`: a claim has more words, and evidence against it has others
_FORM_OF_EVIDENCE = 0.3  # how much it matters that evidence reads well alone
_AROUND = 6.0  # what it is worth to directness that all of the question's words are near a passage
_ANSWERS, _SETTLES = 7.0, 9.5 + 0.7 * _STATED  # the least directness for a question, and for a claim
_DEVOTED = 3.0  # the head start of the source that is most about a broad question's subject


def _trusted(logit: float, source_id: str, devoted: Collection[str]) -> float:
    if not devoted:
        return logit
    return _BROAD_TRUST * logit + (0.0 if source_id in devoted else max(0.0, logit - _DIRECT))


def _is_on_another_version(text: str, question: str) -> bool:
    """German capitalises every noun, so there "im Jahr 2010" reads as a version of "Jahr"."""
    return names_another_version(text, question) and (is_english(question) or not figures(question) <= figures(text))


def _adjoins(first: Hit | Passage, second: Passage) -> bool:
    gap = max(first.start, second.start) - min(first.end, second.end)
    return first.source_id == second.source_id and gap <= _SURROUNDINGS


def passage_key(question: int, hit: Hit | Passage) -> str:
    return f"{question}:{hit.source_id}:{hit.start}"


@dataclass(frozen=True)
class Ranker:
    index: Index
    load: Loader
    relevance: Relevance
    entailment: Relevance
    questions: Sequence[str]
    seen: Collection[str]  # keys of the passages that earlier rounds settled
    strict: bool  # with no language model to read them, passages must also hold the question's words
    again: bool = False  # an earlier round has had the best of what these searches can find

    @cached_property
    def _aspects(self) -> list[Aspect]:
        return [Aspect(question) for question in self.questions]

    @cached_property
    def _likeness(self) -> list[Likeness]:
        return [Likeness(a.topic if is_english(a.text) else a.text, self.index.scarcity) for a in self._aspects]

    @cached_property
    def _devoted(self) -> list[dict[str, float]]:
        """For each question. Empty where it is to be treated as a pointed one."""
        return [devoted_sources(a, self.index, self.load, self.relevance) if a.is_broad else {} for a in self._aspects]

    def search(self, lead: Lead) -> list[Hit]:
        hits = self.index.search(lead.text, _HITS_PER_SEARCH + len(self.seen))
        return [hit for hit in hits if passage_key(lead.question, hit) not in self.seen][:_HITS_PER_SEARCH]

    def _passages(self, hits: Sequence[tuple[int, Hit]]) -> list[Passage]:
        """Each scored by what speaks for it before the cross-encoder has read it."""
        sources = self.load({hit.source_id for _, hit in hits})
        passages = []
        for n, hit in hits:
            source, snapshot = sources[hit.source_id]
            block, aspect = snapshot.block_at(hit.start), self._aspects[n]
            # As one line, with every offset kept.
            text = snapshot.text[hit.start : hit.end].replace("\n", " ")
            merit = merits.of_place(snapshot, hit.start, aspect, broad=bool(self._devoted[n]))
            if devoted := self._devoted[n]:
                behind = min(devoted.get(source.id, 99), 1.5 if merits.is_headed(block, aspect) else 99)
                merit += merits.of_cues(text, aspect) + max(-2.0, _DEVOTED - behind)
            merit -= 2.0 * (has_lapsed(source) and not aspect.wants_history)
            if not self.strict:  # a language model sees the heading and the standing, and may want the alternatives
                merit = max(merit, merit / 3)
            if not merits.is_back_matter(block):
                context = context_of(source.title, block)
                passages.append(Passage(**hit._asdict(), text=text, context=context, question=n, score=merit))
        return passages

    def _prominent(self, n: int) -> list[Hit]:
        """What a reader who skims the devoted sources would stop at."""
        hits = [
            Hit(name, *span)
            for name, (_, snapshot) in self.load(self._devoted[n].keys()).items()
            for span in snapshot.passages()
        ]
        passages = self._passages([(n, hit) for hit in hits if passage_key(n, hit) not in self.seen])
        best = sorted(passages, key=lambda passage: -passage.score)[:_HITS_PER_SEARCH]
        return [Hit(passage.source_id, passage.start, passage.end) for passage in best]

    def score(self, found: Sequence[tuple[Lead, list[Hit]]]) -> list[Passage]:
        """Score the hits that the searches most agree on. Best first."""
        lists = [(lead.question, hits, 1.0 if lead.purpose == "explore" else 0.4) for lead, hits in found]
        lists += [(n, self._prominent(n), len(found)) for n, devoted in enumerate(self._devoted) if devoted]
        votes = [Counter[Hit]() for _ in self.questions]
        for n, hits, weight in lists:
            for rank, hit in enumerate(hits):
                votes[n][hit] += round(weight * 1e6 / (rank + 5))
        turns = zip_longest(*([(n, hit) for hit, _ in tally.most_common()] for n, tally in enumerate(votes)))
        most = (_CANDIDATES_AGAIN if self.again else _CANDIDATES) + 20 * (len(votes) - 1)
        chosen = [entry for turn in turns for entry in turn if entry][:most]
        passages = self._passages(chosen)
        logits = self._read(passages)
        passages += (rest := self._rest_of_paragraphs(passages, logits))
        logits = self._by_paragraph(passages, [*logits, *self._read(rest)])
        scored = list(map(self._scored, passages, logits))
        for n in range(len(self.questions)):
            own = sorted((i for i, p in enumerate(scored) if p.question == n), key=lambda i: -scored[i].score)
            if own and scored[own[0]].score < RELEVANT and self._is_worth_a_second_look(n):
                for i in own[:_SECOND_LOOKS]:
                    scored[i] = self._scored(passages[i], max(logits[i], self._best_sentence(passages[i])))
                if self.strict and not self._aspects[n].claim and all(scored[i].score < RELEVANT for i in own):
                    for i in (i for i in own[:_SECOND_LOOKS] if scored[i].score >= RELEVANT - _NEARLY):
                        scored[i] = scored[i].model_copy(update={"score": RELEVANT})
        return sorted(scored, key=lambda passage: -passage.score)

    def _read(self, passages: Sequence[Passage]) -> list[float]:
        return self._logits([(p.question, p.context, p.text, self._around(p)) for p in passages])

    def _is_pointed(self, passage: Passage) -> bool:
        """And one that the cross-encoder can judge."""
        n = passage.question
        return not self._devoted[n] and is_english(self.questions[n]) and is_english(passage.text)

    def _paragraph(self, passage: Passage) -> tuple[int, str, Block]:
        snapshot = self.load([passage.source_id])[passage.source_id][1]
        return passage.question, passage.source_id, snapshot.block_at(passage.start)

    def _rest_of_paragraphs(self, passages: Sequence[Passage], logits: Sequence[float]) -> list[Passage]:
        """A long paragraph is cut in pieces. The one that names the subject is often not the one with the result."""
        had, hits = {passage_key(p.question, p) for p in passages}.union(self.seen), []
        ranked = [p for _, p in sorted(zip(logits, passages, strict=True), key=lambda entry: -entry[0])]
        for n in range(len(self.questions)):
            best = [p for p in ranked if p.question == n and self._is_pointed(p)][:_READ_ON]
            for _, name, block in dict.fromkeys(map(self._paragraph, best)):
                spans = self.load([name])[name][1].passages() if block.end - block.start > PASSAGE_CHARS else ()
                hits += [(n, Hit(name, *span)) for span in spans if block.start <= span[0] < block.end]
        near = [(n, hit) for n, hit in hits if any(_adjoins(hit, p) for p in ranked if p.question == n)]
        return self._passages([(n, hit) for n, hit in near if passage_key(n, hit) not in had])

    def _by_paragraph(self, passages: Sequence[Passage], logits: Sequence[float]) -> list[float]:
        paragraphs, raised = list(map(self._paragraph, passages)), []
        for passage, paragraph, logit in zip(passages, paragraphs, logits, strict=True):
            beside = zip(passages, paragraphs, logits, strict=True)
            best = max(other for p, its, other in beside if its == paragraph and _adjoins(p, passage))
            raised.append(logit + _OF_ITS_PARAGRAPH * (best - logit) * self._is_pointed(passage))
        return raised

    def _is_worth_a_second_look(self, n: int) -> bool:
        """Not in later rounds, which find nothing because the answers have been taken."""
        return not self.seen and not self._devoted[n] and is_english(self.questions[n])

    def _best_sentence(self, passage: Passage) -> float:
        """The cross-encoder overlooks an answer that a passage gives in passing."""
        return max(self._logits([(passage.question, "", passage.text[a:b], "") for a, b in sentences(passage.text)]))

    def _scored(self, passage: Passage, logit: float) -> Passage:
        aspect, devoted = self._aspects[passage.question], self._devoted[passage.question]
        if aspect.claim and is_english(passage.text):
            logit += _STATED - 16 * max(0.0, _ON_A_CLAIM - self._share_around(passage))
        elif self.strict and passage.source_id not in devoted and is_english(aspect.text) and is_english(passage.text):
            logit -= 16 * max(0.0, _ON_TOPIC - self.index.share(aspect.topic, f"{passage.context} {passage.text}"))
        logit -= 8 * (self.strict and _is_on_another_version(f"{passage.context} {passage.text}", aspect.text))
        # A good place never makes up for being irrelevant, unless the whole source is about the subject.
        merit = passage.score if logit >= RELEVANT or passage.source_id in devoted else min(0.0, passage.score)
        return passage.model_copy(update={"score": round(merit + _trusted(logit, passage.source_id, devoted), 3)})

    def _around(self, passage: Passage) -> str:
        text = self.load([passage.source_id])[passage.source_id][1].text
        return text[max(0, passage.start - _SURROUNDINGS) : passage.end + _SURROUNDINGS]

    def _share_around(self, passage: Passage) -> float:
        return self.index.share(self._aspects[passage.question].topic, f"{passage.context} {self._around(passage)}")

    def _logits(self, entries: Sequence[tuple[int, str, str, str]]) -> list[float]:
        """For each (question, context, text, surroundings). The English model reads only English pairs."""
        pairs = [
            [(wording, f"{context}: {text}" if context else text) for wording in self._aspects[n].wordings]
            if is_english(self.questions[n]) and is_english(text)
            else []
            for n, context, text, _ in entries
        ]
        logits = iter(self.relevance([pair for group in pairs for pair in group]))
        doubt = 0.0 if self.strict else _UNREAD
        return [
            max(next(logits) for _ in group) if group else self._likeness[n].logit(f"{context} {text}", around) + doubt
            for group, (n, context, text, around) in zip(pairs, entries, strict=True)
        ]

    def with_excerpts(self, passages: Sequence[Passage]) -> list[Passage]:
        """Add to each passage its quotable sentences, best first and not overlapping."""
        sources = self.load({passage.source_id for passage in passages})
        windows = [excerpts.windows(passage.text) for passage in passages]
        # Read without their title and heading, which would lend relevance to any sentence under them.
        bare = [(p.question, "", p.text[a:b], "") for p, spans in zip(passages, windows, strict=True) for a, b in spans]
        logits = iter(self._logits(bare))
        result = []
        for passage, spans in zip(passages, windows, strict=True):
            block, aspect = sources[passage.source_id][1].block_at(passage.start), self._aspects[passage.question]
            broad = bool(self._devoted[passage.question])
            candidates, least = [], self._least_to_answer(passage)
            for start, end in spans:
                text, alone = passage.text[start:end], max(next(logits), -8.0)
                if broad:
                    score = passage.score - merits.of_cues(passage.text, aspect) + 0.2 * alone - 1.0 * bool(start)
                else:
                    score = 0.7 * passage.score + 0.3 * alone
                place = {"start": passage.start + start, "end": passage.start + end, "nearby": score < least}
                score += 0 if is_english(text) else _PER_WORD * count_words(text)
                score += excerpts.form(text, block) * (_FORM_OF_EVIDENCE if aspect.claim else 1)
                score += merits.of_cues(text, aspect) + merits.of_kind(text, block, aspect)
                candidates.append(Excerpt(text=text, score=score, **place))
            kept: list[Excerpt] = []
            for excerpt in sorted(candidates, key=lambda excerpt: -excerpt.score):
                if all(excerpt.end <= other.start or other.end <= excerpt.start for other in kept):
                    kept.append(excerpt)
            result.append(passage.model_copy(update={"excerpts": self._weighed(kept, aspect)}))
        return result

    def _least_to_answer(self, passage: Passage) -> float:
        """An excerpt that scores less is only near the question. A language model decides that for itself."""
        if not (self.strict and self._is_pointed(passage)):
            return -math.inf
        bar = _SETTLES if self._aspects[passage.question].claim else _ANSWERS
        return bar - _AROUND * self._share_around(passage)

    def _weighed(self, best: list[Excerpt], aspect: Aspect) -> tuple[Excerpt, ...]:
        """With no language model to tell a benefit from a drawback, the checker does, for the best excerpts."""
        if not (self.strict and aspect.statements and all(is_english(excerpt.text) for excerpt in best)):
            return tuple(best)
        weighed = []
        for excerpt in [excerpt for excerpt in best[:_WEIGHED] if excerpt.score > max(0, best[0].score - 2)]:
            groups = ([(excerpt.text, statement) for statement in group] for group in aspect.statements)
            merit = max(merits.of_entailment(self.entailment(pairs)) for pairs in groups)
            weighed.append(excerpt.model_copy(update={"score": excerpt.score + merit}))
        return tuple(sorted(weighed, key=lambda excerpt: -excerpt.score))


def relevant(scored: Sequence[Passage], best: Mapping[int, float], questions: Sequence[str]) -> list[Passage]:
    near = [_NEAR_BEST_EVIDENCE if Aspect(question).claim else _NEAR_BEST for question in questions]
    return [p for p in scored if p.score >= max(RELEVANT, best[p.question] - near[p.question])]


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
