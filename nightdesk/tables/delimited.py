"""The cells of CSV and its like. Faults raise `Unreadable`."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from nightdesk.errors import Unreadable
from nightdesk.files import unfenced
from nightdesk.tables.grids import MOST_ABOVE, Grid, Line, check_area, is_empty, too_long

DELIMITERS = "\t;,|"  # a tie goes to the earlier, because cells often hold commas
ONE_COLUMN = "\x1f"
_HEAD = 200_000  # characters, by which a delimiter is chosen
_RULE = re.compile(r"\s*:?-{3,}:?\s*|")  # a cell of the line under the header of a Markdown table
_DECLARED = re.compile(r'\A"?sep=([^"])"?\n')


def _lines(text: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(_DECLARED.sub("\n", text)), delimiter=delimiter, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            if not all(map(is_empty, cells)) and not (delimiter == "|" and all(map(_RULE.fullmatch, cells))):
                yield Line(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(f"line {number}: it is not CSV, or a quotation mark is never closed ({error})") from None


def first_lines(text: str, delimiter: str) -> list[Line]:
    """Enough to choose a delimiter by. A fault ends them."""
    lines: list[Line] = []
    with suppress(Unreadable):
        lines.extend(itertools.islice(_lines(unfenced(text[:_HEAD]), delimiter), 200))
    return lines


def _likeliest_delimiter(text: str) -> str:
    def regularity(delimiter: str) -> int:
        widths = [len(line.cells) for line in first_lines(text, delimiter)]
        runs = [len(list(run)) for width, run in itertools.groupby(widths) if width > 1]
        return max(runs, default=0) + max(Counter(width for width in widths if width > 1).values(), default=0)

    if declared := _DECLARED.match(text):
        return declared[1]
    return max(ONE_COLUMN + DELIMITERS, key=regularity)


def delimited(text: str, most: int, delimiter: str | None = None) -> Grid:
    """Of at most `most` rows. A title and a header are let through besides."""
    text = unfenced(text)
    delimiter = delimiter or _likeliest_delimiter(text)
    lines = list(itertools.islice(_lines(text, delimiter), most + MOST_ABOVE + 1))
    if len(lines) > most + MOST_ABOVE:
        raise too_long(most)
    check_area(len(lines), max((len(line.cells) for line in lines), default=0))
    if text.count('"') % 2 and (spilt := [line for line in lines if any("\n" in cell for cell in line.cells)]):
        raise Unreadable(f"line {spilt[-1].number}: a quotation mark is opened and never closed")
    return Grid(lines, "line", delimiter=delimiter)
