"""Find the entities of a survey. A name counts only if a source has it."""

import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import urlsplit

from nightdesk.analysts import surveyor
from nightdesk.analysts.analyst import Leads
from nightdesk.analysts.listing import listed_names, name_in
from nightdesk.domain.base import Frozen
from nightdesk.domain.entities import Names, tokens
from nightdesk.domain.origins import publisher_of
from nightdesk.domain.plan import DOCUMENTS, Lead, Plan, Round, current
from nightdesk.domain.source import Snapshot, Source
from nightdesk.domain.survey import MOST_ENTITIES, Entity
from nightdesk.domain.words import keywords, stems
from nightdesk.research.clearing import cleared_leads
from nightdesk.research.desk import Job
from nightdesk.research.querying import ask, each, query_row
from nightdesk.research.seeking import Sought, as_sought
from nightdesk.sources.choice import for_looking_up
from nightdesk.store.record import Row

_PAGES, _HITS, _LISTS = 12, 2000, 5
_READ = 3000  # characters of a source in one item of a prompt
_ASKING = stems("compare comparison survey list recent current which best")


class Enlisted(Frozen):
    entities: tuple[Entity, ...]


def _topic(job: Job) -> str:
    assert job.brief.survey
    fields = stems(" ".join(column.words for column in job.brief.survey.fields.values()))
    said = keywords(job.brief.question)
    return " ".join([word for word in said if not stems(word) <= _ASKING | fields] or said)


def scout(job: Job) -> None:
    """On the web if it may be searched, because a name from the user's documents could never be searched for there."""

    def work() -> tuple[Sought, list[Row]]:
        topic = _topic(job)
        if not job.brief.connectors:
            hits = job.stored_index(job.documents).search(topic, _HITS)
            votes = Counter[str]()
            for rank, hit in enumerate(hits):
                votes[hit.source_id] += round(1e6 / (rank + 20))
            found = [name for name, _ in votes.most_common(MOST_ENTITIES)]
            return Sought(sources=found), [query_row(job, Lead(text=topic), DOCUMENTS, len(hits), by="discover")]
        wanted = Leads(searches=[Lead(text=form.format(topic)) for form in ("list of {}", "best {}", "{} compared")])
        leads = cleared_leads(job, "choose", lambda _: wanted).searches
        answers = ask(job, "scout", "discover", leads, for_looking_up(job.brief))
        urls = answers.fused()[:_PAGES]
        pages = dict(zip(urls, each(answers.shelf.read, urls), strict=True))
        sought = as_sought(leads, (), pages, answers.fault)
        noted = Round(
            id=job.at.key("round"),
            task=job.task.id,
            specialist="",
            inaccessible=sought.inaccessible,
            fault=sought.fault,
        )
        return sought, [*answers.rows, *(page for page in pages.values() if isinstance(page, Source)), noted]

    job.record.once(job.at.key("scout"), Sought, work)


def _by_code(job: Job, sources: Sequence[tuple[Source, Snapshot]]) -> list[str]:
    """Documents are mostly one to an entity, and pages are mostly lists of them."""
    topic = stems(_topic(job))
    lists = [snapshot for _, snapshot in sources if topic & stems(f"{snapshot.title} {snapshot.text[:_READ]}")]
    titled = [
        name for source, _ in sources if source.private and (name := name_in(source.title)) and not stems(name) & topic
    ]
    return (
        titled
        if len(titled) > len(sources) / 2 and len(titled) > 1
        else [*listed_names(lists[: _PAGES if job.brief.connectors else _LISTS]), *titled]
    )


def _domain(name: str, sources: Sequence[tuple[Source, Snapshot]]) -> str:
    """Where a page links the name to a site that has the name."""
    links = (link for source, snapshot in sources if not source.private for b in snapshot.blocks for link in b.links)
    for url in (
        url for anchor, url in links if tokens(anchor) == tokens(name) and re.match(r"https?://[\w.-]+(/|$)", url)
    ):
        if "".join(tokens(name)) in re.sub(r"\W", "", publisher_of(url).partition("/")[0]):
            return urlsplit(url).netloc
    return ""


def enlist(job: Job) -> None:
    def work() -> tuple[Enlisted, list[Row]]:
        survey, ids = job.brief.survey, job.record.result(job.at.key("scout"), Sought).sources
        assert survey
        loaded = job.record.sources(ids[: 2 * survey.discover + _PAGES])
        sources = [loaded[name] for name in ids if name in loaded]
        starts = range(0, 4 * _READ, _READ) if job.brief.connectors else [0]
        texts = [
            f"{s.title}: {part}" for n in starts for s, snapshot in sources if (part := snapshot.text[n : n + _READ])
        ]
        may_ask = texts and job.brief.recipe.step(job.task.step).model
        proposed = surveyor.entities(job.reviewer, job.at.key("enlist"), texts, survey.discover) if may_ask else None
        candidates = [Entity(name=name) for name in proposed or () if 0 < len(name) < 100 and tokens(name)]
        mentions = Names(candidates).mentions
        written = {name for text in texts for name, *_ in mentions(text)}
        names = [entity.name for entity in candidates if entity.name in written] or _by_code(job, sources)
        listed = Names(survey.entities)
        new = [name for name in {tokens(name): name for name in names}.values() if not listed.exactly(name)]
        return Enlisted(
            entities=[Entity(name=name, domain=_domain(name, sources)) for name in new[: survey.discover]]
        ), []

    job.record.once(job.at.key("enlist"), Enlisted, work)


def planned(job: Job) -> Plan:
    assert job.brief.survey
    found: tuple[Entity, ...] = ()
    for state in (s for s in current(job.record.tasks()) if s.task.kind == "discover" and s.status == "done"):
        at = job.at.model_copy(update={"task": state.task.id})
        found = job.record.result(at.key("enlist"), Enlisted).entities
    said = [f"{len(found)} of these were discovered, where {job.brief.survey.discover} were asked for."]
    return Plan(
        id=job.task.id,
        entities=(*job.brief.survey.entities, *found),
        assumptions=said * job.brief.recipe.has("discover"),
    )
