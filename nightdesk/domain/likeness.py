"""How well a text answers a question, from the terms that they share. It stands in for the English-only ranker."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from nightdesk.domain.terms import Sign, Word, distinct_terms, sought

Scarcity = Callable[[Word | str], float]  # from near 0, in every passage, to 1, in none

# Fitted on the benchmark's tuning half: see docs/languages.md. A word that no passage has weighs 1.
_BAR, _PER_SHARE = 0.52, 10.0  # the share of a question that a text must have, and the logits for all of it
_ENOUGH, _PER_WEIGHT = 1.5, 3.3  # one shared word is often chance, though it be half of a short question
_NEARBY = 0.3  # the credit for what only the surroundings have: a paragraph leaves its subject to the last
_NO_MATCH, _FULL_MATCH = 0.4, 0.9  # shares of a word's grams
_CHARACTER, _LETTER = 0.5, 0.3  # as parts of a word
_ALONE, _SYLLABLE_ALONE = 0.2, 0.4  # the credit for a sign without its neighbours


def _held(part: Word | Sign, present: frozenset[str]) -> float:
    if isinstance(part, Word):
        share = sum(gram in present for gram in part.grams) / len(part.grams)
        return min(1.0, max(0.0, (share - _NO_MATCH) / (_FULL_MATCH - _NO_MATCH)))
    if not part.alone:  # one run of letters is often chance
        return min(1.0, sum(run in present for run in part.runs) / min(2, len(part.runs)))
    if not present.isdisjoint(part.runs):
        return 1.0
    return (_SYLLABLE_ALONE if len(part.alone) > 1 else _ALONE) * (part.alone in present)


@dataclass(frozen=True)
class Likeness:
    question: str
    scarcity: Scarcity

    @cached_property
    def _weights(self) -> dict[Word | Sign, float]:
        return {part: self._weight(part) for part in sought(self.question)}

    def _weight(self, part: Word | Sign) -> float:
        if isinstance(part, Word):
            return self.scarcity(part)
        commonest = min(map(self.scarcity, part.runs))  # the others may straddle two words
        if not part.alone:
            return _LETTER * commonest
        return _CHARACTER * (0.3 * commonest + 0.7 * self.scarcity(part.alone))

    def logit(self, text: str, surroundings: str = "") -> float:
        """Above zero, it more likely answers than not."""
        own, near = distinct_terms(text), distinct_terms(surroundings)
        held = sum(weight * max(_held(p, own), _NEARBY * _held(p, near)) for p, weight in self._weights.items())
        share = held / (sum(self._weights.values()) or 1)
        return _PER_SHARE * (share - _BAR) + _PER_WEIGHT * (min(held, _ENOUGH) - 1)
