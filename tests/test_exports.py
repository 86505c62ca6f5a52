"""PDF and DOCX, read back as a viewer reads them."""

import ctypes
import io
import re
from dataclasses import replace
from typing import NamedTuple

import docx
import pypdfium2
import pypdfium2.raw as pdfium
import pytest
import typst
from docx.enum.section import WD_ORIENT
from docx.oxml.ns import qn

from nightdesk.errors import InputError
from nightdesk.reports import pdf
from nightdesk.reports.document import document, parse, parse_line
from nightdesk.reports.docx import as_docx
from nightdesk.reports.markup import fenced, grid, inert
from nightdesk.request import Request
from tests import corpus
from tests.test_surveys import SPEC, write_files

pytestmark = pytest.mark.lean


def squeezed(text):
    """Without the spaces that lines and pages put in."""
    return re.sub(r"[\s\u2066-\u2069]", "", text)


class Link(NamedTuple):
    words: str
    url: str
    leads_to: str  # the text from where it lands


class Pdf:
    def __init__(self, content):
        with pypdfium2.PdfDocument(content) as file:
            self._pages = [(page, page.get_textpage()) for page in file]
            self.text = squeezed("".join(text.get_text_range() for _, text in self._pages))
            self.title = file.get_metadata_value("Title")
            self.headings = [entry.get_title() for entry in file.get_toc()]
            self.wide = [page.get_width() > page.get_height() for page in file]
            self.links = [link for page, text in self._pages for link in self._links(file, page, text)]
            self.margin = min(
                page.get_width() - text.get_rect(n)[2] for page, text in self._pages for n in range(text.count_rects())
            )

    def _links(self, file, page, text):
        position, link, box = ctypes.c_int(), pdfium.FPDF_LINK(), pdfium.FS_RECTF()
        while pdfium.FPDFLink_Enumerate(page, position, link):
            pdfium.FPDFLink_GetAnnotRect(link, box)
            words = squeezed(text.get_text_bounded(box.left + 1, box.bottom + 1, box.right - 1, box.top - 1))
            if destination := pdfium.FPDFLink_GetDest(file, link):
                x, y, zoom = (ctypes.c_float() for _ in range(3))
                pdfium.FPDFDest_GetLocationInPage(destination, *(ctypes.c_int() for _ in range(3)), x, y, zoom)
                _, there = self._pages[pdfium.FPDFDest_GetDestPageIndex(file, destination)]
                yield Link(words, "", squeezed(there.get_text_bounded(bottom=y.value - 60, top=y.value - 8)))
            else:
                url = ctypes.create_string_buffer(2000)
                pdfium.FPDFAction_GetURIPath(file, pdfium.FPDFLink_GetAction(link), url, len(url))
                yield Link(words, url.value.decode(), "")


class Word:
    def __init__(self, content):
        self.file = docx.Document(io.BytesIO(content))
        self.find = self.file.element.xpath
        self.text = squeezed("".join(self.find("//w:t/text()")))
        self.title = self.file.core_properties.title
        self.headings = [p.text for p in self.file.paragraphs if p.style.name.startswith("Heading")]
        self.wide = [section.orientation == WD_ORIENT.LANDSCAPE for section in self.file.sections]
        self.links = list(map(self._link, self.find("//w:hyperlink")))

    def _link(self, link):
        if anchor := link.get(qn("w:anchor")):
            (paragraph,) = self.find(f"//w:p[w:bookmarkStart/@w:name='{anchor}']")
            return Link(squeezed(link.text), "", squeezed(paragraph.text))
        return Link(squeezed(link.text), self.file.part.rels[link.get(qn("r:id"))].target_ref, "")


def both(desk, run_id):
    return Pdf(desk.client.file(run_id, "pdf").content), Word(desk.client.file(run_id, "docx").content)


@pytest.fixture
def trends(desk, tmp_path):
    (data := tmp_path / "signups.csv").write_text(
        "Day,Signups,Churn\n" + "".join(f"2025-01-{n:02},{10 * n},{n % 3 + 1}\n" for n in range(1, 21))
    )
    return desk.finish(desk.client.trends([str(data)], Request("")))["id"]


@pytest.fixture
def saying(desk, trends):
    """A report with any Markdown for its body."""
    record = desk.client.ledger.record(trends)
    real, notes = document(record, record.published()), {n: parse_line(f"Note {n}.") for n in (1, 2)}

    def make(*blocks):
        body = "\n\n".join(blocks)
        return replace(real, body=parse(body, marked=True), notes=notes if "<note" in body else {})

    return make


@pytest.fixture
def set_both(saying, tmp_path):
    def make(*blocks):
        return Pdf(pdf.as_pdf(saying(*blocks), tmp_path, print)), Word(as_docx(saying(*blocks)))

    return make


def test_in_each_citation_style_a_sentence_leads_to_its_quote_and_the_live_page(desk, world):
    first = desk.run(env=world.llm | world.web)
    for style in ("footnotes", "numbered", "author-year", "inline"):
        export = desk.derive(first, "rewrite", env=world.llm, citation_style=style)
        for read in both(desk, export["id"]):
            assert read.title == corpus.QUESTION
            assert {"Answer", "Method", "Sources"} <= set(read.headings)
            assert squeezed(f"“{corpus.MEASURED}”") in read.text
            assert any(link.url.startswith(f"{world.url}/benchmark#:~:text=With%20encryption") for link in read.links)
            assert f"{world.url}/benchmark" in read.text
            inner = [link for link in read.links if not link.url]
            notes = [link for link in inner if link.leads_to.startswith(f"{link.words.strip('[]')}“")]
            assert any(squeezed(corpus.MEASURED) in link.leads_to for link in notes) == (style != "inline")
            assert bool(notes) == (len(inner) > len(notes)), "a note leads back"


def test_a_chart_is_drawn_and_a_calculation_can_be_followed(desk, trends):
    printed, word = both(desk, trends)
    for read in (printed, word):
        leads = {link.words[-2:]: link.leads_to for link in read.links if "verified" in link.words}
        assert (leads["C1"][:10], leads["C2"][:8]) == ("C1.Signups", "C2.Churn")
        assert "slope=10," in read.text
        assert read.text.count("deffit(") == 1
    assert "linearfit,R²1.00" in printed.text
    assert [described.split(".")[0] for described in word.find("//wp:docPr/@descr")] == ["Signups", "Churn"]


def test_no_view_comes_back_as_evidence_in_either_format(desk, docs, trends, tmp_path):
    (draft := tmp_path / "draft.md").write_text(f"# {'A very long title. ' * 40}\n\n{corpus.MEASURED}\n")
    (nile := tmp_path / "nile.md").write_text(
        "# نهر النيل\n\nيبلغ طول نهر النيل نحو 6650 كيلومترًا، وهو أطول أنهار أفريقيا."
    )
    views = {
        desk.run("كم يبلغ طول نهر النيل؟", docs=[nile])["id"]: "passages quoted word for word",
        desk.run(docs=docs)["id"]: corpus.MEASURED,
        desk.survey(SPEC, docs=write_files(tmp_path))["id"]: "CONFLICTING: $30 a month",
        desk.finish(desk.client.check(draft, Request("", docs=docs)))["id"]: f"{corpus.MEASURED} (supported",
        desk.finish(desk.client.critique(str(draft), Request("")))["id"]: "Red team:",
        trends: "Rising by 10 a day",
    }
    for run_id, words in views.items():
        assert all(squeezed(words) in read.text for read in both(desk, run_id))
        for form in ("pdf", "docx"):
            (file := tmp_path / f"copy.{form}").write_bytes(desk.client.file(run_id, form).content)
            with pytest.raises(InputError, match="own work"):
                desk.start(docs=[file])


def test_outside_text_stays_text_and_only_some_addresses_are_links(set_both):
    text = '#read("report.typ") $x$ @label <label> ] \\ // *so* </w:t> &amp; --flag'
    links = "[one](javascript:alert(1)) [two](mcp:server/page) [three](https://example.org/a?b=1&c=2)"
    blocks = [f"# {inert(text)}", f"## {inert(text)}", inert(text), grid(["A"], [[inert(text)]]), fenced(text), links]
    for read in set_both(*blocks, "be\x01fo\x1bre\ufffe\u202e", f"[long](https://example.org/{'a' * 9000})"):
        assert (read.title, read.headings, read.text.count(squeezed(text))) == (text, [text], 5)
        assert read.links == [Link("three", "https://example.org/a?b=1&c=2", "")]
        assert "onetwothreebeforelong" in read.text


def test_a_wide_table_is_cut_into_bands_and_loses_no_cell(set_both):
    names = [f"characteristic{n}" for n in range(30)]
    rows = [[f"Vendor{row}", *(f"value{row}x{n}." for n in range(30))] for row in range(40)]
    rows[0][1], rows[1][2] = "w" * 300, "A sentence. " * 400 + "Its end."
    printed, word = set_both("# Wide", "## Table", grid(["Entity", *names], rows), "## Method", "m" * 300)
    for read in (printed, word):
        assert (read.wide[0], set(read.wide[1:-1]), read.wide[-1]) == (False, {True}, False)
        assert all(squeezed(cell)[-12:] in read.text for row in rows for cell in row)
        assert read.text.count("Vendor39") == len(word.file.tables) > 1
    assert printed.margin > 40
    assert printed.text.count("Entity") >= sum(printed.wide) > len(word.file.tables)
    assert len(word.find("//w:tr[1]/w:trPr/w:tblHeader")) == len(word.file.tables)


def test_a_note_in_a_repeated_header_or_column_still_leads_both_ways(set_both):
    rows = [[f"Vendor{'<note 2>' * (n == 0)}", *["incomprehensible"] * 12] for n in range(60)]
    for read in set_both("# Wide", grid(["Entity<note 1>", *"abcdefghijkl"], rows)):
        leads = {link.words: link.leads_to for link in read.links}
        assert ("1Note1." in leads["[1]"], "2Note2." in leads["[2]"], "Vendor" in leads["2"]) == (True,) * 3


def test_empty_parts_of_a_draft_do_no_harm(set_both):
    for read in set_both("#", "##", "-\n- \x01", fenced(""), grid(["Alone"], []), grid(["", ""], [["a", ""]]), "End"):
        assert "AloneaEnd" in read.text


@pytest.mark.lean(compute=True)
def test_a_recomputed_figure_shows_the_quote_of_each_input(desk, tmp_path):
    (source := tmp_path / "letter.md").write_text(
        "# Letter\n\nAcme's revenue grew 60%, from $1 million to $1.4 million."
    )
    for read in both(desk, desk.run("How much did Acme's revenue grow?", docs=[source])["id"]):
        assert "InputValueFrombefore1,000,000“$1million”—Letter,line3after1,400,000" in read.text
        assert "computed=40," in read.text


def test_a_list_of_sources_keeps_its_numbers_across_headings(set_both):
    printed, word = set_both("# Lists", "1. one\n2. two", "**Others**", "7. three")
    assert "1.one2.twoOthers7.three" in printed.text
    one, two, three = word.find("//w:numId/@w:val")
    start = word.file.part.numbering_part.element.xpath(f"w:num[@w:numId={three}]//w:startOverride/@w:val")
    assert (one == two != three, start) == (True, ["7"])


def test_word_is_told_which_text_runs_right_to_left(saying):
    word = Word(as_docx(saying("# Nile", "UNESCO تقول إن نهر النيل طويل.", "It is called نهر النيل there.")))
    assert [p.text[:6] for p in word.find("//w:p[w:pPr/w:bidi]")] == ["UNESCO"]
    assert [run.text for run in word.find("//w:r[w:rPr/w:rtl]")] == [" تقول إن نهر النيل طويل.", "نهر النيل"]


def test_a_missing_font_is_named_and_the_pdf_is_still_made(saying, tmp_path, monkeypatch):
    monkeypatch.setattr(pdf, "_fonts", lambda *_: typst.Fonts(include_system_fonts=False))
    said = []
    assert "МоскваΑθήνα" in Pdf(pdf.as_pdf(saying("# Cities", "Москва Αθήνα", "שלום"), tmp_path, said.append)).text
    assert not said
    assert "Cities" in Pdf(pdf.as_pdf(saying("# Cities", "Москва 北京 กทม"), tmp_path, said.append)).text
    named = [re.search(r"such as (.*?), so .* Install (\S+)", line).groups() for line in said]
    assert named == [("ก ท ม", "fonts-noto-core"), ("北 京", "fonts-noto-cjk")]


def test_other_scripts_are_set_in_the_systems_fonts(saying, tmp_path):
    if not {"Noto Sans CJK SC", "Noto Sans Thai"} <= set(typst.Fonts().families()):
        pytest.skip("install fonts-noto-core and fonts-noto-cjk")
    said, words = [], ["北京", "とうきょう", "서울", "Москва", "Αθήνα", "กทม", "भारत", "שלום", "نهر"]
    printed = Pdf(pdf.as_pdf(saying("# Cities", *words), tmp_path, said.append))
    assert not said
    assert [word for word in words if word not in printed.text] == []
