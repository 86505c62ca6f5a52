"""The two attacks that need reading: does the source say it, and does another say the opposite.

The other two, on independence and age, are computed from the source records when a claim is appraised.
"""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from nightdesk.checks.library import Library
from nightdesk.domain.claim import Check, Claim, Evidence, Outcome
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.figures import has_measurement
from nightdesk.domain.hedges import is_disowned, is_tentative
from nightdesk.domain.qualifiers import settled
from nightdesk.domain.source import has_lapsed
from nightdesk.domain.words import coverage, sentences, stems, without_digits
from nightdesk.store.index import Hit

LEAST_SEARCHES = 2
_MOST_POINTS, _LEAST_WORDS = 3, 3
_FALSIFIER_SOURCES = 8
_REACH = 300  # characters on each side of a quote


def points(text: str, question: str, title: str) -> list[str]:
    """A quote can run to several sentences. Its points are the one nearest the question, and any with a figure.

    One that says little, such as "Version: 2", is about its own source, and other sources can't gainsay it.
    """
    if len(stems(without_digits(text))) < _LEAST_WORDS:
        return [f"{title}: {text}"]
    said = [text[start:end] for start, end in sentences(text)] or [text]
    if any(is_disowned("", sentence) for sentence in said[1:]):
        return [text]
    key = max(said, key=lambda sentence: coverage(question, sentence) + 0.3 * has_measurement(sentence))
    return list(dict.fromkeys([key, *filter(has_measurement, said)]))[:_MOST_POINTS]


def attack_source(key: str, claim: Claim, dossier: Dossier) -> Check:
    """The claim has been held to its quote already. This reads on, for a source that disowns the quote."""

    def check(outcome: Outcome, reason: str, quote: str, topic: str = "") -> Check:
        fields = {"outcome": outcome, "reason": reason, "quote": quote, "topic": topic, "at": datetime.now(UTC)}
        return Check(id=f"{key}/source", kind="source", subject=claim.id, by="code", text=claim.text, **fields)

    entry = claim.evidence[0]
    before, after = dossier.surroundings(entry, _REACH)
    if is_disowned(before or dossier.context(entry), after):
        return check("failed", "its source reports it only to deny it", before + entry.quote + after, "partial")
    if claim.method in ("quote", "labelled"):
        return check("not_run", "it is quoted word for word", entry.quote)
    return check("passed", "it follows from its quote, which its source does not take back", entry.quote)


def attack_counter(
    key: str,
    subject: str,
    statements: Sequence[str],
    library: Library,
    *,
    queries: Sequence[str],
    answered: int,
    own_sources: Collection[str],
    rivals: Sequence[Hit],
    most: int,
) -> Check:
    """Another source supports a claim when it bears out every point, and contradicts it when it denies any."""
    found: list[Evidence] = []
    complete = True
    for hits in library.candidates(statements[0], queries, most, own_sources, rivals):
        source_id = hits[0].source_id
        if has_lapsed(library.load([source_id])[source_id][0]):
            continue
        readings = [
            library.read(f"{key}/{source_id}.{m}", point, hits, strict=True) for m, point in enumerate(statements)
        ]
        complete &= not any(reading.assessment.lacks_second_opinion for reading in readings)
        denials = [
            reading
            for point, reading in zip(statements, readings, strict=True)
            if reading.assessment.support == "contradicted" and not is_tentative(point)
        ]
        if denials or all(reading.assessment.support == "supported" for reading in readings):
            found += [entry for reading in denials[:1] or readings for entry in reading.evidence]
    return _counter_check(key, subject, " ".join(statements), library, found, answered if complete else 0)


def look_for(key: str, subject: str, falsifier: str, library: Library, queries: Sequence[str], answered: int) -> Check:
    """A falsifier often sets a threshold, which code compares. Failing all else, the nearest passage is kept."""
    found: list[Evidence] = []
    for hits in library.candidates(falsifier, queries, _FALSIFIER_SOURCES):
        place = f"{key}/{hits[0].source_id}"
        assessment, evidence = library.read(place, falsifier, hits)
        answered *= not assessment.lacks_second_opinion
        nearest = evidence[0].quote if evidence else ""
        if assessment.support != "supported" and (measured := settled(falsifier, nearest)):
            restated = library.read(f"{place}.measured", measured[0], hits)
            if restated.assessment.support == "supported":
                found += [
                    e.model_copy(update={"stance": "supports" if measured[1] else "contradicts"})
                    for e in restated.evidence
                ]
                continue
        decided = assessment.support in ("supported", "contradicted")
        found += evidence if decided else [entry.model_copy(update={"stance": "related"}) for entry in evidence[:1]]
    return _counter_check(key, subject, falsifier, library, found, answered)


def _counter_check(key: str, subject: str, text: str, library: Library, found: list[Evidence], answered: int) -> Check:
    outcome: Outcome
    if any(entry.stance == "contradicts" for entry in found):
        outcome, reason = "failed", "another source contradicts it"
    elif answered < LEAST_SEARCHES:
        outcome, reason = "not_run", "the counter-searches or their checks failed"
    else:
        outcome, reason = "passed", f"{answered} counter-searches found nothing against it"
    return Check(
        id=f"{key}/counter",
        kind="counter",
        subject=subject,
        outcome=outcome,
        by=library.checker.name,
        text=text,
        reason=reason,
        evidence=tuple(dict.fromkeys(found)),
        at=datetime.now(UTC),
    )
