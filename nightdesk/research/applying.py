"""The step that maps a report's findings to the user's codebase. It is private, and nothing of it is searched for."""

from nightdesk.checks.applications import Match, held
from nightdesk.domain.annex import Annex, Application
from nightdesk.domain.claim import Check, Claim, Evidence
from nightdesk.domain.source import CODEBASE, Source
from nightdesk.domain.words import stems, without_digits
from nightdesk.reports.markup import counted
from nightdesk.research.desk import Job
from nightdesk.store.index import Index

_FINDINGS, _PIECES, _HITS = 12, 3, 30
_SHARED, _SHARE = 3, 0.3  # of a finding's words, how many and how much a piece must have if no model is to read it


def _match(job: Job, index: Index, claim: Claim, *, strict: bool) -> Match:
    """The best piece of each of a few files. Source files come before prose and tests."""
    text, pieces = without_digits(claim.text), dict[str, Evidence]()
    for hit in index.search(f"{text} {claim.question}", _HITS):
        source, snapshot = job.sources([hit.source_id])[hit.source_id]
        quote = snapshot.text[hit.start : hit.end]
        words = f"{source.title} {snapshot.block_at(hit.start).header} {quote}"
        if not strict or (len(stems(text) & stems(words)) >= _SHARED and index.share(text, words) >= _SHARE):
            pieces.setdefault(source.title, Evidence(**hit._asdict(), quote=quote, stance="related"))
    ranked = sorted(pieces.items(), key=lambda piece: piece[0].endswith((".md", ".rst", ".txt")) or "test" in piece[0])
    return Match(claim, ranked[:_PIECES])


def apply(job: Job) -> None:
    def work() -> tuple[Annex, list[Check]]:
        record, key = job.record, job.at.key("apply")
        files = [source for source in record.all(Source) if source.via == CODEBASE]
        index, paths, dossier = job.stored_index(files), {source.title for source in files}, record.appraised()
        cited = [dossier.by_id[name] for name in record.drafts()[-1].cited if name in dossier.by_id]
        claims = [claim for claim in cited if dossier.appraisals[claim.id].verdict != "refuted"][:_FINDINGS]
        matches = [_match(job, index, claim, strict=False) for claim in claims]
        said = f"{counted(len(claims), 'finding')} were compared with {counted(len(files), 'file')} of yours."
        if not (job.brief.is_written and (reply := job.reviewer.applications(key, matches))):
            found = (_match(job, index, claim, strict=True) for claim in claims)
            made = [Application(claim=m.claim.id, places=[p for _, p in m.pieces], is_gap=not m.pieces) for m in found]
            how = "They were matched by shared words. Judging them and proposing experiments needs a language model."
            failed = ["The model could not map the findings to the codebase."] * job.brief.is_written
            return Annex(applications=made, method=[f"{said} {how}"], shortfalls=failed), []
        made, checks = [], []
        for number, entry in {entry.number: entry for entry in reply[0]}.items():
            application, faults = held(matches[number - 1], paths, entry.files, entry.gap, entry.note, entry.experiment)
            made += [application] * bool(application.places or application.note or application.experiment)
            text = f"{entry.note} {entry.experiment}"
            checks += [
                Check(id=f"{key}/{number}.{n}", subject=key, outcome="failed", by="code", text=text, reason=fault)
                for n, fault in enumerate(faults)
            ]
        recipe = job.brief.recipe
        unread = "" if job.task.step in recipe.before(recipe.step_of("check").id) else "; no critic read that part"
        how = f"{reply[1]} judged where each applies. Code checked that each file exists{unread}."
        return Annex(applications=made, method=[f"{said} {how}"]), checks

    job.record.once(job.at.key("apply"), Annex, work)
