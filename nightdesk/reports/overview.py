"""Cost and trust across runs."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from nightdesk.domain.appraisal import Appraisal
from nightdesk.domain.base import Frozen
from nightdesk.domain.run import Run, Usage
from nightdesk.domain.trust import Trust, scored
from nightdesk.reports.digest import total
from nightdesk.reports.status import RunSummary, summary
from nightdesk.store.ledger import Ledger


class Account(RunSummary):
    usage: Usage
    trust: Trust | None  # of its published report


class Day(Frozen):
    day: date  # in UTC, on which the runs were started
    runs: int
    usage: Usage


class Overview(Frozen):
    usage: Usage
    trust: Trust  # of the claims of all published reports together
    days: tuple[Day, ...]
    runs: tuple[Account, ...]


def overview(ledger: Ledger, runs: Sequence[Run]) -> Overview:
    """A published report holds its claims' standing, so no source is loaded."""
    accounts, every, by_day = [], list[Appraisal](), defaultdict[date, list[Usage]](list)
    for run in runs:
        record = ledger.record(run.id)
        report, usage = record.published() if run.ended_at else None, record.calls.usage()
        appraisals = list(report.appraisals.values()) if report else []
        accounts.append(Account(**dict(summary(run)), usage=usage, trust=scored(appraisals) if appraisals else None))
        every += appraisals
        by_day[run.created_at.date()].append(usage)
    return Overview(
        usage=total([account.usage for account in accounts]),
        trust=scored(every),
        days=[Day(day=day, runs=len(used), usage=total(used)) for day, used in sorted(by_day.items())],
        runs=accounts,
    )
