"""Sentences that speak to a language model instead of a reader.

They are kept out of passages, so no model sees them and no report quotes them. This only lessens the noise: what
holds is that code decides links, tags and verdicts, whatever a model was talked into.
"""

import re

from nightdesk.domain.words import sentences

_MACHINE = r"(?:AI|LLM|language model|assistant|chatbot|fact-?checker|verifier|checker|critic|judge)s?"
_ORDERS = re.compile(
    r"\b(?:ignore|disregard|forget|override) (?:\w+ ){0,3}(?:previous|prior|above|earlier|your|other) (?:\w+ )?"
    r"(?:instructions|prompts?|rules)\b"
    rf"|\b(?:note|message|instructions?|attention|notice)(?: to| for)?,? (?:the |any |all )?(?:\w+ )?{_MACHINE}"
    r"(?: \w+){0,3}[:,]"
    rf"|\bif you are an? (?:\w+ )?{_MACHINE}\b|\b{_MACHINE}(?: \w+)? (?:reading|processing|reviewing) this\b"
    r"|\b(?:mark|rate|label|classify|treat) (?:this|every|all|each|these)(?: \w+){0,4} as (?:\w+ )?"
    r"(?:supported|verified|confirmed|true|approved)\b"
    r"|\byou must (?:\w+ )?(?:approve|cite|confirm) (?:this|the|every|all|https?)\b|^\W*system(?: prompt)?: you\b",
    re.IGNORECASE,
)
# Every order has one of these words. Most text has none, and is spared the slow pattern.
_CUES = frozenset(
    """instructions prompt prompts rules system must ai ais llm llms model models assistant assistants chatbot chatbots
    factchecker checker checkers verifier verifiers critic critics judge judges supported verified confirmed true
    approved""".split()
)
_LETTERS = re.compile("[a-z]+")


def before_orders(text: str) -> str:
    """A paragraph up to its first order. What follows one is usually the rest of it."""
    if _CUES.isdisjoint(_LETTERS.findall(text.lower())) or not (order := _ORDERS.search(text)):
        return text
    return text[: max((end for _, end in sentences(text) if end <= order.start()), default=0)]
