"""The runs that a schedule's next firing compares with."""

from nightdesk.domain.batch import Schedule
from nightdesk.domain.changes import Change
from nightdesk.store.ledger import Ledger


def baselines(ledger: Ledger, schedule: Schedule) -> dict[str, str]:
    """For each question, the latest run that published, or that at least rechecked the claims before it."""
    found: dict[str, str] = {}
    wanted = {question.key for question in schedule.questions}
    for batch in ledger.batches.of(schedule.name):
        for key in wanted.intersection(batch.runs) - found.keys():
            record = ledger.record(batch.runs[key])
            if (run := record.run()).report or (run.status == "no_evidence" and record.all(Change)):
                found[key] = run.id
        if len(found) == len(wanted):
            break
    return found
