"""A report as a PDF, set by Typst. The report goes in as JSON, so none of its text is ever read as markup."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import typst

from nightdesk.reports import assets
from nightdesk.reports.document import Document
from nightdesk.reports.paper import INK, LINK, QUIET, RULE, WASH, paper

_PROBE = b"#sys.inputs.characters"
_CHART = b"""#set page(width: auto, height: auto, margin: 0pt)
#set text(font: json(bytes(sys.inputs.fonts)))
#image(bytes(sys.inputs.svg), format: "svg", width: 6.5in)"""
# In each group the first that is installed is used. Beyond them Typst takes any font that has the glyph.
_SERIF = [
    ["Libertinus Serif"],  # comes with Typst
    ["Noto Naskh Arabic", "Geeza Pro"],
    ["Noto Serif Thai", "Thonburi"],
    ["Noto Serif Devanagari", "Kohinoor Devanagari"],
    ["Noto Serif CJK SC", "Noto Sans CJK SC", "Songti SC"],
]
_SANS = [
    ["Noto Sans", "Helvetica Neue", "Liberation Sans", "Arial", "DejaVu Sans", "Libertinus Serif"],
    ["Noto Sans Arabic", "Geeza Pro"],
    ["Noto Sans Hebrew", "Arial Hebrew"],
    ["Noto Sans Thai", "Thonburi"],
    ["Noto Sans Devanagari", "Kohinoor Devanagari"],
    ["Noto Sans CJK SC", "Hiragino Sans GB"],
]
# By the first word of a character's Unicode name.
_CJK = {"CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH"}
_MOST_SHOWN = 8


def _fonts(*folders: Path) -> typst.Fonts:
    return typst.Fonts(font_paths=[str(folder) for folder in folders])


def _families(groups: list[list[str]], fonts: typst.Fonts) -> list[str]:
    installed = set(fonts.families())
    return [name for group in groups for name in [name for name in group if name in installed][:1]]


def _has_glyphs(characters: str, fonts: typst.Fonts) -> bool:
    """Typst draws an empty box without a word, unless it is asked for PDF/A, which forbids that."""
    try:
        typst.compile(_PROBE, font_paths=fonts, sys_inputs={"characters": characters}, pdf_standards=["a-2b"])
    except typst.TypstError as error:
        return "could not be displayed" not in error.message
    return True


def _package(character: str) -> str:
    if unicodedata.name(character, "").partition(" ")[0] in _CJK or "\u3000" <= character <= "\u303f":
        return "fonts-noto-cjk"
    is_emoji = unicodedata.category(character) in ("So", "Sk") and unicodedata.east_asian_width(character) == "W"
    return "fonts-noto-color-emoji" if is_emoji else "fonts-noto-core"


def _lacking(text: str, fonts: typst.Fonts) -> Iterator[tuple[str, str]]:
    """Each package that would help, with some of the characters that no font has."""

    def missing(characters: str) -> Iterator[str]:
        if _has_glyphs(" ".join(characters), fonts):
            return
        if half := len(characters) // 2:
            yield from missing(characters[:half])
            yield from missing(characters[half:])
        else:
            yield characters

    groups: dict[str, str] = defaultdict(str)
    for character in dict.fromkeys(text):
        if not character.isascii() and unicodedata.category(character)[0] in "LNPS":
            groups[_package(character)] += character
    for package, characters in groups.items():
        if found := list(islice(missing(characters), _MOST_SHOWN)):
            yield package, " ".join(found)


def _brief(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Most fields are empty, and a survey has tens of thousands of spans."""
    return {name: value for name, value in fields if value is not None and value != ""}


def as_pdf(document: Document, cache: Path, say: Callable[[str], None]) -> bytes:
    fonts = _fonts(folder := cache / "fonts")
    colours = {"ink": INK, "quiet": QUIET, "link": LINK, "rule": RULE, "wash": WASH}
    style = {"serif": _families(_SERIF, fonts), "sans": _families(_SANS, fonts), "colours": colours}
    data = json.dumps(asdict(paper(document), dict_factory=_brief) | style, ensure_ascii=False)
    for package, characters in _lacking(data, fonts):
        say(
            f"No font here has characters such as {characters}, so the PDF shows boxes for them. Install {package} "
            f"(its name on Debian and Ubuntu), or put a font that has them in {folder}, and export again."
        )
    content = typst.compile(
        (assets.HERE / "report.typ").read_bytes(),
        font_paths=fonts,
        sys_inputs={"paper": data},
        timestamp=int((document.run.ended_at or document.run.created_at).timestamp()),
    )
    # Typst declares a whole Arabic or Hebrew file right to left. PDFium, in Chrome and in our own reader, then gives
    # its English lines backwards, the masthead among them. The length stays the same, and so do the file's offsets.
    return content.replace(b"/ViewerPreferences<</Direction/R2L", b"/ViewerPreferences<</Direction/L2R")


def as_png(svg: str) -> bytes:
    """A chart, for formats that cannot draw SVG."""
    fonts = _fonts()
    inputs = {"svg": svg, "fonts": json.dumps(_families(_SANS, fonts))}
    return typst.compile(_CHART, font_paths=fonts, sys_inputs=inputs, format="png", ppi=220)
