"""How nightdesk's own files begin. Whatever begins so is never taken for evidence."""

import re

from nightdesk.domain.patterns import pattern
from nightdesk.domain.source import Snapshot

# What a report says of itself under its title.
EXTRACTED = "An extractive evidence brief: passages quoted word for word, chosen without a language model."
WRITTEN = "Written by a language model. Each finding was checked against the passage that it cites."
QUOTED = "Passages quoted word for word."
SURVEYED = "A survey: each value was located in the passage that it cites. An empty cell is never a guess."
FITTED = "Fitted by code. No language model took part."
NOTES = "Working notes. Unlike the report, they include text that failed its checks."
# The first line of a PDF or a DOCX, before the run's id. A PDF's text keeps too little of its shape for the rest.
MASTHEAD = "A nightdesk report · run"
_OPENING = pattern(
    "|".join(map(re.escape, (EXTRACTED, WRITTEN, QUOTED, SURVEYED, FITTED, NOTES, MASTHEAD)))
    + r"|Recipe .{1,200}, \w+ depth\. Brief [0-9a-f]{64}\.|Digest of \S*\d{8}-\d{6}-[0-9a-f]{6}$"
)
_HEADERS = ("entity | field | value | state | verdict | tag", "claim | tag | verdict | source | quote")
_REVIEWS = {"Fact-check: ": "Trust score|No trust score|that a source could bear out", "Critique: ": "Red team: "}


def is_ours(snapshot: Snapshot) -> bool:
    opening = (snapshot.text[block.start : block.end] for block in snapshot.blocks[:3])
    signs = [sign for title, sign in _REVIEWS.items() if snapshot.text.startswith(title)]
    return (
        any(map(_OPENING.match, opening))
        or any(block.kind == "note" and block.header.startswith(_HEADERS) for block in snapshot.blocks)
        or any(re.search(sign, snapshot.text[:3000]) for sign in signs)
    )
