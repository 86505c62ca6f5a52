"""PPTX: a heading and a page for each slide that is shown."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from lxml import etree

from nightdesk.documents import charts
from nightdesk.documents.builder import Builder
from nightdesk.documents.lines import ends_sentence
from nightdesk.errors import Unreadable
from nightdesk.tables.archives import INERT, unzipped

_MARGINS = ("dt", "ftr", "hdr", "sldNum", "sldImg")
_LINK = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"


def _paragraphs(element: Any) -> Iterator[str]:
    for paragraph in element.iter("{*}p"):
        runs = (run for run in paragraph.iterchildren("{*}r", "{*}fld", "{*}br") if not _is_struck(run))
        if (text := "".join(run.findtext("{*}t", " ") for run in runs)).strip():
            yield text


def _is_struck(run: Any) -> bool:
    return any(style.get("strike", "noStrike") != "noStrike" for style in run.iterfind("{*}rPr"))


def _role(shape: Any) -> str:
    return next((mark.get("type", "") for mark in shape.iterfind("*/{*}nvPr/{*}ph")), "")


def _shapes(tree: Any) -> Iterator[Any]:
    """The XML, because python-pptx passes over shapes with equations and refuses several kinds of chart."""
    for shape in tree.iterchildren("{*}sp", "{*}graphicFrame", "{*}grpSp", "{*}AlternateContent"):
        if any(about.get("hidden") in ("1", "true") for about in shape.iterfind("*/{*}cNvPr")):
            continue
        kind = etree.QName(shape).localname
        if kind in ("grpSp", "AlternateContent"):
            yield from _shapes(shape if kind == "grpSp" else shape[0])
        elif _role(shape) not in _MARGINS:
            yield shape


def _table(table: Any) -> list[list[str]]:
    """A merged cell's text is in each place that it covers."""
    rows: list[list[str]] = []
    for row in table.iterfind("{*}tr"):
        cells: list[str] = []
        for n, cell in enumerate(row.iterfind("{*}tc")):
            if cell.get("hMerge") in ("1", "true") and cells:
                cells.append(cells[-1])
            elif cell.get("vMerge") in ("1", "true") and rows and n < len(rows[-1]):
                cells.append(rows[-1][n])
            else:
                cells.append(" ".join(_paragraphs(cell)))
        rows.append(cells)
    return rows


def _add_shape(shape: Any, slide: Any, page: int, builder: Builder) -> None:
    def linked(link: str) -> Any:
        return etree.fromstring(slide.part.related_part(link).blob, etree.XMLParser(**INERT))

    for table in shape.iter("{*}tbl"):
        builder.table([(cells, None) for cells in _table(table)], header_rows="usual", page=page)
        return
    for link in shape.iter("{*}chart"):
        for chart in linked(link.get(f"{_LINK}id")).iterfind("{*}chart"):
            builder.heading(2, charts.title(chart), page=page)
            builder.table([(cells, None) for cells in charts.rows(chart)], page=page)
            builder.end_section(2)
    diagrams = [linked(link.get(f"{_LINK}dm")) for link in shape.iter("{*}relIds")]
    for text in (text for part in (shape, *diagrams) for text in _paragraphs(part)):
        builder.add("paragraph" if text.rstrip().endswith(":") else "item", text, page=page)


def _title(shapes: list[Any]) -> Any:
    """Decks that a program wrote often have a plain text box in the title's place."""
    if titles := [shape for shape in shapes if _role(shape) in ("title", "ctrTitle") and any(_paragraphs(shape))]:
        return titles[0]
    placed = [(int(at.get("y", 0)), shape) for shape in shapes for at in shape.iterfind("{*}spPr/{*}xfrm/{*}off")]
    written = [(y, shape) for y, shape in placed if any(_paragraphs(shape))]
    y, top = min(written, key=lambda found: found[0], default=(0, None))
    texts = list(_paragraphs(top)) if written else []
    is_short = len(texts) == 1 and len(texts[0]) < 100 and not ends_sentence(texts[0])
    return top if is_short and y < 1_000_000 and len(shapes) > 1 else None  # about an inch


def read(data: bytes, builder: Builder) -> None:
    import pptx  # slow to import

    try:
        unzipped(data).close()
        deck = pptx.Presentation(io.BytesIO(data))
    except (zipfile.BadZipFile, KeyError, ValueError):
        raise Unreadable("it is damaged, encrypted, or not a PPTX file") from None
    for page, slide in enumerate(deck.slides, 1):
        if slide.element.get("show") in ("0", "false"):
            continue
        builder.end_section(1)
        shapes = list(_shapes(slide.element.find("{*}cSld/{*}spTree")))
        if (title := _title(shapes)) is not None:
            text = " ".join(_paragraphs(title))
            builder.heading(1, text, page=page)
            if len(text.split()) > 5:  # a slide's finding is often its title, and headings aren't searched alone
                builder.add("item", text, page=page)
        for shape in shapes:
            if shape is not title:
                _add_shape(shape, slide, page, builder)
        notes = slide.notes_slide.notes_placeholder if slide.has_notes_slide else None
        if notes is not None and (spoken := list(_paragraphs(notes.element))):
            builder.heading(2, "Speaker notes", page=page)
            for text in spoken:
                builder.add("paragraph", text, page=page)
        builder.titled_by_heading = False
