"""All the text of a piece of HTML that has no boilerplate to strip, such as a book's chapter."""

import re
from typing import Any

from nightdesk.documents import html_tables
from nightdesk.documents.builder import Builder
from nightdesk.documents.parsing import html_tree
from nightdesk.domain.source import BlockKind

_UNREAD = (
    "//head | //script | //style | //del | //s | //rt | //svg | //body//*[@hidden]"
    " | //body//*[contains(translate(@style, ' ', ''), 'display:none')]"
    " | //*[@*[name() = 'epub:type' or name() = 'role'][contains(., 'noteref') or contains(., 'pagebreak')]]"
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = (
    *_HEADINGS,
    *"""p div section article aside header footer main nav blockquote figure figcaption ul ol li dl dt dd pre hr
    table caption tr td th details summary hgroup address center""".split(),
)
_PROLOGUE = re.compile(r"<\?xml[^>]*>|<!DOCTYPE[^>\[]*(?:\[[^\]]*\])?\s*>|[\x00-\x08\x0b\x0c\x0e-\x1f]", re.IGNORECASE)
_SELF_CLOSED = re.compile(r"<(?!br\b)([\w:]+)(\s[^<>]*)?/>")


def _text(node: Any) -> str:
    if node is None or not isinstance(node.tag, str):
        return ""
    inner = (node.text or "") + "".join(_text(child) + (child.tail or "") for child in node)
    return f" {inner} " if node.tag in (*_BLOCKS, "br") else inner


def _walk(parent: Any, builder: Builder, kind: BlockKind, line: int | None) -> None:
    held = parent.text or ""
    for node in parent:
        if isinstance(node.tag, str) and next(node.iter(*_BLOCKS), None) is not None:
            builder.add(kind, held, line=line)
            held = ""
            if node.tag in _HEADINGS:
                builder.heading(int(node.tag[1]), _text(node), line=line)
            elif node.tag == "pre":
                builder.add("code", node.text_content(), line=line)
            elif node.tag == "table":
                builder.add("paragraph", _text(node.find("caption")), line=line)
                rows = html_tables.grid(node)
                texts = [(list(map(_text, cells)), line) for cells in rows]
                builder.table(texts, header_rows=html_tables.header_rows(rows))
            else:
                _walk(node, builder, "item" if node.tag == "li" else kind, line)
        else:
            held += _text(node)
        held += node.tail or ""
    builder.add(kind, held, line=line)


def read(text: str, builder: Builder, line: int | None = None) -> None:
    """The HTML parser knows &nbsp; and expands no entity that a file declares, but it leaves <title/> open."""
    text = _SELF_CLOSED.sub(r"<\1\2></\1>", _PROLOGUE.sub("", text))
    tree = html_tree(text if re.search(r"<body\b", text, re.I) else f"<body>{text}</body>")
    for node in tree.xpath(_UNREAD):
        node.drop_tree()
    _walk(tree, builder, "paragraph", line)
