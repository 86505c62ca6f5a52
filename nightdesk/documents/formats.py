"""Bytes of a known format to a snapshot."""

from typing import Literal

from nightdesk.documents import epub, html, markdown, pdf, plain, rst, sheets, slides, word
from nightdesk.documents.builder import Builder
from nightdesk.documents.parsing import parsing
from nightdesk.domain.own_work import is_ours
from nightdesk.domain.source import Snapshot
from nightdesk.errors import Unreadable
from nightdesk.files import decode
from nightdesk.files.disk import LARGEST_TEXT, MB
from nightdesk.tables.grids import SHEET_SUFFIXES

Format = Literal["text", "markdown", "rst", "html", "pdf", "docx", "pptx", "sheet", "csv", "epub"]

# Raise this when a reader's output changes, and stored files are read again.
VERSION = 6

BY_SUFFIX: dict[str, Format] = {
    ".txt": "text",
    ".text": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".rst": "rst",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".pdf": "pdf",
    ".docx": "docx",
    ".pptx": "pptx",
    ".pptm": "pptx",
    ".csv": "csv",
    ".tsv": "csv",
    ".epub": "epub",
    **dict.fromkeys(SHEET_SUFFIXES, "sheet"),
}
BY_MEDIA_TYPE: dict[str, Format] = {
    "text/plain": "text",
    "text/markdown": "markdown",
    "text/x-rst": "rst",
    "text/html": "html",
    "application/xhtml+xml": "html",
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": "pptx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "sheet",
    "application/vnd.ms-excel": "sheet",
    "application/vnd.ms-excel.sheet.macroenabled.12": "sheet",
    "application/vnd.ms-excel.sheet.binary.macroenabled.12": "sheet",
    "application/vnd.oasis.opendocument.spreadsheet": "sheet",
    "text/csv": "csv",
    "application/csv": "csv",
    "text/tab-separated-values": "csv",
    "application/epub+zip": "epub",
}
_OF_BYTES = {"pdf": pdf.read, "docx": word.read, "pptx": slides.read, "sheet": sheets.read, "epub": epub.read}
_OF_TEXT = {"text": plain.read, "markdown": markdown.read, "rst": rst.read, "csv": sheets.read_csv}


def extract(data: bytes, kind: Format, *, charset: str | None = None, url: str | None = None) -> Snapshot:
    """Raises `Unreadable`, with the cause."""
    if not data.strip():
        raise Unreadable("it is empty")
    if kind not in _OF_BYTES and len(data) > LARGEST_TEXT:
        raise Unreadable(f"it is too large (over {LARGEST_TEXT // MB} MB of text)")
    builder = Builder(f"{kind}/{VERSION}")
    with parsing(kind):
        if kind in _OF_BYTES:
            _OF_BYTES[kind](data, builder)
        elif kind == "html":
            html.read(decode(data, charset), builder, url)
        else:
            _OF_TEXT[kind](decode(data, charset), builder)
    snapshot = builder.snapshot("it has no text layer; run OCR on a scan first" if kind == "pdf" else "it has no text")
    if is_ours(snapshot):
        raise Unreadable("it is nightdesk's own work, which is no evidence; `ask` builds on a run")
    return snapshot
