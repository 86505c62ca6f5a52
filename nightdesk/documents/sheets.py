"""Spreadsheets and CSV. Each cell is written with its column's name, so that a quoted row stands alone."""

import itertools
from collections.abc import Iterator, Sequence

from nightdesk.documents.builder import Builder
from nightdesk.documents.lines import ends_sentence
from nightdesk.tables.delimited import delimited
from nightdesk.tables.grids import Grid, Line, text_of, too_long
from nightdesk.tables.headers import Parts, divide, filled
from nightdesk.tables.workbooks import sheets

MOST_ROWS = 100_000


def read_csv(text: str, builder: Builder) -> None:
    _read([delimited(text, MOST_ROWS)], builder)


def read(data: bytes, builder: Builder) -> None:
    _read(sheets(data, MOST_ROWS), builder)


def _texts(line: Line) -> list[str]:
    return list(map(text_of, line.cells))


def _tables(grid: Grid) -> Iterator[Parts]:
    """A blank row also parts the groups of one table, so another table must show a title or other columns."""
    lines, start = grid.lines, 0
    current = divide(lines[:200])
    for n in range(1, len(lines)):
        gap = lines[n].number - lines[n - 1].number - 1
        if not gap or not current.header or lines[n - 1].number <= current.header.number:
            continue
        if len(filled(lines[n])) > 1 and not divide(lines[n : n + 2]).header:  # the usual case, and quick to see
            continue
        following = divide(lines[n : n + 20])
        if not following.header or len(filled(following.header)) < 2:
            continue
        shares_a_name = set(filter(None, _texts(following.header))) & set(_texts(current.header))
        moved = not set(filled(following.header)) <= set(filled(current.header))
        titled = following.above and all(len(filled(line)) == 1 for line in following.above)
        if titled or (not following.above and (shares_a_name or moved or (gap > 1 and grid.name))):
            yield divide(lines[start:n])
            start, current = n, following
    yield divide(lines[start:])


def _names(above: Sequence[Line], header: Line) -> list[str]:
    """With the line above, where that names groups of columns: "Price" over "Monthly" and "Yearly"."""
    names = _texts(header)
    if not above or above[-1].number + 1 != header.number:
        return names
    groups = [*_texts(above[-1]), *[""] * len(names)][: len(names)]
    own = [n for n, group in enumerate(groups) if group and names[n] not in ("", group)]
    if not all(
        filled(above[-1])[0] + filled(header)[0] < 2 * n < 2 * len(names) - 2 and not groups[n + 1] for n in own
    ):
        return names
    spread: Iterator[str] = itertools.accumulate(groups, lambda before, group: group or before)
    return [
        name or group if n < min(own, default=len(names)) or name == group else f"{group} {name}".strip()
        for n, (group, name) in enumerate(zip(spread, names, strict=True))
    ]


def _add_table(parts: Parts, builder: Builder) -> None:
    above, header, body = parts
    for n, line in enumerate(above):
        cells = list(filter(None, _texts(line)))
        if n == 0 and len(cells) == 1 and len(cells[0]) < 120 and not ends_sentence(cells[0]):
            builder.heading(2, cells[0], line=line.number)
        else:
            builder.add("paragraph" if len(cells) == 1 else "row", " | ".join(cells), line=line.number)
    if header and len(filled(header)) == 1 == max(len(filled(line)) for line in body):
        body = [header, *body]  # lines of text, whose first need not name the rest
        header = None
    names = _names(above, header) if header else []
    columns = " | ".join(filter(None, names))
    if header:
        builder.add("note", columns, line=header.number, header=columns)
    for line in body:
        cells = _texts(line)
        if header and cells == _texts(header):
            continue
        if len(filled(line)) == 1 and (not header or ends_sentence(cells[filled(line)[0]])):
            builder.add("paragraph", cells[filled(line)[0]], line=line.number)
            continue
        pairs = itertools.zip_longest(names, cells, fillvalue="")
        labelled = (f"{name.removesuffix(':')}: {cell}" if name else cell for name, cell in pairs if cell)
        builder.add("row", " | ".join(labelled), line=line.number, header=columns)


def _read(grids: Sequence[Grid], builder: Builder) -> None:
    if sum(len(grid.lines) for grid in grids) > MOST_ROWS:
        raise too_long(MOST_ROWS)
    builder.titled_by_heading = False  # the file's name says more than "Sheet1"
    for grid in grids:
        builder.heading(1, grid.name)
        for parts in _tables(grid):
            builder.end_section(2)
            _add_table(parts, builder)
