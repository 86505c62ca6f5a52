"""A person's feedback, as something to research."""

import re

from nightdesk.domain.patterns import pattern
from nightdesk.domain.words import keywords, stems

_ABOUT_THE_WORK = pattern(
    r"^(?:please |also |there(?: is|'s) |i (?:want|need) |we (?:want|need) |it needs |needs? )*"
    r"(?:(?:not enough|too little|nothing|(?:say |add )?more)(?: details?)? (?:on|about)"
    r"|add|cover|include|look (?:at|into)|focus on|what about) ",
    re.IGNORECASE,
)
_MOST_NAMES = 4


def follow_up(question: str, feedback: str) -> str:
    """ "Not enough on costs" is about costs, and about the question's subject, which it may leave unsaid."""
    point = _ABOUT_THE_WORK.sub("", feedback.strip())[:300]
    words = keywords(question)
    names = [word for word in words if not word.islower() and not question.startswith(word)]
    subject = " ".join(names[:_MOST_NAMES] or words[-2:])
    said = point if stems(subject) & stems(point) or not subject else f"{subject}: {point.rstrip('.')}"
    return said[0].upper() + said[1:]
