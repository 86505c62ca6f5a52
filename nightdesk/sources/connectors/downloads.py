"""A package's daily downloads, summed by week: weekends would swamp any trend in the days."""

from collections.abc import Mapping
from datetime import date, timedelta

from nightdesk.domain.series import Series


def weekly(name: str, days: Mapping[date, int], until: date, url: str, note: str) -> list[Series]:
    """Whole weeks from Monday, from the first download to the last day that has been counted."""
    # Counts arrive a day or two late, and show as zero until then.
    counted = [day for day, count in days.items() if day < until and (count or (until - day).days > 2)]
    if not (first := min((day for day in counted if days[day]), default=None)):
        return []
    monday = first + timedelta(days=-first.weekday() % 7)
    starts = [monday + timedelta(weeks=n) for n in range(((max(counted) - monday).days + 1) // 7)]
    weeks = {start: [days.get(start + timedelta(days=n), 0) for n in range(7)] for start in starts}
    note = f"Whole weeks from Monday. {note}"
    if blank := sum(counts.count(0) for counts in weeks.values()):
        note += f" Days with no count, which may be gaps in the record: {blank}."
    points = tuple((start, sum(counts)) for start, counts in weeks.items())
    return [Series(name=name, points=points, url=url, note=note)] if points else []
