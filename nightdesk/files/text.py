"""Bytes to text, however they were saved."""

import codecs
import json
import re
from contextlib import suppress
from pathlib import Path

from nightdesk.errors import Unreadable
from nightdesk.files.disk import LARGEST_TEXT, read_bytes, reading

_NOT_UTF_8 = re.compile("[\udc80-\udcff]+")
_WESTERN = re.compile("[\u00a0-\u017f\u2000-\u20ff]")
_DECLARATION = re.compile(rb"""<(?:meta\b[^<>]*?charset|\?xml\b[^<>]*?encoding) ?= ?["']?([\w-]+)""", re.IGNORECASE)
_TOO_FEW_TO_GUESS = 50  # stretches of bytes that are not ASCII


def _unicode(data: bytes) -> str | None:
    """The standard library tells UTF-8, UTF-16 and UTF-32 apart, by the byte-order mark or the first NULs."""
    encoding, nuls = json.detect_encoding(data), data.count(0)
    is_doubtful = nuls if encoding == "utf-8" else encoding.endswith(("-le", "-be")) and 4 * nuls < len(data)
    with suppress(UnicodeDecodeError):
        return None if is_doubtful else data.decode(encoding)
    return None


def _as_named(data: bytes, charset: str) -> str | None:
    with suppress(LookupError, ValueError):  # the name is often wrong
        name = codecs.lookup(charset).name
        return data.decode("cp1252" if name == "iso8859-1" else name)  # as browsers do
    return None


def _as_declared(data: bytes) -> str | None:
    """By a page's own markup. What can be read as ASCII up to there is not in UTF-16, whatever it says."""
    found = _DECLARATION.search(data[:2000]) if data.lstrip().startswith(b"<") else None
    return _as_named(data, found[1].decode()) if found and not found[1].lower().startswith(b"utf") else None


def _western(data: bytes) -> str | None:
    """A guess from a few accents takes "Müller" for Chinese. They may also have been pasted into a UTF-8 file."""
    text = data.decode(errors="surrogateescape")
    strays = _NOT_UTF_8.findall(text)
    if b"\x00" in data or len(strays) > _TOO_FEW_TO_GUESS or any(len(stray) > 2 for stray in strays):
        return None
    valid = [sign for sign in _NOT_UTF_8.sub("", text) if not sign.isascii()]
    with suppress(UnicodeDecodeError):
        if len(valid) <= len(strays) and not all(map(_WESTERN.match, valid)):  # "ß“" is UTF-8 by chance
            return data.decode("cp1252")
        return _NOT_UTF_8.sub(lambda stray: stray[0].encode(errors="surrogateescape").decode("cp1252"), text)
    return None


def _guessed(data: bytes) -> str:
    import charset_normalizer  # slow to import, and seldom needed

    matches = charset_normalizer.from_bytes(data)
    if (match := matches.best()) is None:
        raise Unreadable("it is not text in any known encoding")
    if not match.multi_byte_usage and not match.bom and match.encoding not in ("ascii", "utf_8"):
        # Accents read equally well in many code pages, and Windows-1252 is by far the commonest of them.
        match = next((m for m in matches if "cp1252" in m.could_be_from_charset and m.chaos <= match.chaos), match)
    return str(match)


def decode(data: bytes, charset: str | None = None) -> str:
    """`charset` is what a server said. Raises `Unreadable`."""
    if not data:
        return ""
    named = charset and _as_named(data, charset)
    return tidy(named or _unicode(data) or _as_declared(data) or _western(data) or _guessed(data))


def tidy(text: str) -> str:
    """Without NULs, a terminal's colour codes or the byte-order marks of joined files, and with one line ending."""
    text = re.sub(r"(?m)^\ufeff", "", text) if "\ufeff" in text else text
    return re.sub(r"\x1b\[[0-9;]*m", "", text.replace("\x00", "")).replace("\r\n", "\n").replace("\r", "\n")


def unfenced(text: str) -> str:
    """Without the fence that comes along when a file is copied out of a chat. Lines keep their numbers."""
    return re.sub(r"(?m)^```\w*[ \t]*$", "", text) if "```" in text else text


def read_text(path: Path, most: int = LARGEST_TEXT) -> str:
    with reading(path):
        return decode(read_bytes(path, most))
