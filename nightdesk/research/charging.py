"""What a survey's attempt to improve its role changes of the survey's own brief, however the attempt ends."""

from datetime import UTC, datetime

from nightdesk.domain.batch import less, part_of
from nightdesk.domain.contest import AT_ONCE
from nightdesk.domain.plan import SURVEYOR
from nightdesk.domain.run import RoleAmendment
from nightdesk.domain.versions import Version
from nightdesk.reports.versions import spent_in_words
from nightdesk.research.desk import Job
from nightdesk.store.versions import Versions


def experiment_of(job: Job, step: str) -> str:
    return f"experiment-{job.at.run}-{step}"


def version_of(job: Job, step: str) -> Version | None:
    versions = Versions(job.desk.ledger.database).all(SURVEYOR)
    return next((version for version in versions if version.experiment == experiment_of(job, step)), None)


def charge(job: Job, step: str, version: Version) -> None:
    """The reruns are runs of their own, so what they used comes off the survey's caps."""
    ledger, by = job.desk.ledger, f"auto-improve ({step})"
    seconds = sum(ledger.record(p.run).work_seconds() for p in ledger.batches.places(version.experiment)) / AT_ONCE
    with job.record.changing() as life:
        if all(amendment.by != by for amendment in life.run.amendments):
            brief = life.run.brief
            left = less(brief.budget, version.spent) or part_of(brief.budget, 1e-9)
            amendment = RoleAmendment(
                at=datetime.now(UTC),
                by=by,
                budget=left.model_copy(update={"seconds": max(1.0, round(left.seconds - seconds, 1))}),
                roles={SURVEYOR: version.worn_by(brief.roles[SURVEYOR])} if version.state == "kept" else {},
            )
            life.set(amendments=[entry.model_dump(mode="json") for entry in (*life.run.amendments, amendment)])
            said = [f"{SURVEYOR} version {version.number}"] * bool(amendment.roles)
            life.log("amended", f"by {by}: {'; '.join([*said, f'budget less {spent_in_words(version.spent)}'])}")
