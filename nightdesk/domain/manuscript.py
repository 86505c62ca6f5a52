"""A manuscript: someone's own document, as sentences paired with what they cite."""

from collections.abc import Iterator
from typing import Literal

from nightdesk.domain.base import Frozen

# What checking a statement can find.
Finding = Literal[
    "supported", "echoed", "partial", "contradicted", "unsupported", "broken", "paywalled", "uncited", "unchecked"
]


class Citation(Frozen):
    label: str  # as the reader sees it: "[3]", a link's text, a DOI
    url: str = ""  # without any `#:~:text=`; empty when its entry is missing, or gives no address
    points_at: tuple[str, ...] = ()  # the decoded pieces of a `#:~:text=` fragment
    entry: str = ""  # its line in the list of references, if it has one


class Statement(Frozen):
    """A sentence, without markup or citation marks."""

    text: str
    is_claim: bool = False  # it states something that a source could bear out
    citations: tuple[Citation, ...] = ()
    shared: bool = False  # its citations stand after a later sentence of its paragraph
    subject: str = ""  # what it may leave unsaid: its heading, a bullet's lead-in, a cell's row and column


class Part(Frozen):
    kind: Literal["heading", "paragraph", "item", "row", "code", "reference"]
    cells: tuple[tuple[Statement, ...], ...]  # only a row has more than one
    level: int = 0  # a heading's rank, an item's depth, or a row's number in its table; the header row is 0


class Manuscript(Frozen):
    id: str = "manuscript"
    title: str
    parts: tuple[Part, ...]

    def statements(self) -> Iterator[tuple[str, Statement]]:
        """Each with its place."""
        for p, part in enumerate(self.parts):
            for c, cell in enumerate(part.cells):
                for n, statement in enumerate(cell):
                    yield f"{p}.{c}.{n}", statement
