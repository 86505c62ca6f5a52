"""Zipped XML, as spreadsheets and other office files are, opened within limits."""

import io
import posixpath
import zipfile
from typing import Any
from urllib.parse import unquote

from lxml import etree

from nightdesk.errors import Unreadable

MOST_UNPACKED = 1_000_000_000
TOO_LARGE = "it unpacks to more than 1 GB"
INERT: dict[str, Any] = {"resolve_entities": False, "no_network": True, "load_dtd": False}


def unzipped(data: bytes, most: int = MOST_UNPACKED, if_larger: str = TOO_LARGE) -> zipfile.ZipFile:
    """The sizes that an archive declares can be trusted, because `zipfile` reads no further."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > most:
        raise Unreadable(if_larger)
    return archive


def parsed(archive: zipfile.ZipFile, name: str) -> Any:
    return etree.fromstring(archive.read(name), etree.XMLParser(**INERT))


def beside(name: str, link: str) -> str:
    """The member that `link` names, from within the member `name`."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(link.partition("#")[0]))).lstrip("/")
