"""The step that walks the literature: search, follow references and citations, and read the papers that matter."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, get_args

from nightdesk.analysts.analyst import Leads
from nightdesk.analysts.aspects import Aspect
from nightdesk.domain.annex import Annex, Reading
from nightdesk.domain.base import digest
from nightdesk.domain.claim import Evidence
from nightdesk.domain.literature import Link, Literature, Objection, in_order
from nightdesk.domain.papers import Citing, Paper
from nightdesk.domain.plan import Lead
from nightdesk.domain.platforms import SCHOLARLY
from nightdesk.domain.source import Source
from nightdesk.domain.words import clean
from nightdesk.errors import Failed
from nightdesk.reports.markup import counted
from nightdesk.research.clearing import cleared_leads
from nightdesk.research.desk import Job
from nightdesk.research.querying import ask, each
from nightdesk.sources.connector import Direction, Service
from nightdesk.sources.connectors import openalex
from nightdesk.sources.families import connector_of
from nightdesk.sources.services import tidied
from nightdesk.sources.shelf import read_citer, read_paper
from nightdesk.store.record import Row

_FOLLOWED = 5  # papers at each depth
_PAGE, _PAGES = 50, 2
_CRITICISED, _CRITICS = 15, 2  # papers whose citers are looked through, and the critics shown for each
_FULL_TEXTS = 20


@dataclass
class _Walk:
    job: Job
    literature: Literature
    asked: set[tuple[str, Direction]] = field(default_factory=set)
    down: set[str] = field(default_factory=set)
    lost: int = 0  # lists that no index gave
    is_cut_short: bool = False

    @property
    def indexes(self) -> list[str]:
        """Semantic Scholar first, since it gives the sentences around a citation."""
        return [name for name in SCHOLARLY if name in self.job.brief.connectors and connector_of(name).related]

    def _from(self, name: str, paper: Paper, direction: Direction) -> list[Citing]:
        def page(cursor: str, service: Service) -> dict[str, Any]:
            related = connector_of(name).related
            found = related(service, paper, direction, _PAGE, cursor) if related else None
            items = (
                [Citing(paper=tidied(c.paper), contexts=tuple(map(clean, c.contexts))) for c in found.items]
                if found
                else []
            )
            return {"items": [item.model_dump(mode="json") for item in items], "cursor": found.cursor if found else ""}

        found: list[Citing] = []
        cursor, services = "", self.job.web.services
        for n in range(_PAGES):
            got = services.call(f"{direction}/{digest(paper.url)}/{name}/{n}", name, partial(page, cursor))
            found += map(Citing.model_validate, got["items"])
            if not (cursor := got["cursor"]):
                break
        return found

    def _related(self, wanted: tuple[Paper, Direction]) -> list[Citing]:
        """An index may lack the paper, or be kept from listing its references, so an empty list is not final."""
        is_answered = False
        for name in (name for name in self.indexes if name not in self.down):
            try:
                if found := self._from(name, *wanted):
                    return found
                is_answered = True
            except Failed as failure:
                self.down |= {name} if failure.code in ("throttled", "offline", "refused") else set()
        if not is_answered:
            raise Failed("no index answered")
        return []

    def follow(self, papers: Sequence[Paper], directions: Sequence[Direction]) -> None:
        wanted = [(p, d) for p in papers for d in directions if not self.has_followed(p, d)]
        if wanted and self.job.out_of_time:
            self.is_cut_short = True
            return
        self.asked |= {(mark, direction) for paper, direction in wanted for mark in (paper.url, *paper.ids.values())}
        for (paper, direction), got in zip(wanted, each(self._related, wanted), strict=True):
            self.lost += isinstance(got, Failed)
            for other in () if isinstance(got, Failed) else got:
                ends = (paper, other.paper) if direction == "references" else (other.paper, paper)
                self.literature.links.append(Link(*ends, other.contexts))

    def has_followed(self, paper: Paper, direction: Direction) -> bool:
        return any((mark, direction) in self.asked for mark in (paper.url, *paper.ids.values()))

    def look_for_retractions(self, papers: Sequence[Paper]) -> str:
        """What to say of it."""

        def describe(service: Service) -> object:
            return [tidied(paper).model_dump(mode="json") for paper in openalex.describe(service, papers)]

        if "openalex" not in self.job.brief.connectors:
            return "Retractions were not looked up, since that needs the openalex connector."
        try:
            found = self.job.web.services.call(f"describe/{digest(*(p.url for p in papers))}", "openalex", describe)
        except Failed:
            return _UNCHECKED
        self.literature.described += map(Paper.model_validate, found)
        return "Retractions were looked up in OpenAlex, for the papers that have a DOI or a PubMed id."


_UNCHECKED = "OpenAlex did not answer, so retracted papers may not be marked."


def _critic(job: Job, objection: Objection) -> tuple[Source, list[Evidence]]:
    source = read_citer(job.web, objection.critic, objection.contexts, "an index of citations")
    start = job.record.snapshots.get(source.snapshot).text.find(objection.words)
    end = start + len(objection.words)
    return source, [Evidence(source_id=source.id, start=start, end=end, quote=objection.words, stance="related")] * (
        start >= 0
    )


def _read(job: Job, literature: Literature) -> tuple[list[Reading], list[Source]]:
    view, web = literature.view(), job.web
    chosen, cited_by = view.best()[: job.brief.inputs.count], view.cited_by()
    in_full = [] if job.out_of_time else chosen[:_FULL_TEXTS]
    got = each(lambda p: read_paper(job.record, web, p, "an index of papers", in_full=p in in_full), chosen)
    readings, sources = [], [source for source in got if isinstance(source, Source)]
    for paper, source in zip(chosen, got, strict=True):
        critics = [_critic(job, objection) for objection in list(view.objections(paper))[:_CRITICS]]
        sources += [critic for critic, _ in critics]
        reading = Reading(
            paper=paper.model_copy(update={"abstract": ""}),
            stage=view.stage(paper, chosen),
            source_id=source.id if isinstance(source, Source) else "",
            cited_by=cited_by[paper.url],
            critics=[entry for _, evidence in critics for entry in evidence],
        )
        readings.append(reading)
    return in_order(readings), sources


def walk(job: Job) -> None:
    def work() -> tuple[Annex, list[Row]]:
        brief, topic, web = job.brief, Aspect(job.brief.question).topic, job.web
        count, depth = brief.inputs.count, brief.inputs.traverse_depth
        leads = cleared_leads(job, "walk", lambda _: Leads(searches=(Lead(text=topic), Lead(text=f"{topic} review"))))
        indexes = [name for name in SCHOLARLY if name in brief.connectors]
        answers = ask(job, "walk", job.task.id, leads.searches, indexes, most=max(count, 10))

        def is_allowed(paper: Paper) -> bool:
            return brief.filters.allows_date(paper.latest_day) and any(map(web.wanted, (paper.url, paper.full_text)))

        found = [listing.paper for listing in answers.shelf.kept(answers.fused()) if listing.paper]
        walked = _Walk(job, literature := Literature(topic, is_allowed, found))
        depth = depth if walked.indexes else 0
        for _ in range(depth):
            fresh = [paper for paper in literature.view().best() if not walked.has_followed(paper, "references")]
            walked.follow(fresh[:_FOLLOWED], get_args(Direction))
        walked.follow(literature.view().best()[: min(count, _CRITICISED) if depth else 0], ["citations"])
        best = literature.view().best()
        retractions = walked.look_for_retractions(best[: 2 * count]) if best else ""
        readings, sources = _read(job, literature)
        how = (
            f"Following {counted(len(literature.links), 'citation')} to a depth of {depth} left {len(best)} in all. "
            "Critical citers are picked by their wording, among up to a hundred citers of each paper."
            if depth
            else "No references or citations were followed, so no critical citers were looked for."
        )
        shortfalls = [retractions] * (retractions == _UNCHECKED)
        shortfalls += [f"{counted(walked.lost, 'list')} of references or citations could not be had."] * bool(
            walked.lost
        )
        shortfalls += ["The time budget ran out, so not all citations were followed."] * walked.is_cut_short
        shortfalls += ["The search for papers failed."] * bool(answers.fault)
        method = [f"Searching gave {counted(len(found), 'paper')}. {how} {retractions * (retractions != _UNCHECKED)}"]
        return Annex(readings=readings, method=method, shortfalls=shortfalls), [*answers.rows, *sources]

    job.record.once(job.at.key("walk"), Annex, work)
