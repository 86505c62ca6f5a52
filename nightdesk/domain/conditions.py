"""The outcome of a gate, for the steps whose `when` asks about it. Conditions on inputs are settled in the brief."""

from nightdesk.domain.critiques import Critiques
from nightdesk.domain.facts import Facts
from nightdesk.domain.floors import lacking
from nightdesk.domain.gaps import gaps
from nightdesk.domain.recipe import When
from nightdesk.domain.report import Report


def _has_passed(facts: Facts, when: When) -> bool:
    standings = facts.progress.standings(when.step)
    if when.gate == "floors":
        return bool(standings) and not any(lacking(standing.counted, standing.floor) for standing in standings)
    if when.gate == "evidence":
        return any(standing.own.quotes for standing in standings)
    if when.gate == "completeness":
        return not gaps(facts.brief, [standing.assignment for standing in standings], facts.dossier, facts.today)
    if when.gate == "critics":
        return not any(map(Critiques(facts.checks).has_failed, facts.brief.critics))
    assert isinstance(facts.draft, Report)
    return all(facts.dossier.appraisals[name].verdict in ("confirmed", "pending") for name in facts.draft.cited)


def is_met(facts: Facts, when: When) -> bool:
    return _has_passed(facts, when) == (when.outcome == "passed")
