"""Questions and documents in languages other than English."""

import re

import pytest

from nightdesk.domain.labels import LABELS, sound_labels
from tests.harness import ROOT
from tests.scripted import Honest


def test_every_label_that_is_translated_is_one_that_a_report_prints():
    files = [*(ROOT / "nightdesk").glob("reports/*.py"), *(ROOT / "nightdesk").glob("*/extractive.py")]
    code = "".join(path.read_text() for path in [*files, ROOT / "nightdesk/domain/tiers.py"])
    assert [label for label in LABELS if not re.search(f"[\"']{re.escape(label)}[\"']", code)] == []


@pytest.mark.parametrize(
    "translation",
    ["回答 87%", "回答 https://made-up.invalid/a", "made-up.io", "**回答**", "<b>回答", "「保証済み」", "", "答" * 60],
)
def test_a_translated_label_that_adds_anything_is_dropped(translation):
    assert sound_labels({"Answer": translation, "Sources": "出典：", "Verified": "推測"}) == {"Sources": "出典"}


def test_labels_are_translated_in_one_call_and_english_stands_in_for_a_bad_one(desk, world, tmp_path):
    class Translator(Honest):
        def labels(self, prompt):
            said = {"Answer": "回答", "Sources": "出典", "Method": "方法 https://made-up.invalid/a"}
            return {"labels": [{"english": label, "translation": text} for label, text in said.items()]}

    (tmp_path / "memo.txt").write_text("暗号化を有効にすると、Heronの速度は約12%低下する。結果は毎日同じだった。")
    world.model = Translator()
    export = desk.run("暗号化を有効にすると、Heronの速度はどれくらい低下するか？", env=world.llm, docs=[tmp_path])
    assert {"## 回答", "## 出典", "## Method"} <= set(export["report"].splitlines())
    assert export["report_tree"]["labels"] == {"Answer": "回答", "Sources": "出典"}
    assert len(world.of("labels")) == 1
