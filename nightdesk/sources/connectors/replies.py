"""What the services' replies have in common: lists, dates, limits and XML."""

import json
import re
import time
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from typing import Any, TypeVar

from lxml import etree

from nightdesk.domain.words import clean
from nightdesk.errors import Throttled, Transient
from nightdesk.sources.connector import well_formed
from nightdesk.sources.transport import Reply

T = TypeVar("T")
_EPOCH = 1e9  # a larger number of seconds is a moment, and a smaller one a wait


def each(parse: Callable[[Any], T | None], entries: Any) -> list[T]:
    """An odd entry is left out. When all are odd the format has changed, and that must not pass for no results."""
    if not isinstance(entries, list):
        raise Transient("the reply has no list of results")
    items, errors = [], []
    for entry in entries:
        try:
            with well_formed():
                if (item := parse(entry)) is not None:
                    items.append(item)
        except Transient as error:
            errors.append(error)
    if errors and len(errors) == len(entries):
        raise errors[0]
    return items


def json_list(reply: Reply) -> list[Any]:
    reply.check()
    if not isinstance(content := json.loads(reply.body), list):
        raise Transient("the reply is not a JSON list")
    return content


def xml_root(body: bytes, name: str) -> Any:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    root = etree.fromstring(body.lstrip(), parser)  # some services put a blank line before the declaration
    if etree.QName(root).localname != name:
        raise Transient(f"the reply is XML, but not <{name}>")
    return root


def text_at(node: Any, path: str = ".") -> str:
    """With the text of inline elements, which `findtext` would stop at."""
    found = node.find(path)
    return "" if found is None else clean("".join(found.itertext()))


def address(value: Any) -> str:
    if not re.match(r"https?://", value, re.IGNORECASE):
        raise ValueError("a result has no web address")
    return str(value)


def day(value: str | float | None) -> date | None:
    """From ISO 8601, or from seconds since 1970."""
    if not value:
        return None
    try:
        return date.fromisoformat(value[:10]) if isinstance(value, str) else datetime.fromtimestamp(value, UTC).date()
    except (ValueError, OverflowError, OSError):
        return None


def throttle_on(reply: Reply, statuses: Sequence[int] = (429,)) -> None:
    """For services that give the wait in a header of their own, or throttle with another status."""
    if reply.status not in statuses:
        return
    said = reply.headers.get("retry-after") or reply.headers.get("x-ratelimit-reset", "")
    seconds = float(number[0]) if (number := re.match(r"\d+", said)) else None
    if seconds and seconds > _EPOCH:
        seconds = max(1, seconds - time.time())
    raise Throttled(f"throttled (HTTP {reply.status})", seconds)
