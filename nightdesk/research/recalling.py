"""A run and the runs before it: recall before planning, take in claims before analysing, and remember at the end."""

import time
from collections.abc import Iterator, Sequence

from nightdesk.domain.annex import Annex, gathered
from nightdesk.domain.base import Nothing, digest
from nightdesk.domain.claim import Check, Claim, repeats
from nightdesk.domain.memory import MEMORY, Recalled
from nightdesk.domain.remembering import left_by, refuted
from nightdesk.domain.report import Report
from nightdesk.domain.source import Source
from nightdesk.domain.words import coverage, is_english
from nightdesk.reports.method import coverage_of, short_of_evidence
from nightdesk.research.desk import Job
from nightdesk.store.record import Row

_MOST_RECALLED, _MOST_NAMED = 30, 3
_SECOND_HAND = 1.0  # logits of relevance


def _inherited(job: Job, run: str) -> Annex:
    """What that run lacked, this one lacks too."""
    basis = job.desk.ledger.find(run)
    annex = report.annex if (report := basis.published()) else gathered(basis.annexes().values())
    notes = {
        "method": (*coverage_of(basis), *annex.method),
        "shortfalls": (*short_of_evidence(basis), *annex.shortfalls),
    }
    return annex.model_copy(update=notes | {"recalled": (), "fits": (), "ideas": ()})


def _weighed(job: Job, found: Sequence[Recalled]) -> Iterator[Recalled]:
    """Shared words have found them. The ranker says whether a claim answers the question."""
    question = job.brief.question
    for entry in found:
        memory = entry.memory
        if not (memory.claim and memory.source):
            yield entry
            continue
        pairs = [(question, f"{memory.source.title}: {memory.text}")] * (
            is_english(question) and is_english(memory.text)
        )
        if (logit := next(iter(job.desk.models.relevance(job.brief.ranker, pairs)), 0.0)) >= 0:
            claim = memory.claim.model_copy(update={"relevance": min(logit, memory.claim.relevance) - _SECOND_HAND})
            yield entry.model_copy(update={"memory": memory.model_copy(update={"claim": claim})})


def recall(job: Job) -> None:
    def work() -> tuple[Annex, list[Row]]:
        brief, given = job.brief, {source.snapshot for source in job.documents}
        if brief.basis:
            return _inherited(job, brief.basis.run), []
        if job.record.run().schedule:  # what it remembered would hide what has changed
            return Annex(), []
        found = job.desk.ledger.memories.recall(
            brief.question,
            job.desk.settings.memory_index,
            _MOST_RECALLED,
            since=time.time() - brief.memory_seconds if brief.memory_seconds else 0,
            keep=lambda memory: memory.is_open_to(brief, given),
        )
        return Annex(recalled=tuple(_weighed(job, found))), []

    job.record.once(job.at.key("recall"), Annex, work)


def in_words(recalled: Sequence[Recalled]) -> Iterator[str]:
    """For the plan."""
    for is_stale, said in ((False, "Known"), (True, "Stale, and to be looked up again,")):
        for entry in [e for e in recalled if e.memory.claim and e.is_stale == is_stale][:_MOST_NAMED]:
            yield f"{said} from run {entry.memory.run}: {entry.memory.text[:300]}"


def _remembered(job: Job, questions: Sequence[str]) -> Iterator[Row]:
    """One that this run has found for itself adds nothing, so memory never raises a count of origins."""
    sources, claims = job.record.all(Source), [c for c in job.record.all(Claim) if c.support == "supported"]
    memories = job.desk.ledger.memories
    for entry in job.record.recalled():
        memory = entry.memory
        if entry.is_stale or not (memory.claim and memory.source):
            continue
        if memories.withdrawn(memory.rests_on) or not memories.listed(memory.id, 1):  # since the run began
            continue
        old = memory.source
        same = (s for s in sources if s.snapshot == old.snapshot and (s.private or s.url == old.url))
        source = next(same, None) or old.model_copy(update={"earlier": old.earlier or memory.run, "remembered": True})
        evidence = memory.claim.evidence[0].model_copy(update={"source_id": source.id})
        is_paraphrase = memory.claim.method == "paraphrase"
        claim = Claim(
            id=f"{MEMORY}.{memory.id}",
            task=job.task.id,
            specialist=MEMORY,
            question=max(questions, key=lambda question: coverage(question, memory.text)),
            text=memory.text if is_paraphrase else " ".join(evidence.quote.split()),
            evidence=(evidence,),
            support="supported",
            method="paraphrase" if is_paraphrase else "quote",
            relevance=memory.claim.relevance,
            caveat=memory.claim.caveat,
        )
        has_changed = any(s.url == source.url and s.snapshot != source.snapshot for s in sources)
        is_known = any(repeats(claim, other) or evidence.overlaps(other.evidence[0]) for other in claims)
        if not (has_changed or is_known or (job.brief.registration and job.brief.registration.excludes(claim.text))):
            claims.append(claim)
            yield from (source, claim)


def take_in(job: Job, questions: Sequence[str]) -> None:
    """Only once the run has evidence of its own, so that memory can never stand in for a search that found nothing."""
    if job.record.recalled():
        job.record.once(job.at.key("remembered"), Nothing, lambda: (Nothing(), list(_remembered(job, questions))))


def objections_carried(job: Job, claims: Sequence[Claim]) -> Iterator[Check]:
    """What the adversary of the run before held against a quote, it holds against a new claim on that quote."""
    if not (job.brief.basis and job.desk.ledger.has(job.brief.basis.run)):
        return
    basis = job.desk.ledger.record(job.brief.basis.run)
    quoted = {claim.id: claim.evidence[0] for claim in basis.all(Claim) if claim.evidence}
    for check in basis.all(Check):
        if check.kind in ("counter", "compute") and check.outcome == "failed" and check.subject in quoted:
            for claim in claims:
                if any(map(quoted[check.subject].overlaps, claim.evidence)):
                    yield check.model_copy(update={"id": digest(check.id, claim.id), "subject": claim.id})


def remember(job: Job, status: str, report: Report | None) -> None:
    brief, record = job.brief, job.record
    if not brief.memory or brief.experiment or brief.recipe.view not in ("general", "table") or status == "failed":
        return
    dossier, run = record.appraised(report), record.run()
    own = {state.task.specialist for state in record.tasks()} | {MEMORY}
    memories = [m for m in left_by(run, status, report, dossier) if not m.claim or m.claim.specialist in own]
    cited = report.cited if report else []
    used = [name.removeprefix(f"{MEMORY}.") for name in cited if name.startswith(f"{MEMORY}.")]
    job.desk.ledger.memories.add(run.id, memories, refuted(dossier), used)
