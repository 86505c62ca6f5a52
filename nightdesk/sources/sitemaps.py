"""The addresses in a sitemap, as sitemaps.org describes one: XML, an index of further sitemaps, or plain lines."""

import html
import re
import zlib
from contextlib import suppress

_MOST_ADDRESSES, _MOST_BYTES = 5000, 50_000_000
_LOC = re.compile(r"<(?:(?!image|video)\w+:)?loc>\s*(?:<!\[CDATA\[)?\s*([^\s<\]]{1,2048})", re.IGNORECASE)


def parse(body: bytes) -> dict[str, list[str]]:
    """Under `pages` or `sitemaps`. Of a large site, the shortest addresses, which are nearest its front page."""
    if body.startswith(b"\x1f\x8b"):
        with suppress(zlib.error):
            body = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, _MOST_BYTES)
    text = body.decode("utf-8-sig", "ignore")
    found = [html.unescape(url) for url in _LOC.findall(text)] or re.findall(r"(?m)^(https?://\S{1,2048})\s*$", text)
    kind = "sitemaps" if "sitemapindex" in text[:2000] else "pages"
    return {kind: sorted(dict.fromkeys(found), key=len)[:_MOST_ADDRESSES]}
