"""Find in the passages the words that a claim rests on."""

from collections.abc import Sequence

from rapidfuzz import fuzz

from nightdesk.domain.claim import Proposal
from nightdesk.domain.source import Passage
from nightdesk.domain.words import Span, clean, coverage, sentences

# One character for one, so that offsets survive.
_FOLD = str.maketrans("“”„‘’–—‑", '"""\'\'---')
_CLOSE_COPY = 85
_SAME_WORDS = 0.5


def _folded(text: str) -> str:
    if text.isascii():
        return text.translate(_FOLD).lower()
    return "".join(c if len(c.lower()) > 1 else c.lower() for c in text.translate(_FOLD))


def _copied(quote: str, text: str) -> tuple[float, Span]:
    """Where `text` holds `quote` or a close copy, widened to whole sentences so no qualifier is cut off."""
    match = fuzz.partial_ratio_alignment(_folded(clean(quote)), _folded(text), score_cutoff=_CLOSE_COPY)
    if match is None or len(quote) < 8 or len(text) < len(quote) / 2:
        return 0, (0, 0)
    slack = 0 if match.score == 100 else 3  # a loose match can spill into the next sentence
    touched = [(a, b) for a, b in sentences(text) if a < match.dest_end - slack and b > match.dest_start + slack]
    return (match.score, (touched[0][0], touched[-1][1])) if touched else (0, (0, 0))


def _reworded(claim: str, text: str) -> tuple[float, Span]:
    """The sentence, or pair of sentences, of `text` that has most of the claim's words."""
    spans = sentences(text)
    windows = [(1.0, span) for span in spans]
    windows += [(0.9, (spans[i][0], spans[i + 1][1])) for i in range(len(spans) - 1)]
    share, span = max(((w * coverage(claim, text[a:b]), (a, b)) for w, (a, b) in windows), default=(0, (0, 0)))
    return (share, span) if share >= _SAME_WORDS else (0, (0, 0))


def locate(proposal: Proposal, passages: Sequence[Passage]) -> tuple[Passage, Span] | None:
    """The passage and the span of its snapshot. The proposal's pointer only breaks ties."""
    for search, wanted in ((_copied, proposal.quote), (_reworded, proposal.text)):
        found = [(*search(wanted, passage.text), n) for n, passage in enumerate(passages)]
        if found := [entry for entry in found if entry[0]]:
            _, (start, end), n = max(found, key=lambda entry: (entry[0], entry[2] == proposal.passage))
            return passages[n], (passages[n].start + start, passages[n].start + end)
    return None
