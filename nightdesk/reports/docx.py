"""A report as a Word document. Its look is all in named styles, so that a reader can restyle it."""

import io
import itertools
import re
from collections.abc import Iterator

import docx
from docx.document import Document as Word
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Emu, Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph

from nightdesk.reports.document import Document
from nightdesk.reports.paper import INK, LINK, QUIET, RULE, WASH, Block, Paper, Span, Table, direction, paper
from nightdesk.reports.pdf import as_png

_SERIF, _SANS, _MONO = "Cambria", "Calibri", "Consolas"
# Font, size, colour, and points before and after.
_PARAGRAPHS = {
    "Normal": (_SERIF, 11, INK, 0, 7),
    "Masthead": (_SANS, 9, QUIET, 0, 8),
    "Title": (_SERIF, 21, INK, 0, 10),
    "Heading 1": (_SANS, 15, INK, 18, 5),
    "Heading 2": (_SANS, 12.5, INK, 14, 4),
    **{f"Heading {level}": (_SANS, 11, INK, 12, 3) for level in (3, 4, 5)},
    "Label": (_SERIF, 11, INK, 8, 4),
    "Quote": (_SERIF, 11, INK, 4, 10),
    "Note": (_SERIF, 9.5, INK, 0, 4),
    "Code": (_MONO, 8, INK, 4, 10),
    "Rule": (_SERIF, 4, INK, 0, 10),
    "Chart": (_SERIF, 11, INK, 0, 7),
    "Table Text": (_SANS, 8.5, INK, 3, 3),
    "Table Heading": (_SANS, 8.5, INK, 3, 3),
    "After Table": (_SANS, 4, INK, 0, 4),
    "Footer": (_SANS, 8, QUIET, 0, 0),
}
_LISTS = [f"List {kind}{level}" for kind in ("Bullet", "Number") for level in ("", " 2", " 3")]
# Word refuses a file whose properties are out of the schema's order. These come after any that is set by hand here.
_AFTER_BORDERS = ("w:tabs", "w:suppressAutoHyphens", "w:spacing", "w:ind", "w:contextualSpacing", "w:jc")
_LANGUAGES = {"val": ["en-US"], "eastAsia": ["zh-CN", "ja-JP", "ko-KR"], "bidi": ["ar-SA", "he-IL", "hi-IN", "th-TH"]}
_COMPLEX = re.compile("[\u0900-\u0eff]")  # Indic scripts, Thai and Lao
_LONGEST_PROPERTY, _LONGEST_TIP = 255, 250


def _element(tag: str, *children: BaseOxmlElement, **attributes: object) -> BaseOxmlElement:
    made = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def _border(side: str, space: int = 0, colour: str = RULE) -> BaseOxmlElement:
    return _element(side, val="single", sz=4, space=space, color=colour)


def _wash() -> BaseOxmlElement:
    return _element("shd", val="clear", color="auto", fill=WASH)


def _restyle(word: Word, language: str) -> None:
    styles = word.styles
    for name, (font, size, colour, before, after) in _PARAGRAPHS.items():
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style = None if name == "Normal" else styles["Normal"]
        style.element._remove_rPr()  # the template's theme fonts would stand over ours
        style.font.name, style.font.size, style.font.color.rgb = font, Pt(size), RGBColor.from_string(colour)
        style.element.rPr.append(_element("szCs", val=int(2 * size)))
        style.font.bold = style.font.cs_bold = name == "Title" or "Heading" in name or None
        style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before), Pt(after)
        style.paragraph_format.line_spacing = 1.12 if font == _SERIF and name != "Title" else 1
    for border in styles["Title"].element.xpath(".//w:pBdr"):
        border.getparent().remove(border)
    styles["Rule"].element.pPr.insert_element_before(_element("pBdr", _border("bottom")), *_AFTER_BORDERS)
    for name in ("Quote", "Code"):  # a panel, which suits either direction; its border is its padding
        sides = (_border(side, 5, WASH) for side in ("top", "left", "bottom", "right"))
        for decoration in (_element("pBdr", *sides), _wash()):
            styles[name].element.pPr.insert_element_before(decoration, *_AFTER_BORDERS)
        styles[name].paragraph_format.left_indent = styles[name].paragraph_format.right_indent = Pt(6)
    styles["Label"].paragraph_format.keep_with_next = True
    styles["Note"].paragraph_format.left_indent, styles["Note"].paragraph_format.first_line_indent = Pt(28), Pt(-28)
    for name in _LISTS:
        styles[name].paragraph_format.space_after = Pt(4)
        for packed in styles[name].element.xpath(".//w:contextualSpacing"):
            packed.getparent().remove(packed)
    styles.add_style("Hyperlink", WD_STYLE_TYPE.CHARACTER, builtin=True).font.color.rgb = RGBColor.from_string(LINK)
    code, tag = (styles.add_style(name, WD_STYLE_TYPE.CHARACTER).font for name in ("Inline Code", "Tag"))
    code.name, code.size, tag.name, tag.size, tag.bold = _MONO, Pt(8.5), _SANS, Pt(8.5), True
    table = styles.add_style("Report Table", WD_STYLE_TYPE.TABLE)
    margins = _element("tblCellMar", *(_element(side, w=80, type="dxa") for side in ("left", "right")))
    table.element.append(_element("tblPr", _element("tblBorders", _border("bottom"), _border("insideH")), margins))
    # The second picks the fonts. The template's is Japanese, whose fonts lack many Chinese characters.
    for default in (*styles.element.xpath(".//w:rPrDefault//w:lang"), *word.settings.element.xpath("w:themeFontLang")):
        for script, known in (_language("zh") | _language(language or "en")).items():
            default.set(qn(f"w:{script}"), known)
    for mode in word.settings.element.xpath(".//w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")


def _language(code: str) -> dict[str, str]:
    """Word keeps three languages for any text, and picks among them by its letters."""
    found = ({script: tag} for script, tags in _LANGUAGES.items() for tag in tags if tag.startswith(f"{code}-"))
    return next(found, {"val": code})


def _by_direction(text: str, rtl: bool) -> Iterator[tuple[str, bool]]:
    """Word takes a run's direction from its mark. What has none of its own follows its neighbours, if they agree."""
    parts = [("".join(group), own) for own, group in itertools.groupby(text, direction)]
    around = [rtl, *(own for _, own in parts), rtl]
    settled = [
        (part, own if own is not None else bool(around[n]) if around[n] == around[n + 2] else rtl)
        for n, (part, own) in enumerate(parts)
    ]
    for is_rtl, group in itertools.groupby(settled, lambda part: part[1]):
        yield "".join(part for part, _ in group), is_rtl


class _Writer:
    def __init__(self, report: Paper) -> None:
        self.word = docx.Document()
        _restyle(self.word, report.language)
        # python-docx looks a style or a link up afresh at each use, which takes minutes for a large survey.
        self._styles = {style.name: style.style_id for style in self.word.styles}
        self._links: dict[str, str] = {}
        self._bookmarks = itertools.count()
        self._next_item: tuple[int, int] | None = None  # its number, and its list
        notes = (block for section in report.sections for block in section.blocks if isinstance(block, Block))
        self._tips = {note.label.anchor: note.text[:_LONGEST_TIP] for note in notes if note.label}
        self._own, self._room = report.language, 0

    def _link(self, span: Span) -> BaseOxmlElement:
        if span.to:
            tip = {"tooltip": self._tips[span.to]} if span.to in self._tips else {}
            return _element("hyperlink", anchor=span.to, **tip)
        if span.url not in self._links:
            name = self._links[span.url] = f"link{len(self._links)}"
            self.word.part.rels.add_relationship(RELATIONSHIP_TYPE.HYPERLINK, span.url, name, is_external=True)
        return OxmlElement("w:hyperlink", {qn("r:id"): self._links[span.url]})

    def _runs(self, span: Span, block: Block) -> Iterator[BaseOxmlElement]:
        style = "Tag" if span.hue else "Inline Code" if span.code else "Hyperlink" if span.url or span.to else ""
        colour = span.hue or (LINK if span.code and span.url else "")
        for text, rtl in _by_direction(span.text, block.rtl if span.rtl is None else span.rtl):
            properties = [  # in the schema's order
                *([_element("rStyle", val=self._styles[style])] if style else ()),
                *map(_element, ("b", "bCs") * span.bold + ("i", "iCs") * span.italic),
                *([_element("color", val=colour)] if colour else ()),
                *([_element("vertAlign", val="superscript")] if span.raised else ()),
                *map(_element, ("rtl",) * rtl + ("cs",) * bool(_COMPLEX.search(text))),
                *([_element("lang", **_language(block.language))] if block.language not in ("", self._own) else ()),
            ]
            run = _element("r", _element("rPr", *properties))
            run.text = text
            yield run

    def _fill(self, paragraph: Paragraph, block: Block, style: str) -> None:
        element = paragraph._p
        element.style = self._styles[style]
        if block.rtl:
            element.get_or_add_pPr().append(_element("bidi"))
        for span in (*((block.label, Span("\t")) if block.label else ()), *block.spans):
            parts = list(self._runs(span, block))
            if span.url or span.to:
                (link := self._link(span)).extend(parts)
                parts = [link]
            if span.anchor:
                number = next(self._bookmarks)
                parts = [_element("bookmarkStart", id=number, name=span.anchor), *parts]
                parts.append(_element("bookmarkEnd", id=number))
            element.extend(parts)

    def _number(self, paragraph: Paragraph, number: int, style: str) -> None:
        """The text refers to sources by these numbers, so a list starts where the report says."""
        if not self._next_item or self._next_item[0] != number:
            numbering = self.word.part.numbering_part.element
            shared = numbering.num_having_numId(self.word.styles[style].element.pPr.numPr.numId.val)
            (own := numbering.add_num(shared.abstractNumId.val)).add_lvlOverride(0).add_startOverride(number)
            self._next_item = number, own.numId
        marks = paragraph._p.get_or_add_pPr().get_or_add_numPr()
        marks.get_or_add_ilvl().val, marks.get_or_add_numId().val = 0, self._next_item[1]
        self._next_item = number + 1, self._next_item[1]

    def block(self, block: Block) -> None:
        paragraph = self.word.add_paragraph()
        if block.kind == "chart":
            paragraph._p.style = self._styles["Chart"]
            picture = paragraph.add_run().add_picture(io.BytesIO(as_png(block.svg)), width=Emu(self._room))
            picture._inline.docPr.set("descr", block.text)
            return
        style = {
            "paragraph": "Normal",
            "heading": f"Heading {block.level}",
            "item": _LISTS[3 * (block.number is not None) + min(block.level, 2)],
        }.get(block.kind, block.kind.capitalize())
        self._fill(paragraph, block, style)
        if block.number is not None:
            self._number(paragraph, block.number, style)

    def table(self, table: Table) -> None:
        made = self.word.add_table(0, len(table.shares), "Report Table")
        made.autofit = False
        if table.rtl:
            made._tbl.bidiVisual_val = True
        for column, share in zip(made.columns, table.shares, strict=True):
            column.width = Emu(int(self._room * share))
        for cells in filter(None, (table.head, *table.rows)):
            row, is_head = made.add_row(), cells is table.head
            row._tr.get_or_add_trPr().extend(map(_element, ["cantSplit"] + ["tblHeader"] * is_head))
            for cell, block in zip(row.cells, cells, strict=True):
                self._fill(cell.paragraphs[0], block, "Table Heading" if is_head else "Table Text")
                if is_head:
                    cell._tc.get_or_add_tcPr().append(_wash())
        self.word.add_paragraph(style="After Table")  # or Word would join it to the next

    def turn(self, *, is_wide: bool, is_first: bool) -> None:
        section = self.word.sections[0] if is_first else self.word.add_section()
        width, height, side, top = (297, 210, 16, 16) if is_wide else (210, 297, 24, 22)
        section.orientation = WD_ORIENT.LANDSCAPE if is_wide else WD_ORIENT.PORTRAIT
        section.page_width, section.page_height = Mm(width), Mm(height)
        section.left_margin = section.right_margin = Mm(side)
        section.top_margin, section.bottom_margin, section.footer_distance = Mm(top), Mm(22), Mm(11)
        self._room = Mm(width - 2 * side)

    def footer(self, run: str) -> None:
        paragraph = self.word.sections[0].footer.paragraphs[0]
        paragraph.add_run(f"nightdesk · {run} · page ")
        paragraph._p.append(_element("fldSimple", paragraph.add_run("1")._r, instr="PAGE"))


def as_docx(document: Document) -> bytes:
    report = paper(document)
    writer = _Writer(report)
    for section in report.sections:
        writer.turn(is_wide=section.is_wide, is_first=section is report.sections[0])
        for block in section.blocks:
            if isinstance(block, Table):
                writer.table(block)
            else:
                writer.block(block)
    writer.footer(report.run)
    about = writer.word.core_properties
    about.title, about.language = report.title[:_LONGEST_PROPERTY], report.language
    about.author, about.comments = "nightdesk", ""
    about.created = about.modified = document.run.ended_at or document.run.created_at
    package = writer.word.part.package.rels  # the template has a picture of itself
    del package[next(name for name, part in package.items() if part.reltype == RELATIONSHIP_TYPE.THUMBNAIL)]
    writer.word.save(content := io.BytesIO())
    return content.getvalue()
