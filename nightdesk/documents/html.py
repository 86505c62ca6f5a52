"""The main text of an HTML page."""

import copy
import re
import warnings
from datetime import date
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from lxml import etree
from lxml import html as lxml_html

from nightdesk.documents import html_tables
from nightdesk.documents.builder import Builder, HeaderRows
from nightdesk.documents.parsing import fills_parser, html_tree
from nightdesk.domain.source import Genre

_HIDDEN = (
    "//*[@hidden or contains(translate(@style, ' ', ''), 'display:none')][not(self::body or self::html)]"
    " | //sup[contains(@class, 'reference')] | //*[contains(@class, 'mw-editsection')]"
    " | //a[contains(@class, 'headerlink')]"
)
_GENRES: dict[Genre, re.Pattern[str]] = {
    "journal": re.compile(r"""name=["']?citation_(?:journal|conference)_title"""),
    "forum": re.compile(r"""(?:"@type": ?"|schema\.org/)(?:DiscussionForumPosting|QAPage)|content=["']Discourse """),
    "news": re.compile(r"""(?:"@type": ?\[?"|schema\.org/)\w{0,12}NewsArticle"""),
    "blog": re.compile(r"""(?:"@type": ?\[?"|schema\.org/)BlogPosting"""),
}
_NAMES_ORIGINAL = re.compile(
    r"""<(?:link|meta)\b[^<>]{0,600}(?:rel|name)=["']?(?:canonical|syndication-source|original-source)[^<>]{0,600}>"""
)
_SHORT, _LONGEST_TERM, _BYLINE = 2000, 50, 300  # characters
_BLOCKS = ("p", "list", "table", "head", "quote", "div")


def visible_text(fragment: str) -> str:
    try:
        tree = lxml_html.fragment_fromstring(fragment, create_parent=True)
    except (etree.LxmlError, ValueError, AssertionError):
        return ""
    etree.strip_elements(tree, "script", "style", with_tail=False)
    return str(tree.text_content())


def read(text: str, builder: Builder, url: str | None = None) -> None:
    # Its downloader, which we don't use, warns of a missing proxy library.
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")
    import trafilatura  # slow to import, and most folders hold no HTML

    text = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", text)
    tree = trafilatura.load_html(text if "<html" in text[:5000].lower() else f"<html><body>{text}</body></html>")
    if tree is None:
        return
    tree = html_tree(text) if fills_parser(tree) else tree
    html_tables.flatten(tree)
    extracted = partial(
        trafilatura.bare_extraction,
        url=url,
        fast=True,
        with_metadata=True,
        include_comments=False,
        include_links=True,
        prune_xpath=_HIDDEN,
        # The extensive search takes any date in the text for the page's own.
        date_extraction_params={"extensive_search": False, "original_date": True},
    )
    is_short_table = tree.find(".//table") is not None and len(tree.xpath("normalize-space(//body)")) < _SHORT
    spare = copy.deepcopy(tree) if is_short_table else None
    page: Any = extracted(tree)
    if spare is not None and page is not None and page.body.find(".//table") is None:
        # On a page with little text, trafilatura runs all the cells together unless it is asked for precision.
        precise: Any = extracted(spare, favor_precision=True)
        page = precise if precise is not None and precise.body.find(".//table") is not None else page
    if page is not None:
        builder.title = page.title or ""
        builder.published = date.fromisoformat(page.date) if page.date and not _is_mentioned(page, text) else None
        _walk(page.body, builder)
        builder.genre = next((genre for genre, sign in _GENRES.items() if sign.search(text)), "")
        builder.original = _original(text, url)


def _is_mentioned(page: Any, markup: str) -> bool:
    """With nothing better, trafilatura takes the first YYYY-MM-DD in the text, even one in the middle of an article."""
    return bool(0 < markup.count(page.date) == _text(page.body)[_BYLINE:-_BYLINE].count(page.date))


def _original(text: str, url: str | None) -> str:
    """A syndicated page names the first printing as its canonical address."""
    for tag in _NAMES_ORIGINAL.findall(text):
        address = re.search(r"""(?:href|content)=["']?(https?://([\w.-]+)[^\s"'<>\[\]]*)""", tag)
        if address and address[2].lower() != urlsplit(url or "").hostname:
            return address[1]
    return ""


def _text(node: Any) -> str:
    def part(child: Any) -> str:
        inner = "" if child.tag == "del" else _text(child)
        spaced = f" {inner} " if child.tag in (*_BLOCKS, "item") else f"\n{inner}" if child.tag == "lb" else inner
        return spaced + (child.tail or "")

    return str(node.text or "") + "".join(map(part, node))


def _header_rows(rows: list[Any]) -> HeaderRows:
    """Counting the caption, which trafilatura makes a row of."""
    for n, row in enumerate(rows):
        if any(_text(cell).strip() for cell in row[1:]):
            heads = [cell.get("role") == "head" for cell in row if _text(cell).strip()]
            return n + 1 if heads[-1] and all(heads[1:]) else 0 if heads[0] else "unmarked"
    return 0


def _term_of(node: Any) -> str:
    """For an entry of a definition list, the short term above it."""
    above = node.getprevious() if node is not None and node.get("rend", "").startswith("dd-") else None
    term = _text(above).strip().rstrip(":") if above is not None and above.get("rend", "").startswith("dt-") else ""
    return term if len(term) <= _LONGEST_TERM else ""


def _walk(parent: Any, builder: Builder) -> None:
    for node in parent:
        links = [(_text(ref), ref.get("target", "")) for ref in node.iter("ref")]
        if node.tag == "head":
            level = node.get("rend", "")[1:]
            builder.heading(int(level) if level.isdigit() else 2, _text(node))
        elif node.tag == "table":
            rows = list(node.iter("row"))
            builder.table([([_text(cell) for cell in row], None) for row in rows], header_rows=_header_rows(rows))
        elif node.tag == "code":
            builder.add("code", _text(node))
        elif node.tag in ("list", "div") and not (node.text or "").strip():
            _walk(node, builder)
        elif term := _term_of(node):
            builder.add("field", f"{term}: {_text(node)}", links=links)
        elif not _term_of(node.getnext()):
            builder.lines("item" if node.tag == "item" else "paragraph", _text(node), links=links)
        builder.add("paragraph", node.tail or "")
