"""Which sentences of a passage can be quoted alone."""

import re

from nightdesk.domain.figures import has_measurement
from nightdesk.domain.languages import MARKS
from nightdesk.domain.source import Block
from nightdesk.domain.words import Span, addresses, count_words, is_english, sentences

_ITSELF = r"(?:[A-Z]{2,}|paper|study|document|proposal|article|report|page|post|guide|chapter)\b"
_LEANS_BACK = re.compile(
    rf"(?:(?:This|These|That|Those|(?:[\w']+,? ){{1,3}}(?:this|these|both|they|them))\b(?! {_ITSELF})"
    r"|The (?:two|issue was|problem was)"
    r"|It\b(?! (?:is|was|would be) \w+ (?:to|that)\b)|(?:They|Their|Its|He|She|His|Her|Such|Both|However|But|And|Or"
    r"|So|Thus|Hence|Therefore|Instead|Also|Otherwise|Then|Yet|Still|Similarly|Likewise|Furthermore|Moreover"
    r"|Additionally|Consequently|Nevertheless|Conversely|Finally|Second(?:ly)?|Third(?:ly)?|Doing so|As a result"
    r"|As such|In addition|In (?:this|that|these|other|contrast|particular)|For (?:example|instance|this|these|that)"
    r"|On the other hand|The (?:latter|former|same|other)|Because of this|With (?:this|that)|Here|Again|Another)\b)"
)
_LEANS_BACK_ELSEWHERE = re.compile(
    r"(?:Er|Sie|Dies\w*|Da(?:bei|her|durch|nach|zu)|Deshalb|Jedoch|Außerdem|Él|Ella|Esto|Sin embargo|Además|Elle|Cela"
    r"|Cependant|Acest\w*|Aceasta|Totuși|Bu|Ancak|Ayrıca|Он[аио]?|Это|Однако|Αυτ\w+|Ωστόσο|Nó|Họ|Điều này|Tuy nhiên"
    r"|वह|यह|इसके|हालांकि|وهو|وهي|ومع ذلك|لكن)[ ,]|[他她它这這]|其(?!实)|但是|然而|因此|此外|これ|それ|その|しかし"
)
_DANGLES = re.compile(
    rf"[^.:;]*(?:, (?:this|these)\b(?! {_ITSELF})| these \w+| such (?!as|that)| the (?:latter|former))"
)
_ON_ITSELF = re.compile(
    rf"\b[Tt]his {_ITSELF} (?:also )?(?:provides|covers|describes|discusses|addresses|explains|documents|is an?)\b"
    rf"|\b(?:in|of) this {_ITSELF}|\breaders?\b|\bwe (?:may )?say\b|^The \w+ being:"
)
_QUALIFIES = re.compile(r"(?:However|But|Yet|Nevertheless|Unfortunately|That said)\b")
_POINTS_ELSEWHERE = re.compile(
    r"\b(?:the following|as follows|(?:see|shown|described|discussed|noted|listed|mentioned|table|example|section)s? "
    r"(?:\w+ )?(?:above|below)|the above|this (?:section|example|table|figure))\b|^See\b",
    re.IGNORECASE,
)
_WHOLE = re.compile(r"(?:[.!。！।۔։።][\"”“’»」』)）\]]*|[\u0e00-\u0eff][^.]{0,20})$")  # Thai and Lao have no full stop
_PROSE_SIGNS = frozenset(f" ,.，。、،।{MARKS}")
_LIST_BEGUN = re.compile(r":  ")  # two spaces, where a passage joins a list to its lead-in
_NEIGHBOURS = 3  # sentences
_LONGEST, _WHOLE_PASSAGE = 100, 70  # words


def _leans_back(text: str) -> bool:
    return bool((_LEANS_BACK if is_english(text) else _LEANS_BACK_ELSEWHERE).match(text))


def windows(text: str) -> list[Span]:
    """Each sentence with the neighbours that it can't be read without, and a short passage whole."""
    spans = sentences(text)
    found = [(spans[0][0], spans[-1][1])] if spans and count_words(text) <= _WHOLE_PASSAGE else []
    for n, core in enumerate(spans):
        first = last = n
        while first and _leans_back(text[slice(*spans[first])]):
            if count_words(text[spans[first - 1][0] : core[1]]) > _LONGEST:
                break
            first -= 1
        while last + 1 < len(spans):
            following = text[slice(*spans[last + 1])]
            room = count_words(text[spans[first][0] : spans[last + 1][1]]) <= _LONGEST
            so_far = text[spans[first][0] : spans[last][1]]
            in_list = _LIST_BEGUN.search(so_far)
            needed = in_list or _QUALIFIES.match(following) or count_words(so_far) < 12
            if not (room and needed and _WHOLE.search(following)):
                break
            last += 1
        found.append((spans[first][0], spans[last][1]))
    if not is_english(text):  # shared words can't tell which of some neighbours holds the answer
        runs = ((first[0], last[1]) for n, first in enumerate(spans) for last in spans[n + 1 : n + _NEIGHBOURS])
        found += [(start, end) for start, end in runs if count_words(text[start:end]) <= _LONGEST]
    return list(dict.fromkeys(found))


def form(text: str, block: Block) -> float:
    """Zero for a quote that reads as it stands, and a logit or more less for each way in which it doesn't."""
    labelled = block.kind in ("row", "field") or (block.kind == "item" and has_measurement(text))
    prose = sum(c.isalpha() or c in _PROSE_SIGNS for c in text) / len(text)
    faults = [
        (2.5, _leans_back(text)),
        (2.0, _DANGLES.match(text)),
        (4.5, _ON_ITSELF.search(text)),
        (3.0, _POINTS_ELSEWHERE.search(text)),
        (5.0, text.endswith((":", "?", ",", "：", "？", "，", "؟"))),
        (2.0, not _WHOLE.search(text)),
        (2.5, not labelled and re.match(r"[a-z]+ |[^\w\"“„«《「『¡]", text)),
        (3.0, not labelled and count_words(text) < 7),
        (2.0, count_words(text) > _LONGEST),
        (2.0, not labelled and prose < 0.8),
        (2.0, text.count("(") != text.count(")") or text.count('"') % 2),
        (3.0, addresses(text)),
    ]
    return -sum(weight for weight, present in faults if present)
