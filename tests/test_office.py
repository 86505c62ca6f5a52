"""Slides, spreadsheets and books."""

import io
import zipfile
from datetime import date

import openpyxl
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

from nightdesk.documents import sheets
from nightdesk.documents.formats import extract
from nightdesk.errors import Unreadable
from tests.test_documents import passages, place, rows

BOX = (Inches(1), Inches(2), Inches(4), Inches(2))
PRICES = "Vendor,Per seat,Note\nCafé Inc,$9,\nBeta Corp,$12,billed yearly\n"
ROWS = [
    ("Vendor: Café Inc | Per seat: $9", "Vendor | Per seat | Note"),
    ("Vendor: Beta Corp | Per seat: $12 | Note: billed yearly", "Vendor | Per seat | Note"),
]


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def slide(deck, title, layout=5):
    added = deck.slides.add_slide(deck.slide_layouts[layout])
    if title:
        added.shapes.title.text = title
    return added


def test_slides_give_their_bullets_groups_and_notes_with_the_slide_number():
    deck = pptx.Presentation()
    slide(deck, "Vendor review")
    slide(deck, "Withdrawn").element.set("show", "0")
    prices = slide(deck, "Prices", 1)
    prices.placeholders[1].text = "Beta charges\v$12 a seat\nAcme charges $9"
    prices.shapes.add_group_shape().shapes.add_group_shape().shapes.add_textbox(*BOX).text = "List prices"
    prices.notes_slide.notes_text_frame.text = "Beta gave us a discount."
    slide(deck, "", 6).shapes.add_textbox(*BOX).text = "Ask again in May"
    snapshot = extract(saved(deck), "pptx")
    assert (snapshot.title, "Withdrawn" in snapshot.text) == ("Vendor review", False)
    assert [(text, *place(snapshot, text)[3:5]) for text in passages(snapshot)] == [
        ("Beta charges $12 a seat", "Prices", 3),
        ("Acme charges $9", "Prices", 3),
        ("List prices", "Prices", 3),
        ("Beta gave us a discount.", "Prices › Speaker notes", 3),
        ("Ask again in May", "", 4),
    ]


def test_a_slide_title_that_states_a_finding_can_be_quoted():
    deck = pptx.Presentation()
    slide(deck, "Beta Corp is the dearest of the three")
    assert passages(extract(saved(deck), "pptx")) == ["Beta Corp is the dearest of the three"]


def test_a_slides_tables_and_charts_are_rows_under_their_header():
    deck, data = pptx.Presentation(), CategoryChartData(number_format="0%")
    table = slide(deck, "Prices").shapes.add_table(3, 2, *BOX).table
    for cell, text in zip(table.iter_cells(), ("Vendor", "Price", "Beta", "$12", "", "$15"), strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    data.categories = [date(2025, 1, 1), date(2025, 2, 1)]
    data.add_series("Beta", (0.07, None))
    data.add_series("Acme", (0.5, 0.25))
    chart = slide(deck, "Growth").shapes.add_chart(XL_CHART_TYPE.LINE, *BOX, data).chart
    chart.chart_title.text_frame.text = "Share"
    snapshot = extract(saved(deck), "pptx")
    assert rows(snapshot) == [
        ("Beta | $12", "Vendor | Price"),
        ("Beta | $15", "Vendor | Price"),
        ("2025-01-01 | 7% | 50%", "| Beta | Acme"),
        ("2025-02-01 | | 25%", "| Beta | Acme"),
    ]
    assert place(snapshot, "7%")[3:5] == ("Growth › Share", 2)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PRICES, "utf-8"),
        (f"```csv\n{PRICES}```\n", "utf-8"),
        (PRICES.replace(",", ";").replace("\n", "\r\n"), "cp1252"),
        (PRICES.replace(",", "\t"), "utf-16"),
        ("Prices,,\n,,\n" + PRICES.replace("\nBeta", "\n\nBeta"), "utf-8-sig"),
    ],
)
def test_a_csv_row_names_its_columns(text, encoding):
    assert rows(extract(text.encode(encoding), "csv")) == ROWS


def test_a_csv_with_no_header_keeps_its_first_row():
    assert rows(extract(b"Acme,9\nBeta,12\n", "csv")) == [("Acme | 9", ""), ("Beta | 12", "")]


def test_sheets_are_written_as_they_are_shown_with_their_row_numbers():
    book = openpyxl.Workbook()
    sheet, hidden = book.active, book.create_sheet()
    sheet.title, hidden.sheet_state, hidden["A1"] = "Fees", "hidden", "Do not show"
    for row in (
        ["List prices"],
        [],
        ["Vendor", "Price", "Rise", "Since", "Load"],
        ["Beta", 12.5, 0.07, date(2025, 3, 1)],
    ):
        sheet.append(row)
    sheet.append([None, 1200, None, None, 0.1 + 0.2])
    sheet.merge_cells("A4:A5")
    sheet["B4"].number_format, sheet["C4"].number_format = '"$"#,##0.00', "0%"
    sheet["B5"].number_format = "#,##0 [$€-407]"
    snapshot = extract(saved(book), "sheet")
    assert passages(snapshot) == [
        "Vendor: Beta | Price: $12.50 | Rise: 7% | Since: 2025-03-01",
        "Vendor: Beta | Price: €1200 | Load: 0.3",
    ]
    assert place(snapshot, "€")[2:7] == ("row", "Fees › List prices", None, 5, "Vendor | Price | Rise | Since | Load")
    assert snapshot.title == ""


def test_an_open_document_sheet_gives_the_same_rows():
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    lines = ("".join(map(cell.format, line.split(","))) for line in PRICES.splitlines())
    table = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f'<office:spreadsheet><table:table table:name="Fees">{table}</table:table></office:spreadsheet>',
    }
    assert rows(extract(zipped(members), "sheet")) == ROWS


def test_each_table_of_a_sheet_has_its_own_header():
    text = ",Price,,Seats,\nVendor,low,high,low,high\nBeta,1,2,3,4\n\nStaff\nTeam,2024,2025\nSales,5,7\n"
    assert passages(extract(text.encode(), "csv"))[-2:] == [
        "Vendor: Beta | Price low: 1 | Price high: 2 | Seats low: 3 | Seats high: 4",
        "Team: Sales | 2024: 5 | 2025: 7",
    ]


def test_a_row_of_words_after_a_blank_one_is_no_header():
    snapshot = extract(b"Vendor,Price\nCora,5\n\nAcme,on request\nBeta,12\n", "csv")
    assert passages(snapshot)[1:] == ["Vendor: Acme | Price: on request", "Vendor: Beta | Price: 12"]


def test_a_table_that_is_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(sheets, "MOST_ROWS", 2)
    with pytest.raises(Unreadable, match="more than 2 rows"):
        extract(PRICES.encode(), "csv")


@pytest.mark.parametrize("kind", ["pptx", "sheet", "epub", "docx"])
def test_an_archive_that_unpacks_to_too_much_is_refused_unopened(kind):
    data = bytearray(zipped({"a": "x"}))
    size = data.index(b"PK\x01\x02") + 24
    data[size : size + 4] = (2_000_000_000).to_bytes(4, "little")
    with pytest.raises(Unreadable, match="more than 1 GB"):
        extract(bytes(data), kind)


def book(first, locked="fonts/a.otf", declared=""):
    page = '<?xml version="1.0" encoding="utf-8"?>{}<html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head>'
    return zipped(
        {
            "META-INF/container.xml": '<container><rootfile full-path="book/all.opf"/></container>',
            "META-INF/encryption.xml": f'<encryption><CipherReference URI="{locked}"/></encryption>',
            "book/all.opf": f'{declared}<package xmlns:dc="urn:dc"><metadata><dc:title>Seats{"&x;" * bool(declared)}'
            "</dc:title><dc:date>2024-05-01T00:00:00Z</dc:date></metadata><manifest>"
            '<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/>'
            '<item id="z" href="z%201.xhtml" media-type="application/xhtml+xml"/>'
            '</manifest><spine><itemref idref="z"/><itemref idref="a"/></spine></package>',
            "book/a.xhtml": page.format("")
            + "<body><h1>Two</h1><div>Subscribe.<ul><li>Yes</li></ul></div></body></html>",
            "book/z 1.xhtml": page.format(declared) + f"<body><h1>One</h1>{first}</body></html>",
        }
    )


def test_a_book_is_read_whole_in_the_order_of_its_spine():
    snapshot = extract(book('<p><a id="p"/>A <i>café</i>&nbsp;seat is $12<a epub:type="noteref">3</a>.</p>'), "epub")
    assert (snapshot.title, snapshot.published) == ("Seats", date(2024, 5, 1))
    assert [(text, place(snapshot, text).heading) for text in passages(snapshot)] == [
        ("A café seat is $12.", "One"),
        ("Subscribe.", "Two"),
        ("Yes", "Two"),
    ]


def test_a_book_with_encrypted_chapters_names_drm():
    with pytest.raises(Unreadable, match="DRM"):
        extract(book("", locked="book/a.xhtml"), "epub")


def test_a_book_pulls_in_no_other_file(tmp_path):
    (other := tmp_path / "other.txt").write_text("Private")
    snapshot = extract(book("<p>See &x;</p>", declared=f'<!DOCTYPE a [<!ENTITY x SYSTEM "{other.as_uri()}">]>'), "epub")
    assert (snapshot.title, passages(snapshot)[0]) == ("Seats", "See &x;")
