"""The second half of a specialist's round: rank passages, draw claims from them, and check the claims."""

from collections.abc import Mapping
from functools import partial

from pydantic import Field

from nightdesk.analysts.analyst import Leads
from nightdesk.analysts.aspects import Aspect
from nightdesk.analysts.picking import pick
from nightdesk.checks.claims import Drawing
from nightdesk.clock import side_by_side
from nightdesk.domain.base import Frozen, Nothing
from nightdesk.domain.claim import Claim, Proposal, repeats
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.floors import floor_of
from nightdesk.domain.plan import DOCUMENTS, Lead, Query, Round
from nightdesk.domain.platforms import PLATFORMS, platforms_of
from nightdesk.domain.source import Passage
from nightdesk.research.desk import Job
from nightdesk.research.excerpting import with_excerpts
from nightdesk.research.querying import query_row
from nightdesk.research.questions import Questions
from nightdesk.research.ranking import Ranker, passage_key, relevant, spread
from nightdesk.research.recalling import objections_carried
from nightdesk.research.searching import Fetched, Searched, count_pairs, own_rounds
from nightdesk.store.index import Index
from nightdesk.store.record import Row

# By whether there is a model. Each round costs it a call to choose searches, so it reads more in fewer.
_PASSAGES_PER_ROUND = {
    False: {"quick": 16, "standard": 24, "deep": 32},
    True: {"quick": 20, "standard": 40, "deep": 60},
}
_OUTSTANDING = 2.0  # logits below the best
_MOST_LINKS = 30


class Ranked(Frozen):
    passages: tuple[Passage, ...] = ()
    settled: tuple[str, ...] = ()  # keys of the passages that no later round needs to see
    read: tuple[str, ...] = ()
    best: dict[int, float] = Field(default_factory=dict)


class Drawn(Frozen):
    proposals: tuple[Proposal, ...]


def _web_steps(job: Job) -> tuple[Searched, Fetched]:
    if job.assignment.in_documents:
        return Searched(), Fetched()
    return job.record.result(job.at.key("search"), Searched), job.record.result(job.at.key("fetch"), Fetched)


def _walked(job: Job) -> list[str]:
    """The papers that the run's walk has read."""
    walks = [] if job.assignment.private else [annex for annex in job.record.annexes().values() if annex.readings]
    return [name for annex in walks for name in annex.source_ids]


def _index(job: Job, rounds: list[Round]) -> Index:
    """The run's documents, or else every page that this specialist has fetched."""
    if job.assignment.in_documents:
        return job.stored_index(job.documents)
    pages = [*(name for entry in rounds for name in entry.fetched), *_web_steps(job)[1].sources, *_walked(job)]
    return job.desk.growing(job.record.id, job.task.specialist).grow(job.record.sources(pages))


def _has_words(job: Job) -> bool:
    own, floor = job.record.progress().count([job.task.specialist]), floor_of(job.assignment, job.brief)
    return own.words >= floor.words and own.quotes >= floor.quotes


def _still_wanted(job: Job, passages: list[Passage], best: Mapping[int, float]) -> list[Passage]:
    """With words and pairs enough, a specialist wants only new sources, and what is nearly as good as its best."""
    rounds = own_rounds(job)
    lacks_pairs = sum(entry.pairs for entry in rounds) < floor_of(job.assignment, job.brief).pairs
    if not rounds or lacks_pairs or job.record.steering() or not _has_words(job):
        return passages
    read = {name for entry in rounds for name in entry.read}
    tested = {n for n, question in enumerate(job.assignment.questions) if Aspect(question).claim}
    return [
        p
        for p in passages
        if p.source_id not in read or p.question in tested or p.score >= best[p.question] - _OUTSTANDING
    ]


def rank(job: Job) -> None:
    def work() -> tuple[Ranked, list[Query]]:
        rounds, questions = own_rounds(job), job.assignment.questions
        relevance = partial(job.desk.models.relevance, job.brief.ranker)
        seen = {key for entry in rounds for key in entry.ranked}
        asked = Questions(questions, _index(job, rounds), job.sources, relevance, strict=not job.has_model)
        again = bool(rounds) and job.assignment.in_documents and not (job.has_model or job.record.steering())
        ranker = Ranker(asked, seen, again)
        leads = job.record.result(job.at.key("choose"), Leads).searches
        # The questions are asked of the index every round, for what an earlier round had no room for.
        plain = [Lead(text=question, question=n) for n, question in enumerate(questions)]
        found = [(lead, ranker.search(lead)) for lead in dict.fromkeys([*leads, *plain])]
        scored = ranker.score(found)
        best = dict(rounds[-1].best) if rounds else {}
        for passage in scored:
            best[passage.question] = max(passage.score, best.get(passage.question, passage.score))
        passing = relevant(scored, best, questions)
        kept = spread(_still_wanted(job, passing, best), _PASSAGES_PER_ROUND[job.has_model][job.brief.depth])
        ranked = Ranked(
            passages=tuple(with_excerpts(kept, asked, partial(job.desk.models.entailment, job.brief.checker))),
            settled=tuple(passage_key(p.question, p) for p in scored if p in kept or p not in passing),
            read=tuple(dict.fromkeys(passage.source_id for passage in passing)),
            best=best,
        )
        searched = [(lead, hits) for lead, hits in found if job.assignment.in_documents and lead in leads]
        return ranked, [query_row(job, lead, DOCUMENTS, len(hits)) for lead, hits in searched]

    job.record.once(job.at.key("rank"), Ranked, work)


def draw(job: Job) -> None:
    def work() -> tuple[Drawn, list[Row]]:
        passages = job.record.result(job.at.key("rank"), Ranked).passages
        return Drawn(proposals=tuple(job.analyst.draw(job.at.key("draw"), job.assignment, passages))), []

    job.record.once(job.at.key("draw"), Drawn, work)


def _over_budget(job: Job) -> str:
    mine = (event.text for event in job.record.events("over_budget") if event.key.startswith(job.at.key("")))
    return job.out_of_time or next(mine, "")


def _advances(job: Job, claims: list[Claim], read: tuple[str, ...], platforms: dict[str, tuple[str, ...]]) -> bool:
    """Whether a round brings a floor nearer. Once only sources lack, more of the same ones does not."""
    progress, name = job.record.progress(), job.task.specialist
    own, floor = progress.count([name]), floor_of(job.assignment, job.brief)
    if _has_words(job):
        rounds = own_rounds(job)
        if own.sources < floor.sources:
            return bool(set(read) - {source for entry in rounds for source in entry.read})
        if short := [platform for platform in PLATFORMS if getattr(own, platform) < getattr(floor, platform)]:
            known = {
                (platform, mark) for entry in rounds for platform in short for mark in entry.platforms.get(platform, ())
            }
            return any((platform, mark) not in known for platform in short for mark in platforms.get(platform, ()))
    found = [claim for claim in progress.claims if claim.specialist == name and claim.support == "supported"]
    return any(not any(repeats(claim, other) for other in found) for claim in claims)


def _links(job: Job, passages: tuple[Passage, ...], sources: Dossier) -> dict[str, str]:
    """Only from public pages: an address in a private document is private too."""
    blocks = [] if job.assignment.private else [sources.sources[p.source_id][1].block_at(p.start) for p in passages]
    web = job.web
    links = [(url, anchor[:80]) for block in blocks for anchor, target in block.links if (url := web.wanted(target))]
    return dict(links[:_MOST_LINKS])


def ground(job: Job) -> bool:
    """Locate and check the round's claims. Whether the specialist should go on to another round."""

    def work() -> tuple[Nothing, list[Row]]:
        record, name = job.record, job.task.specialist
        ranked, (searched, fetched) = record.result(job.at.key("rank"), Ranked), _web_steps(job)
        sources = Dossier([], record.sources(passage.source_id for passage in ranked.passages))
        drawing = Drawing(
            job.task, job.assignment.questions, ranked.passages, sources, job.grounding(job.assignment.role)
        )
        key, proposals = job.at.key("ground"), dict.fromkeys(record.result(job.at.key("draw"), Drawn).proposals)
        grounded = side_by_side(drawing.ground, [f"{key}/{n}" for n in range(len(proposals))], proposals)
        if grounded and all(claim.support != "supported" for claim, _ in grounded):
            # The passages are relevant, so a model that misreads them all must not pass for "nothing found".
            record.log("extractive_fallback", key, "none of the model's claims held", once=True)
            grounded += [drawing.ground(key, proposal) for proposal in pick(ranked.passages)]
        if registration := job.brief.registration:
            grounded = [(claim, check) for claim, check in grounded if not registration.excludes(claim.text)]
        platforms = {} if job.assignment.private else platforms_of(record.sources(ranked.read).values())
        is_new = _advances(job, [c for c, _ in grounded if c.support == "supported"], ranked.read, platforms)
        leads = record.result(job.at.key("choose"), Leads).searches
        entry = Round(
            id=job.at.key("round"),
            task=job.task.id,
            specialist=name,
            pairs=count_pairs(leads) if searched.complete else 0,
            tried=searched.urls,
            fetched=fetched.sources,
            ranked=ranked.settled,
            read=ranked.read,
            platforms=platforms,
            best=ranked.best,
            links=_links(job, ranked.passages, sources),
            inaccessible=fetched.inaccessible,
            fault=searched.fault or fetched.fault,
            exhausted=not is_new and searched.complete and not fetched.fault,
            stalled=not is_new,
            over_budget=_over_budget(job),
        )
        carried = objections_carried(job, [claim for claim, _ in grounded])
        return Nothing(), [entry, *(row for pair in grounded for row in pair if row), *carried]

    job.record.once(job.at.key("ground"), Nothing, work)
    last = own_rounds(job)[-1]
    return not (last.stalled or last.over_budget or job.record.progress().has_enough(job.task.specialist))
