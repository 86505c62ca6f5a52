"""EPUB: whole chapters, in reading order."""

import zipfile

from lxml import etree

from nightdesk.documents import xhtml
from nightdesk.documents.builder import Builder, stated_date
from nightdesk.errors import Unreadable
from nightdesk.files import decode
from nightdesk.tables.archives import beside, parsed, unzipped

_ENCRYPTED = "META-INF/encryption.xml"


def _read(archive: zipfile.ZipFile, builder: Builder) -> None:
    (name, *_) = (root.get("full-path") for root in parsed(archive, "META-INF/container.xml").iter("{*}rootfile"))
    package = parsed(archive, name)
    builder.title = (package.findtext("{*}metadata//{*}title") or "").strip()
    for dated in package.iterfind("{*}metadata//{*}date"):
        # Calibre writes the year 101 for a date that it doesn't know.
        if "modification" not in dated.values() and (day := stated_date(dated.text or "")) and day.year > 1000:
            builder.published = builder.published or day
    pages = {
        item.get("id"): beside(name, item.get("href", ""))
        for item in package.iterfind("{*}manifest/{*}item")
        if "html" in item.get("media-type", "") and "nav" not in item.get("properties", "").split()
    }
    spine = (entry.get("idref") for entry in package.iterfind("{*}spine/{*}itemref"))
    chapters = list(dict.fromkeys(pages[entry] for entry in spine if entry in pages))
    if _ENCRYPTED in archive.namelist():  # which lists scrambled fonts too, in books that anyone can read
        locked = {beside("", found.get("URI", "")) for found in parsed(archive, _ENCRYPTED).iter("{*}CipherReference")}
        if locked & set(chapters):
            raise Unreadable("it is protected by DRM")
    for chapter in chapters:
        xhtml.read(decode(archive.read(chapter)), builder)


def read(data: bytes, builder: Builder) -> None:
    try:
        with unzipped(data) as archive:
            _read(archive, builder)
    except (zipfile.BadZipFile, KeyError, ValueError, etree.XMLSyntaxError):
        raise Unreadable("it is damaged, or not an EPUB file") from None
