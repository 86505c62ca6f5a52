"""HTML tables as plain grids: a spanning cell is in each place that it covers."""

import copy
from typing import Any

from nightdesk.documents.builder import HeaderRows, joined_header
from nightdesk.documents.spans import spread

_WIDEST_SPAN = 100
_LONGEST_REPEATED = 300  # characters; a longer cell is a page's layout


def _span(cell: Any, name: str) -> int:
    given = cell.get(name, "").strip()
    return min(_WIDEST_SPAN, max(1, int(given))) if given.isdecimal() and len(given) < 9 else 1


def _rows(table: Any) -> list[Any]:
    return list(table.xpath("tr | thead/tr | tbody/tr | tfoot/tr"))


def grid(table: Any) -> list[list[Any]]:
    """The cells' elements, with None where a row has none."""
    rows = [row.iterchildren("td", "th") for row in _rows(table)]
    return spread([[(cell, _span(cell, "rowspan"), _span(cell, "colspan")) for cell in row] for row in rows])


def header_rows(rows: list[list[Any]]) -> HeaderRows:
    def is_head(cell: Any) -> bool:
        return cell is not None and (cell.tag == "th" or cell.getparent().getparent().tag == "thead")

    def is_header(cells: list[Any]) -> bool:
        return is_head(cells[-1]) and all(map(is_head, cells[1:]))  # the corner is often an empty td

    count = next((n for n, cells in enumerate(rows) if not is_header(cells)), 1)
    return count or (0 if rows and is_head(rows[0][0]) else "unmarked")


def flatten(tree: Any) -> None:
    """For trafilatura, which leaves spanned places empty and knows only one row of headers."""
    for cell in tree.xpath("//td[not(*)][normalize-space()] | //th[not(*)][normalize-space()]"):
        # It also takes a cell that says "Email" or "PDF" for a share button. The builder removes this mark.
        cell.text = f"{cell.text.rstrip()}\u200b" if cell.text else None
    for table in tree.xpath("//table[not(.//table)][.//*[@rowspan or @colspan] or thead]"):
        rows = grid(table)
        if any(len(cell.text_content()) > _LONGEST_REPEATED for cell in table.xpath(".//*[@rowspan or @colspan]")):
            continue
        count = header_rows(rows)
        count = count if isinstance(count, int) else 0
        titles = next((n for n, cells in enumerate(rows) if len(set(cells)) > 1), len(rows))
        for row in _rows(table):
            row.getparent().remove(row)
        for n, cells in enumerate(rows):
            if titles < n < count:
                continue
            row = table.makeelement("tr")
            if n == titles < count:
                texts = [["" if c is None else " ".join(c.itertext()) for c in line] for line in rows[titles:count]]
                for name in joined_header(texts):
                    row.append(row.makeelement("th"))
                    row[-1].text = name
            else:
                for cell in cells[:1] if len(set(cells)) == 1 else cells:
                    row.append(row.makeelement("td") if cell is None else copy.deepcopy(cell))
                    row[-1].tag = "td" if n < titles else row[-1].tag
                    for name in ("rowspan", "colspan"):
                        row[-1].attrib.pop(name, None)
            table.append(row)
