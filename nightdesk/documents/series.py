"""A series as a snapshot, so that the data behind a fit is kept like any source."""

from datetime import date

from nightdesk.documents.builder import Builder
from nightdesk.domain.series import Series
from nightdesk.domain.source import Snapshot


def snapshot_of(series: Series) -> Snapshot:
    builder = Builder("series/1")
    builder.heading(1, series.name)
    builder.add("paragraph", series.note)
    rows = [("part" if series.shares else "at", "value"), *series.points, *series.shares]
    builder.table([([f"{cell}".removesuffix(".0") for cell in row], None) for row in rows])
    return builder.snapshot()


def series_of(snapshot: Snapshot) -> Series:
    """Of a snapshot of points."""
    texts = {
        kind: [snapshot.text[b.start : b.end] for b in snapshot.blocks if b.kind == kind]
        for kind in ("row", "paragraph")
    }

    def place(text: str) -> date | float:
        return date.fromisoformat(text) if len(text) == 10 and text[4] == text[7] == "-" else float(text)

    points = [(place(x), float(y)) for x, y in (row.split(" | ") for row in texts["row"])]
    return Series(name=snapshot.title, points=tuple(points), note="".join(texts["paragraph"]))
