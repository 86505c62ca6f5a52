"""PDF, page by page."""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2

from nightdesk.documents.builder import Builder
from nightdesk.documents.lines import ends_sentence, pieces
from nightdesk.errors import Unreadable

_PDFIUM = threading.Lock()  # PDFium is not thread-safe
LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_PLACEHOLDER_TITLE = re.compile(r"untitled|^microsoft word|\.(docx?|pdf|tex|dvi|indd)$", re.IGNORECASE)


def _page_lines(document: pypdfium2.PdfDocument, index: int) -> list[str]:
    try:
        text = document[index].get_textpage().get_text_range(errors="ignore")
    except pypdfium2.PdfiumError:
        return []  # one broken page doesn't cost the others
    return [line for line in re.split(r"\r?\n", text.translate(LIGATURES)) if line.strip()]


def without_margins(pages: list[list[str]]) -> list[list[str]]:
    """Drop page numbers, and the running heads and feet that most pages share."""

    def shape(line: str) -> str:
        return re.sub(r"\d+", "0", line.strip())

    edges = Counter(edge for lines in pages if len(lines) > 3 for edge in {shape(lines[0]), shape(lines[-1])})
    margins = {"0"} | {edge for edge, count in edges.items() if count >= max(3, len(pages) / 3)}
    return [
        [line for n, line in enumerate(lines) if 0 < n < len(lines) - 1 or shape(line) not in margins]
        for lines in pages
    ]


@contextmanager
def opened(data: bytes) -> Iterator[pypdfium2.PdfDocument]:
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        cause = "it needs a password" if "password" in str(error).lower() else "it is damaged, or not a PDF"
        raise Unreadable(cause) from None


def read(data: bytes, builder: Builder) -> None:
    with opened(data) as document:
        try:
            title = document.get_metadata_value("Title")
        except UnicodeDecodeError:
            title = ""
        pages = [_page_lines(document, index) for index in range(len(document))]
    builder.title = "" if _PLACEHOLDER_TITLE.search(title) else title
    unfinished = False
    for number, lines in enumerate(without_margins(pages), 1):
        for n, (kind, text, _) in enumerate(pieces(lines)):
            if n == 0 and unfinished and kind == "paragraph":
                builder.add("rest", text, page=number)
            elif kind == "heading" and re.match(r"\d+(\.\d+)*\.? ", text):
                builder.heading(1, text, page=number)
            else:
                builder.add("item" if kind == "heading" else kind, text, page=number)
            unfinished = kind != "heading" and not ends_sentence(text)
