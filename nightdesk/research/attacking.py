"""The adversary's steps: aim at some claims, probe the web for the opposite, and confront them with what is found.

They run after each round of a specialist, beside its next round, and again as tasks for what a draft cites.
"""

from collections.abc import Iterator, Sequence

from pydantic import Field

from nightdesk.analysts.aspects import Aspect
from nightdesk.checks.attacks import LEAST_SEARCHES, attack_counter, attack_source, look_for, points
from nightdesk.checks.library import Library
from nightdesk.clock import side_by_side
from nightdesk.domain.base import Frozen, Nothing
from nightdesk.domain.claim import Check, Claim, merged
from nightdesk.domain.plan import ADVERSARY, DOCUMENTS, Lead, Query, Round
from nightdesk.domain.source import Source
from nightdesk.domain.words import is_english, keywords, stems, without_digits
from nightdesk.research.clearing import cleared
from nightdesk.research.desk import Job
from nightdesk.research.querying import query_row
from nightdesk.research.searching import Found, look_up
from nightdesk.store.index import Hit
from nightdesk.store.record import Row

_SOURCES, _SOURCES_IF_THOROUGH = 4, 8  # that are read against one claim
_RIVALS = 12
_AGAINST = ("not true", "disputed correction", "conflicting results", "criticism")
_QUERY_WORDS, _TOPIC_WORDS = 8, 4


class Target(Frozen):
    id: str
    points: tuple[str, ...]
    topic: str = ""  # of its question, to which a quote may leave its subject
    private: bool  # and so attacked only locally
    own_sources: tuple[str, ...] = ()
    rivals: tuple[Hit, ...] = ()
    searches: tuple[Lead, ...] = ()


class Aimed(Frozen):
    targets: tuple[Target, ...] = ()


class Probed(Frozen):
    found: dict[str, Found] = Field(default_factory=dict)  # by target
    pages: tuple[str, ...] = ()  # all that the targets are confronted with


def _rivals(claim: Claim, others: Sequence[Claim]) -> list[Hit]:
    """The quotes of the best answers to the same question."""
    best = [other for other in others if other.question == claim.question][:_RIVALS]
    return [Hit(entry.source_id, entry.start, entry.end) for other in best for entry in other.evidence]


def _targets(job: Job) -> list[Target]:
    if job.out_of_time:
        return []
    record, task = job.record, job.task
    groups = merged(record.all(Claim))
    everything = [group[0] for group in groups]
    if task.kind == "attack":
        groups = [group for group in groups if group[0].id in task.targets]
    else:
        met = {check.subject for check in record.all(Check) if check.kind == "counter"}
        groups = groups[: job.brief.leading]  # the rest are seldom cited
        groups = [group for group in groups if group[0].task == task.id and not met & {claim.id for claim in group}]
        groups = groups[: job.brief.recipe.attacks if job.brief.adversary else 0]
    if not (groups or task.targets):
        return []
    dossier = record.dossier([group[0] for group in groups])
    local = {s.task.specialist for s in record.tasks() if s.task.assignment and s.task.assignment.private}
    targets = [
        Target(
            id=claim.id,
            points=tuple(points(claim.text, claim.question, dossier.source(claim.evidence[0]).title)),
            topic=Aspect(claim.question).topic,
            rivals=_rivals(claim, everything),
            private=claim.specialist in local
            or not job.brief.connectors
            or any(dossier.source(entry).private for entry in claim.evidence),
            own_sources=tuple(entry.source_id for member in (claim, *rest) for entry in member.evidence),
        )
        for claim, *rest in groups
    ]
    hypotheses = job.brief.registration.hypotheses if job.brief.registration else {}
    private = not job.brief.connectors
    targets += [
        Target(id=name, points=(hypotheses[name],), private=private) for name in task.targets if name in hypotheses
    ]
    return [target for target in targets if is_english(target.points[0]) or job.checker.second_opinion]


def _searches(target: Target, proposed: Sequence[str], made: set[str], thorough: bool) -> tuple[Lead, ...]:
    """Code makes up what a model left short. Without the claim's figure, a search finds those who give another."""
    point = target.points[0]
    words = {stems(word): word for word in (*target.topic.split()[:_TOPIC_WORDS], *keywords(without_digits(point)))}
    short = " ".join(list(words.values())[:_QUERY_WORDS])
    wordings = dict.fromkeys([*proposed, *(f"{short} {words}" for words in _AGAINST)])
    against = sorted(wordings, key=made.__contains__)[:LEAST_SEARCHES]  # a second attack tries new ones
    phrasings = dict.fromkeys([point[:300], " ".join(keywords(point)[:12]), f"{short} independent study"])
    leads = [Lead(text=text, purpose="against") for text in against]
    return (*leads, *(Lead(text=text, purpose="for") for text in phrasings if thorough))


def _public_searches(aimed: Aimed) -> list[str]:
    return [lead.text for target in aimed.targets if not target.private for lead in target.searches]


def _edited(aimed: Aimed, texts: Sequence[str]) -> Aimed:
    """A search that a person has added counts against every claim."""
    added = [Lead(text=text, purpose="against") for text in texts if text not in _public_searches(aimed)]

    def searches(target: Target) -> tuple[Lead, ...]:
        return target.searches if target.private else (*(s for s in target.searches if s.text in texts), *added)

    return Aimed(targets=tuple(target.model_copy(update={"searches": searches(target)}) for target in aimed.targets))


def aim(job: Job) -> bool:
    """Whether there is anything to attack."""

    def propose(key: str) -> Aimed:
        # Pinned first: a model's reply is kept by position, and other tasks keep adding claims.
        targets = job.record.once(
            job.at.key("choose targets"), Aimed, lambda: (Aimed(targets=_targets(job)), [])
        ).targets
        public = [target.points[0] for target in targets if not target.private]
        proposed = job.reviewer.counter_searches(key, public) if public else {}
        made = {query.text for query in job.record.all(Query) if query.specialist == ADVERSARY and not query.error}
        searches = [_searches(t, proposed.get(t.points[0], []), made, job.task.thorough) for t in targets]
        return Aimed(
            targets=tuple(t.model_copy(update={"searches": s}) for t, s in zip(targets, searches, strict=True))
        )

    def work() -> tuple[Aimed, list[Row]]:
        return cleared(job, "aim", Aimed, propose, _public_searches, _edited), []

    return bool(job.record.once(job.at.key("aim"), Aimed, work).targets)


def probe(job: Job) -> None:
    def work() -> tuple[Probed, list[Row]]:
        targets = job.record.result(job.at.key("aim"), Aimed).targets
        found, rows = look_up(job, "probe", ADVERSARY, {t.id: t.searches for t in targets if not t.private})
        rounds = job.record.all(Round)
        read = {name for r in rounds for name in r.read} & {
            s.id for s in job.record.all(Source) if not s.url.startswith("file:")
        }
        return Probed(found=found, pages=sorted(read.union(*(entry.sources for entry in found.values())))), rows

    job.record.once(job.at.key("probe"), Probed, work)


def _confront(job: Job, target: Target, probed: Probed, library: Library) -> Iterator[Row]:
    key, queries = f"{job.at.key('confront')}/{target.id}", [lead.text for lead in target.searches]
    if target.private:
        yield from (query_row(job, s, DOCUMENTS, len(library.search(s.text)), by=ADVERSARY) for s in target.searches)
    worked = queries if target.private else probed.found[target.id].answered
    answered = sum(lead.purpose == "against" and lead.text in worked for lead in target.searches)
    if not (claims := job.record.all(Claim, [target.id])):
        yield look_for(key, target.id, target.points[0], library, queries, answered)
        return
    yield attack_source(key, claims[0], job.record.dossier(claims))
    yield attack_counter(
        key,
        target.id,
        target.points,
        library,
        queries=queries,
        answered=answered,
        own_sources=target.own_sources,
        rivals=target.rivals,
        most=_SOURCES_IF_THOROUGH if job.task.thorough else _SOURCES,
    )


def confront(job: Job) -> None:
    def work() -> tuple[Nothing, list[Row]]:
        aimed, probed = job.record.result(job.at.key("aim"), Aimed), job.record.result(job.at.key("probe"), Probed)
        library = Library(job.sources, job.checker, job.indexes(probed.pages))
        found = side_by_side(lambda target: list(_confront(job, target, probed, library)), aimed.targets)
        return Nothing(), [row for rows in found for row in rows]

    job.record.once(job.at.key("confront"), Nothing, work)
