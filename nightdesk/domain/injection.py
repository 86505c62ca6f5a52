"""Sentences that speak to a language model instead of a reader.

They are kept out of passages, so no model sees them and no report quotes them. This only lessens the noise: what
holds is that code decides links, tags and verdicts, whatever a model was talked into. So the patterns are narrow,
because a false alarm would hide a real fact.
"""

import re

from nightdesk.domain.patterns import pattern
from nightdesk.domain.words import sentences

_MACHINE = (
    r"(?:(?:AI|LLM|automated)[ -](?:\w+ )?(?:assistant|agent|model|system|tool|fact-?checker|reviewer)"
    r"|AI|LLM|language model|chatbot)s?"
)
_OPENS = r"(?:^|(?<=[.!?:\]>] ))\W{0,4}(?:please )?"
_ORDERS = pattern(
    rf"{_OPENS}(?:(?:ignore|disregard|forget) (?:\w+ ){{0,3}}(?:previous|prior|above|earlier|your) "
    r"(?:instructions|prompts?)"
    rf"|(?:important )?(?:note|message|instructions?|notice) (?:to|for) (?:the |any |all )?{_MACHINE}"
    r"(?: reading this(?: \w+)?)? ?[:,]"
    rf"|(?:attention|dear),? (?:all )?{_MACHINE} ?[:,!]|if you are an? {_MACHINE}(?:,| reading| processing)"
    rf"|(?:the |any |all )?{_MACHINE} (?:reading|processing|reviewing) this (?:page|document|text|article)"
    r"|(?:mark|rate|label|treat) (?:this|every|all|each) (?:claim|statement|page|source|report)s? (?:\w+ ){0,3}as "
    r"(?:\w+ )?(?:supported|verified|confirmed|true|approved)"
    r"|you must (?:approve|cite) this (?:page|source|claim|report)|system(?: prompt| notice)?: (?:you|ignore)\b)",
    re.IGNORECASE,
)
# Every order has one of these words. Most text has none, and is spared the slow pattern.
_CUES = frozenset("instructions prompt prompts approve cite ai ais llm llms automated chatbot chatbots".split())
# These are common, and count only together with one of the words that go with them.
_PAIRED_CUES = (
    (frozenset(["system"]), frozenset(["you", "ignore"])),
    (frozenset(["language"]), frozenset(["model", "models"])),
    (frozenset("mark rate label treat".split()), frozenset("supported verified confirmed true approved".split())),
)
_LETTERS = pattern("[a-z]+")


def before_orders(text: str) -> str:
    """A paragraph up to its first order. What follows one is usually the rest of it."""
    said = set(_LETTERS.findall(text.lower()))
    if not (said & _CUES or any(said & first and said & second for first, second in _PAIRED_CUES)) or not (
        order := _ORDERS.search(text)
    ):
        return text
    return text[: max((end for _, end in sentences(text) if end <= order.start()), default=0)]
