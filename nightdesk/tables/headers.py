"""Find the line that names a table's columns, below any title and notes, and the lines that add them up."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from nightdesk.tables.columns import is_date, is_missing, is_value
from nightdesk.tables.grids import MOST_ABOVE, Line, is_empty, text_of

_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale|average|mean)(?: ?[:(][^?]*| \d{4})?", re.IGNORECASE
)


class Parts(NamedTuple):
    above: Sequence[Line]
    header: Line | None
    body: Sequence[Line]


def filled(line: Line) -> list[int]:
    return [n for n, cell in enumerate(line.cells) if not is_empty(cell)]


def is_total(line: Line) -> bool:
    """By its first words."""
    words = (text_of(line.cells[n]) for n in filled(line) if not is_value(line.cells[n]))
    return bool(_TOTAL.fullmatch(next(words, "")))


def _is_period(cell: object) -> bool:
    return is_date(cell) or bool(re.fullmatch(r"(?:19|20)\d\d", text_of(cell)))


def has_names(cells: Sequence[object], below: Sequence[object] = ()) -> bool:
    """Words, or a run of years or dates over other things, as in "Company, 2023, 2024"."""
    values = [n for n, cell in enumerate(cells) if is_value(cell)]
    if not values:
        return not all(map(is_missing, cells[1:])) or all(map(is_empty, cells[1:]))
    periods = len(values) > 1 and values[0] > 0 and all(_is_period(cells[n]) for n in values)
    return periods and not all(_is_period(below[n]) for n in values if n < len(below))


def divide(lines: Sequence[Line]) -> Parts:
    sample = [filled(line) for line in lines[: 5 * MOST_ABOVE]]
    left = min((found[0] for found in sample if len(found) > 1), default=0)
    reach = [found[-1] + 1 - left for found in sample]
    widths = Counter(reach[n] for n, found in enumerate(sample) if len(found) > 1)
    if not widths:
        named = len(lines) > 1 and has_names(lines[0].cells[sample[0][0] :])
        return Parts([], lines[0], lines[1:]) if named else Parts([], None, lines)
    width = max(widths, key=lambda found: (widths[found], found))
    wide = [n for n, found in enumerate(sample) if 2 * reach[n] > width and (len(found) > 1 or reach[n] == width == 2)]

    def cells(n: int) -> Sequence[object]:
        return lines[n].cells[left:] if n < len(lines) else ()

    def is_note(n: int, header: int) -> bool:
        """Such as "Exported, 2025-03-01", which has as many cells as a narrow table."""
        label, under = cells(n)[0], cells(header + 1)[:1]
        over_values = len(sample[header]) >= min(len(sample[n]), width) and any(map(is_value, under))
        return not is_value(label) and (reach[n] < reach[header] or text_of(label).endswith(":") or over_values)

    named_lines = [n for n in wide[:MOST_ABOVE] if n + 1 < len(lines) and has_names(cells(n), cells(n + 1))]
    headers = [header for header in named_lines if all(is_note(n, header) for n in wide if n < header)]
    # A later line of words is a row, or the header again, unless it is wider or has the first values under it.
    at = next((n for n in headers if any(map(is_value, cells(n + 1)[:1]))), None)
    at = max(headers, key=reach.__getitem__, default=None) if at is None else at
    if at is None:
        return Parts(lines[: wide[0]], None, lines[wide[0] :])
    return Parts(lines[:at], lines[at], lines[at + 1 :])
