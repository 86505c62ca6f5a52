"""A specialist's questions, and how well a text answers each.

The cross-encoder reads only English. In other languages, the terms that a passage shares with the question decide.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from nightdesk.analysts.aspects import Aspect
from nightdesk.checks.selection import Relevance
from nightdesk.domain.likeness import Likeness
from nightdesk.domain.source import Passage
from nightdesk.domain.words import is_english
from nightdesk.research.subjects import Loader, devoted_sources
from nightdesk.store.index import Index

SURROUNDINGS = 1500  # characters on each side of a passage
_UNREAD = 2.0  # the benefit of the doubt for a passage that only a language model can read
STATED = 3.5  # the cross-encoder learned on questions, and gives a claim's evidence this much less than an answer


@dataclass(frozen=True)
class Questions:
    texts: Sequence[str]
    index: Index
    load: Loader
    relevance: Relevance
    strict: bool  # with no language model to read them, passages must also hold the question's words

    @cached_property
    def aspects(self) -> list[Aspect]:
        return [Aspect(question) for question in self.texts]

    @cached_property
    def _likeness(self) -> list[Likeness]:
        return [Likeness(a.topic if is_english(a.text) else a.text, self.index.scarcity) for a in self.aspects]

    @cached_property
    def devoted(self) -> list[dict[str, float]]:
        """For each question. Empty where it is to be treated as a pointed one."""
        return [devoted_sources(a, self.index, self.load, self.relevance) if a.is_broad else {} for a in self.aspects]

    def is_pointed(self, passage: Passage) -> bool:
        """And one that the cross-encoder can judge."""
        n = passage.question
        return not self.devoted[n] and is_english(self.texts[n]) and is_english(passage.text)

    def around(self, passage: Passage) -> str:
        text = self.load([passage.source_id])[passage.source_id][1].text
        return text[max(0, passage.start - SURROUNDINGS) : passage.end + SURROUNDINGS]

    def share_around(self, passage: Passage) -> float:
        return self.index.share(self.aspects[passage.question].topic, f"{passage.context} {self.around(passage)}")

    def logits(self, entries: Sequence[tuple[int, str, str, str]]) -> list[float]:
        """For each (question, context, text, surroundings). The English model reads only English pairs."""
        pairs = [
            [(wording, f"{context}: {text}" if context else text) for wording in self.aspects[n].wordings]
            if is_english(self.texts[n]) and is_english(text)
            else []
            for n, context, text, _ in entries
        ]
        logits = iter(self.relevance([pair for group in pairs for pair in group]))
        doubt = 0.0 if self.strict else _UNREAD
        return [
            max(next(logits) for _ in group) if group else self._likeness[n].logit(f"{context} {text}", around) + doubt
            for group, (n, context, text, around) in zip(pairs, entries, strict=True)
        ]
