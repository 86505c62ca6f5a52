import io
import time
import zipfile

import docx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from nightdesk.documents.manuscripts import read_manuscript
from nightdesk.errors import InputError

A, B, C = (f"https://example.org/{name}" for name in "abc")
LIST = f"\n\n## References\n[1] {A} - First\n[2] {B} - Second\n[3] {C} - Third\n"
OPENED, CLOSED = "The bridge opened in 1990.", "The ferry closed a year later."
PAIRED = [(OPENED, [A]), (CLOSED, [B])]


@pytest.fixture
def read(tmp_path):
    def read(content, name="draft.md"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_manuscript(path)

    return read


def claims(manuscript):
    return [statement for _, statement in manuscript.statements() if statement.is_claim]


def pairs(manuscript):
    return [(claim.text, [cited.url for cited in claim.citations]) for claim in claims(manuscript)]


@pytest.mark.parametrize(
    "text",
    [
        f"The bridge opened in 1990 ([Title]({A})). The ferry closed a year later ([Other]({B})).",
        f"The [bridge]({A}) opened in 1990. [The ferry]({B}) closed a year later.",
        f"{OPENED} [Some Site]({A}) {CLOSED} [Other Site]({B})",
        f"The bridge opened in 1990[example.org]({A}). {CLOSED}[[2]]({B})",
        f'{OPENED} ([Site][1]) The [ferry][f] closed a year later.\n\n[1]: {A} "Title"\n[f]: {B}',
        f"The bridge opened in 1990 [1]. {CLOSED} [2]{LIST}",
        f"{OPENED}[1]{CLOSED}【2†L4-L9】{LIST}",
        f"{OPENED}¹ {CLOSED}<sup>2</sup>{LIST}",
        f"The bridge opened in 1990¹. The ferry closed a year later².{LIST}",
        f"{OPENED}1 {CLOSED}2\n\n#### Works cited\n\n1. First, accessed in May, {A}\n2. Second, {B}",
        f"{OPENED}[1] {CLOSED}[2]\n\n1. First. {A}\n2. Second. {B}.",
        f"{OPENED}[1] {CLOSED}[2]\n\n**Sources:**\n1. [First]({A})\n2. Second\n   {B}",
        f"{OPENED}[1] {CLOSED}[2]\n\n参考文献：\n[1] {A} - 一\n[2] {B} - 二",
        f"{OPENED}[1] {CLOSED}[2]\n\n[1] [PDF] First {A}\n[2] [Second]({B})",
        f"{OPENED}[^1_1] {CLOSED}[^note]\n\n[^1_1]: {A}\n[^note]: Second, at <{B}>.",
        f"The bridge opened in 1990 ({A}). {CLOSED} Source: {B}",
        f"{OPENED}\n\n[1]\n\n{CLOSED}\n\nSource: [Title]({B}){LIST}",
        "The bridge opened in 1990 (Alpha et al., 2020). The ferry closed a year later (Beta & Gamma 2019, p. 4)."
        f"\n\n# Bibliography\n\nAlpha, A., Beta, B. (2020). First. {A}\n\nBeta, B., & Gamma, G. (2019). Second. {B}",
    ],
)
def test_each_style_pairs_sentences_with_their_sources(read, text):
    assert pairs(read(text)) == PAIRED


@pytest.mark.parametrize(
    ("mark", "urls"),
    [("[1][3]", [A, C]), ("[1, 3]", [A, C]), ("[1-3]", [A, B, C]), ("[1], [2]", [A, B]), ("¹⁻³", [A, B, C])],
)
def test_a_mark_can_name_several_entries(read, mark, urls):
    assert pairs(read(f"{OPENED}{mark}{LIST}")) == [(OPENED, urls)]


def test_adjacent_numbers_are_not_one_reference_link(read):
    assert pairs(read(f"{OPENED}[1][2]\n\n[1]: {A}\n[2]: {B}")) == [(OPENED, [A, B])]


def test_a_mark_that_ends_a_paragraph_covers_the_sentences_since_the_last_mark(read):
    found = claims(read(f"Tolls are low there. {OPENED}[1] Traffic then doubled. {CLOSED} [2]{LIST}"))
    assert [([cited.label for cited in claim.citations], claim.shared) for claim in found] == [
        ([], False),
        (["[1]"], False),
        (["[2]"], True),
        (["[2]"], False),
    ]


def test_a_mark_without_an_address_is_kept_as_unresolved(read):
    missing, printed = claims(read(f"{OPENED}[7] {CLOSED}[1]\n\n[1] Example Press, A Book, 1999."))
    assert [(cited.label, cited.url, cited.entry) for cited in missing.citations] == [("[7]", "", "")]
    assert [(cited.url, cited.entry) for cited in printed.citations] == [("", "[1] Example Press, A Book, 1999.")]


def test_indexes_years_and_exponents_are_not_citations(read):
    text = "In [2020] the value of `items[3]` and x[3] lay in [0, 1] for 10³ plots of 5 m² in List<T>."
    assert pairs(read(text + LIST)) == [(text.replace("`", ""), [])]


def test_each_section_can_have_its_own_list(read):
    assert pairs(read(f"{OPENED}[1]\n\nSources:\n1. {A}\n\n{CLOSED}[1]\n\nSources:\n1. {B}")) == PAIRED


def test_prose_under_a_heading_named_sources_is_still_checked(read):
    assert pairs(read(f"## Sources\n\n{OPENED}\n\n{CLOSED} [2]{LIST}")) == [(OPENED, []), (CLOSED, [B])]


@pytest.mark.parametrize(
    ("fragment", "pieces"),
    [
        ("It opened%2C at last,in May", ("It opened, at last", "in May")),
        ("the span (north,of town", ("the span (north", "of town")),
        ("a) the span,town (Map 2)", ("a) the span", "town (Map 2)")),
        ("before-,It%20opened,-after&text=1990", ("It opened", "1990")),
    ],
)
def test_text_fragments_are_decoded_and_leave_the_address(read, fragment, pieces):
    first, second = claims(read(f"The bridge opened in 1990 ([[12.3\\] Title]({A}#:~:text={fragment})). {CLOSED}"))
    assert (first.text, second.text) == (OPENED, CLOSED)
    assert [(cited.label, cited.url, cited.points_at) for cited in first.citations] == [("[12.3] Title", A, pieces)]


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("doi:10.1234/ab(90)c-1", "https://doi.org/10.1234/ab(90)c-1"),
        ("10.1234/abc", "https://doi.org/10.1234/abc"),
        ("arXiv:2401.00001v2", "https://arxiv.org/abs/2401.00001v2"),
        ("https://example.org/__init__.py?a=1&copy=2", "https://example.org/__init__.py?a=1&copy=2"),
        ("see www.example.org/a", "https://www.example.org/a"),
    ],
)
def test_identifiers_become_addresses(read, written, url):
    assert pairs(read(f"The bridge opened in 1990 ({written}).")) == [(OPENED, [url])]


def test_an_address_that_the_sentence_needs_stays_in_it(read):
    assert pairs(read(f"The plans were published at {A}.")) == [(f"The plans were published at {A}.", [A])]


def test_an_author_and_year_pair_only_with_a_single_entry(read):
    entries = f"- Alpha, A. (2020). One. {A}\n- Alpha, A. (2020). Two. {B}\n- Beta, B. (2021). Three. {C}"
    found = pairs(read(f"Tolls rose (Alpha, 2020). Beta (2021) found no rise.\n\n## References\n{entries}"))
    assert found == [("Tolls rose (Alpha, 2020).", []), ("Beta (2021) found no rise.", [C])]


def test_our_own_reports_pair_and_keep_file_addresses(read):
    report = (
        f"{OPENED}[^1]\n\n> “{CLOSED}” — [Ferries]({B}) (2020), 2. History, line 8\n\n## Sources\n\n"
        f"1. [Ferries]({B}): example.org\n\n[^1]: “It opened in 1990.” — [Notes](file:///docs/a%20b.md), History"
    )
    assert pairs(read(report)) == [(OPENED, ["file:///docs/a%20b.md"]), (f"“{CLOSED}”", [B])]


def test_what_states_nothing_is_kept_in_order_but_is_no_claim(read):
    manuscript = read(
        "# Bridges\n\nLet me search for more on tolls.\n\n让我继续搜索更多信息。\n\n**Key Findings**\n\n"
        f"Why did the tolls rise? There are two reasons:\n\n- Costs\n- [A Title]({A})\n\n```\nx = y[1]\n```{LIST}"
    )
    assert manuscript.title == "Bridges"
    assert claims(manuscript) == []
    kinds = ["heading", *["paragraph"] * 4, "item", "item", "code", "heading", *["reference"] * 3]
    assert [part.kind for part in manuscript.parts] == kinds


def test_a_bullet_takes_its_subject_from_its_heading_and_lead_in(read):
    (claim,) = claims(read("# Report\n\n## Bridges\n\n- **North span:**\n  - Opened in 1990"))
    assert (claim.text, claim.subject) == ("Opened in 1990", "Bridges › North span")


def test_cells_are_claims_about_their_row_and_column(read):
    rows = f"| North | 1990 [1] | — | |\n| South | 2001 | Free | [Tolls | Site]({B}) |"
    found = claims(read(f"| Span | Opened | Toll | Source |\n|-|-|-|-|\n{rows}{LIST}"))
    assert [(claim.subject, claim.text, claim.citations[0].url, claim.shared) for claim in found] == [
        ("North › Opened", "1990", A, False),
        ("South › Opened", "2001", B, True),
        ("South › Toll", "Free", B, True),
    ]


def test_chinese_and_japanese_sentences_are_split(read):
    text = (
        f"**概况：**大桥的名字是Alpha。1990年大桥正式通车。【1】渡し船は翌年に廃止された[2]。料金はいくらですか？{LIST}"
    )
    assert pairs(read(text)) == [
        ("概况：大桥的名字是Alpha。", []),
        ("1990年大桥正式通车。", [A]),
        ("渡し船は翌年に廃止された。", [B]),
    ]


def test_wrapped_plain_text_is_joined(read):
    text = (
        "Bridges\n\nAfter many years of delay, the bridge opened in\n1990 [1]. The ferry that it replaced was closed\n"
        f"[2]. Nobody missed it much.\n\nReferences\n\n1. A long title of the first work that is cited.\n   {A}\n2. {B}"
    )
    assert pairs(read(text, "draft.txt")) == [
        ("After many years of delay, the bridge opened in 1990.", [A]),
        ("The ferry that it replaced was closed.", [B]),
        ("Nobody missed it much.", []),
    ]


def test_html_footnotes_pair_and_unseen_text_is_dropped(read):
    page = (
        "<nav>Go to the home page now.</nav><script>It is 1 script.</script><p hidden>It is not seen.</p>"
        f'<p>{OPENED}<sup><a id="r1" href="#fn1">1</a></sup><span style="display: none">[9]</span> {CLOSED}[2]</p>'
        f'<ol><li id="fn1"><p><a href="#r1">^</a> <a href="{A}">First</a></p></li><li>Second. {B}</li></ol>'
    )
    assert pairs(read(page, "draft.html")) == PAIRED


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def saved(document, *runs):
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w', 'r')}>{''.join(runs)}</w:p>"))
    document.save(file := io.BytesIO())
    return file.getvalue()


def test_both_kinds_of_docx_hyperlink_pair(read):
    document = docx.Document()
    relation = document.part.relate_to(A, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{edge}"/></w:r>' for edge in ("begin", "separate", "end"))
    data = saved(
        document,
        run("The bridge opened in 1990 ("),
        f'<w:hyperlink r:id="{relation}">{run("A ")}{run("title", "<w:b/>")}</w:hyperlink>',
        run("). The "),
        f'{begin}<w:r><w:instrText> HYPERLINK "{B}" </w:instrText></w:r>{separate}{run("ferry")}{end}',
        f"<w:del>{run(' never')}</w:del>",
        run(" closed a year later."),
    )
    assert pairs(read(data, "draft.docx")) == PAIRED


def test_docx_footnotes_and_endnotes_pair(read):
    document, runs = docx.Document(), []
    for kind, sentence, url in (("footnote", OPENED, A), ("endnote", f" {CLOSED}", B)):
        part = Part(PackURI(f"/word/{kind}s.xml"), "application/xml", package=document.part.package)
        relation = part.relate_to(url, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
        note = f'<w:{kind} w:id="2"><w:p><w:hyperlink r:id="{relation}">{run("Title")}</w:hyperlink></w:p></w:{kind}>'
        part._blob = f"<w:{kind}s {nsdecls('w', 'r')}>{note}</w:{kind}s>".encode()
        document.part.relate_to(part, getattr(RELATIONSHIP_TYPE, f"{kind.upper()}S"))
        runs += [run(sentence), f'<w:r><w:{kind}Reference w:id="2"/></w:r>']
    assert pairs(read(saved(document, *runs), "draft.docx")) == PAIRED


def test_docx_superscripts_pair_with_an_automatically_numbered_list(read):
    document = docx.Document()
    document.add_heading("References")
    for url in (A, B):
        document.add_paragraph(f"Title. {url}", style="List Number")
    data = saved(document, run(OPENED), run("1", '<w:vertAlign w:val="superscript"/>'), run(f" {CLOSED}[2]"))
    assert pairs(read(data, "draft.docx")) == PAIRED


def pdf(lines, annotation=""):
    """One page in a font whose letters are 6 points wide, with its first line at (50, 750)."""
    stream = "BT /F 10 Tf 14 TL 50 750 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Annots [{annotation}] "
        "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Courier >> >> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
    ]
    body = "".join(f"{n} 0 obj\n{content}\nendobj\n" for n, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()


def test_pdf_link_annotations_pair(read):
    annotation = f"<< /Subtype /Link /Rect [74 746 110 760] /A << /S /URI /URI ({A}) >> >>"
    first, second = claims(read(pdf([f"{OPENED} {CLOSED}"], annotation), "draft.pdf"))
    assert (first.text, second.citations) == (OPENED, ())
    assert [(cited.label, cited.url) for cited in first.citations] == [("bridge", A)]


def test_pdf_superscripts_pair_with_wrapped_entries_and_addresses(read):
    lines = [
        f"{OPENED}) Tj /F 7 Tf 4 Ts (1) Tj /F 10 Tf 0 Ts ( The ferry closed",
        "a year later [2].",
        "References",
        "[1] Example Institute. A title that goes on",
        "Over Two Lines. https://example.org/bridges/",
        "north/1990.html",
        "[2] Second title. https://example.org/the-old-",
        "ferry",
    ]
    assert pairs(read(pdf(lines), "draft.pdf")) == [
        (OPENED, ["https://example.org/bridges/north/1990.html"]),
        (CLOSED, ["https://example.org/the-old-ferry"]),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(read, encoding):
    text = f"# Cafés\n\nThe café’s owner said “it costs €5” – and then left the town [1].{LIST}"
    assert read(text.replace("\n", "\r\n").encode(encoding), "DRAFT.MD") == read(text)


def test_no_break_spaces_do_not_undo_the_markup(read):
    text = f"# Bridges\n\n- {OPENED} [1]{LIST}"
    assert read(text.replace(" ", "\xa0")) == read(text)


def archive_of(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), "text")
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.md", b" \n", "it is empty"),
        ("a.html", b"<script>run()</script>", "it has no text"),
        ("a.odt", b"text", "only Markdown"),
        ("a.docx", b"text", "damaged"),
        ("a.docx", archive_of("other.txt"), "damaged"),
        ("a.pdf", b"%PDF-1.4 cut", "damaged"),
        ("a.pdf", pdf([]), "run OCR"),
        ("a.txt", b"word " * 500_000, "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_refused_with_its_name_and_the_cause(read, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(content, name)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_manuscript(tmp_path / "absent.md")
    with pytest.raises(InputError, match="it is a folder"):
        read_manuscript(tmp_path)


@pytest.mark.parametrize("unit", ["[1", "(Alpha ", "a.", "http://a(", "](http://a#:~:text=", "[1], ", "¹,", "a\n"])
def test_long_runs_of_half_formed_marks_are_read_quickly(read, unit):
    started = time.process_time()
    assert read(f"Start {unit * 5000}").parts
    assert time.process_time() - started < 5
