"""Markdown as research products write it. It is read by way of HTML, which drafts mix into it anyway."""

import re
from collections.abc import Sequence
from html import escape
from urllib.parse import quote

from lxml.html.defs import tags
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from nightdesk.documents.manuscripts import html
from nightdesk.documents.manuscripts.blocks import Block
from nightdesk.documents.parsing import DEEPEST_MARKDOWN, whole

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:)(?:.*\n){1,60}?(?:---|\.\.\.)[ \t]*\n")
_FENCED = re.compile(r"(^ *(?:```|~~~)[^`\n]*\n(?s:.*?)(?:^ *(?:```|~~~)|\Z))", re.MULTILINE)
_FOOTNOTE = re.compile(r"^ {0,3}(?=\[\^[^\]\s]{1,60}\]:)", re.MULTILINE)
_MARK = re.compile(r"\[(?:\^[^\]\s]{1,60}\]|\d{1,3}\](?!\[[^\d^]))(?!\()")
_HALF_ESCAPED = re.compile(r"(\[[^\[\]\n]{0,200})(?<!\\)\[(?=[^\[\]\n]{0,80}\\\])")
_LINK_TEXT = re.compile(r"\[(?:[^\[\]\n\\]|\\.){1,300}\](?=\(http)")
_TEXT_FRAGMENT = re.compile(r"\]\((?=http[^\s\]]{1,2000}?:~:text=)")
_BARE_ADDRESS = re.compile(r"://(?:[\w./?=%#+:~@-]|&(?!amp;)|\*(?=[\w&/]))+", re.ASCII)
_UNPARSED_BOLD = re.compile(r"\*\*([^\s*](?:[^*]{0,300}[^\s*])?)\*\*")
_TAG = re.compile(r"</?([A-Za-z][^\s/>]*)")
_KNOWN_TAGS = tags | {"details", "summary", "mark", "main", "template"}


def _address_length(rest: str, *, in_parentheses: bool) -> int:
    """A fragment quotes its page, so its parentheses need not balance."""
    if in_parentheses and (closing := re.search(r"\)\)(?!\))", rest)):
        return closing.start()
    depth = 0
    for n, character in enumerate(rest):
        depth += (character == "(") - (character == ")")
        if depth < 0:
            return n
    return rest.find(")")


def _with_encoded_fragments(line: str) -> str:
    """Raw spaces in a `#:~:text=` address stop it from being a link."""
    pieces = _TEXT_FRAGMENT.split(line)
    for n, rest in enumerate(pieces[1:], 1):
        in_parentheses = "([" in pieces[n - 1].rpartition("](")[2]
        if (end := _address_length(rest.partition("](")[0], in_parentheses=in_parentheses)) > 0:
            address = re.sub(r'\\(?=\W|_)| "[^"]*"$', "", rest[:end])
            pieces[n] = quote(address, safe=":/?#@!$&*+,;=%~'") + rest[end:]
    return "](".join(pieces)


def _repaired(text: str) -> str:
    text = "\n".join(map(_with_encoded_fragments, _HALF_ESCAPED.sub(r"\1\\[", text).split("\n")))
    # The bar of "Title | Site" would end a table's cell.
    text = _LINK_TEXT.sub(lambda found: re.sub(r"(?<!\\)\|", r"\\|", found[0]), text)
    return _FOOTNOTE.sub("\n\\\\", text)


def _mark(state: StateInline, silent: bool) -> bool:
    """CommonMark takes `[1][2]` for one link, with the text "1", to the address of 2."""
    if not _MARK.match(state.src, state.pos):
        return False
    state.pending += "" if silent else "["
    state.pos += 1
    return True


def _bare_address(state: StateInline, silent: bool) -> bool:
    """The underscores of `/__init__.py` are not emphasis."""
    if not (found := _BARE_ADDRESS.match(state.src, state.pos, state.posMax)):
        return False
    state.pending += "" if silent else found[0]
    state.pos = found.end()
    return True


def _definition(_: object, tokens: Sequence[Token], n: int, *__: object) -> str:
    label, title, url = (escape(tokens[n].meta[name]) for name in ("label", "title", "url"))
    return f'<p>[{label}]: {title} <a href="{url}">{url}</a></p>' if url.strip("#") else ""


def _markup(_: object, tokens: Sequence[Token], n: int, *__: object) -> str:
    """The `<T>` of `List<T>` is text."""
    return _TAG.sub(lambda tag: tag[0] if tag[1].lower() in _KNOWN_TAGS else escape(tag[0]), tokens[n].content)


def _text(_: object, tokens: Sequence[Token], n: int, *__: object) -> str:
    """CommonMark leaves the stars of `**标签：**文字` in the text."""
    return escape(_UNPARSED_BOLD.sub(r"\1", tokens[n].content))


class _Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("commonmark", {"inline_definitions": True, "maxNesting": DEEPEST_MARKDOWN})
        self.enable(["table", "strikethrough"])
        self.inline.ruler.before("link", "mark", _mark)
        self.inline.ruler.before("link", "bare_address", _bare_address)
        self.add_render_rule("definition", _definition)
        self.add_render_rule("html_inline", _markup)
        self.add_render_rule("text", _text)
        self.add_render_rule("softbreak", lambda *_: '<br data-wrap="1">')

    def validateLink(self, url: str) -> bool:
        """`file:` addresses are citations too, and this HTML never reaches a browser."""
        return True

    def normalizeLink(self, url: str) -> str:
        return url


def read(text: str) -> list[Block]:
    # Text pasted from a page has no-break spaces, and after `#` or `-` they would undo the markup.
    pieces = _FENCED.split(_FRONT_MATTER.sub("", text.replace("\xa0", " ")))
    pieces[::2] = map(_repaired, pieces[::2])
    parser = _Parser()
    return html.read(f"<body>{parser.renderer.render(whole(parser.parse(''.join(pieces))), parser.options, {})}")
