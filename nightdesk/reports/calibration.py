"""Forecasts and their scores, in words."""

from collections.abc import Sequence
from datetime import date

from nightdesk.domain.forecast import Calibration, Forecast, Reliability
from nightdesk.reports.markup import counted
from nightdesk.reports.measures import share

HEADINGS = ("Resolved", "Given", "Came true", "95% interval", "Brier", "")
GONE = "(Its words were private, and went with the runs that held them.)"


def standing(forecast: Forecast, today: date) -> str:
    if forecast.outcome is not None:
        return str(forecast.outcome).lower()
    return "due" if forecast.is_due(today) else "open"


def headline(found: Calibration) -> str:
    left = f"{found.open:,} open" + f", of which {found.due:,} due" * bool(found.due)
    if found.brier is None:
        return f"No forecast has been resolved yet, so there is no score; {left}."
    return (
        f"Brier score {found.brier:.3f}, over {counted(found.resolved, 'resolved forecast')}; {left}. "
        f"0 is perfect, and always giving the share that came true would score {found.base_rate_brier:.3f}."
    )


def rows(table: Sequence[Reliability]) -> list[list[str]]:
    """Each a label, and then cells under `HEADINGS`."""
    return [
        [
            row.label,
            f"{row.count:,}",
            share(row.mean_probability),
            share(row.observed),
            " to ".join(map(share, row.interval)),
            f"{row.brier:.3f}",
            row.reading,
        ]
        for row in table
        if row.interval
    ]
