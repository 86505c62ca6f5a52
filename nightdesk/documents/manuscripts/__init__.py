"""Read someone's draft as sentences paired with what they cite.

Each format's reader gives `blocks`. Then `references` finds the entries, `marks` finds what points at them, and
`statements` pairs those with sentences.
"""

from pathlib import Path

from nightdesk.documents.formats import BY_SUFFIX
from nightdesk.documents.manuscripts import html, markdown, pdf, plain, word
from nightdesk.documents.manuscripts.blocks import Block
from nightdesk.documents.manuscripts.outline import parts
from nightdesk.documents.parsing import parsing
from nightdesk.domain.base import has_words
from nightdesk.domain.manuscript import Manuscript
from nightdesk.domain.words import clean
from nightdesk.errors import InputError, Unreadable
from nightdesk.files import decode, read_bytes, real_path

__all__ = ["read_manuscript"]

_LARGEST_FILE = 100_000_000
_LONGEST_TEXT = 2_000_000
_TOO_LONG = "it is too large (over 2 million characters); check it in parts"
_TEXT_READERS = {"markdown": markdown.read, "text": plain.read, "html": html.read}
_BINARY_READERS = {"docx": word.read, "pdf": pdf.read}


def _blocks(path: Path) -> list[Block]:
    kind = BY_SUFFIX.get(path.suffix.lower(), "")
    if path.is_dir():
        raise Unreadable("it is a folder; name one file")
    if not path.is_file():
        raise Unreadable("there is no such file")
    if kind not in _TEXT_READERS | _BINARY_READERS:
        raise Unreadable("only Markdown, text, HTML, DOCX and PDF files are read; save it as one of those")
    if not (data := read_bytes(path, _LARGEST_FILE)).strip():
        raise Unreadable("it is empty")
    text = "" if kind in _BINARY_READERS else decode(data)
    if len(text) > (_LARGEST_FILE if kind == "html" else 5 * _LONGEST_TEXT):  # before minutes are spent on it
        raise Unreadable(_TOO_LONG)
    with parsing(kind):
        blocks = _BINARY_READERS[kind](data) if kind in _BINARY_READERS else _TEXT_READERS[kind](text)
    if sum(len(block.text) for block in blocks) > _LONGEST_TEXT:
        raise Unreadable(_TOO_LONG)
    if not any(has_words(block.text) for block in blocks):
        raise Unreadable("it has no text layer; run OCR on a scan first" if kind == "pdf" else "it has no text")
    return blocks


def read_manuscript(path: Path) -> Manuscript:
    """Raises `InputError`, naming the file and the cause."""
    try:
        found = parts(_blocks(real_path(path)))
    except (OSError, Unreadable) as error:
        raise InputError(clean(f"Cannot read {path}: {getattr(error, 'strerror', error)}.")) from None
    titles = (statement.text for part in found[:3] if part.kind == "heading" for statement in part.cells[0])
    return Manuscript(title=next(titles, clean(path.stem))[:200], parts=tuple(found))
