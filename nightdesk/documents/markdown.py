"""Markdown, with front matter and tables."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from nightdesk.documents import xhtml
from nightdesk.documents.builder import Builder
from nightdesk.documents.html import visible_text
from nightdesk.documents.parsing import DEEPEST_MARKDOWN, whole
from nightdesk.errors import Unreadable
from nightdesk.files import yaml_value

_PARSER = MarkdownIt("commonmark", {"maxNesting": DEEPEST_MARKDOWN}).enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*\n", re.DOTALL)
_FOOTNOTE = re.compile(r"\[\^[^\]\s]+\]:?")


def read(text: str, builder: Builder) -> None:
    if (front := _FRONT_MATTER.match(text)) and (fields := _fields(front[1])):
        builder.front_matter(fields, line=2)
        text = "\n" * front[0].count("\n") + text[front.end() :]
    _walk(SyntaxTreeNode(whole(_PARSER.parse(_FOOTNOTE.sub("", text)))), builder)


def _fields(text: str) -> dict[str, str]:
    try:
        found = yaml_value(text, as_text=True)
    except Unreadable:
        return {}
    return {name: value for name, value in found.items() if isinstance(value, str)} if isinstance(found, dict) else {}


def _text(node: SyntaxTreeNode) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    if node.type == "html_inline":
        return " " if node.content.lower().startswith("<br") else ""
    if node.type in ("image", "s"):  # struck-out words are no longer the author's claim
        return ""
    return node.content if node.type in ("text", "code_inline") else "".join(map(_text, node.children))


def _line(node: SyntaxTreeNode) -> int | None:
    return node.map[0] + 1 if node.map else None


def _walk(parent: SyntaxTreeNode, builder: Builder) -> None:
    for node in parent.children:
        if node.type == "heading":
            builder.heading(int(node.tag[1]), _text(node), line=_line(node))
        elif node.type == "paragraph":
            builder.lines("item" if parent.type == "list_item" else "paragraph", _text(node), line=_line(node))
        elif node.type in ("fence", "code_block"):
            builder.add("code", node.content, line=_line(node))
        elif node.type == "html_block" and "<table" in node.content.lower():
            xhtml.read(node.content, builder, _line(node))
        elif node.type == "html_block":
            builder.add("paragraph", visible_text(node.content), line=_line(node))
        elif node.type == "table":
            rows = [row for part in node.children for row in part.children]
            builder.table([([_text(cell) for cell in row.children], _line(row)) for row in rows])
        else:
            _walk(node, builder)
