"""What calamine doesn't tell of an XLSX sheet: the signs on its numbers, and its size before it is laid out."""

import re
import zipfile
from typing import NamedTuple

from lxml import etree

from nightdesk.tables.archives import INERT, beside, parsed
from nightdesk.tables.grids import ERROR

_BOOK, _LINKS, _STYLES = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml"
_SHARED = "xl/sharedStrings.xml"
_BUILT_IN = {"9": "0%", "10": "0.00%"}
_CURRENCY = re.compile(r'\[\$([^\]-]+)|(?<!\[)([$€£¥₹₩₽])|"\s*([A-Z]{3})\s*"')
_CELL = re.compile(r"([A-Z]+)(\d+)")


class Survey(NamedTuple):
    area: int  # from the first cell to the last row and column that hold something
    signs: dict[tuple[int, int], str]  # "%", a currency or ERROR, by row and column, counted from 1
    characters: int = 0  # of the texts that its cells share, each as often as it is used


def sign_of(number_format: str) -> str:
    if "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format):  # a quoted one doesn't multiply by 100
        return "%"
    currency = _CURRENCY.search(re.sub(r"_.", "", number_format))
    return next(filter(None, currency.groups())) if currency else ""


def _signs_by_style(archive: zipfile.ZipFile) -> dict[str, str]:
    if _STYLES not in archive.namelist():
        return {}
    styles = parsed(archive, _STYLES)
    formats = _BUILT_IN | {f.get("numFmtId"): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/*")}
    used = (formats.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/*"))
    return {str(n): sign for n, sign in enumerate(map(sign_of, used)) if sign}


def _shared_lengths(archive: zipfile.ZipFile) -> list[int]:
    lengths: list[int] = []
    if _SHARED in archive.namelist():
        with archive.open(_SHARED) as file:
            for _, text in etree.iterparse(file, tag="{*}si", **INERT):
                lengths.append(sum(map(len, text.itertext())))
                text.clear()
    return lengths


def _survey(archive: zipfile.ZipFile, member: str, by_style: dict[str, str], lengths: list[int]) -> Survey:
    signs, row, height, width, characters = {}, 0, 0, 0, 0
    with archive.open(member) as file:
        for _, cells in etree.iterparse(file, tag="{*}row", **INERT):
            row, column = int(cells.get("r", row + 1)), 0
            for cell in cells:
                column += 1
                if named := _CELL.match(cell.get("r", "")):
                    row = int(named[2])
                    column = sum((ord(letter) - 64) * 26**n for n, letter in enumerate(reversed(named[1])))
                if len(cell):
                    height, width = max(height, row), max(width, column)
                    if cell.get("t") == "s" and (index := (cell[-1].text or "").strip()).isdecimal():
                        characters += sum(lengths[int(index) : int(index) + 1])
                    if sign := ERROR if cell.get("t") == "e" else by_style.get(cell.get("s", "0")):
                        signs[row, column] = sign
            cells.clear()
    return Survey(height * width, signs, characters)


def surveys(archive: zipfile.ZipFile) -> dict[str, Survey]:
    """By the sheet's name. Empty for an archive of another format."""
    if not {_BOOK, _LINKS} <= (members := set(archive.namelist())):
        return {}
    by_style, lengths = _signs_by_style(archive), _shared_lengths(archive)
    targets = {link.get("Id"): beside(_BOOK, link.get("Target", "")) for link in parsed(archive, _LINKS)}
    return {
        sheet.get("name"): _survey(archive, targets[link], by_style, lengths)
        for sheet in parsed(archive, _BOOK).iterfind("{*}sheets/*")
        for link in sheet.xpath("@*[local-name() = 'id']")
        if targets.get(link) in members
    }
