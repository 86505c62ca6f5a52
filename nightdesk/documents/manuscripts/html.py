"""All the visible text of an HTML page, in order."""

import re
from typing import Any

from nightdesk.documents.manuscripts.blocks import Block, Kind, code, link, raised, unmarked
from nightdesk.documents.parsing import html_tree

_UNSEEN = frozenset("head title script style template noscript nav svg button select iframe del s rt".split())
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_FURNITURE = {"mw-editsection", "mw-cite-backlink", "headerlink", "footnote-back", "footnote-backref", "sr-only"}
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = frozenset(
    """address article aside blockquote body caption center dd details div dl dt figcaption figure footer form header
    hr li main ol p pre section summary table tbody td tfoot th thead tr ul""".split()
).union(_HEADINGS)


def _is_hidden(node: Any) -> bool:
    return node.tag not in ("html", "body") and bool(
        node.tag in _UNSEEN
        or node.get("hidden") is not None
        or node.get("role") in ("navigation", "doc-backlink")
        or _HIDDEN_STYLE.search(node.get("style", ""))
        or _FURNITURE.intersection(node.get("class", "").split())
    )


def _flowed(text: str | None) -> str:
    return re.sub(r"\s+", " ", text or "")


def _inline(node: Any) -> str:
    if node.tag == "br":
        return "\n" if node.get("data-wrap") else "\n\n"
    text = _flowed(node.text) + "".join(_inline(child) + _flowed(child.tail) for child in node)
    if node.tag == "a":
        return link(node.get("href", ""), text)
    if node.tag in ("code", "kbd", "samp", "tt", "math", "pre") and node.find(".//a") is None:
        return code(text)
    if node.tag == "sup" or re.search(r"vertical-align\s*:\s*super", node.get("style", "")):
        return raised(text)
    return f"\n\n{text}\n\n" if node.tag in _BLOCKS else text


def _names(node: Any) -> set[str]:
    return {name for name in (node.get("id"), node.get("name")) if name}


class _Page:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        # Both belong to the next text, however deep in the element it stands.
        self._anchors: set[str] = set()
        self._number = ""

    def _add(self, kind: Kind, text: str, level: int) -> None:
        if unmarked(text).strip():
            self.blocks.append(Block(kind, [text], level, self._number, self._anchors))
            self._anchors, self._number = set(), ""

    def _table(self, table: Any, rows: list[list[Any]]) -> None:
        for caption in table.findall("caption"):
            self._add("paragraph", _inline(caption), 0)
        labelled_rows = rows[0][0].tag == "th" and rows[0][-1].tag == "td"
        for n, row in enumerate(rows, int(labelled_rows or len(rows) == 1)):
            cells = []
            for cell in row:
                span = cell.get("colspan", "")
                cells += [_inline(cell), *[""] * (int(span) - 1 if re.fullmatch(r"\d\d?", span) else 0)]
            self.blocks.append(Block("row", cells, n))

    def walk(self, node: Any, depth: int = 0, number: str = "") -> None:
        self._anchors |= _names(node)
        self._number = number or self._number
        if node.tag in _HEADINGS:
            self._add("heading", _inline(node), int(node.tag[1]))
        elif node.tag == "pre":
            self._add("code", node.text_content(), 0)
        elif rows := _rows(node):
            self._table(node, rows)
        else:
            self._children(node, depth + (node.tag == "li"))

    def _children(self, node: Any, depth: int) -> None:
        kind: Kind = "item" if depth else "paragraph"
        text = _flowed(node.text)
        count = int(node.get("start")) if node.get("start", "").isdecimal() else 1
        for child in node:
            if child.tag in _BLOCKS or (child.tag != "a" and next(child.iter(*_BLOCKS), None) is not None):
                self._add(kind, text, max(0, depth - 1))
                numbered = node.tag == "ol" and child.tag == "li"
                count = int(child.get("value")) if child.get("value", "").isdecimal() else count
                self.walk(child, depth, str(count) if numbered else "")
                text, count = "", count + numbered
            else:
                text += _inline(child)
                self._anchors.update(*map(_names, child.iter()))
            text += _flowed(child.tail)
        self._add(kind, text, max(0, depth - 1))


def _rows(node: Any) -> list[list[Any]]:
    """The cells of a table of data. A table that only lays out the page has none."""
    if node.tag != "table" or next(node.iterdescendants("table", *_HEADINGS), None) is not None:
        return []
    rows = [cells for row in node.iter("tr") if (cells := row.xpath("td|th"))]
    return rows if any(len(cells) > 1 for cells in rows) else []


def read(text: str) -> list[Block]:
    page = _Page()
    if (root := html_tree(text)) is not None:
        for node in list(filter(_is_hidden, root.iter("*"))):
            node.drop_tree()
        page.walk(root)
    return page.blocks
