"""A damaged file is read or refused with its cause, and never ends in a traceback."""

import pytest

from tests.fuzzing import TARGETS, attempts


@pytest.mark.parametrize("name", TARGETS)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    count = 6 if name.endswith((".xlsx", ".docx", ".html", ".rst")) else 30
    assert len(set(attempts(name, tmp_path, range(count)))) > count / 2
