"""Find the passages that answer a specialist's questions: BM25, their words, and then the cross-encoder.

The cross-encoder finds the passage that answers a pointed question. It can't answer a broad one ("How does X
work?"), because every passage about X suits that equally. So for those, the sources devoted to the subject are
found first, and their passages are weighed mostly by where they stand and what kind of thing they say.

A claim that is put up for testing has evidence, not one answer, so more is kept for it.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from nightdesk.analysts import merits
from nightdesk.analysts.aspects import Aspect
from nightdesk.domain.figures import figures, names_another_version
from nightdesk.domain.plan import Lead
from nightdesk.domain.source import PASSAGE_CHARS, Block, Passage, context_of, has_lapsed
from nightdesk.domain.words import is_english, sentences
from nightdesk.research.questions import STATED, SURROUNDINGS, Questions
from nightdesk.store.index import Hit

RELEVANT = 0.0  # a logit
_NEAR_BEST, _NEAR_BEST_EVIDENCE = 6.0, 10.0  # further below the best for a question, or a claim, a passage is padding
_ON_TOPIC = 0.5  # of the question's topic words, weighted by rarity
_HITS_PER_SEARCH = 60
_CANDIDATES = 80  # in a round, over all of a specialist's questions
_CANDIDATES_AGAIN = 30  # where the same documents are searched again, in much the same words
_PROMISING, _PROMISING_LEAD = 0.45, 0.7  # of a question's words, or a search's. Under that, one in twenty is relevant
_READ_ANYWAY, _READ_ANYWAY_LATER = 10, 2  # for each question, in the first round and in others
_SAME_SOURCE = 0.25  # what each better passage of its source costs a passage, in logits
_SECOND_LOOKS = 2  # passages that are read sentence by sentence, before a question is given up
_BROAD_TRUST = 0.25  # in the cross-encoder, on a broad question
_DIRECT = 6.5  # above this logit, a passage from any other source answers a broad question in so many words
_READ_ON = 4  # of the best passages, the rest of whose paragraphs is read too
_OF_ITS_PARAGRAPH = 0.8  # how far a passage rises towards the best one of its paragraph
_NEARLY = 3.0  # how far the best passages may fall short, to be shown as the nearest; off-topic ones fall further
_ON_A_CLAIM = 0.25  # in place of `_ON_TOPIC`: a claim has more words, and evidence against it has others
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
    return first.source_id == second.source_id and gap <= SURROUNDINGS


def passage_key(question: int, hit: Hit | Passage) -> str:
    return f"{question}:{hit.source_id}:{hit.start}"


@dataclass(frozen=True)
class Ranker:
    asked: Questions
    seen: Collection[str]  # keys of the passages that earlier rounds settled
    again: bool = False  # an earlier round has had the best of what these searches can find

    def search(self, lead: Lead) -> list[Hit]:
        hits = self.asked.index.search(lead.text, _HITS_PER_SEARCH + len(self.seen))
        return [hit for hit in hits if passage_key(lead.question, hit) not in self.seen][:_HITS_PER_SEARCH]

    def _passages(self, hits: Sequence[tuple[int, Hit]]) -> list[Passage]:
        """Each scored by what speaks for it before the cross-encoder has read it."""
        sources = self.asked.load({hit.source_id for _, hit in hits})
        passages = []
        for n, hit in hits:
            source, snapshot = sources[hit.source_id]
            block, aspect = snapshot.block_at(hit.start), self.asked.aspects[n]
            # As one line, with every offset kept.
            text = snapshot.text[hit.start : hit.end].replace("\n", " ")
            merit = merits.of_place(snapshot, hit.start, aspect, broad=bool(self.asked.devoted[n]))
            if devoted := self.asked.devoted[n]:
                behind = min(devoted.get(source.id, 99), 1.5 if merits.is_headed(block, aspect) else 99)
                merit += merits.of_cues(text, aspect) + max(-2.0, _DEVOTED - behind)
            merit -= 2.0 * (has_lapsed(source) and not aspect.wants_history)
            if (
                not self.asked.strict
            ):  # a language model sees the heading and the standing, and may want the alternatives
                merit = max(merit, merit / 3)
            if not merits.is_back_matter(block):
                context = context_of(source.title, block)
                passages.append(Passage(**hit._asdict(), text=text, context=context, question=n, score=merit))
        return passages

    def _prominent(self, n: int) -> list[Hit]:
        """What a reader who skims the devoted sources would stop at."""
        hits = [
            Hit(name, *span)
            for name, (_, snapshot) in self.asked.load(self.asked.devoted[n].keys()).items()
            for span in snapshot.passages()
        ]
        passages = self._passages([(n, hit) for hit in hits if passage_key(n, hit) not in self.seen])
        best = sorted(passages, key=lambda passage: -passage.score)[:_HITS_PER_SEARCH]
        return [Hit(passage.source_id, passage.start, passage.end) for passage in best]

    def score(self, found: Sequence[tuple[Lead, list[Hit]]]) -> list[Passage]:
        """Score the hits that the searches most agree on. Best first."""
        lists = [(lead.question, hits, 1.0 if lead.purpose == "explore" else 0.4) for lead, hits in found]
        lists += [(n, self._prominent(n), len(found)) for n, devoted in enumerate(self.asked.devoted) if devoted]
        votes = [Counter[Hit]() for _ in self.asked.texts]
        for n, hits, weight in lists:
            for rank, hit in enumerate(hits):
                votes[n][hit] += round(weight * 1e6 / (rank + 5))
        turns = zip_longest(*([(n, hit) for hit, _ in tally.most_common()] for n, tally in enumerate(votes)))
        most = (_CANDIDATES_AGAIN if self.again else _CANDIDATES) + 20 * (len(votes) - 1)
        chosen = [entry for turn in turns for entry in turn if entry]
        if self.asked.strict and not self.seen:  # with nobody to reword the question, the answer may be in other words
            passages = self._passages(chosen[:most])
        else:
            passages = self._promising(self._passages(chosen[: 2 * most]), [lead for lead, _ in found])[:most]
        logits = self._read(passages)
        passages += (rest := self._rest_of_paragraphs(passages, logits))
        logits = self._by_paragraph(passages, [*logits, *self._read(rest)])
        scored = list(map(self._scored, passages, logits))
        for n in range(len(self.asked.texts)):
            own = sorted((i for i, p in enumerate(scored) if p.question == n), key=lambda i: -scored[i].score)
            if own and scored[own[0]].score < RELEVANT and self._is_worth_a_second_look(n):
                for i in own[:_SECOND_LOOKS]:
                    scored[i] = self._scored(passages[i], max(logits[i], self._best_sentence(passages[i])))
                if (
                    self.asked.strict
                    and not self.asked.aspects[n].claim
                    and all(scored[i].score < RELEVANT for i in own)
                ):
                    for i in (i for i in own[:_SECOND_LOOKS] if scored[i].score >= RELEVANT - _NEARLY):
                        scored[i] = scored[i].model_copy(update={"score": RELEVANT})
        return sorted(scored, key=lambda passage: -passage.score)

    def _promising(self, passages: Sequence[Passage], leads: Sequence[Lead]) -> list[Passage]:
        """Those with enough of the words of their question, or of a search for it. Few others are ever relevant."""
        turns, kept = Counter[int](), []
        for passage in passages:
            n, text = passage.question, f"{passage.context} {passage.text}"
            turns[n] += 1
            searches = (lead.text for lead in leads if lead.question == n)
            if (
                turns[n] <= (_READ_ANYWAY_LATER if self.seen else _READ_ANYWAY * (1 + bool(self.asked.devoted[n])))
                or (self.asked.aspects[n].claim and self.asked.share_around(passage) >= _ON_A_CLAIM)
                or not (is_english(self.asked.texts[n]) and is_english(passage.text))
                or self.asked.index.share(self.asked.aspects[n].topic, text) >= _PROMISING
                or any(self.asked.index.share(search, text) >= _PROMISING_LEAD for search in searches)
            ):
                kept.append(passage)
        return kept

    def _read(self, passages: Sequence[Passage]) -> list[float]:
        return self.asked.logits([(p.question, p.context, p.text, self.asked.around(p)) for p in passages])

    def _paragraph(self, passage: Passage) -> tuple[int, str, Block]:
        snapshot = self.asked.load([passage.source_id])[passage.source_id][1]
        return passage.question, passage.source_id, snapshot.block_at(passage.start)

    def _rest_of_paragraphs(self, passages: Sequence[Passage], logits: Sequence[float]) -> list[Passage]:
        """A long paragraph is cut in pieces. The one that names the subject is often not the one with the result."""
        had, hits = {passage_key(p.question, p) for p in passages}.union(self.seen), []
        ranked = [p for _, p in sorted(zip(logits, passages, strict=True), key=lambda entry: -entry[0])]
        for n in range(len(self.asked.texts)):
            best = [p for p in ranked if p.question == n and self.asked.is_pointed(p)][:_READ_ON]
            for _, name, block in dict.fromkeys(map(self._paragraph, best)):
                spans = self.asked.load([name])[name][1].passages() if block.end - block.start > PASSAGE_CHARS else ()
                hits += [(n, Hit(name, *span)) for span in spans if block.start <= span[0] < block.end]
        near = [(n, hit) for n, hit in hits if any(_adjoins(hit, p) for p in ranked if p.question == n)]
        return self._passages([(n, hit) for n, hit in near if passage_key(n, hit) not in had])

    def _by_paragraph(self, passages: Sequence[Passage], logits: Sequence[float]) -> list[float]:
        paragraphs, raised = list(map(self._paragraph, passages)), []
        for passage, paragraph, logit in zip(passages, paragraphs, logits, strict=True):
            beside = zip(passages, paragraphs, logits, strict=True)
            best = max(other for p, its, other in beside if its == paragraph and _adjoins(p, passage))
            raised.append(logit + _OF_ITS_PARAGRAPH * (best - logit) * self.asked.is_pointed(passage))
        return raised

    def _is_worth_a_second_look(self, n: int) -> bool:
        """Not in later rounds, which find nothing because the answers have been taken."""
        return not self.seen and not self.asked.devoted[n] and is_english(self.asked.texts[n])

    def _best_sentence(self, passage: Passage) -> float:
        """The cross-encoder overlooks an answer that a passage gives in passing."""
        return max(
            self.asked.logits([(passage.question, "", passage.text[a:b], "") for a, b in sentences(passage.text)])
        )

    def _scored(self, passage: Passage, logit: float) -> Passage:
        aspect, devoted = self.asked.aspects[passage.question], self.asked.devoted[passage.question]
        if aspect.claim and is_english(passage.text):
            logit += STATED - 16 * max(0.0, _ON_A_CLAIM - self.asked.share_around(passage))
        elif (
            self.asked.strict
            and passage.source_id not in devoted
            and is_english(aspect.text)
            and is_english(passage.text)
        ):
            logit -= 16 * max(
                0.0, _ON_TOPIC - self.asked.index.share(aspect.topic, f"{passage.context} {passage.text}")
            )
        logit -= 8 * (self.asked.strict and _is_on_another_version(f"{passage.context} {passage.text}", aspect.text))
        # A good place never makes up for being irrelevant, unless the whole source is about the subject.
        merit = passage.score if logit >= RELEVANT or passage.source_id in devoted else min(0.0, passage.score)
        return passage.model_copy(update={"score": round(merit + _trusted(logit, passage.source_id, devoted), 3)})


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
