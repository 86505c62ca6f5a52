"""PDF, with its link annotations and raised numbers."""

import ctypes
import itertools
import re
from collections.abc import Iterator

import pypdfium2
from pypdfium2 import raw

from nightdesk.documents.manuscripts.blocks import Block, link, raised
from nightdesk.documents.manuscripts.plain import from_lines
from nightdesk.documents.pdf import LIGATURES, opened, without_margins

Box = tuple[float, float, float, float]  # left, bottom, right, top

_HYPHEN = "\x02"  # PDFium's sign for a hyphen at the end of a line, which it has joined to the next
_OPEN_ADDRESS = re.compile(r"(?:https?:|www\.|\b10\.\d{4,9}/)[^\s\ufdd0-\ufdd2]*$")
_ADDRESS_GOES_ON = re.compile(r"(?!https?:|www\.|doi:|\d+[.)]\s)(?:[/?#%_]|[.-]\w|[\w%~-]+[/_=%&?#.-]\w|[\w-]+/)")
_LAST_WORD = re.compile(r"[a-z\d]+(?:\.?$| [-–] )")


def _links(page: pypdfium2.PdfPage) -> Iterator[tuple[Box, str]]:
    position, found, box = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, position, ctypes.byref(found)):
        action = raw.FPDFLink_GetAction(found)
        if action and (size := raw.FPDFAction_GetURIPath(page.pdf, action, None, 0)):
            address = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(page.pdf, action, address, size)
            raw.FPDFLink_GetAnnotRect(found, box)
            (left, right), (bottom, top) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
            yield (left, bottom, right, top), address.value.decode(errors="replace")


def _characters(page: pypdfium2.PdfPage) -> Iterator[tuple[str, str]]:
    """Each with the address of the link that it stands in."""
    text, links = page.get_textpage(), list(_links(page))
    floor = height = 0.0  # of the last character on the baseline
    across, baseline = ctypes.c_double(), ctypes.c_double()
    for n in range(text.count_chars()):
        character = chr(min(raw.FPDFText_GetUnicode(text, n), 0x10FFFF))
        if character.isspace():
            yield character, ""
            continue
        left, bottom, right, top = text.get_charbox(n, loose=True)
        raw.FPDFText_GetCharOrigin(text, n, across, baseline)
        if top - bottom < 0.9 * height and 0.25 * height < baseline.value - floor < 0.7 * height:
            character = raised(character)
        else:
            floor, height = baseline.value, top - bottom
        x, y = (left + right) / 2, (bottom + top) / 2
        yield character, next((url for box, url in links if box[0] <= x <= box[2] and box[1] <= y <= box[3]), "")


def _lines(page: pypdfium2.PdfPage) -> list[str]:
    runs = itertools.groupby(_characters(page), lambda pair: pair[1])
    text = "".join(link(url, "".join(pair[0] for pair in run)) for url, run in runs)
    # The hyphens of an address or a compound are its own.
    text = re.sub(r"\S+", lambda word: word[0].replace(_HYPHEN, "-" if re.search(r"[/\d-]", word[0]) else ""), text)
    return [line.strip() for line in re.split(r"[\r\n]", text.translate(LIGATURES)) if line.strip()]


def _with_whole_addresses(text: str) -> str:
    lines: list[str] = []
    for line in text.split("\n"):
        last = lines[-1].rpartition(" ")[2][-2000:] if lines else ""
        goes_on = _ADDRESS_GOES_ON.match(line) or _LAST_WORD.match(line) or last.endswith(("-", "_", "=", "//"))
        lines.append(lines.pop() + line if goes_on and _OPEN_ADDRESS.search(last) else line)
    return "\n".join(lines)


def read(data: bytes) -> list[Block]:
    with opened(data) as document:
        pages = [_lines(page) for page in document]
    text = "\n".join(line for lines in without_margins(pages) for line in lines)
    return from_lines(_with_whole_addresses(text).split("\n"))
