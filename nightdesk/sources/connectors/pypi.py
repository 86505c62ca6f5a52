"""Downloads of Python packages, from pypistats, which keeps 180 days."""

import re
from collections import Counter
from datetime import date
from typing import Any

from nightdesk.domain.series import Series
from nightdesk.sources.connector import Connector, Service, json_object
from nightdesk.sources.connectors.downloads import weekly


def by_day(rows: list[dict[str, Any]]) -> Counter[date]:
    """A day's categories add up, except that the count with mirrors includes the one without."""
    days: Counter[date] = Counter()
    for row in rows:
        if row["category"] != "with_mirrors":
            days[date.fromisoformat(row["date"])] += int(row["downloads"])
    return days


def measure(service: Service, name: str, until: date) -> list[Series]:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]*", name := re.sub(r"[-_.]+", "-", name.strip().lower())):
        return []
    url = f"{service.base}/api/packages/{name}/overall?mirrors=false"
    if (reply := service.get(url)).status == 404:
        return []
    note = "Known mirrors are left out, and build servers are counted."
    return weekly(f"{name}: PyPI downloads a week", by_day(json_object(reply)["data"]), until, url, note)


CONNECTOR = Connector(None, url="https://pypistats.org", reach="tool", interval=2.0, measure=measure)
