"""The bias audit: the eight biases that code can count. A language model is asked about the other two."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Literal

from nightdesk.domain.appraisal import months_old
from nightdesk.domain.claim import Check, Outcome
from nightdesk.domain.gaps import is_reservation, is_worldwide, only_region
from nightdesk.domain.origins import publisher_of
from nightdesk.domain.patterns import pattern
from nightdesk.domain.submission import Submission
from nightdesk.domain.tiers import is_boast
from nightdesk.domain.words import is_english

JudgedBias = Literal["survivorship", "anchoring"]
Result = tuple[Outcome, str]

_HYPE = pattern(
    r"\b(?:revolutioni[sz]\w+|revolutionary|game.chang\w+|ground-?breaking|unprecedented|breakthrough|paradigm shift"
    r"|disruptive|transformative|cutting.edge|world.class|best.in.class|blazing\w*|incredibl\w+|unparalleled|stunning)\b",
    re.IGNORECASE,
)
_ENOUGH = 3  # cases, before a share says anything
_RECENT = 6  # months
_UNCITED: Result = ("not_run", "No sentence cites a source.")
_UNREAD: Result = ("not_run", "The sources were not read.")


def _hype(work: Submission) -> Result:
    found = [(line, word.lower()) for line in work.lines for word in _HYPE.findall(line.text)]
    if not found:
        return "passed", "No promotional words."
    own = sum(line.is_own for line, _ in found)
    said = ", ".join(f"“{word}”" for word in list(dict.fromkeys(word for _, word in found))[:5])
    outcome: Outcome = "failed" if own >= max(_ENOUGH, len(work.lines) / 20) else "warned"
    return outcome, f"Promotional words: {len(found)} ({said}), of which {own} are the writer's own."


def _recency(work: Submission) -> Result:
    urls = {url for line in work.lines for url, _ in line.cited}
    dates = [s.published_at for s, _ in work.dossier.sources.values() if s.url in urls and s.published_at]
    if len(dates) < _ENOUGH:
        return "not_run", f"Fewer than {_ENOUGH} cited sources are known to have a date."
    recent = sum(months_old(day, work.today) <= _RECENT for day in dates)
    outcome: Outcome = "warned" if recent >= 0.9 * len(dates) else "passed"
    return outcome, f"{recent} of {len(dates)} dated sources are from the last {_RECENT} months."


def _vendor_narrative(work: Submission) -> Result:
    if not (citing := [line for line in work.lines if line.cited]):
        return _UNCITED
    sold = [
        line
        for line in citing
        if (all(a.vendor_only for a in line.appraisals) and all(rating.tier == "vendor" for _, rating in line.cited))
    ]
    share, boasts = len(sold) / len(citing), any(is_boast(line.text) for line in sold)
    outcome: Outcome = "failed" if share > 2 / 3 and boasts else "warned" if share > 1 / 3 else "passed"
    return outcome, f"{len(sold)} of {len(citing)} cited sentences rest on a vendor's word alone."


def _geography(work: Submission) -> Result:
    if not is_worldwide(work.question):
        return "passed", "The subject is not one for which the spread of regions matters."
    if region := only_region(work.question, [line.text for line in work.lines]):
        return "warned", f"The subject is worldwide, and the only region named is {region}."
    quotes = [entry.quote for line in work.lines for appraisal in line.appraisals for entry in appraisal.support]
    if quotes and all(map(is_english, quotes)):
        return "warned", "The subject is worldwide, and all the evidence is in English."
    return "passed", "No single region stands in for the world."


def _echo_chamber(work: Submission) -> Result:
    if not work.dossier.ratings:
        return _UNREAD
    publishers = {publisher_of(url): rating.origin for line in work.lines for url, rating in line.cited}
    count, origins = len(publishers), len(set(publishers.values()))
    outcome: Outcome = (
        "failed" if origins == 1 and count >= _ENOUGH else "warned" if origins < 0.75 * count else "passed"
    )
    return outcome, f"Publishers cited: {count}. Independent origins among them: {origins}."


def _confirmation(work: Submission) -> Result:
    if work.counter_searches is None:
        return "not_run", "The searches behind it are unknown."
    outcome: Outcome = "passed" if work.counter_searches else "warned"
    return outcome, f"Searches for the opposite view: {work.counter_searches}."


def _single_narrator(work: Submission) -> Result:
    if not (voices := [{rating.origin for _, rating in line.cited} for line in work.lines if line.cited]):
        return _UNCITED
    alone = max(Counter(next(iter(origins)) for origins in voices if len(origins) == 1).values(), default=0)
    found = {origin for appraisal in work.dossier.appraisals.values() for origin in appraisal.origins}
    official = all(rating.tier == "primary" for line in work.lines for _, rating in line.cited)
    ignored = alone == len(voices) >= _ENOUGH and len(found) > _ENOUGH and not official
    outcome: Outcome = "failed" if ignored else "warned" if alone > 0.6 * len(voices) else "passed"
    return outcome, f"{alone} of {len(voices)} cited sentences rest on one and the same origin."


def _selection(work: Submission) -> Result:
    if work.counter_searches is None:
        return "not_run", "What was found and left out is unknown."
    used = {appraisal.claim for line in work.lines for appraisal in line.appraisals}
    cautions = [claim for claim in work.dossier.claims if is_reservation(claim)]
    shown, marked = sum(claim.id in used for claim in cautions), sum(claim.caveat for claim in cautions)
    outcome: Outcome = "passed" if shown or len(cautions) < _ENOUGH else "failed" if marked >= _ENOUGH else "warned"
    return outcome, f"Findings with a limit or a caveat: {len(cautions)}. In the report: {shown}."


_COUNTS: dict[str, Callable[[Submission], Result]] = {
    "hype": _hype,
    "recency": _recency,
    "vendor narrative": _vendor_narrative,
    "geography and language": _geography,
    "echo chamber": _echo_chamber,
    "confirmation": _confirmation,
    "single narrator": _single_narrator,
    "selection": _selection,
}


def counted_biases(work: Submission) -> list[Check]:
    return [work.check("bias", name, *count(work)) for name, count in _COUNTS.items()]


def places_to_fix(bias: str, work: Submission) -> list[str]:
    """Where a revision can answer a failure: at the words themselves, or else by adding to the answer."""
    if bias == "hype":
        return [line.place for line in work.lines if line.is_own and _HYPE.search(line.text)]
    return [line.place for line in work.lines if line.place.startswith("answer")][-1:]
