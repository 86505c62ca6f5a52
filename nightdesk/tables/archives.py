"""Zipped XML, as spreadsheets and other office files are, opened within limits."""

import copy
import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from lxml import etree

from nightdesk.errors import Unreadable

MOST_UNPACKED = 1_000_000_000
_MOST_XML = 100_000_000  # as a tree, it takes ten to forty times the memory
_CHUNK = 1 << 20
INERT: dict[str, Any] = {"resolve_entities": False, "no_network": True, "load_dtd": False}


def _chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """All that is really in it: a member can declare any size, and not every library stops there."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others are unpacked in one piece
        raise zipfile.BadZipFile
    unbounded = copy.copy(member)
    unbounded.file_size = MOST_UNPACKED + _CHUNK
    # Damage matters only in a member that is needed, and shows when that is read.
    with suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError), archive.open(unbounded) as file:
        yield from iter(lambda: file.read(_CHUNK), b"")


def unzipped(data: bytes, most_xml: int = _MOST_XML) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    too_large = Unreadable("it unpacks to more than 1 GB")
    if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED:
        raise too_large
    total = xml = 0
    for member in archive.infolist():
        for n, chunk in enumerate(_chunks(archive, member)):
            if n == 0:
                is_xml = chunk.lstrip(b"\xef\xbb\xbf\xfe\xff\x00 \t\r\n")[:1] in (b"<", b"")
            is_text = is_xml or member.filename.lower().endswith(("ml", ".htm", ".rels"))
            if (total := total + len(chunk)) > MOST_UNPACKED:
                raise too_large
            if (xml := xml + len(chunk) * is_text) > most_xml:
                raise Unreadable(f"its text unpacks to more than {most_xml // 1_000_000} MB")
    return archive


def parsed(archive: zipfile.ZipFile, name: str) -> Any:
    return etree.fromstring(archive.read(name), etree.XMLParser(**INERT))


def beside(name: str, link: str) -> str:
    """The member that `link` names, from within the member `name`."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(link.partition("#")[0]))).lstrip("/")
