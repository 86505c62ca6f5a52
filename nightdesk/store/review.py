"""What a critique run takes from the run that it reviews."""

from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.manuscript import Manuscript
from nightdesk.domain.plan import Query
from nightdesk.domain.report import REVIEWED_ID, Report
from nightdesk.domain.run import PUBLISHED
from nightdesk.errors import InputError
from nightdesk.store.record import Record, Row


def for_review(record: Record) -> list[Row]:
    """Its report or manuscript, and the evidence. Not its critiques: the new critics start afresh."""
    status, report = record.run().status, record.published()
    if record.brief.recipe.view == "critique":
        raise InputError(f"Run {record.id} is a critique itself. Name the run or the file that it reviewed.")
    if record.brief.survey:
        raise InputError(f"Run {record.id} is a survey. `nightdesk review {record.id}` lists its weak spots.")
    if status not in PUBLISHED or not report:
        raise InputError(f"Run {record.id} is {status}, and has no report to critique.")
    sources = [source for source, _ in record.appraised().sources.values()]
    checks = [check for check in record.all(Check) if check.kind in ("source", "counter", "compute")]
    reviewed: Report = report.model_copy(update={"id": REVIEWED_ID})
    return [reviewed, *record.all(Manuscript), *record.all(Claim), *checks, *sources, *record.all(Query)]
