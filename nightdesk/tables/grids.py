"""The cells of delimited text and of spreadsheets, before anything is made of them. Faults raise `Unreadable`."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time
from typing import TYPE_CHECKING, Any, NamedTuple

from nightdesk.domain.words import clean
from nightdesk.errors import Unreadable
from nightdesk.files import unfenced

if TYPE_CHECKING:
    from nightdesk.tables.xlsx import Survey

SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
DELIMITERS = "\t;,|"  # a tie goes to the earlier, because cells often hold commas
ONE_COLUMN = "\x1f"
ERROR = "#"  # in place of a sign
MOST_CELLS = 20_000_000
MOST_ABOVE = 40  # lines, down to the header
_MOST_XML = 250_000_000  # it is read as a stream
_HEAD = 200_000  # characters, by which a delimiter is chosen
_RULE = re.compile(r"\s*:?-{3,}:?\s*|")  # a cell of the line under the header of a Markdown table
_DECLARED = re.compile(r'\A"?sep=([^"])"?\n')


class Line(NamedTuple):
    number: int
    cells: Sequence[Any]


class Grid(NamedTuple):
    lines: list[Line]  # without the blank ones
    unit: str  # what the user would call a line
    name: str = ""  # of a sheet
    delimiter: str = ""

    def place(self, line: Line) -> str:
        return f"{self.unit} {line.number}"


class Erred(str):
    """A cell that shows an error, such as #DIV/0!. It counts as empty, unless its value is needed."""


class Signed(float):
    """A number that its sheet shows with a percent or a currency sign."""

    sign: str

    @classmethod
    def of(cls, value: Any, sign: str | None) -> Any:
        if sign == ERROR:
            return Erred()
        if not sign or type(value) not in (int, float):
            return value
        signed = cls(value)
        signed.sign = sign
        return signed


def is_empty(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not (cell and clean(cell)))


def as_shown(number: float) -> float:
    """Spreadsheets show 15 digits, and what lies beyond is noise: 0.30000000000000004."""
    return float(f"{number * 100 if getattr(number, 'sign', '') == '%' else number:.15g}")


def text_of(cell: object) -> str:
    if isinstance(cell, float):
        digits, sign = repr(as_shown(cell)).removesuffix(".0"), getattr(cell, "sign", "")
        if sign in ("", "%"):
            return digits + sign
        digits += "0" * bool(re.search(r"\.\d$", digits))
        return f"{digits} {sign}" if sign.isalpha() else re.sub("^-?", lambda minus: minus[0] + sign, digits)
    if isinstance(cell, datetime):
        return str(cell.date()) if cell.time() == time() else cell.isoformat(" ", "seconds").removesuffix(":00")
    return "" if cell is None else clean(str(cell))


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


def too_long(most: int) -> Unreadable:
    return Unreadable(f"it has more than {most:,} rows")


def check_area(rows: int, columns: int) -> None:
    """One very long line makes every row as wide."""
    if rows * columns > MOST_CELLS:
        raise Unreadable(f"it spans more than {MOST_CELLS:,} cells")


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


def _filled_down(sheet: Any) -> list[list[Any]]:
    """A label that is merged down several rows belongs to each of them. An amount would be counted twice."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for cells in rows[top + 1 : bottom + 1]:
            if left < len(cells) and not isinstance(rows[top][left], float | int) and not all(map(is_empty, cells)):
                cells[left] = rows[top][left]
    return rows


def _surveyed(data: bytes) -> "dict[str, Survey]":
    """Calamine copies a text into each cell that repeats it, and ends the process when memory runs out."""
    from nightdesk.tables import archives, ods, xlsx

    with archives.unzipped(data, _MOST_XML) as archive:
        surveyed, (area, characters) = xlsx.surveys(archive), ods.size(archive)
    check_area(area, 1)
    if characters + sum(survey.characters for survey in surveyed.values()) > _MOST_XML:
        raise Unreadable(f"its text unpacks to more than {_MOST_XML // 1_000_000} MB")
    return surveyed


def _sheets(data: bytes, most: int) -> Iterator[Grid]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    surveyed = _surveyed(data) if data.startswith(b"PK") else {}
    book, room, rows = CalamineWorkbook.from_filelike(io.BytesIO(data)), MOST_CELLS, 0
    for about in book.sheets_metadata:
        if about.visible != SheetVisibleEnum.Visible or about.typ != SheetTypeEnum.WorkSheet:
            continue
        area, signs, _ = surveyed.get(about.name, (0, {}, 0))
        # Calamine lays out every cell up to the farthest one.
        if area <= room:
            sheet = book.get_sheet_by_name(about.name)
            area = (sheet.total_height + 1) * (sheet.total_width + 1)
        if (room := room - area) < 0:
            raise Unreadable(f"it spans more than {MOST_CELLS:,} cells; look for a stray one in the sheet {about.name}")
        lines = [
            Line(row, [Signed.of(cell, signs.get((row, column))) for column, cell in enumerate(cells, 1)])
            for row, cells in enumerate(_filled_down(sheet), 1)
            if not all(map(is_empty, cells))
        ]
        if (rows := rows + len(lines)) > most + MOST_ABOVE:
            raise too_long(most)
        if lines:
            yield Grid(lines, "row", about.name)


def sheets(data: bytes, most: int) -> list[Grid]:
    """The visible sheets that hold something, with at most `most` rows in all."""
    try:
        return list(_sheets(data, most))
    except (Unreadable, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        if "password" in str(error).lower():
            raise Unreadable("it needs a password") from None
        raise Unreadable(f"it is damaged, too large, or not a spreadsheet ({error})") from None
