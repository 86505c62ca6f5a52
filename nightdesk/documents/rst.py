"""reStructuredText, with Sphinx's markup and the header that numbered proposals begin with."""

import re
from functools import cache

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser, directives
from docutils.parsers.rst.languages import en

from nightdesk.documents.builder import Builder
from nightdesk.documents.lines import unwrap
from nightdesk.documents.spans import spread

_HEADER_FIELD = re.compile(r"([A-Za-z][\w-]*):(?!:)[ \t]*(.*(?:\n[ \t]+\S.*)*)\n")
_ROLE = re.compile(r"(?<![\w`]):([\w.+-]+(?::[\w.+-]+)*):`([^`]+)`")
_DIRECTIVE = re.compile(r"^(\s*\.\. )([\w:-]+)::", re.MULTILINE)
_LINK = re.compile(r"`([^`<]*?)\s*<[^>]*>`__?")
_CODE = {"code", "code-block", "sourcecode", "productionlist", "doctest", "testcode", "math"}
_LEFT_OUT = {"toctree", "highlight", "include", "raw", "index", "literalinclude", "contents"}
_UNREAD = (nodes.Invisible, nodes.system_message, nodes.footnote_reference, nodes.citation_reference, nodes.image)


@cache
def _settings() -> frontend.Values:
    settings = frontend.get_default_settings(Parser)
    # A document must not be able to pull other files or URLs into its snapshot.
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5
    settings.syntax_highlight = "none"
    settings.line_length_limit = 10_000_000
    return settings


def _role(match: re.Match[str]) -> str:
    """The words that a role shows, on as many lines as before."""
    name, content = match[1].lower(), match[2]
    if titled := re.fullmatch(r"(.*?\S)(\s+)<[^>]*>", content, re.DOTALL):
        shown = titled[1]
    elif name in ("pep", "rfc"):
        shown = f"{name.upper()} {content.split('#')[0].lstrip('0') or 0}"
    else:
        # "typing:assignable" names another project's page; Sphinx shows only the second part.
        shown = re.sub(r"^[a-z][\w-]*:(?=[\w~])", "", content).lstrip("~!")
    # The padding keeps the columns of a table aligned.
    return f":literal:`{shown}`" if "\n" in match[0] or len(shown) + 4 > len(match[0]) else _padded(shown, match[0])


def _padded(shown: str, original: str) -> str:
    return f"``{shown}{chr(0x200B) * (len(original) - len(shown) - 4)}``"


def _directive(match: re.Match[str]) -> str:
    """docutils drops what is inside a directive that it doesn't know."""
    name = match[2].lower()
    if name in _LEFT_OUT:
        return match[1] + name
    if name in _CODE:
        return f"{match[1]}parsed-literal::"
    return match[0] if en.directives.get(name) in directives._directive_registry else f"{match[1]}note::"  # type: ignore[attr-defined]


def read(text: str, builder: Builder) -> None:
    text = _ROLE.sub(_role, text)
    fields, end = {}, 0
    while field := _HEADER_FIELD.match(text, end):
        fields[field[1]], end = _LINK.sub(r"\1", field[2]).replace("``", "").replace("\\ ", ""), field.end()
    if len(fields) > 2:
        builder.front_matter(fields)
        text = "\n" * text.count("\n", 0, end) + text[end:]
    document = utils.new_document("", _settings())
    Parser().parse(_DIRECTIVE.sub(_directive, text), document)
    _walk(document, builder, 0)


def _text(node: nodes.Node) -> str:
    if isinstance(node, _UNREAD) and not (isinstance(node, nodes.target) and node.children):
        return ""
    if isinstance(node, nodes.Text):
        return node.astext()
    gap = "" if isinstance(node, nodes.TextElement) else " "
    return gap.join(map(_text, node.children))


def _prose(node: nodes.Node) -> str:
    """Without the space that a footnote mark leaves before punctuation."""
    return unwrap(re.sub(r"\s+(?=[.,;:)]+(?:\s|$))", "", _text(node)).replace(" ()", ""))


def _grid(table: nodes.tgroup) -> list[list[str]]:
    rows = [row for part in table.children if isinstance(part, nodes.thead | nodes.tbody) for row in part.children]
    cells = [[c for c in row.children if isinstance(c, nodes.entry)] for row in rows]
    spans = [[(_prose(c), 1 + c.get("morerows", 0), 1 + c.get("morecols", 0)) for c in row] for row in cells]
    return [[text or "" for text in row] for row in spread(spans)]


def _walk(parent: nodes.Element, builder: Builder, depth: int) -> None:
    for node in parent.children:
        if isinstance(node, _UNREAD) or not isinstance(node, nodes.Element):
            continue
        if isinstance(node, nodes.title) and isinstance(parent, nodes.section):
            builder.heading(depth, _text(node), line=node.line and node.line - 1)
        elif isinstance(node, nodes.FixedTextElement):
            builder.add("code", node.rawsource or node.astext(), line=node.line)
        elif isinstance(node, nodes.footnote | nodes.citation):
            builder.add("note", _prose(node), line=node.line)
        elif isinstance(node, nodes.field):
            builder.add("field", ": ".join(map(_prose, node.children)), line=node.line)
        elif isinstance(node, nodes.tgroup):
            rows = [(cells, parent.line) for cells in _grid(node)]
            builder.table(rows, header_rows=sum(map(len, node.findall(nodes.thead))) or "unmarked")
        elif isinstance(node, nodes.TextElement):
            builder.add("item" if isinstance(parent, nodes.list_item) else "paragraph", _prose(node), line=node.line)
        else:
            _walk(node, builder, depth + isinstance(node, nodes.section))
