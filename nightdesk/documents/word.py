"""DOCX."""

import io
import re
import zipfile

import docx
from docx.document import Document
from docx.table import Table
from docx.text.paragraph import Paragraph

from nightdesk.documents.builder import Builder
from nightdesk.errors import Unreadable

_MOST_UNPACKED = 1_000_000_000


def _text(paragraph: Paragraph) -> str:
    """`Paragraph.text` leaves out tracked insertions and the contents of form fields."""
    runs = paragraph._p.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]")
    return "".join(run.text for run in runs)


def opened(data: bytes, most: int, if_larger: str) -> Document:
    """`most` is the size in bytes that it may unpack to."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > most:
                raise Unreadable(if_larger)
        return docx.Document(io.BytesIO(data))
    except (zipfile.BadZipFile, KeyError, ValueError):
        raise Unreadable("it is damaged, encrypted, or not a DOCX file") from None


def read(data: bytes, builder: Builder) -> None:
    document = opened(data, _MOST_UNPACKED, "it unpacks to more than 1 GB")
    for part in document.iter_inner_content():
        if isinstance(part, Table):
            rows = [[" ".join(map(_text, cell.paragraphs)) for cell in row.cells] for row in part.rows]
            builder.table([(cells, None) for cells in rows])
            continue
        style = (part.style.name or "") if part.style else ""
        if heading := re.fullmatch(r"Heading (\d)|Title", style):
            builder.heading(int(heading[1] or 0), _text(part))
        else:
            builder.add("item" if style.startswith("List") else "paragraph", _text(part))
    builder.title = builder.title or document.core_properties.title
