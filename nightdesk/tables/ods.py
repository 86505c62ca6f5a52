"""The size of an ODS workbook before it is laid out: one cell can say that it is repeated a million times."""

import zipfile
from typing import Any

from lxml import etree

from nightdesk.tables.archives import INERT

_CONTENT = "content.xml"


def _repeats(node: Any, name: str) -> int:
    return next((max(1, int(value)) for key, value in node.items() if key.endswith(name)), 1)


def size(archive: zipfile.ZipFile) -> tuple[int, int]:
    """The cells that its sheets span, and the characters in them. Both are 0 for an archive of another format."""
    area = characters = row = height = width = 0
    if _CONTENT not in archive.namelist():
        return 0, 0
    with archive.open(_CONTENT) as file:
        for _, node in etree.iterparse(file, recover=True, **INERT):  # calamine needs no namespace to be declared
            if (name := node.tag.rpartition("}")[2].rpartition(":")[2]) not in ("table", "table-row"):
                continue
            if name == "table":
                area, row, height, width = area + height * width, 0, 0, 0
                continue
            row, column = row + (down := _repeats(node, "rows-repeated")), 0
            for cell in node.iterchildren("*"):
                column += (across := _repeats(cell, "columns-repeated"))
                if len(cell) or any("value" in key or "formula" in key for key in cell.attrib):
                    height, width = row, max(width, column)
                    characters += down * across * sum(map(len, (*cell.itertext(), *cell.values())))
            node.clear()
    return area, characters
