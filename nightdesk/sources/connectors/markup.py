"""HTML that is all content, such as a comment or a filing.

The page extractor looks for an article among boilerplate, and would drop short posts and parts of tables.
"""

import re
from typing import Any

from lxml import etree

from nightdesk.documents.builder import Builder
from nightdesk.domain.source import BlockKind
from nightdesk.domain.words import clean
from nightdesk.errors import Unreadable

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = frozenset(
    (*_HEADINGS, *"p div li ul ol dl dt dd pre table tr td th blockquote hr section article details summary".split())
)
# Struck-out words are no longer the author's claim.
_UNSEEN = (
    "//head | //script | //style | //template | //del | //s | //strike"
    " | //body//*[@hidden or contains(translate(@style, ' ', ''), 'display:none')]"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # lxml reads them, but will not set them
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)[-($€£]*\d[\d,.]*[%)]*")


def _tree(html: str) -> Any:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    tree = etree.fromstring(html.encode(errors="ignore"), parser) if html.strip() else None
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):  # the rest would be lost unnoticed
        raise Unreadable("its HTML is nested too deeply")
    if tree is None:
        return etree.Element("html")
    for node in tree.xpath(_UNSEEN):
        node.clear(keep_tail=True)
    for node in tree.iter("br", *_BLOCKS):
        node.text, node.tail = (_CONTROL.sub(" ", f"\n{text or ''}") for text in (node.text, node.tail))
    return with_powers(tree)


def with_powers(tree: Any) -> Any:
    """Or else 10<sup>6</sup> would read as 106."""
    for node in tree.iter("sup"):
        if (node.text or "").lstrip("-−").isdecimal():
            node.text = f"^{node.text}"
    return tree


def _text(node: Any) -> str:
    return "".join(node.itertext())


def line(html: str | None) -> str:
    return clean(_text(_tree(html or "")))


def read(html: str, builder: Builder, *, under: int = 0, headings: re.Pattern[str] | None = None) -> None:
    """Its headings go below the level `under`. `headings` matches those that are marked by their style alone."""
    parts: list[str] = []
    links: list[tuple[str, str]] = []
    in_items = 0

    def flush() -> None:
        text = clean("".join(parts))
        kind: BlockKind = "item" if in_items else "paragraph"
        if headings and headings.fullmatch(text):
            builder.heading(under + 1, text)
        else:
            builder.add(kind, text, links=links)
        parts.clear()
        links.clear()

    walk = etree.iterwalk(_tree(html), events=("start", "end"))
    for event, node in walk:
        if node.tag in _BLOCKS:
            flush()
        if node.tag == "li":
            in_items += 1 if event == "start" else -1
        if event == "end":
            parts.append(node.tail or "")
        elif _add_whole(node, builder, under):
            walk.skip_subtree()
        else:
            parts.append(node.text or "")
            if node.tag == "a" and node.get("href", "").startswith(("http://", "https://")):
                links.append((_text(node), node.get("href")))
    flush()


def _add_whole(node: Any, builder: Builder, under: int) -> bool:
    if node.tag in _HEADINGS:
        builder.heading(under + int(node.tag[1]), _text(node))
    elif node.tag == "pre" and clean(_text(node)):
        builder.add("code", _text(node))
    elif node.tag == "table" and node.find(".//table") is None:  # one with another inside is a layout
        builder.add("paragraph", "".join(map(_text, node.findall("caption"))))
        _table(node, builder)
    else:
        return False
    return True


def _table(node: Any, builder: Builder) -> None:
    rows = [[clean(_text(cell)) for cell in row.iterchildren("td", "th")] for row in node.iter("tr")]
    rows = [row for row in rows if any(row)]
    if node.xpath("(.//tr)[1][th and not(td)]"):
        builder.table([(row, None) for row in rows])
        return
    names, body = _split_header([[row[0], *_figures(row[1:])] for row in rows])
    header = " | ".join(names)
    builder.add("note", header, header=header)
    for row in body:
        # Names that don't line up with a row would mislabel its figures.
        builder.add("row", " | ".join(row), header=header if len(row) == len(names) else "")


def _split_header(rows: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """A statement of accounts marks no header. It is above the first figure, and begins with a blank or a unit."""
    first = next((n for n, row in enumerate(rows) if any(map(_FIGURE.fullmatch, row[1:]))), 0)
    naming = [n for n, row in enumerate(rows[:first]) if len(row) > 1]
    if not naming or any(rows[n][0][:1] not in ("", "(") for n in naming):
        return [], rows
    *above, names = rows[: naming[-1] + 1]
    corner = " ".join(filter(None, [*(cell for row in above for cell in row), names[0]]))
    return [corner, *names[1:]], rows[naming[-1] + 1 :]


def _figures(cells: list[str]) -> list[str]:
    """Without the empty cells that space columns out, and with each sign rejoined to its number."""
    joined: list[str] = []
    for cell in filter(None, cells):
        if joined and (joined[-1] in ("$", "€", "£", "(", "$(") or cell in (")", "%", ")%", "%)")):
            joined[-1] += cell
        else:
            joined.append(cell)
    return joined
