"""The figures behind an Office chart, from the copy that the chart keeps of them."""

import re
from contextlib import suppress
from typing import Any

from nightdesk.tables.dates import from_serial
from nightdesk.tables.grids import Signed, text_of
from nightdesk.tables.xlsx import sign_of


def _shown(value: str, number_format: str | None) -> str:
    if number_format is not None:
        with suppress(ValueError, OverflowError):
            if re.search("yy|mmm|dd", number_format, re.IGNORECASE):
                return str(from_serial(float(value)))
            return text_of(Signed.of(float(value), sign_of(number_format)))
    return value


def _points(series: Any, *tags: str) -> dict[int, str]:
    """Categories on several levels are joined, the outer one first."""
    points: dict[int, str] = {}
    for part in (found for tag in tags for found in series.iterfind(f"{{*}}{tag}")):
        number_format = part.findtext(".//{*}formatCode")
        for level in part.findall(".//{*}lvl") or [part]:
            values = {int(p.get("idx")): _shown(p.findtext("{*}v") or "", number_format) for p in level.iter("{*}pt")}
            outer = ""
            for index in sorted(points or values):
                outer = values.get(index, outer)
                points[index] = f"{outer} {points.get(index, '')}".strip()
    return points


def title(part: Any) -> str:
    """Of a chart or an axis."""
    return "".join(
        text for found in part.iterfind("{*}title") for text in found.itertext("{*}t", "{*}v", with_tail=False)
    )


def rows(chart: Any) -> list[list[str]]:
    """A header, and then a row for each category with a cell for each series."""
    all_series = list(chart.iter("{*}ser"))
    cells: dict[tuple[int, str], dict[int, str]] = {}
    for n, series in enumerate(all_series):
        categories = _points(series, "cat", "xVal")
        for index, value in _points(series, "val", "yVal").items():
            cells.setdefault((index, categories.get(index, "")), {})[n] = value
    across = [title(axis) for axis in chart.iter("{*}catAx", "{*}dateAx")]
    measures = [title(axis) for axis in chart.iter("{*}valAx")]
    unit = f" ({measures[0]})" if len(measures) == 1 and measures[0] else ""
    header = [next(iter(across), ""), *((series.findtext("{*}tx//{*}v") or "") + unit for series in all_series)]
    body = [[name, *(row.get(n, "") for n in range(len(all_series)))] for (_, name), row in sorted(cells.items())]
    return [header, *body] if body else []
