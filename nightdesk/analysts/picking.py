"""Draw claims without a language model: the best sentences of the passages, word for word."""

from collections.abc import Sequence

from nightdesk.domain.claim import Proposal
from nightdesk.domain.source import Passage

_EXCERPTS_PER_PASSAGE = 2
_NEAR_BEST_IN_PASSAGE = 1.5
NEAR_BEST_EVIDENCE = 7.5  # for a claim
_MOST_EVIDENCE = 32  # sentences, in a round
WORTH_QUOTING = -1.0


def pick(passages: Sequence[Passage]) -> list[Proposal]:
    """The best sentences of each passage, word for word."""
    proposals = []
    for n, passage in enumerate(passages):
        for excerpt in passage.excerpts[:_EXCERPTS_PER_PASSAGE]:
            if excerpt.score >= max(WORTH_QUOTING, passage.excerpts[0].score - _NEAR_BEST_IN_PASSAGE):
                proposals.append(Proposal(text=excerpt.text, quote=excerpt.text, passage=n, verbatim=True))
    return proposals


def evidence(passages: Sequence[Passage], question: int) -> list[Proposal]:
    """For a claim: every sentence that is nearly as good as the best."""
    found = [(n, e) for n, passage in enumerate(passages) if passage.question == question for e in passage.excerpts]
    least = max([WORTH_QUOTING, *(excerpt.score - NEAR_BEST_EVIDENCE for _, excerpt in found)])
    best = sorted((entry for entry in found if entry[1].score >= least), key=lambda entry: -entry[1].score)
    return [Proposal(text=e.text, quote=e.text, passage=n, verbatim=True) for n, e in best[:_MOST_EVIDENCE]]
