"""What changed between two runs, as Markdown."""

from collections.abc import Iterator, Sequence

from nightdesk.domain.changes import CHANGED, Change, Fate, Sighting, in_words, tally
from nightdesk.reports.markup import bullets, counted, inert, link

_TITLES: dict[Fate, str] = {"overturned": "Overturned", "no_longer_supported": "No longer supported", "new": "New"}


def _now(seen: Sighting) -> str:
    return f"“{inert(seen.quote)}” — {link(seen.title, seen.url)}"


def _line(change: Change) -> str:
    """Only what this run read is linked."""
    if change.fate == "new":
        return _now(change.after[0]) + " It is back, after being reported as no longer supported." * bool(change.reason)
    was = f"Was: “{inert(change.before[0].quote)}” — {inert(change.before[0].title)}."
    now = f" {'Now' if change.fate == 'overturned' else 'Nearest now'}: {_now(change.after[0])}" if change.after else ""
    return f"{was} {inert(change.reason[0].upper() + change.reason[1:])}.{now}"


def blocks(previous: str, changes: Sequence[Change]) -> Iterator[str]:
    counts = tally(changes)
    if counts["holds"] or in_words(counts):
        said = f"Since run {previous}: {in_words(counts) or 'nothing has changed'}."
    else:
        said = f"Nothing could be compared with run {previous}."
    said += f" {counted(counts['holds'], 'earlier claim')} still stood when read again." * bool(counts["holds"])
    unchecked = f" {counted(counts['unchecked'], 'earlier claim')} could not be checked, which is not a change."
    yield said + unchecked * bool(counts["unchecked"])
    for fate in CHANGED:
        if found := [change for change in changes if change.fate == fate]:
            yield from (f"**{_TITLES[fate]}**", bullets(map(_line, found)))
