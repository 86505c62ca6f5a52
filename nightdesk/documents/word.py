"""DOCX."""

import io
import re
import zipfile

import docx
from docx.document import Document
from docx.table import Table, _Cell
from docx.text.paragraph import Paragraph

from nightdesk.documents.builder import Builder
from nightdesk.errors import Unreadable
from nightdesk.tables.archives import unzipped


def _text(paragraph: Paragraph) -> str:
    """`Paragraph.text` leaves out tracked insertions and the contents of form fields."""
    runs = paragraph._p.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]")
    return "".join(run.text for run in runs)


def _cell_text(cell: _Cell) -> str:
    """With the text of any table inside it."""
    return " ".join(
        _text(Paragraph(paragraph, cell)) for paragraph in cell._tc.xpath(".//w:p[not(ancestor::w:txbxContent)]")
    )


def opened(data: bytes) -> Document:
    try:
        unzipped(data).close()
        return docx.Document(io.BytesIO(data))
    except (zipfile.BadZipFile, KeyError, ValueError):
        raise Unreadable("it is damaged, encrypted, or not a DOCX file") from None


def read(data: bytes, builder: Builder) -> None:
    document = opened(data)
    for part in document.iter_inner_content():
        if isinstance(part, Table):
            rows = [[""] * row.grid_cols_before + list(map(_cell_text, row.cells)) for row in part.rows]
            marked = len(part._tbl.xpath("w:tr[w:trPr/w:tblHeader[not(@w:val = '0' or @w:val = 'false')]]"))
            builder.table([(cells, None) for cells in rows], header_rows=marked if 0 < marked < len(rows) else "usual")
            continue
        style = (part.style.name or "") if part.style else ""
        if heading := re.fullmatch(r"Heading (\d)|Title", style):
            builder.heading(int(heading[1] or 0), _text(part))
        else:
            builder.add("item" if style.startswith("List") else "paragraph", _text(part))
    builder.title = builder.title or document.core_properties.title
