"""The step that holds a report's findings against the user's profile."""

from nightdesk.domain.annex import Annex
from nightdesk.domain.profile import by_words
from nightdesk.research.desk import Job
from nightdesk.store.record import Row


def fit(job: Job) -> None:
    def work() -> tuple[Annex, list[Row]]:
        brief, dossier = job.brief, job.record.appraised()
        claims = [dossier.by_id[name] for name in job.record.drafts()[-1].cited if name in dossier.by_id]
        matched = [fit for claim in claims for fit in by_words(brief.profile, claim.id, claim.text, brief.question)]
        judged, by = (claims and job.reviewer.bearings(job.at.key("fit"), claims)) or ([], "")
        # For each claim: the model's word over code's, and that it does not apply over that it does.
        fits = {fit.claim: fit for found in (matched, judged) for fit in sorted(found, key=lambda f: not f.applies)}
        how = f"by {by} and by shared words" if by else "by shared words alone, which misses other wordings"
        return Annex(fits=tuple(fits.values()), method=[f"The findings were held against your profile {how}."]), []

    job.record.once(job.at.key("fit"), Annex, work)
