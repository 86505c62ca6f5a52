"""The text of a page, as a search service holds it."""

from dataclasses import replace

from nightdesk.documents.builder import Builder
from nightdesk.documents.formats import extract
from nightdesk.domain.source import Snapshot
from nightdesk.domain.words import clean
from nightdesk.errors import Unreadable
from nightdesk.sources.connector import Result
from nightdesk.sources.connectors import markup
from nightdesk.sources.connectors.replies import address


def with_copy(url: str, title: str | None, text: str | None) -> Result:
    """`text` is Markdown or simple HTML. A result without any is still a result."""
    title = clean(title or "")
    try:
        copy = _read(text or "")
    except Unreadable:
        return Result(address(url), title)
    return Result(address(url), title, copy=replace(copy, title=title[:200] or copy.title))


def _read(text: str) -> Snapshot:
    if not text.lstrip().startswith("<"):
        return extract(text.encode(errors="ignore"), "markdown", charset="utf-8")
    builder = Builder("copy/1")
    markup.read(text, builder)
    return builder.snapshot()
