"""A damaged file is read or refused with its cause, and never ends in a traceback."""

import pytest

from nightdesk.datasets import read_series
from nightdesk.tables.columns import Column
from tests.fuzzing import TARGETS, attempts


@pytest.mark.parametrize("name", TARGETS)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    count = 6 if name.endswith((".xlsx", ".docx", ".html", ".rst")) else 30
    assert len(set(attempts(name, tmp_path, range(count)))) > count / 2


def test_the_rows_under_a_header_of_years_are_not_each_compared_with_all_the_others(tmp_path, monkeypatch):
    looks, shown = [], Column.shown.func
    monkeypatch.setattr(Column, "shown", property(lambda column: looks.append(column) or shown(column)))
    (path := tmp_path / "a.csv").write_text("Name;2022;2023\n" + "".join(f"A{n};1,5;{n}\n" for n in range(50)))
    assert [series.points for series in read_series(path)] == [((2022, 1.5), (2023, n)) for n in range(50)]
    assert len(looks) < 100
