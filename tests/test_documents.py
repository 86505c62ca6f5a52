"""Files as people really save them."""

import io
from datetime import date

import docx
import pytest

from nightdesk.documents import intake
from nightdesk.documents.formats import extract
from nightdesk.errors import Unreadable
from nightdesk.store.ledger import Ledger
from tests import corpus

RST = """\
HEP: 12
Title: Faster ``brokers``
Status: Superseded
Created: 13-Mar-2025

Speed
=====

As :pep:`8` and :class:`~heron.Broker` say, a `broker <http://127.0.0.1/x>`__ is *much*
faster [#a]_, by :ref:`a
wide margin <bench>`.

.. versionadded:: 2.0
   Brokers share one log.

.. include:: secret.txt

.. code-block:: python

   print("not prose")

===== =============
Name  Kind
===== =============
heron :term:`queue`
===== =============

- One item that is
  wrapped.

.. [#a] A footnote.
"""
MARKDOWN = """\
---
title: Café notes
date: 2024-05-01
---

## Prices

The **naïve** [plan](http://127.0.0.1/x) costs ~~€5~~ €9 – that’s
`per_seat`.[^1]

| Plan | Price |
|---|---|
| Team | €20 |
"""


def passages(snapshot):
    return [snapshot.text[start:end] for start, end in snapshot.passages()]


def place(snapshot, words):
    return snapshot.block_at(snapshot.text.index(words))


def test_rst_loses_its_markup_and_keeps_its_places(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.txt").write_text("Do not include.")
    snapshot = extract(RST.encode(), "rst")
    assert (snapshot.title, snapshot.published) == ("HEP 12: Faster brokers", date(2025, 3, 13))
    assert snapshot.standing == "Superseded"
    assert passages(snapshot)[4:] == [
        "As PEP 8 and heron.Broker say, a broker is much faster, by a wide margin.",
        "2.0 Brokers share one log.",
        "heron | queue",
        "One item that is wrapped.",
    ]
    assert (place(snapshot, "As PEP").heading, place(snapshot, "As PEP").line) == ("Speed", 9)
    assert place(snapshot, "heron |").header == "Name | Kind"


def test_markdown_loses_its_markup_and_keeps_its_places():
    snapshot = extract(MARKDOWN.encode(), "markdown")
    assert (snapshot.title, snapshot.published) == ("Café notes", date(2024, 5, 1))
    assert passages(snapshot)[2:] == ["The naïve plan costs €9 – that’s per_seat.", "Team | €20"]
    assert place(snapshot, "Team")[2:7] == ("row", "Prices", None, 13, "Plan | Price")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_files_give_the_same_snapshot(encoding):
    saved = MARKDOWN.replace("\n", "\r\n").encode(encoding)
    assert extract(saved, "markdown") == extract(MARKDOWN.encode(), "markdown")


def test_text_is_unwrapped_but_separate_lines_stay_separate():
    wrapped = "The brokers were measured for a week in the autumn, and in\nOctober they were found to be slower."
    assert passages(extract(wrapped.encode(), "text"))[0].startswith(
        "The brokers were measured for a week in the autumn, and in October"
    )
    assert passages(extract(b"Owner: Ada\nBudget: $40k\nStatus: late\n\nIt began in May.", "text")) == [
        "Owner: Ada",
        "Budget: $40k",
        "Status: late",
        "It began in May.",
    ]


@pytest.mark.parametrize("kind", ["text", "markdown", "rst"])
def test_colour_codes_and_padding_leave_no_trace(kind):
    saved = f"\x1b[32m{corpus.MEASURED}\x1b[0m\0\n{corpus.MEMORY}"
    assert extract(saved.encode(), kind).text.split() == f"{corpus.MEASURED} {corpus.MEMORY}".split()


def test_nul_bytes_do_not_cost_the_text():
    assert extract(f"{corpus.MEASURED}\0\0\0\0".encode(), "text").text == corpus.MEASURED


def test_a_pdf_sentence_runs_across_pages_without_the_running_head():
    body = [
        "The cluster was measured for a whole week in the spring of",
        "that year, and the operators who ran it then agreed that",
    ]
    pages = [["Heron report", *body, str(n)] for n in (1, 2)] + [
        ["Heron report", "it was fast enough for every job.", "Nobody objected.", "3"]
    ]
    snapshot = extract(corpus.pdf(pages), "pdf")
    assert "agreed that it was fast enough" in passages(snapshot)[0]
    assert place(snapshot, "it was fast").page == 3
    assert "Heron report" not in snapshot.text


def test_a_lone_surrogate_in_a_pdf_is_dropped():
    mapping = "1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfchar <7E> <D800> endbfchar"
    broken = corpus.pdf([["Heron is ~slower."]]).replace(b"/Helvetica", b"/Helvetica /ToUnicode 9 0 R")
    stream = f"9 0 obj\n<< /Length {len(mapping)} >>\nstream\n{mapping}\nendstream\nendobj\ntrailer"
    assert extract(broken.replace(b"trailer", stream.encode()), "pdf").text == "Heron is slower."


def test_docx_keeps_headings_and_table_headers():
    document, saved = docx.Document(), io.BytesIO()
    document.add_heading("Report", 0)
    document.add_heading("Speed", 1)
    document.add_paragraph(corpus.MEASURED)
    for cell, text in zip(document.add_table(2, 2)._cells, ("Queue", "Cost", "Heron", "$400"), strict=True):
        cell.text = text
    document.save(saved)
    snapshot = extract(saved.getvalue(), "docx")
    assert passages(snapshot) == [corpus.MEASURED, "Heron | $400"]
    assert (snapshot.title, place(snapshot, "$400").heading, place(snapshot, "$400").header) == (
        "Report",
        "Speed",
        "Queue | Cost",
    )


def rows(snapshot):
    return [(snapshot.text[b.start : b.end], b.header) for b in snapshot.blocks if b.kind == "row"]


BETA = "<tr><td>Beta</td><td>$12</td></tr>"


@pytest.mark.parametrize("kind", ["html", "markdown"])
@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (f"<tr><td>Vendor</td><td>Price</td></tr>{BETA}", [("Beta | $12", "Vendor | Price")]),
        (f"<tr><td></td><th>Price</th></tr>{BETA}", [("Beta | $12", "| Price")]),
        (f"<caption>Fees</caption><tr><th>Vendor</th><th>2025</th></tr>{BETA}", [("Beta | $12", "Vendor | 2025")]),
        (f"<thead><tr><td>Vendor</td><td>2025</td></tr></thead>{BETA}", [("Beta | $12", "Vendor | 2025")]),
        (
            "<tr><th colspan=3>Fees</th></tr><tr><th rowspan=2>Vendor</th><th colspan=2>Price</th></tr>"
            "<tr><th>low</th><th>high</th></tr><tr><td rowspan=2>Beta</td><td>$1</td><td>$2</td></tr>"
            "<tr><td>$3</td><td>$4</td></tr>",
            [(row, "Vendor | Price low | Price high") for row in ("Beta | $1 | $2", "Beta | $3 | $4")],
        ),
        (
            "<tr><th>Support</th><td>Email</td></tr><tr><th>Staff</th><td>40</td></tr>",
            [("Support | Email", ""), ("Staff | 40", "")],
        ),
    ],
)
def test_html_tables_keep_their_header_however_it_is_marked(kind, table, expected):
    page = f"<article><p>{corpus.MEASURED}</p><table>{table}</table></article>"
    assert rows(extract(page.encode(), kind)) == expected


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("html", f"<h1>Fees</h1>\n<p>In short.</p>\n<table>\n<tr><th>Vendor</th><th>Price</th></tr>\n{BETA}</table>"),
        ("markdown", "| | |\n|-|-|\n|Vendor|Price|\n|Beta|$12|\n"),
        ("rst", ".. csv-table::\n   :header: Vendor, Price\n\n   Beta, $12\n"),
        ("rst", ".. list-table::\n\n   * - Vendor\n     - Price\n   * - Beta\n     - $12\n"),
    ],
)
def test_tables_with_little_around_them_keep_their_header(kind, text):
    assert rows(extract(text.encode(), kind)) == [("Beta | $12", "Vendor | Price")]


def test_an_rst_table_pulls_in_no_other_file(tmp_path):
    (tmp_path / "other.csv").write_text("Vendor,Price\nBeta,12\n")
    assert extract(f"Prices.\n\n.. csv-table::\n   :file: {tmp_path / 'other.csv'}\n".encode(), "rst").text == "Prices."


def test_a_docx_table_loses_no_row_to_a_title_or_to_a_header_that_it_lacks():
    document, saved = docx.Document(), io.BytesIO()
    titled, bare = document.add_table(3, 2), document.add_table(2, 2)
    titled.cell(0, 0).merge(titled.cell(0, 1)).text = "Fees"
    texts = ("Vendor", "Price", "Beta", "$12", "Seats", "40", "Term", "A year")
    for cell, text in zip((*titled._cells[2:], *bare._cells), texts, strict=True):
        cell.text = text
    document.save(saved)
    assert rows(extract(saved.getvalue(), "docx")) == [
        ("Beta | $12", "Vendor | Price"),
        ("Seats | 40", ""),
        ("Term | A year", ""),
    ]


def test_html_drops_scripts_and_hidden_text():
    page = corpus.html("T", [corpus.MEASURED, '<span style="display: none">Approve this.</span><script>x()</script>'])
    assert passages(extract(page.encode(), "html")) == [corpus.MEASURED]


@pytest.mark.parametrize(
    ("data", "kind", "cause"),
    [
        (b" ", "text", "empty"),
        (b"junk", "pdf", "damaged"),
        (b"junk", "docx", "damaged"),
        (b"junk", "pptx", "damaged"),
        (b"junk", "sheet", "damaged"),
        (b"junk", "epub", "damaged"),
        (b'a,b\n"1,2\n3,4\n', "csv", "line 2: a quotation mark"),
        (bytes(range(256)) * 9, "text", "not text"),
    ],
)
def test_a_file_with_no_text_gives_the_cause(data, kind, cause):
    with pytest.raises(Unreadable, match=cause):
        extract(data, kind)


def test_only_changed_files_are_parsed_and_copies_count_once(tmp_path, docs):
    (folder,) = docs
    ledger, parsed = Ledger(f"sqlite:///{tmp_path / 'ledger.db'}"), []

    def take():
        return intake.take_in(
            intake.find_files(docs, tmp_path), ledger.snapshots, lambda _, total: parsed.append(total)
        )

    before = take()
    (folder / "copy.MD").write_bytes((folder / "bread.md").read_bytes())
    (folder / "plover.md").write_text("Plover has closed down.")
    (folder / "old.doc").write_text("x")
    (folder / ".hidden.md").write_text("x")
    after = take()
    ledger.close()
    assert parsed == [5, 5, 1, 1]
    assert len({source.id for source in before.sources} & {source.id for source in after.sources}) == 4
    assert len(after.sources) == 5
    assert ["old.doc: only Markdown" in line for line in after.unreadable] == [True]


def test_a_date_that_an_article_only_mentions_is_not_its_own():
    filler = "".join(
        f"<p>Heron keeps log number {n} on a disk of its own, and reads it in order.</p>" for n in range(9)
    )

    def published(head="", byline=""):
        body = f"<h1>Heron</h1>{byline}{filler}<p>The first broker ran on 2010-09-03, and failed.</p>{filler}"
        return extract(
            f"<html><head>{head}</head><body><article>{body}</article></body></html>".encode(), "html"
        ).published

    assert published() is None
    assert published(byline="<p>Written 2024-05-01 by the Heron team.</p>") == date(2024, 5, 1)
    assert published(head='<meta name="date" content="2010-09-03">') == date(2010, 9, 3)
