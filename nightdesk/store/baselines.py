"""The runs that a schedule's next firing compares with."""

from nightdesk.domain.batch import Schedule
from nightdesk.domain.changes import Change
from nightdesk.store.ledger import Ledger


def baselines(ledger: Ledger, schedule: Schedule) -> dict[str, str]:
    """For each question, the latest run that lost sight of no claim before it, and that has claims to watch."""
    found: dict[str, str] = {}
    wanted = {question.key for question in schedule.questions}
    for batch in ledger.batches.of(schedule.name):
        for key in wanted.intersection(batch.runs) - found.keys():
            record = ledger.record(batch.runs[key])
            run, rechecked = record.run(), bool(record.all(Change))
            lapsed = any(state.task.kind == "recheck" and state.status == "failed" for state in record.tasks())
            if (run.report and not lapsed) or (run.status == "no_evidence" and rechecked):
                found[key] = run.id
        if len(found) == len(wanted):
            break
    return found
