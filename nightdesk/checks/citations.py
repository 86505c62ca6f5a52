"""Check one statement of a manuscript against what it cites, or failing that against what can be found."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nightdesk.checks.library import Library, Reading
from nightdesk.domain.base import Frozen
from nightdesk.domain.claim import Evidence, Support
from nightdesk.domain.manuscript import Finding, Statement
from nightdesk.domain.words import keywords
from nightdesk.store.index import Hit

_MOST_CITATIONS, _MOST_SOURCES = 12, 4
_BEST_FIRST: tuple[Support, ...] = ("supported", "contradicted", "partial", "unsupported")
_UNREAD: tuple[Finding, ...] = ("unchecked", "paywalled", "broken")
_BARE = 4  # keywords, under which a statement means nothing without its subject


class Page(Frozen):
    """What came of one address."""

    source: str = ""
    cause: str = ""
    finding: Finding = "broken"  # if it could not be read


class Result(NamedTuple):
    finding: Finding
    reason: str
    support: Support = "unsupported"
    evidence: tuple[Evidence, ...] = ()
    score: float | None = None
    by: str = "code"


def _weigh(key: str, statement: Statement, groups: Sequence[Sequence[Hit]], library: Library) -> Result:
    """Each source alone, and then all together: a sentence may take one half from each."""
    bare = statement.subject and len(keywords(statement.text)) < _BARE
    text = f"{statement.subject}: {statement.text}" if bare else statement.text

    def read(name: object, hits: Sequence[Hit]) -> Reading:
        return library.read(f"{key}/{name}", text, hits, subject=statement.subject)

    readings = [read(n, hits) for n, hits in enumerate(groups)]
    if len(groups) > 1 and all(reading.assessment.support != "supported" for reading in readings):
        readings.append(read("all", [hit for hits in groups for hit in hits]))
    best = min(readings, key=lambda r: (_BEST_FIRST.index(r.assessment.support), r.assessment.ran, -r.assessment.score))
    found = best.assessment
    if not found.ran:
        return Result("unchecked", f"It {found.reason}.", evidence=best.evidence, by=found.by)
    counted = {found.support, "contradicted"} if found.support == "supported" else set()
    others = [entry for r in readings if r.assessment.support in counted for entry in r.evidence]
    evidence = tuple(dict.fromkeys([*best.evidence, *others]))
    reason = found.reason and f"It {found.reason}."
    return Result(found.support, reason, found.support, evidence, found.score, found.by)


def check_cited(key: str, statement: Statement, pages: Mapping[str, Page], library: Library) -> Result:
    citations = statement.citations[:_MOST_CITATIONS]
    got = [(c, pages[c.url] if c.url else Page(cause="it has no entry with an address")) for c in citations]
    points: dict[str, list[str]] = {}
    for citation, page in got:
        if page.source:
            points.setdefault(page.source, []).extend(citation.points_at)
    lost = [(citation, page) for citation, page in got if not page.source]
    causes = " ".join(f"{citation.label}: {page.cause.rstrip('.')}." for citation, page in lost)
    wanted = f"{statement.text} {statement.subject}"
    groups = [library.passages_of(name, wanted, pieces) for name, pieces in points.items()]
    result = _weigh(key, statement, groups, library) if groups else None
    if lost and (result is None or result.finding == "unsupported"):  # what could not be read may be what says it
        rest = " Its other sources do not say it." if result else ""
        return Result(next(f for f in _UNREAD if any(page.finding == f for _, page in lost)), causes + rest)
    assert result
    return result._replace(reason=f"{result.reason} {causes}".strip())


def check_uncited(key: str, statement: Statement, library: Library, searched: bool) -> Result:
    """`searched` says that there was somewhere to look, and that looking worked."""
    groups = library.candidates(statement.text, [f"{statement.subject} {statement.text}"], _MOST_SOURCES)
    result = _weigh(key, statement, groups[: 2 * _MOST_SOURCES], library) if groups else None
    if result and result.finding != "unsupported":
        return result._replace(reason=f"It cites nothing, so it was looked up. {result.reason}".strip())
    return Result("uncited", "It cites nothing" + (", and a search found nothing that says it." if searched else "."))
