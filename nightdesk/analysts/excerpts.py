"""Which sentences of a passage can be quoted alone, and what speaks for each besides its relevance.

Merits are in the ranker's units, logits, where a point is a noticeable difference.
"""

import re
from typing import NamedTuple

from nightdesk.analysts.aspects import Aspect
from nightdesk.domain.figures import has_measurement
from nightdesk.domain.source import Block, Source
from nightdesk.domain.words import Span, addresses, count_words, sentences, stems

_LEANS_BACK = re.compile(
    r"(?:(?:This|These|That|Those)\b(?! (?:[A-Z]{2,}|paper|study|document|proposal|article|report|page)\b)"
    r"|It\b(?! (?:is|was|would be) \w+ (?:to|that)\b)|(?:They|Their|Its|He|She|His|Her|Such|Both|However|But|And|Or"
    r"|So|Thus|Hence|Therefore|Instead|Also|Otherwise|Then|Yet|Still|Similarly|Likewise|Furthermore|Moreover"
    r"|Additionally|Consequently|Nevertheless|Conversely|Finally|Second(?:ly)?|Third(?:ly)?|Doing so|As a result"
    r"|As such|In addition|In (?:this|that|these|other|contrast|particular)|For (?:example|instance|this|these|that)"
    r"|On the other hand|The (?:latter|former|same|other)|Because of this|With (?:this|that)|Here|Again|Another)\b)"
)
_QUALIFIES = re.compile(r"(?:However|But|Yet|Nevertheless|Unfortunately|That said)\b")
_POINTS_ELSEWHERE = re.compile(
    r"\b(?:the following|as follows|(?:see|shown|described|discussed|listed|mentioned|table|example|section)s? "
    r"(?:\w+ )?(?:above|below)|the above|this (?:section|example|table|figure))\b|^See\b",
    re.IGNORECASE,
)
_WHOLE = re.compile(r"[.!。！][\"”’)\]]*$")
_INTENT = re.compile(
    r"\b(?:propos\w+|targets?|goals?|aims?|expect\w*|hop\w+|plans?|planned|forecast\w*|predict\w*|should)\b", re.I
)
_OBSERVED = re.compile(r"\b(?:measur\w+|observ\w+|currently|found|showed|recorded|benchmarks?)\b", re.IGNORECASE)
_SET_ASIDE = re.compile(r"\b(?:rejected|alternatives?|deferred|postponed|open (?:issues|questions))\b", re.I)
_BACK_MATTER = re.compile(
    r"(?:^|› )(?:\d+\.? )?(?:references|bibliography|acknowledge?ments?|copyright|footnotes|see also|external links"
    r"|further reading|change history)$",
    re.IGNORECASE,
)
_LAPSED = re.compile(r"rejected|withdrawn|superseded|deprecated|obsolete|retracted|april fool", re.IGNORECASE)
_LONGEST = 90  # words


class Window(NamedTuple):
    core: Span  # the sentence that is ranked
    span: Span  # with the neighbours that it can't be read without


def windows(text: str) -> list[Window]:
    spans = sentences(text)
    found = []
    for n, core in enumerate(spans):
        first = last = n
        while first and _LEANS_BACK.match(text, spans[first][0]):
            if count_words(text[spans[first - 1][0] : core[1]]) > _LONGEST:
                break
            first -= 1
        if n + 1 < len(spans):
            following = text[slice(*spans[n + 1])]
            room = count_words(text[spans[first][0] : spans[n + 1][1]]) <= _LONGEST
            needed = _QUALIFIES.match(following) or count_words(text[spans[first][0] : core[1]]) < 12
            last += bool(room and needed and _WHOLE.search(following))
        found.append(Window(core, (spans[first][0], spans[last][1])))
    return found


def is_back_matter(block: Block) -> bool:
    return bool(_BACK_MATTER.search(block.heading))


def form(text: str, block: Block) -> float:
    """Zero for a quote that reads as it stands, and less for each way in which it doesn't."""
    labelled = block.kind in ("row", "field")
    prose = sum(c.isalpha() or c in " ,." for c in text) / len(text)
    faults = [
        (2.5, _LEANS_BACK.match(text)),
        (3.0, _POINTS_ELSEWHERE.search(text)),
        (5.0, text.endswith((":", "?", ","))),
        (2.0, not _WHOLE.search(text)),
        (2.5, not labelled and re.match(r"[a-z]+ |[^\w\"“]", text)),
        (3.0, not labelled and count_words(text) < 7),
        (2.0, count_words(text) > _LONGEST),
        (2.0, not labelled and prose < 0.8),
        (2.0, text.count("(") != text.count(")") or text.count('"') % 2),
        (3.0, addresses(text)),
    ]
    return -sum(weight for weight, present in faults if present)


def fit(text: str, block: Block, source: Source, aspect: Aspect) -> float:
    """How well a quote suits the kind of answer that is wanted."""
    merit = 0.0
    for facet in aspect.facets:
        signs = len(stems(text) & stems(" ".join(facet.answers)))
        under_heading = stems(block.heading) & stems(" ".join(facet.headings))
        merit += (-1.5, 1.0, 1.5)[min(signs, 2)] + bool(under_heading)
    if aspect.wants_amount:
        merit += 2.0 if has_measurement(text) else -2.0
        if not _INTENT.search(aspect.text):  # asked what is, not what is wished for
            merit += 1.0 * bool(_OBSERVED.search(text)) - 3.0 * bool(_INTENT.search(text))
    if block.kind == "field":
        merit += 3.0 if stems(text.partition(":")[0]) & stems(aspect.text) else -4.0
    if not _SET_ASIDE.search(aspect.text):
        merit -= 2.0 * bool(_SET_ASIDE.search(block.heading)) + 1.0 * bool(_LAPSED.search(source.standing))
    return merit
