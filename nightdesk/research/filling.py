"""The last steps of a survey's task: a model proposes values, and code settles what the cells hold."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from nightdesk.analysts import surveyor
from nightdesk.checks.attacks import LEAST_SEARCHES, attack_source
from nightdesk.checks.cells import Entry, Filling
from nightdesk.domain.base import Frozen, Nothing
from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.plan import SURVEYOR, Round
from nightdesk.domain.source import Passage
from nightdesk.domain.survey import Column
from nightdesk.research.desk import Job
from nightdesk.research.searching import own_rounds
from nightdesk.research.seeking import Sought, columns_of, entity_of
from nightdesk.research.sifting import HEADED, Sifted, names_of, passage_key
from nightdesk.store.record import Row

_RELEVANT = 2.0  # a logit. The entity's name alone lends a passage some


class Proposed(Frozen):
    entries: tuple[Entry, ...] | None = None  # None: no model has read the passages


def propose(job: Job) -> None:
    def work() -> tuple[Proposed, list[Row]]:
        passages = job.record.result(job.at.key("sift"), Sifted).passages
        if not passages or not job.brief.recipe.step(job.task.step).model:
            return Proposed(), []
        refused = {field: cause for entry in own_rounds(job) for field, cause in entry.refused.items()}
        found = surveyor.entries(
            job.reviewer, job.at.key("propose"), entity_of(job), columns_of(job), passages, refused
        )
        return Proposed(entries=found), []

    job.record.once(job.at.key("propose"), Proposed, work)


def _by_code(filling: Filling, key: str, column: Column, passages: Sequence[Passage], is_empty: bool) -> Iterator[Row]:
    stated = list(filter(None, (filling.plainly_stated(f"{key}.{n}", column, p) for n, p in enumerate(passages))))
    yield from (row for pair in stated for row in pair)
    relevant = (passage for passage in passages if passage.score >= _RELEVANT and is_empty and not stated)
    best = (filling.best_passage(column, passage, is_headed=passage.score >= HEADED) for passage in relevant)
    yield from list(filter(None, best))[:1]


def _attacks(job: Job, claims: Sequence[Claim], sought: Sought) -> Iterator[Check]:
    """Whatever other value the searches found is a claim by now, and its appraisal sets the two against each other."""
    dossier, key = job.record.dossier(list(claims)), job.at.key("settle")
    against = [lead.text for lead in sought.leads if lead.purpose == "against"]
    answered = sum(text in sought.answered or not job.brief.connectors for text in against)
    for claim in claims:
        has_run = answered >= max(LEAST_SEARCHES, len(against))
        yield attack_source(f"{key}/{claim.id}", claim, dossier)
        yield Check(
            id=f"{key}/{claim.id}/counter",
            kind="counter",
            subject=claim.id,
            outcome="passed" if has_run else "not_run",
            by="code",
            text=claim.text,
            reason=f"{answered} counter-searches found no other value" if has_run else "the counter-searches failed",
            at=datetime.now(UTC),
        )


def _unread(job: Job, sifted: Sifted, proposed: Proposed) -> str:
    """Why the model has not read the passages, if it should have."""
    if SURVEYOR not in job.brief.cast or not sifted.passages or proposed.entries is not None:
        return ""
    causes = [event.text for event in job.record.events("review_not_run") if event.key.startswith(job.at.key(""))]
    return next(
        (cause if cause.endswith("budget ran out") else "the model gave nothing usable" for cause in causes), ""
    )


def settle(job: Job) -> None:
    def work() -> tuple[Nothing, list[Row]]:
        record, key, columns = job.record, job.at.key("settle"), columns_of(job)
        sought, sifted = record.result(job.at.key("seek"), Sought), record.result(job.at.key("sift"), Sifted)
        proposed = record.result(job.at.key("propose"), Proposed)
        sources = Dossier([], record.sources(passage.source_id for passage in sifted.passages))
        filling = Filling(job.task, names_of(job), sources, job.grounding(SURVEYOR))
        known = [*record.having(Claim, "entity", job.task.specialist), *sifted.claims]
        rows: list[Row] = list(sifted.claims)
        refused, unread = dict(sifted.refused), _unread(job, sifted, proposed)
        for n, entry in enumerate(proposed.entries or ()):
            claim, check = filling.proposed(f"{key}/{n}", columns[entry.field], entry, sifted.passages)
            rows += filter(None, (claim, check))
            refused |= {} if claim else {columns[entry.field].name: f"a proposed value was refused: {check.reason}"}
        filled = {row.field for row in rows if isinstance(row, Claim) and row.method == "paraphrase"}
        for n, column in enumerate(columns):
            # A model that finds nothing is believed. One that misreads must not do worse than none.
            if proposed.entries is None or (column.name in refused and column.name not in filled):
                passages = [passage for passage in sifted.passages if passage.question == n]
                is_empty = all(claim.field != column.name for claim in known)
                rows += _by_code(filling, f"{key}/code.{n}", column, passages, is_empty)
        if job.task.kind == "challenge":
            claims = {claim.id: claim for claim in (*known, *rows) if isinstance(claim, Claim)}
            rows += [] if unread else _attacks(job, list(claims.values()), sought)
        done = [
            p
            for p in sifted.passages
            if not unread and (job.task.depends_on or columns[p.question].name not in refused)
        ]
        noted = Round(
            id=job.at.key("round"),
            task=job.task.id,
            specialist=job.task.specialist,
            tried=sought.tried,
            fetched=sought.sources,
            ranked=[passage_key(columns[passage.question], passage) for passage in done],
            read=sifted.about,
            inaccessible=sought.inaccessible,
            refused=refused,
            fault=sought.fault,
            over_budget=unread,
        )
        return Nothing(), [*rows, noted]

    job.record.once(job.at.key("settle"), Nothing, work)
