"""A search, in the terms of services that want every word to match."""

import re
from datetime import UTC, date, datetime

from nightdesk.domain.words import keywords, words
from nightdesk.errors import Failed

# How a question is put, which the documents that answer it need not repeat.
_FRAMING = frozenset(
    """best better compare compared current currently evidence explain good known latest main people really recent say
    says think use used using versus vs""".split()
)
_SIGNED = re.compile(r"\b([A-Za-z]+(?:\+\+|#))(?![A-Za-z])")  # C++ and C# are not C


def terms(text: str, most: int) -> list[str]:
    """A few keywords in their order, names first to be kept. None holds an operator, a quote or a field's prefix."""
    parts = _SIGNED.split(re.sub(r"['’]s\b", "", text))
    found = [word for n, part in enumerate(parts) for word in ([part] if n % 2 else keywords(part))]
    found = [word for word in found if word.lower() not in _FRAMING] or found or words(text.lower())
    if not found:
        raise Failed(f"the query {text!r} has no words")
    distinct = list({word.lower(): word for word in found}.values())
    kept = sorted(distinct, key=lambda word: word == word.lower())[:most]
    return [word for word in distinct if word in kept]


def seconds(since: date) -> int:
    return int(datetime(since.year, since.month, since.day, tzinfo=UTC).timestamp())


def today() -> date:
    """The end of a range, for services that take no start without one."""
    return datetime.now(UTC).date()
