"""Where a claim stands after the adversary's four attacks: its tag, its verdict, and why."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import permutations
from typing import Literal

from nightdesk.domain.base import Frozen
from nightdesk.domain.claim import Check, Claim, Evidence, Outcome, merged
from nightdesk.domain.deals import Deal
from nightdesk.domain.groups import joined
from nightdesk.domain.memory import Volatility
from nightdesk.domain.origins import Rating, copies, reprints
from nightdesk.domain.patterns import pattern
from nightdesk.domain.recipe import Rules, Tag
from nightdesk.domain.source import Snapshot, Source, has_lapsed
from nightdesk.domain.tiers import (
    SourceTier,
    is_about_its_project,
    is_boast,
    is_release,
    speaks_of_itself,
    states_terms,
)
from nightdesk.domain.values import agree
from nightdesk.domain.words import coverage

Verdict = Literal["confirmed", "weakened", "refuted", "unverifiable", "pending"]

_VOLATILE: dict[Volatility, str] = {
    "high": r"prices?|priced|pricing|fees?|subscriptions?|rate limits?|quotas?"
    r"|(?:latest|newest) (?:version|release|model)"
    r"|(?:REST|web|public|hosted|cloud) APIs?|API (?:limits?|keys?|calls?|requests?|access|endpoints?)|free tier"
    r"|costs? (?:\w+ ){0,2}[$€£¥]?\d[\d.,]* ?(?:dollars|euros|cents)|(?:costs?|charges?) (?:\w+ ){0,2}[$€£¥]\d+"
    r"|(?<=[$€£¥])[\d.,]+ ?(?:/|a |per )\w+",
    "low": r"laws?|statutes?|regulations?|directives?|courts?|treaty|legal\w*|constitution\w*",
    "medium": r"markets?|revenues?|compan(?:y|ies)|startups?|funding|valuation|customers|employees|CEO|sales",
}
# What happened in a named year stays true, however old its source.
_HISTORY = pattern(r"\b(?:in|during|until) (?:\w+ ){0,2}(?:1\d|20)\d\d\b", re.IGNORECASE)
_DAYS_PER_MONTH = 30.44


class Attack(Frozen):
    name: Literal["source", "counter", "independence", "age", "figures"]
    outcome: Outcome  # the claim's: "failed" means that the attack landed
    reason: str = ""
    flaw: str = ""  # in a word, for the mark beside a sentence


class Appraisal(Frozen):
    claim: str
    merged: tuple[str, ...] = ()  # the claims that repeat it
    tag: Tag
    probability: float | None
    probability_change: float | None = None  # from before the adversary to the survival score
    volatility: Volatility
    verdict: Verdict
    survival: float | None = None
    support: tuple[Evidence, ...]
    against: tuple[Evidence, ...] = ()
    origins: dict[str, tuple[str, ...]]  # the independent ones that support it, with their sources' ids
    vendor_only: bool = False
    echoes: int = 0  # how many sources it has, where they only pass for several
    attacks: tuple[Attack, ...] = ()
    checked_at: datetime | None = None

    @property
    def landed(self) -> list[Attack]:
        return [attack for attack in self.attacks if attack.outcome == "failed"]


def volatility(text: str) -> Volatility:
    if _HISTORY.search(text):
        return "stable"
    return next((level for level, signs in _VOLATILE.items() if re.search(rf"\b(?:{signs})\b", text, re.I)), "stable")


def months_old(published: date, today: date) -> float:
    return (today - published).days / _DAYS_PER_MONTH


@dataclass(frozen=True)
class Appraiser:
    sources: Mapping[str, tuple[Source, Snapshot]]
    ratings: Mapping[str, Rating]
    rules: Rules
    today: date
    deals: Sequence[Deal] = ()

    def appraise(self, claims: Sequence[Claim], checks: Iterable[Check]) -> dict[str, Appraisal]:
        """For each finding, and each claim of a manuscript."""
        on: dict[str, list[Check]] = defaultdict(list)
        for check in checks:
            if check.kind in ("source", "counter") or (check.kind, check.outcome) == ("compute", "failed"):
                on[check.subject].append(check)
        groups = [*merged(claims), *([claim] for claim in claims if claim.method == "asserted")]
        standing = [g for g in groups if not any(has_lapsed(self.sources[e.source_id][0]) for e in g[0].evidence[:1])]
        mirrored = _mirrored(standing, on)
        rivals = _rivals(groups)
        return {group[0].id: self._appraise(group, on, mirrored, rivals[group[0].id]) for group in groups}

    def _tier(self, text: str, source_id: str) -> SourceTier:
        """A source's tier for one claim."""
        (source, snapshot), rating = self.sources[source_id], self.ratings[source_id]
        own_site = rating.kind != "forum" and speaks_of_itself(source.publisher, f"{text} {source.title}")
        if rating.tier == "vendor":
            is_copy = not own_site and (is_release(source.url, snapshot) or rating.origin != source.publisher)
            return "primary" if states_terms(text) and not is_copy else "vendor"
        if rating.tier == "secondary" and speaks_of_itself(source.publisher, text) and own_site:
            return "primary" if states_terms(text) else "vendor"
        if rating.kind == "repository" and not is_about_its_project(source.url, text):
            return "secondary"
        return rating.tier

    def _origins(self, evidence: Sequence[Evidence]) -> dict[str, tuple[str, ...]]:
        """Sources that print the same long passage repeat one original, whatever else they say.

        One that came out of memory counts only where there is no other.
        """
        evidence = [entry for entry in evidence if not self.sources[entry.source_id][0].remembered] or evidence[:1]
        names = [self.ratings[entry.source_id].origin for entry in evidence]
        same = copies({str(n): entry.quote for n, entry in enumerate(evidence)})
        origin = joined((names[int(a)], names[int(b)]) for a, b in same)
        found: dict[str, dict[str, None]] = defaultdict(dict)
        for name, entry in zip(names, evidence, strict=True):
            found[origin(name)][entry.source_id] = None
        return {name: tuple(ids) for name, ids in found.items()}

    def _weight(self, text: str, evidence: Sequence[Evidence]) -> int:
        """Independent origins, with one primary source as good as two."""
        primary = any(self._tier(text, entry.source_id) == "primary" for entry in evidence)
        return max(len(self._origins(evidence)), 2 * primary)

    def _tag(self, claim: Claim, support: Sequence[Evidence], against: Sequence[Evidence]) -> Tag:
        if not support:
            return "Unknown"
        if against:
            return "Contested"
        weight = self._weight(claim.text, support) if claim.support == "supported" else 1
        return "Verified" if weight >= 3 else "Likely" if weight == 2 else "Speculative"

    def _echoes(self, text: str, support: Sequence[Evidence]) -> int:
        """A primary source loses nothing by being repeated."""
        return reprints(self.sources[e.source_id] for e in support) if self._weight(text, support) == 1 else 0

    def _independence(self, text: str, appraisal: Appraisal) -> Attack:
        origins, vendor_only = appraisal.origins, appraisal.vendor_only
        if appraisal.echoes:
            reason = f"its {appraisal.echoes} sources repeat one original"
            return Attack(name="independence", outcome="failed", reason=reason, flaw="echo")
        if vendor_only and is_boast(text):
            return Attack(name="independence", outcome="failed", reason="only the vendor says so", flaw="vendor-only")
        return Attack(name="independence", outcome="passed", reason=f"independent origins: {len(origins)}")

    def _age(self, claim: Claim, support: Sequence[Evidence]) -> Attack:
        text, sources = claim.text, [self.sources[entry.source_id][0] for entry in support]
        # A withdrawn proposal is still the source on itself.
        if all(has_lapsed(source) and coverage(claim.entity, source.title) < 1 for source in sources):
            reason = f"its source is marked {sources[0].standing.lower()}"
            return Attack(name="age", outcome="failed", reason=reason, flaw="outdated")
        if volatility(text) != "high":
            return Attack(name="age", outcome="passed", reason="it is not the kind of fact that changes quickly")
        dates = [source.published_at for source in sources if source.published_at]
        if dates and months_old(max(dates), self.today) <= self.rules.volatile_months:
            return Attack(name="age", outcome="passed", reason=f"its newest source is dated {max(dates)}")
        if len(dates) < len(sources):
            return Attack(name="age", outcome="not_run", reason="it may change quickly, and its source is undated")
        reason = f"it may change quickly, and its newest source is dated {max(dates)}"
        return Attack(name="age", outcome="failed", reason=reason, flaw="outdated")

    def _verdict(self, claim: Claim, attacks: Sequence[Attack], *sides: Sequence[Evidence]) -> Verdict:
        (support, against), (source, counter, *_) = sides, attacks
        pro, con = (self._weight(claim.text, side) for side in sides)
        if against and (not support or con > pro):
            return "refuted"
        if not support or source.flaw == "unsupported":
            return "unverifiable"
        if any(attack.outcome == "failed" for attack in attacks):
            return "weakened"
        # A manuscript's claim answers to what it cites. One of ours must also have outlasted the counter-searches.
        return "confirmed" if (source if claim.method == "asserted" else counter).outcome == "passed" else "pending"

    def _appraise(
        self,
        group: Sequence[Claim],
        on: Mapping[str, list[Check]],
        mirrored: Mapping[str, Sequence[tuple[int, Evidence, Evidence]]],
        rivals: Sequence[Evidence],
    ) -> Appraisal:
        claim, checks = group[0], [check for member in group for check in on.get(member.id, [])]
        own = [entry for member in group for entry in member.evidence]
        found = [*rivals, *(entry for check in checks for entry in check.evidence)]
        for _, denial, denied in sorted(m for name in {e.source_id for e in own} for m in mirrored.get(name, ())):
            if any(map(denial.overlaps, own)) and not any(map(denied.overlaps, found)):
                found.append(denied)
        deal = next((deal for deal in self.deals if deal.is_counted and deal.is_stated_by(claim)), None)
        found += [m.evidence for m in (deal.mentions if deal else ()) if not any(map(m.evidence.overlaps, own + found))]
        evidence = list(dict.fromkeys([*own, *found]))
        support, against = ([e for e in evidence if e.stance == side] for side in ("supports", "contradicts"))
        tag = deal.tag if deal and not against else self._tag(claim, support, against)
        vendor_only = {self._tier(claim.text, entry.source_id) for entry in support} == {"vendor"}
        appraisal = Appraisal(
            claim=claim.id,
            merged=tuple(member.id for member in group[1:]),
            tag=tag,
            probability=self.rules.probabilities.get(tag),
            volatility=volatility(claim.text),
            verdict="pending",
            support=tuple(support),
            against=tuple(against),
            origins=self._origins(support),
            vendor_only=vendor_only,
            echoes=self._echoes(claim.text, support),
        )
        if not checks:
            return appraisal
        attacks = [_source(claim, checks), _counter(checks, against)]
        if any(check.kind == "compute" for check in checks):
            reason = "its source's own figures give another result"
            attacks.append(Attack(name="figures", outcome="failed", reason=reason, flaw="miscalculated"))
        if support:
            attacks += [self._independence(claim.text, appraisal), self._age(claim, support)]
        verdict, p = self._verdict(claim, attacks, support, against), appraisal.probability or 0.0
        scores = {"confirmed": p, "weakened": max(0.0, p - self.rules.weakening), "refuted": 0.0, "unverifiable": p / 2}
        before = self.rules.probabilities.get(self._tag(claim, [e for e in own if e.stance == "supports"], []))
        survival = None if verdict == "pending" else round(scores[verdict], 3)
        change = None if survival is None or before is None else round(survival - before, 3)
        last = max(check.at for check in checks if check.at)
        update = {"verdict": verdict, "survival": survival, "probability_change": change, "checked_at": last}
        return appraisal.model_copy(update=update | {"attacks": tuple(attacks)})


def _rivals(groups: Iterable[Sequence[Claim]]) -> Mapping[str, list[Evidence]]:
    """For each value of a survey's cell, the quotes in which other sources give it another."""
    cells: dict[tuple[str, str], list[Sequence[Claim]]] = defaultdict(list)
    found: dict[str, list[Evidence]] = defaultdict(list)
    for group in groups:
        cells[group[0].entity, group[0].field] += [group] * bool(group[0].value)
    for one, other in (pair for alike in cells.values() for pair in permutations(alike, 2)):
        sources = {entry.source_id for group in (one, other) for claim in group for entry in claim.evidence}
        if one[0].value and other[0].value and agree(one[0].value, other[0].value) is False and len(sources) > 1:
            found[one[0].id] += [
                e.model_copy(update={"stance": "contradicts"}) for claim in other for e in claim.evidence
            ]
    return found


def _mirrored(
    groups: Iterable[Sequence[Claim]], on: Mapping[str, list[Check]]
) -> Mapping[str, list[tuple[int, Evidence, Evidence]]]:
    """By source, each contradicting quote, numbered, with the quote that it contradicts.

    A claim that rests on the first is disputed too.
    """
    claims = (claim for group in groups for claim in group if claim.method != "asserted")
    quotes = ((claim, entry) for claim in claims for check in on.get(claim.id, []) for entry in check.evidence)
    found = defaultdict(list)
    for n, (claim, entry) in enumerate(quotes):
        if entry.stance == "contradicts":
            found[entry.source_id].append((n, entry, claim.evidence[0].model_copy(update={"stance": "contradicts"})))
    return found


def _source(claim: Claim, checks: Sequence[Check]) -> Attack:
    """On the claim's own wording, where that was tested: a claim that repeats it may have been put otherwise."""
    made = [check for check in checks if check.kind == "source"]
    if not made:
        return Attack(name="source", outcome="not_run", reason="the adversary has not got to it")
    check = next((check for check in made if check.subject == claim.id), made[0])
    flaw = "" if check.outcome != "failed" else "partial" if check.topic == "partial" else "unsupported"
    return Attack(name="source", outcome=check.outcome, reason=check.reason, flaw=flaw)


def _counter(checks: Sequence[Check], against: Sequence[Evidence]) -> Attack:
    made = [check for check in checks if check.kind == "counter"]
    if against:
        return Attack(name="counter", outcome="failed", reason="another passage contradicts it", flaw="disputed")
    if not made:
        return Attack(name="counter", outcome="not_run", reason="no counter-search was made")
    check = next((check for check in reversed(made) if check.outcome == "passed"), made[-1])
    return Attack(name="counter", outcome=check.outcome, reason=check.reason)
