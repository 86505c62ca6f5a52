"""EDGAR's search and its filings."""

from datetime import date

import pytest

from nightdesk.errors import Failed, Throttled
from nightdesk.sources.registry import CONNECTORS
from tests import services as s
from tests.calling import said, texts
from tests.world import Reply

HEADER = s.edgar_path(f"{s.ACCESSION}-index-headers.html")
ANNUAL_REPORT = """<?xml version="1.0" encoding="ASCII"?>
<html><head><title>acme-20241231</title></head><body>
<div style="display: none"><ix:header>0001234567 2024 FY false</ix:header></div>
<div><span>FORM </span><ix:nonNumeric>10-K</ix:nonNumeric></div>
<div><span>For the fiscal year ended December 31, 2024</span></div>
<div><span>Acme Inc</span></div><div><span>(Exact name of registrant as specified in its charter)</span></div>
<div><span style="font-weight:700">Item 7.&#160;Management&#8217;s Discussion</span></div>
<div><span>Revenue grew to $</span><ix:nonFraction>1,400</ix:nonFraction><span> million.</span></div>
<div><table>
<tr><td></td><td></td><td></td></tr>
<tr><td></td><td colspan="6">Year Ended December 31,</td></tr>
<tr><td></td><td colspan="3">2024</td><td></td><td colspan="3">2023</td></tr>
<tr><td>Operations:</td><td></td></tr>
<tr><td><div>Revenue</div></td><td>$</td><td>1,400</td><td></td><td></td><td>$</td><td>1,000</td><td></td></tr>
<tr><td>Net loss</td><td></td><td>(25</td><td>)</td><td></td><td></td><td>&#8212;</td><td></td></tr>
</table></div></body></html>"""


def read(api, body, file="primary_doc.xml", header=None):
    api.route({s.edgar_path(file): body, HEADER: header})
    return api.read("edgar", api.url + s.edgar_path(file))


def test_a_hit_names_its_filing_and_points_at_the_document(api):
    exhibit = s.edgar_hit("Acme (US) Inc  (ACM, ACMW)", "8-K", file="press.htm", file_type="EX-99.1")
    api.answer(s.edgar_hits([s.edgar_hit(), exhibit, s.edgar_hit(form="4", xsl="xslF345X04")]))
    found = api.search("edgar", "Acme", kinds=("D", "8-K", "issues")).items
    assert [(result.title, result.url.removeprefix(api.url)) for result in found] == [
        ("Acme Inc: Form D, filed 2025-03-01", s.edgar_path()),
        ("Acme (US) Inc: Form 8-K, exhibit 99.1, filed 2025-03-01", s.edgar_path("press.htm")),
        ("Acme Inc: Form 4, filed 2025-03-01", s.edgar_path("xslF345X04/primary_doc.xml")),
    ]
    assert (found[0].published, api.sent["forms"]) == (s.DAY, "D,8-K")


def test_a_page_smaller_than_edgars_skips_no_hit(api):
    api.answer(s.edgar_hits([s.edgar_hit(file=f"{n}.xml") for n in range(100)]))
    page = api.search("edgar", size=10)
    assert (len(page.items), page.cursor) == (10, "10")


def test_the_secs_own_addresses_are_read_from_the_archive_in_use(api):
    url = f"https://www.sec.gov{s.edgar_path('xslFormDX01/primary_doc.xml')}"
    assert CONNECTORS["edgar"].reads(CONNECTORS["edgar"].url, url)
    api.route({s.edgar_path(): s.form_d()})
    assert api.read("edgar", url).text.startswith("Issuer: Acme Inc")


def test_a_form_d_opens_with_its_offering_on_one_line(api):
    snapshot = read(api, s.form_d(), header=s.edgar_header())
    assert texts(snapshot, "field") == [
        "Issuer: Acme Inc | Form: D | Industry: Other Technology | Date of first sale: 2025-02-14"
        " | Total offering amount: $20,000,000 | Total amount sold: $18,000,000 | Investors: 12",
        "Address of Acme Inc: Austin, TEXAS",
        "Related person: user1 | Of: Acme Inc | Role: Director",
    ]
    assert (snapshot.title, snapshot.published) == ("Acme Inc: Form D, filed 2025-03-01", s.DAY)


def test_a_form_d_leaves_out_what_is_absent_and_keeps_zeros(api):
    snapshot = read(api, s.form_d("A | B", "D/A", "", first_sale="", offered="Indefinite", sold=0, investors=0))
    line = "Issuer: A / B | Form: D/A | Total offering amount: Indefinite | Total amount sold: $0 | Investors: 0"
    assert texts(snapshot, "field")[0] == line
    assert snapshot.published == date(2025, 2, 28)  # the day that it was signed, for want of a header


def test_an_annual_report_keeps_its_tables_with_their_headers(api):
    snapshot = read(api, ANNUAL_REPORT, "acme.htm", s.edgar_header(form="10-K"))
    assert (snapshot.title, snapshot.published) == ("Acme Inc: Form 10-K, filed 2025-03-01", s.DAY)
    assert texts(snapshot, "row") == ["Operations:", "Revenue | $1,400 | $1,000", "Net loss | (25) | —"]
    assert snapshot.blocks[-1].header == "Year Ended December 31, | 2024 | 2023"
    assert said(snapshot)["Revenue grew to $1,400 million."] == "Item 7. Management’s Discussion"
    assert "FY false" not in snapshot.text


def test_a_header_that_does_not_line_up_labels_no_figure(api):
    snapshot = read(api, ANNUAL_REPORT.replace('<td colspan="3">2023</td>', ""), "acme.htm")
    assert "Revenue | $1,400 | $1,000" in texts(snapshot, "row")
    assert snapshot.blocks[-1].header == ""


def test_without_a_header_a_filing_is_named_from_its_cover_and_not_dated(api):
    snapshot = read(api, ANNUAL_REPORT, "acme.htm")
    assert (snapshot.title, snapshot.published) == ("Acme Inc: Form 10-K", None)


def test_page_breaks_and_control_characters_do_not_lose_a_filing(api):
    assert texts(read(api, "<p>One&#12;two&#1;</p>\x0c<p>Three</p>", "a.htm"), "paragraph") == ["One two", "Three"]


def test_an_exhibit_loses_its_envelope(api):
    body = f"<DOCUMENT>\n<TYPE>EX-99.1\n<FILENAME>a.htm\n<TEXT>\n<html><body><p>{s.TEXT}</p></body></html></TEXT>"
    snapshot = read(api, body, "a.htm", s.edgar_header(form="8-K"))
    assert (snapshot.title, snapshot.text) == ("Acme Inc: Form 8-K, exhibit 99.1, filed 2025-03-01", s.TEXT)


@pytest.mark.parametrize(
    ("body", "file", "cause"),
    [
        (None, "a.htm", "404"),
        ("<ownershipDocument/>", "a.xml", "not a Form D"),
        ("GIF89a", "a.gif", "not a document"),
        pytest.param(f"<p>Start</p>{'<font>' * 3000}End", "a.htm", "nested too deeply", id="deep"),
    ],
)
def test_a_document_that_cannot_be_used_says_why(api, body, file, cause):
    with pytest.raises(Failed, match=cause):
        read(api, body, file)


def test_the_secs_two_refusals_are_told_apart(api):
    api.answer(Reply("<title>Request Rate Threshold Exceeded</title>", 403))
    with pytest.raises(Throttled):
        api.search("edgar")
    api.answer(Reply("<title>Undeclared Automated Tool</title>", 403))
    with pytest.raises(Failed, match="NIGHTDESK_CONTACT"):
        api.search("edgar")
