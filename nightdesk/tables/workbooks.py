"""The cells of spreadsheets. Faults raise `Unreadable`."""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from nightdesk.errors import Unreadable
from nightdesk.tables.grids import MOST_ABOVE, MOST_CELLS, Grid, Line, Signed, check_area, is_empty, too_long

if TYPE_CHECKING:  # lxml is slow to import, and most lists are text
    from nightdesk.tables.xlsx import Survey

_MOST_XML = 250_000_000  # it is read as a stream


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
