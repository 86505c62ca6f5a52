"""Data files as people really save them."""

import json
from datetime import date, datetime

import openpyxl
import pytest

from nightdesk.datasets import read_series, read_table
from nightdesk.errors import InputError

DAYS = [date(2025, 1, 31), date(2025, 2, 28), date(2025, 3, 31)]
POINTS = tuple(zip(DAYS, (1200.5, -30.0, 45.25), strict=True))
CLEAN = "Date,Café\n2025-01-31,1200.5\n2025-02-28,-30\n2025-03-31,45.25\n"
RECORDS = [{"Date": str(day), "Café": value} for day, value in POINTS]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="my data.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def found(path, **columns):
    return {series.name: series.points for series in read_series(path, **columns)}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Sales, by month\nfor the board, in euros, net\n\n" + CLEAN + "\nTotal,1215.75\nSource: our books\n",
        "Exported,2025-04-02\nOwner,Ana\n\n" + CLEAN,
        "Café,Date\n45.25,2025-03-31\n\n-30,2025-02-28\nn/a,2025-02-01\n,2025-02-02\n1200.5,2025-01-31\n1215.75,Total",
        "Date;Café\n31.01.2025;1.200,50 €\n28.02.2025;−30,00 €\n31.03.2025;45,25 €\n;\n",
        'Date,Café\n1/31/25,"$1,200.50"\n2/28/25,($30.00)\n3/31/25,$45.25\n',
        "Date\tCafé\n31/01/2025\t1 200,5%\n28/02/2025\t-30%\n31/03/2025\t45,25%\n",
        'Date,Café\n31 January 2025,1.2005e3\n"Feb 28, 2025",-30\n2025-03-31T23:30:00-05:00,45.25\n',
        ",Date,Café,Note\n0,20250131,1200.5,good\n1,20250228,-30,\n2,20250331,45.25,fair\n",
        "Date,Café\n,€\n45688,１２００．５\n45716,-30\n45747,45.25\n",
        CLEAN.replace("\n2025-03", "\nDate,Café\n2025-03"),
    ],
)
def test_every_spelling_gives_the_clean_series(saved, text):
    assert found(saved(text)) == {"Café": POINTS}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_files_give_the_clean_series(saved, encoding):
    assert found(saved(CLEAN.replace("\n", "\r\n"), encoding=encoding)) == {"Café": POINTS}


@pytest.mark.parametrize(
    "text", [json.dumps(RECORDS, indent=1), json.dumps({"data": RECORDS}), "\n".join(map(json.dumps, RECORDS))]
)
def test_json_objects_are_rows(saved, text):
    assert found(saved(text, "data.json")) == {"Café": POINTS}


def test_a_google_trends_export_gives_a_series_a_term(saved):
    path = saved(
        "Category: All categories\n\nMonth,python: (Worldwide),zig: (Worldwide)\n2024-01,90,<1\n2024-02,100,2\n"
    )
    python, zig = read_series(path)
    assert (python.name, python.points) == ("python: (Worldwide)", ((date(2024, 1, 1), 90), (date(2024, 2, 1), 100)))
    assert (zig.points[0][1], "0.5" in zig.note, python.note) == (0.5, True, "")
    assert read_series(path, x="MONTH", y="Zig") == [zig]


MONTHS = {"n": ((date(2023, 12, 1), 5), (date(2024, 1, 1), 7))}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Metric,2021,2022\nSales,5,7\nCost,2,3\n", {"Sales": ((2021, 5), (2022, 7)), "Cost": ((2021, 2), (2022, 3))}),
        ("Metric,Dec 2023,Jan 2024\nn,5,7\n", MONTHS),
        ("Year,Month,n\n2023,12,5\n2024,1,7\n", MONTHS),
        ("Year,Month,n\n2023,December,5\n2024,Jan,7\n", MONTHS),
        ("Period,n\n202312,5\n202401,7\n", MONTHS),
        (
            "Year,Product,n\n2021,a,1\n2021,b,9\n2022,a,2\n2022,b,8\n",
            {"a: n": ((2021, 1), (2022, 2)), "b: n": ((2021, 9), (2022, 8))},
        ),
        (
            "At,n\n2025-01-01 06:00,1\n2025-01-01 6:00 PM,2\n2025-01-02T06:00Z,3\n",
            {"n": ((0.25, 1), (0.75, 2), (1.25, 3))},
        ),
    ],
)
def test_other_layouts_give_the_series_that_was_meant(saved, text, expected):
    assert found(saved(text)) == expected


def test_a_file_with_no_header_keeps_its_first_row_and_years_stay_numbers(saved):
    assert found(saved("2021,5\n2022,7\n")) == {"column 2": ((2021, 5), (2022, 7))}
    assert found(saved("Users,Year\n5,2021\n7,2022\n")) == {"Users": ((2021, 5), (2022, 7))}


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["Feb 2025", "Mar 2025"], date(2025, 3, 1)),
        (["Feb-25", "Mar-25"], date(2025, 3, 1)),
        (["2025-Q1", "Q2 2025"], date(2025, 4, 1)),
        (["01.02.25", "01.03.25"], date(2025, 3, 1)),
        (["01/02/2025", "13/02/2025", "01/03/2025"], date(2025, 3, 1)),
        (["01/11/2024", "01/12/2024", "01/01/2025", "01/02/2025"], date(2025, 2, 1)),
        (["11/01/2024", "12/01/2024", "01/01/2025", "02/01/2025"], date(2025, 2, 1)),
    ],
)
def test_the_column_settles_how_its_dates_are_read(saved, cells, last):
    (series,) = read_series(saved("when,n\n" + "".join(f"{cell},5\n" for cell in cells)))
    assert series.points[-1][0] == last


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("x;y\n1;1.234\n2;987\n", 1234),
        ("x;y;z\n1;1.234;0,5\n2;2.345;1,5\n", 1234),
        ("x;y\n1;1,234\n2;2,5\n", 1.234),
        ("x,y\n1,1.234\n2,2.345\n", 1.234),
        ('x,y\n1,"1,234"\n2,"2,345"\n', 1234),
    ],
)
def test_the_file_settles_its_decimal_mark(saved, text, first):
    assert found(saved(text))["y"][0][1] == first


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("d,n\n01/01/2025,1\n01/02/2025,2\n01/03/2025,3\n", "line 3: “01/02/2025” under d is ambiguous: the day or"),
        ("d,n\n13/01/2025,1\n01/14/2025,2\n", "line 3.*another way"),
        ("d,n\nMar-01,1\nMar-02,2\n", "a day or a year"),
        ("x;y\n1;1.234\n2;2.345\n", "line 2.*decimal or a thousands separator"),
        ("x,y\n1,5\n2,five\n3,7\n", "line 3: “five” under y is not a number"),
        ("x,y\n1,$5\n2,€6\n", "line 3.*another currency"),
        ("d,n\n2025-02-28,1\n2025-02-30,2\n2025-03-01,2\n", "line 3.*not a date"),
        ("Stichtag,a,b\n1 März 2025,1,2\n1 Mai 2025,3,4\n", "line 2.*not a date"),
        ("d,n\n2025-01-01,900\n2025-01-02,1,200\n", "line 3: it has too many cells"),
        ("value\n5\n7\n", "needs a date or number column, and beside it"),
        ("value\n5,5\n7,25\n", "one column"),
        ("", "no rows"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(saved, text, said):
    with pytest.raises(InputError, match=f"my data.csv.*{said}"):
        read_series(saved(text))


def test_columns_are_picked_by_name_and_a_fault_in_another_is_no_obstacle(saved, tmp_path):
    path = saved("Size,Load time,Build\n2,7,1\n1,5,beta\n")
    assert found(path, x="load_time", y="SIZE") == {"Size": ((5, 1), (7, 2))}
    with pytest.raises(InputError, match=r"no column called cost\. It has Size, Load time, Build"):
        read_series(path, y="cost")
    with pytest.raises(InputError, match=r"Cannot read .*lost\.csv"):
        read_series(tmp_path / "lost.csv")


def test_a_table_has_typed_cells_and_their_places(saved):
    table = read_table(saved("Rounds\n\nFirm,Region,Closed,Raised\nAcme,NA,2025-03-31,$5M\n\nBeta,,-,7\nTotal,,,9\n"))
    assert table.header == ["Firm", "Region", "Closed", "Raised"]
    assert table.rows == [("line 4", ["Acme", "NA", DAYS[2], 5e6]), ("line 6", ["Beta", None, None, 7.0])]


def test_a_sheet_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet, hidden = book.create_sheet("Data"), book.create_sheet("Old")
    for row in (["Shares"], [], [None, "Day", "Share"], [None, datetime.fromisoformat("2025-01-31T09:00"), 0.07]):
        sheet.append(row)
    sheet.append([None, DAYS[1], 0.125])
    sheet["C4"].number_format = sheet["C5"].number_format = "0.0%"
    hidden.append([1, 2])
    hidden.append([3, 4])
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "data.xlsx")
    assert read_table(tmp_path / "data.xlsx").rows == [("row 4", [DAYS[0], 7.0]), ("row 5", [DAYS[1], 12.5])]
    hidden.sheet_state = "visible"
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(InputError, match=r"several sheets of data \(Data, Old\)"):
        read_table(tmp_path / "data.xlsx")


def test_a_stray_cell_in_the_far_corner_is_refused_before_the_sheet_is_laid_out(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(InputError, match="stray one in the sheet Sheet"):
        read_table(tmp_path / "data.xlsx")
