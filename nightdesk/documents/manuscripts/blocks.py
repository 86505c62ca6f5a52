"""What every format is read into: blocks of text with links and code marked in it.

The markers are Unicode noncharacters, which are set aside for this. One newline may be only a wrapped line; two are
a break that the author meant. Raised numbers are written with Unicode's superscript digits.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

from nightdesk.documents.lines import unwrap
from nightdesk.domain.words import clean

Kind = Literal["heading", "paragraph", "item", "row", "code", "reference"]

LINK = "\ufdd0(?P<url>[^\ufdd0-\ufdd2]*)\ufdd1(?P<shown>[^\ufdd0-\ufdd2]*)\ufdd2"
CODE = "\ufdd3(?P<code>[^\ufdd0-\ufdd3]*)\ufdd3"
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_MARKERS = re.compile("\ufdd0[^\ufdd0-\ufdd2]*\ufdd1|[\ufdd0-\ufdef]")
_SPLIT_LINK = re.compile("(\ufdd0[^\ufdd0-\ufdd2]*\ufdd1)([^\ufdd0-\ufdd2]*)\ufdd2(\\s?)\\1")


@dataclass
class Block:
    kind: Kind
    cells: list[str]
    level: int = 0  # as in `Part`
    number: str = ""  # an item's number, where the format draws it and the text doesn't hold it
    anchors: set[str] = field(default_factory=set)  # the names by which links inside the document reach it

    @property
    def text(self) -> str:
        return " ".join(self.cells)


def unmarked(text: str) -> str:
    return _MARKERS.sub("", text)


def one_line(text: str) -> str:
    return clean(unwrap(unmarked(text)))


def _marked(opening: str, text: str, closing: str) -> str:
    text = unmarked(text)
    before, inner, after = text.partition(text.strip()) if text.strip() else (text, "", "")
    return f"{before}{opening}{inner}{closing}{after}" if inner else text


def link(url: str, text: str) -> str:
    return _marked(f"\ufdd0{one_line(url)}\ufdd1", text, "\ufdd2") if url else text


def code(text: str) -> str:
    return _marked("\ufdd3", text, "\ufdd3")


def raised(text: str) -> str:
    is_numbers = re.fullmatch(r"[\d\s,–−-]+", text)
    return text.translate(str.maketrans("0123456789-–−", f"{RAISED}⁻⁻⁻")) if is_numbers else text


def with_whole_links(text: str) -> str:
    """Join the pieces of a link that runs over several lines or changes its font."""
    count = 1
    while count:
        text, count = _SPLIT_LINK.subn(r"\1\2\3", text)
    return text
