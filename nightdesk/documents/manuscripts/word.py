"""DOCX, with its hyperlinks, numbered lists, footnotes and endnotes."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lxml import etree

from nightdesk.documents.manuscripts.blocks import Block, code, link, raised
from nightdesk.documents.word import opened
from nightdesk.tables.archives import INERT

_NAMESPACES = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "r": "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
}
_SIGNS = {"tab": " ", "br": "\n\n", "cr": "\n\n", "noBreakHyphen": "-"}
_RUNS = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent or w:rPr/w:vanish[not(@w:val)])]"


def _all(node: Any, path: str, **values: str) -> list[Any]:
    return list(etree.ElementBase.xpath(node, path, namespaces=_NAMESPACES, **values))


def _value(node: Any, path: str, **values: str) -> str:
    return str(next(iter(_all(node, path, **values)), ""))


def _field_address(instruction: str) -> str:
    address = re.match(r'\s*HYPERLINK\s+(?:"([^"]*)"|([^\s\\]+))?', instruction)
    anchor = re.search(r'\\l\s+"([^"]*)"', instruction)
    return (address[1] or address[2] or "") + (f"#{anchor[1]}" if anchor else "") if address else ""


def _address(run: Any, part: Any) -> str:
    """Word keeps what follows the `#` apart from the rest."""
    relation = part.rels.get(_value(run, "ancestor::w:hyperlink/@r:id"))
    anchor = _value(run, "ancestor::w:hyperlink/@w:anchor")
    address = (relation.target_ref if relation else "") + (f"#{anchor}" if anchor else "")
    return address or _field_address(_value(run, "ancestor::w:fldSimple/@w:instr"))


class _Document:
    def __init__(self, main: Any) -> None:
        self._main = main
        self._parts = {r.reltype.rpartition("/")[2]: r.target_part for r in main.rels.values() if not r.is_external}
        self._styles, self._numbering = self._root("styles"), self._root("numbering")
        self._counts: Counter[tuple[str, str]] = Counter()
        self._notes: dict[str, int] = {}  # numbered as they are met, as Word shows them

    def _root(self, name: str) -> Any:
        xml = self._parts[name].blob if name in self._parts else b"<none/>"
        return etree.fromstring(xml, etree.XMLParser(**INERT))

    def _text(self, paragraph: Any, part: Any) -> str:
        text = ""
        fields: list[str] = []  # the instructions of those that are open
        for run in _all(paragraph, _RUNS):
            words = ""
            for child in run.iterchildren("*"):
                name = etree.QName(child).localname
                if name == "fldChar" and (edge := _value(child, "@w:fldCharType")) != "separate":
                    fields = [*fields, ""] if edge == "begin" else fields[:-1]
                elif name == "instrText" and fields:
                    fields[-1] += child.text or ""
                elif name in ("footnoteReference", "endnoteReference"):
                    note = name.removesuffix("Reference") + _value(child, "@w:id")
                    text += words + link(f"#{note}", f"[{self._notes.setdefault(note, len(self._notes) + 1)}]")
                    words = ""
                else:
                    words += (child.text or "") if name == "t" else _SIGNS.get(name, "")
            look = " ".join(_all(run, "w:rPr/w:vertAlign/@w:val | w:rPr/w:rStyle/@w:val"))
            if re.search("superscript|noteReference", look):
                words = raised(words)
            elif re.search("Code|Verbatim", look):
                words = code(words)
            text += link(_address(run, part) or next(filter(None, map(_field_address, fields)), ""), words)
        return text

    def _number(self, series: str, level: str) -> str:
        """Empty for a bullet."""
        own = "w:num[@w:numId=$series]"
        shared = f"w:abstractNum[@w:abstractNumId=../{own}/w:abstractNumId/@w:val]/w:lvl[@w:ilvl=$level]"
        form, start, restart = (
            _value(self._numbering, f"{path}/@w:val", series=series, level=level)
            for path in (f"{shared}/w:numFmt", f"{shared}/w:start", f"{own}/*[@w:ilvl=$level]/w:startOverride")
        )
        self._counts[series, level] += 1
        return str(int(restart or start or 1) + self._counts[series, level] - 1) if "decimal" in form else ""

    def _paragraph(self, node: Any) -> Block:
        text = self._text(node, self._main)
        styles = _all(self._styles, "w:style[@w:styleId=$id]", id=_value(node, "w:pPr/w:pStyle/@w:val"))
        style, series, level = (
            next(filter(None, (_value(holder, f"{path}/@w:val") for holder in (node, *styles))), "")
            for path in ("w:name", "w:pPr/w:numPr/w:numId", "w:pPr/w:numPr/w:ilvl")
        )
        if heading := re.fullmatch(r"heading (\d)|title", style.lower()):
            return Block("heading", [text], int(heading[1] or 1))
        if re.search("Code|Preformatted", style):
            return Block("code", [text.replace("\n\n", "\n")])
        if series not in ("", "0"):
            return Block("item", [text], int(level or 0), self._number(series, level or "0"))
        return Block("paragraph", [text])

    def _joined(self, node: Any, part: Any) -> str:
        return "\n\n".join(self._text(paragraph, part) for paragraph in _all(node, ".//w:p"))

    def _body(self, parent: Any) -> Iterator[Block]:
        for node in _all(parent, "w:p | w:tbl | w:sdt | w:sdtContent | w:customXml | w:tr | w:tc"):
            if _all(node, "self::w:p"):
                yield self._paragraph(node)
            elif _all(node, "self::w:tbl/w:tr/w:tc[2]"):
                rows = _all(node, "w:tr")
                for n, row in enumerate(rows, int(len(rows) == 1)):
                    cells = []
                    for cell in _all(row, "w:tc | w:sdt/w:sdtContent/w:tc"):
                        span = min(99, int(_value(cell, "w:tcPr/w:gridSpan/@w:val") or 1))
                        cells += [self._joined(cell, self._main), *[""] * (span - 1)]
                    yield Block("row", cells, n)
            else:
                yield from self._body(node)

    def blocks(self) -> Iterator[Block]:
        yield from self._body(self._main.element.body)
        for kind in ("footnote", "endnote"):
            for note in _all(self._root(f"{kind}s"), f"w:{kind}"):
                if (name := kind + _value(note, "@w:id")) in self._notes:
                    text = self._joined(note, self._parts[f"{kind}s"])
                    yield Block("reference", [text], number=f"^{self._notes[name]}", anchors={name})


def read(data: bytes) -> list[Block]:
    return [block for block in _Document(opened(data).part).blocks() if block.text.strip()]
