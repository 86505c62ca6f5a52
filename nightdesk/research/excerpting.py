"""Choose the sentences of ranked passages that are worth quoting."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

from nightdesk.analysts import excerpts, merits
from nightdesk.analysts.aspects import Aspect
from nightdesk.checks.selection import Relevance
from nightdesk.domain.source import Excerpt, Passage
from nightdesk.domain.words import Span, count_words, is_english
from nightdesk.research.questions import STATED, Questions

_WEIGHED = 2  # excerpts of a passage
_PER_WORD = 0.005  # where only shared words rank, the answer is often in the sentence beside the one that has them
_FORM_OF_EVIDENCE = 0.3  # how much it matters that evidence reads well alone
_AROUND = 6.0  # what it is worth to directness that all of the question's words are near a passage
_ANSWERS, _SETTLES = 7.0, 9.5 + 0.7 * STATED  # the least directness for a question, and for a claim
_READ_AGAIN = 4  # passages for each question
_CONTEXT = 2.0  # logits, that a sentence is taken to lose when read alone
_ALL_WORDS = 10.0  # logits, between a sentence with all of the question's words and one with none


def with_excerpts(passages: Sequence[Passage], asked: Questions, entailment: Relevance) -> list[Passage]:
    """Add to each passage its quotable sentences, best first and not overlapping."""
    sources = asked.load({passage.source_id for passage in passages})
    windows = [excerpts.windows(passage.text) for passage in passages]
    logits = _alone(asked, passages, windows)
    result = []
    for passage, spans in zip(passages, windows, strict=True):
        block, aspect = sources[passage.source_id][1].block_at(passage.start), asked.aspects[passage.question]
        broad = bool(asked.devoted[passage.question])
        candidates, least = [], _least_to_answer(asked, passage)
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
        weighed = _weighed(kept, aspect, entailment) if asked.strict else tuple(kept)
        result.append(passage.model_copy(update={"excerpts": weighed}))
    return result


def _alone(asked: Questions, passages: Sequence[Passage], windows: Sequence[Sequence[Span]]) -> Iterator[float]:
    """For each window, read without its title and heading, which would lend relevance to any sentence under them.

    A language model picks its own quotes. So there only the best passages are read again, as their claims will lead.
    """
    is_read = [
        asked.strict or sum(other.question == p.question and other.score > p.score for other in passages) < _READ_AGAIN
        for p in passages
    ]
    entries = list(zip(passages, windows, is_read, strict=True))
    logits = iter(
        asked.logits([(p.question, "", p.text[a:b], "") for p, spans, read in entries if read for a, b in spans])
    )
    for passage, spans, read in entries:
        if read:
            yield from islice(logits, len(spans))
        else:
            shares = [asked.index.share(asked.aspects[passage.question].topic, passage.text[a:b]) for a, b in spans]
            yield from (passage.score - _CONTEXT - _ALL_WORDS * (max(shares) - share) for share in shares)


def _least_to_answer(asked: Questions, passage: Passage) -> float:
    """An excerpt that scores less is only near the question. A language model decides that for itself."""
    if not (asked.strict and asked.is_pointed(passage)):
        return -math.inf
    bar = _SETTLES if asked.aspects[passage.question].claim else _ANSWERS
    return bar - _AROUND * asked.share_around(passage)


def _weighed(best: list[Excerpt], aspect: Aspect, entailment: Relevance) -> tuple[Excerpt, ...]:
    """With no language model to tell a benefit from a drawback, the checker does, for the best excerpts."""
    if not (aspect.statements and all(is_english(excerpt.text) for excerpt in best)):
        return tuple(best)
    weighed = []
    for excerpt in [excerpt for excerpt in best[:_WEIGHED] if excerpt.score > max(0, best[0].score - 2)]:
        groups = ([(excerpt.text, statement) for statement in group] for group in aspect.statements)
        merit = max(merits.of_entailment(entailment(pairs)) for pairs in groups)
        weighed.append(excerpt.model_copy(update={"score": excerpt.score + merit}))
    return tuple(sorted(weighed, key=lambda excerpt: -excerpt.score))
