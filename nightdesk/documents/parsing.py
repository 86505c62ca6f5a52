"""Make parsers fail clearly. At their own limits of nesting, they drop the rest of a document and say nothing."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from lxml import etree
from lxml import html as lxml_html
from markdown_it.token import Token

from nightdesk.errors import Unreadable

DEEPEST_MARKDOWN = 60  # a level of a list counts as two
TOO_DEEP = "it is nested too deeply"
_KEPT = 100  # levels of HTML, below which wrappers are taken away
_WRAPPERS = ("div", "span", "font", "b", "i", "u", "em", "strong", "center", "section", "blockquote")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def fills_parser(tree: Any) -> bool:
    """Whether it is as deep as libxml2 goes unasked."""
    return bool(tree.xpath(f"boolean({'/*' * 254})"))


def html_tree(text: str) -> Any:
    """None if it has no element. Old pages open a <font> on each line and never close one, so depth alone is fine."""
    parser = lxml_html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(_CONTROL.sub(" ", text).encode(errors="ignore"), parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise Unreadable(TOO_DEEP)
    for deep in root.xpath("/*" * _KEPT) if root is not None else ():
        for node in list(deep.iterdescendants(*_WRAPPERS)):
            if len(node) and node.get("hidden") is None and "none" not in node.get("style", ""):
                node.tail = f" {node.tail or ''}" if node.tag in ("div", "section", "blockquote") else node.tail
                node.tag = "unwrapped"
        etree.strip_tags(deep, "unwrapped")
    if root is not None and fills_parser(root):
        raise Unreadable(TOO_DEEP)
    return root


def whole(tokens: Sequence[Token]) -> Sequence[Token]:
    """Of a Markdown parser whose `maxNesting` is `DEEPEST_MARKDOWN`."""
    if any(token.level >= DEEPEST_MARKDOWN - 1 and token.type != "inline" for token in tokens):
        raise Unreadable(TOO_DEEP)
    return tokens


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Parsers fail in many ways on damaged input, and one file must not end a run."""
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:
        if isinstance(error, RecursionError) or "Excessive depth" in str(error):
            raise Unreadable(TOO_DEEP) from None
        raise Unreadable(f"it is damaged: the {kind} reader failed on it ({type(error).__name__}: {error})") from error
