"""What speaks for a passage or a quote besides its relevance.

Merits are in the ranker's units, logits, where a point is a noticeable difference.
"""

import math
import re
from collections.abc import Sequence

from nightdesk.analysts.aspects import Aspect
from nightdesk.domain.figures import has_measurement
from nightdesk.domain.source import Block, Snapshot
from nightdesk.domain.words import coverage, stems

_INTENT = re.compile(
    r"\b(?:propos\w+|targets?|goals?|aims?|expect\w*|hop\w+|plans?|planned|forecast\w*|predict\w*|should)\b", re.I
)
_OBSERVED = re.compile(r"\b(?:measur\w+|observ\w+|currently|found|showed|recorded|benchmarks?)\b", re.IGNORECASE)
_REPORTS = re.compile(
    r"\b(?:we (?:\w+ )?(?:show|found|find|demonstrate|report|observe|identif)|conclu|significantly|P ?[<=]"
    r"|(?:results?|findings|data) (?:show|indicate|suggest|demonstrate))",
    re.IGNORECASE,
)
_SET_ASIDE = re.compile(
    r"\b(?:rejected \w+|alternat\w+|(?:deferred|postponed) (?:ideas|features)|open (?:issues|questions)"
    r"|related work|prior (?:art|discussions?)|future (?:work|\w+)|why not)\b",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    r"\b(?:appendix|examples?|style guide|history|how to teach|reference implementation)\b", re.IGNORECASE
)
_MECHANICS = re.compile(r"(?:\d+\.? )?(?:specification|implementation|methods?|installation)\b", re.IGNORECASE)
_BACK_MATTER = re.compile(
    r"(?:^|› )(?:\d+\.? )?(?:references|bibliography|acknowledge?ments?|copyright|footnotes|see also|external links"
    r"|further reading|change history)$",
    re.IGNORECASE,
)
_DEFINES = re.compile(
    r"((?:\S+ ){1,6}?)(?:is an?|is the|are|means|represents?|consists? of|takes?|evaluates?|allows?|lets?)\b"
)
_PROSE = ("paragraph", "item", "row")


def is_back_matter(block: Block) -> bool:
    return bool(_BACK_MATTER.search(block.heading))


def is_headed(block: Block, aspect: Aspect) -> bool:
    """Whether the block's own heading is made of the subject's words."""
    return coverage(block.heading.rpartition(" › ")[2], aspect.topic) >= 0.75


def of_place(snapshot: Snapshot, offset: int, aspect: Aspect, *, broad: bool) -> float:
    """Sections open with their point, and ideas that were set aside are not what a document says."""
    index = snapshot.index_at(offset)
    block = snapshot.blocks[index]
    *above, heading = block.heading.split(" › ")
    earlier = snapshot.blocks[max(0, index - 6) : index]
    opening = (1.0, 0.5, 0.0)[min(2, sum(b.heading == block.heading and b.kind in _PROSE for b in earlier))]
    mentioned = coverage(heading, aspect.text) >= 0.75  # the question has the heading's words
    named = mentioned and coverage(aspect.topic, heading) >= 0.5  # and few others
    merit = (-9.0 if broad else -4.5) * bool(
        _SET_ASIDE.search(block.heading) and not (mentioned or _SET_ASIDE.search(aspect.text))
    )
    signs = stems(" ".join(word for facet in aspect.facets for word in facet.headings))
    # What comes before any heading is the document's own summary.
    here, over = bool(signs & stems(heading or "abstract")), bool(signs & stems(" ".join(above)))
    if not broad:
        return merit + (2.0 if here else 1.0 * over) + 0.5 * opening + named * (2.0 + 2.0 * opening)
    merit += (2.5 if here else 2.0 * over) + 1.5 * opening - 0.5 * len(above)
    # How a thing is built is rarely why it is wanted, or what it costs.
    merit -= 2.0 * bool(_MECHANICS.match(block.heading) and not (here or aspect.wants("overview")))
    return merit - 2.0 * bool(_ASIDE.search(block.heading) and not here) - 4.0 * (block.kind in ("row", "field"))


def of_cues(text: str, aspect: Aspect) -> float:
    """Whether `text` has the words in which the wanted kind of answer is given."""
    counts = [len(stems(text) & stems(" ".join(facet.answers))) for facet in aspect.facets if facet.answers]
    return (-1.5, 1.0, 1.5)[min(max(counts), 2)] if counts else 0.0


def of_entailment(probabilities: Sequence[float]) -> float:
    """From the probabilities that a quote entails each of an aspect's statements."""
    return 7 * math.sqrt(sum(probabilities) / len(probabilities)) - 5


def of_kind(text: str, block: Block, aspect: Aspect) -> float:
    """An amount or a definition where one is asked for, a result for a claim, and a labelled line for its label."""
    merit = 1.0 * bool(aspect.claim and _REPORTS.search(text))
    if aspect.wants_amount:
        merit += 2.0 if has_measurement(text) else -2.0
        if not _INTENT.search(aspect.text):  # asked what is, not what is wished for
            merit += 1.0 * bool(_OBSERVED.search(text)) - 3.0 * bool(_INTENT.search(text))
    if aspect.wants("overview") and (subject := _DEFINES.match(text)):
        merit += 2.0 * (coverage(aspect.topic, subject[1]) >= 0.6)
    if block.kind == "field":
        merit += 3.0 if stems(text.partition(":")[0]) & stems(aspect.text) else -4.0
    return merit
