"""npm's download counts."""

import re
from datetime import date, timedelta

from nightdesk.domain.series import Series
from nightdesk.sources.connector import Connector, Service, json_object
from nightdesk.sources.connectors.downloads import weekly

# With no name the API counts all packages, and with a comma several.
_NAME = re.compile(r"(?:@\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_SPAN = timedelta(weeks=77)  # just within the 18 months that one request may cover


def measure(service: Service, name: str, until: date) -> list[Series]:
    if not _NAME.fullmatch(name := name.strip().lower()):
        return []
    url = f"{service.base}/downloads/range/{until - _SPAN}:{until - timedelta(days=1)}/{name}"
    if (reply := service.get(url)).status == 404:
        return []
    days = {date.fromisoformat(row["day"]): int(row["downloads"]) for row in json_object(reply)["downloads"]}
    return weekly(f"{name}: npm downloads a week", days, until, url, "Mirrors and build servers are counted too.")


CONNECTOR = Connector(None, url="https://api.npmjs.org", reach="tool", interval=1.0, measure=measure)
