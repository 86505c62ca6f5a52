"""The limits of docs/limits.md: what is within them is read whole, and what is beyond is refused with the cause."""

import asyncio
import io
import json
import os
import zipfile
from pathlib import Path

import docx
import httpx
import openpyxl
import pytest
import xlsxwriter
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import Response
from starlette.routing import Route

from nightdesk import datasets
from nightdesk.documents.formats import extract
from nightdesk.documents.manuscripts import read_manuscript
from nightdesk.errors import InputError, Unreadable
from nightdesk.files import json_values, read_bytes, read_yaml, yaml_value
from nightdesk.pairs import read_pairs
from nightdesk.reports.bundle import audit
from nightdesk.service.rows import read_questions
from nightdesk.settings import Settings
from nightdesk.tables import archives
from nightdesk.web.guard import HEALTH, SIGN_IN, Door, Guard, Pace

LAST = "The last sentence of the document is still there to be read."


@pytest.mark.parametrize("read", [yaml_value, json_values])
@pytest.mark.parametrize("depth", [101, 100_000])
def test_yaml_and_json_may_be_nested_a_hundred_deep(read, depth):
    assert read("[" * 100 + "]" * 100)
    with pytest.raises(Unreadable, match="line 1: it is nested more than 100 levels deep"):
        read("[" * depth + "]" * depth)


def test_aliases_work_but_cannot_stand_for_a_billion_values():
    assert yaml_value("a: &a {b: 1}\nc: {<<: *a, d: 2}")["c"] == {"b": 1, "d": 2}
    laughs = "a0: &a0 ha\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(9))
    for text in (laughs, f"a: &a {'ha' * 500_000}\nb: [{'*a, ' * 100}]"):
        with pytest.raises(Unreadable, match="more than 250,000 values"):
            yaml_value(text)
    with pytest.raises(Unreadable, match="stands inside what it refers to"):
        yaml_value("a: &a [*a]")


def nested(suffix, depth):
    if suffix == "md":
        return "".join(f"{'  ' * n}- item\n" for n in range(depth)) + f"\n{LAST}"
    return f"<html><body><p>It begins here.</p>{'<font>word ' * depth}<p>{LAST}</p></body></html>"


@pytest.mark.parametrize(("suffix", "kind", "fine", "deep"), [("md", "markdown", 29, 30), ("html", "html", 2000, 2100)])
def test_deep_markup_is_read_to_its_end_or_refused_and_never_cut_short(tmp_path, suffix, kind, fine, deep):
    (draft := tmp_path / f"a.{suffix}").write_text(nested(suffix, fine))
    assert extract(draft.read_bytes(), kind).text.endswith(LAST)
    assert [statement.text for _, statement in read_manuscript(draft).statements()][-1] == LAST
    draft.write_text(nested(suffix, deep))
    with pytest.raises(Unreadable, match="nested too deeply"):
        extract(draft.read_bytes(), kind)
    with pytest.raises(InputError, match="nested too deeply"):
        read_manuscript(draft)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def declaring(data, size):
    """With that as the size of its first member."""
    at = data.index(b"PK\x01\x02") + 24
    return data[:at] + size.to_bytes(4, "little") + data[at + 4 :]


def word_file(body, declared=""):
    docx.Document().save(file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    return zipped(
        members | {"word/document.xml": f'{declared}<document xmlns="{space}"><body>{body}</body></document>'}
    )


def test_xml_is_not_nested_without_end_and_its_entities_are_not_expanded():
    with pytest.raises(Unreadable, match="nested too deeply"):
        extract(word_file("<sdt>" * 300 + "</sdt>" * 300), "docx")
    data = word_file("<p><r><t>Plain &a;</t></r></p>", '<!DOCTYPE document [<!ENTITY a "expanded">]>')
    assert extract(data, "docx").text == "Plain"


@pytest.fixture(scope="module")
def bomb():
    """Under half a megabyte, and it says that it is smaller yet."""
    return declaring(zipped({"a.bin": b"<p/>" * 25_100_000}), 10)


@pytest.mark.parametrize("kind", ["docx", "pptx", "epub"])
def test_an_archive_is_measured_by_what_is_in_it_and_not_by_what_it_declares(bomb, kind):
    with pytest.raises(Unreadable, match="text unpacks to more than 100 MB"):
        extract(bomb, kind)


def test_pictures_count_only_towards_the_whole(monkeypatch):
    data = zipped({"a.png": b"\x89PNG" * 500_000, "a.xml": "<a/>"})
    assert archives.unzipped(data, 1000).read("a.xml") == b"<a/>"
    monkeypatch.setattr(archives, "MOST_UNPACKED", 1_000_000)
    with pytest.raises(Unreadable, match="unpacks to more than"):
        extract(declaring(data, 10), "sheet")


def test_an_archive_that_cannot_be_unpacked_in_steps_is_not_unpacked():
    with pytest.raises(zipfile.BadZipFile):
        archives.unzipped(zipped({"a.xml": "<a/>"}, zipfile.ZIP_BZIP2))


def test_a_bundle_that_unpacks_to_too_much_is_refused(tmp_path):
    (path := tmp_path / "a.zip").write_bytes(declaring(zipped({"ledger.json": "{}"}), 4_100_000_000))
    with pytest.raises(InputError, match="unpacks to more than"):
        audit(path)


@pytest.mark.parametrize(("suffix", "row"), [("csv", "Why?"), ("txt", "Why?"), ("jsonl", '"Why?"'), ("yaml", "- Why?")])
def test_a_batch_may_have_five_thousand_rows(tmp_path, suffix, row):
    (path := tmp_path / f"a.{suffix}").write_text(f"{row}\n" * 5000)
    assert len(read_questions(path)) == 5000
    path.write_text(f"{row}\n" * 5001)
    with pytest.raises(InputError, match="more than 5,000 rows"):
        read_questions(path)


@pytest.mark.parametrize(("suffix", "row"), [("csv", "2024,1"), ("jsonl", '{"year": 2024, "n": 1}')])
def test_a_data_file_has_a_limit_on_rows(tmp_path, monkeypatch, suffix, row):
    monkeypatch.setattr(datasets, "MOST_ROWS", 10)
    (path := tmp_path / f"a.{suffix}").write_text(f"{row}\n" * 60)
    with pytest.raises(InputError, match="more than 10 rows"):
        datasets.read_series(path)


def test_a_small_file_cannot_span_a_huge_table(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n" + "1,2\n" * 1000 + "1" + "," * 30_000)
    (tmp_path / "a.json").write_text(json.dumps([{f"k{n}": 1} for n in range(5000)]))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(tmp_path / "a.xlsx")
    for name in ("a.csv", "a.json", "a.xlsx"):
        with pytest.raises(InputError, match="spans more than 20,000,000 cells"):
            datasets.read_series(tmp_path / name)


@pytest.mark.parametrize(
    ("read", "name", "megabytes"),
    [
        (read_yaml, "a.yaml", 50),
        (read_questions, "a.csv", 50),
        (datasets.read_series, "a.csv", 50),
        (read_manuscript, "a.md", 100),
        (read_pairs, "a.jsonl", 500),
    ],
)
def test_a_file_that_is_too_large_is_refused_unread(tmp_path, read, name, megabytes):
    (path := tmp_path / name).touch()
    os.truncate(path, megabytes * 1_000_000 + 1)
    with pytest.raises(InputError, match=f"{name}: it is too large .over {megabytes} MB"):
        read(path)


def ods(rows, columns, text):
    cell = f'<table:table-cell office:value-type="string" table:number-columns-repeated="{columns}">'
    row = f'<table:table-row table:number-rows-repeated="{rows}">{cell}<text:p>{text}</text:p></table:table-cell>'
    empty = '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
    spaces = 'xmlns:office="urn:o" xmlns:table="urn:t" xmlns:text="urn:x"'
    table = f'<table:table table:name="a">{row}</table:table-row>{empty}</table:table>'
    content = f"<office:document-content {spaces}>{table}</office:document-content>"
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<a/>", "content.xml": content})


def test_a_workbook_cannot_repeat_a_cell_until_memory_runs_out():
    assert extract(ods(1, 30, "Heron"), "sheet").text.count("Heron") == 30
    with pytest.raises(Unreadable, match="spans more than 20,000,000 cells"):
        extract(ods(1_000_000, 50, "a"), "sheet")
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["a" * 32_000] * 8000)
    for data in (ods(1000, 10, "a" * 30_000), file.getvalue()):
        with pytest.raises(Unreadable, match="text unpacks to more than 250 MB"):
            extract(data, "sheet")


def test_a_stream_is_read_no_further_than_the_limit():
    with pytest.raises(Unreadable, match="over 1 MB"):
        read_bytes(Path("/dev/zero"), 1_000_000)


def test_a_document_of_text_has_a_limit_of_its_own():
    with pytest.raises(Unreadable, match="over 50 MB of text"):
        extract(b"a" * 50_000_001, "markdown")


def test_each_caller_has_its_own_count_of_requests_which_starts_again_each_minute():
    pace = Pace(2)
    asked = [("a", 100), ("a", 101), ("a", 115.5), ("b", 116), ("a", 159.9), ("a", 160)]
    assert [pace.wait(*request) for request in asked] == [0, 0, 45, 0, 1, 0]


def test_too_many_requests_are_told_when_to_come_back_and_strangers_use_up_none(tmp_path):
    door = Door(Settings(home=tmp_path, api_token="a-token", serve={"requests_per_minute": 3}), "127.0.0.1")
    app = Starlette(routes=[Route("/{rest:path}", lambda _: Response())], middleware=[Middleware(Guard, door=door)])

    async def ask(*paths, token="a-token"):
        headers = {"Authorization": f"Bearer {token}"}
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1") as http:
            return [await http.get(path, headers=headers) for path in paths]

    strangers = asyncio.run(ask(*["/api/runs"] * 4, *[SIGN_IN] * 4, token="wrong"))
    assert [reply.status_code for reply in strangers] == [401] * 4 + [200, 200, 200, 429]
    *_, refused, _ = replies = asyncio.run(ask(*["/api/runs"] * 4, HEALTH))
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429, 200]
    assert 0 < int(refused.headers["Retry-After"]) <= 60
    assert "serve.requests_per_minute" in refused.json()["detail"]
