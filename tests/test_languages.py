"""Questions and documents in languages other than English."""

import re
import unicodedata
from dataclasses import dataclass

import pytest

from nightdesk.domain.claim import Proposal
from nightdesk.domain.labels import LABELS, sound_labels
from nightdesk.domain.languages import language_of, strays
from nightdesk.domain.quotes import locate
from nightdesk.domain.source import Passage
from nightdesk.domain.words import addresses, is_english, sentences, words
from tests.harness import ROOT, tree_sentences
from tests.scripted import Honest, analysis, claims, finding, passages, prose

pytestmark = pytest.mark.lean

# For each: a question, the paragraph that answers it in other forms of its words, another, and an off-topic question.
MEMOS = {
    "de": (
        "Wie lang ist die Brücke über den Hafen?",
        "Die neue Hafenbrücke ist 840 Meter lang und wurde aus Stahl gebaut.",
        "Das Museum ist am Montag geschlossen, und der Eintritt ist für die Kinder frei.",
        "Wie ist das Wetter auf dem Mars?",
    ),
    "es": (
        "¿Cuántos pasajeros transportan los tranvías?",
        "El tranvía de la ciudad transportó a 840 pasajeros en su primer día.",
        "El museo cierra los lunes, y la entrada es gratuita para los niños.",
        "¿Cuál es la receta de la paella?",
    ),
    "ro": (
        "Câți pasageri transportă tramvaiul?",
        "Tramvaiele orașului au transportat 840 de pasageri în prima zi.",
        "Muzeul este închis lunea, iar intrarea este gratuită pentru copii.",
        "Care este rețeta de sarmale?",
    ),
    "tr": (
        "İstanbul tramvayı kaç yolcu taşıdı?",
        "İstanbul'daki tramvaylar ilk gün toplam 840 yolcuyu güvenle taşımıştır.",
        "Müze pazartesi günleri kapalıdır ve çocuklar için giriş ücretsizdir.",
        "Baklava için hangi un kullanılır?",
    ),
    "ru": (
        "Сколько пассажиров перевозит городской трамвай?",
        "В первый день городские трамваи перевезли 840 пассажиров без опозданий.",
        "Музей закрыт по понедельникам, а вход для детей бесплатный.",
        "Какой рецепт у борща?",
    ),
    "el": (
        "Πόσους επιβάτες μετέφερε το λεωφορείο;",
        "Τα λεωφορεία της πόλης μετέφεραν 840 επιβάτες την πρώτη ημέρα.",
        "Το μουσείο είναι κλειστό τη Δευτέρα και η είσοδος είναι δωρεάν για τα παιδιά.",
        "Ποια είναι η συνταγή για τον μουσακά;",
    ),
    "ar": (
        "كم طول الجسر الجديد؟",
        "افتتحت المدينة جسرًا جديدًا فوق الميناء بطول 840 مترًا.",
        "يغلق المتحف أبوابه يوم الاثنين والدخول مجاني للأطفال.",
        "ما هي وصفة الكبسة؟",
    ),
    "hi": (
        "नए पुल की लंबाई कितनी है?",
        "बंदरगाह पर बने नए पुलों की कुल लंबाई 840 मीटर है।",
        "संग्रहालय सोमवार को बंद रहता है और बच्चों के लिए प्रवेश मुफ़्त है।",
        "बिरयानी की विधि क्या है?",
    ),
    "th": (
        "สะพานข้ามท่าเรือยาวเท่าไร",
        "สะพานแห่งใหม่ที่ข้ามท่าเรือมีความยาว 840 เมตรและสร้างด้วยเหล็ก",
        "พิพิธภัณฑ์ปิดทุกวันจันทร์และเด็กเข้าชมได้โดยไม่เสียค่าใช้จ่าย",
        "สูตรต้มยำกุ้งคืออะไร",
    ),
    "vi": (
        "Cây cầu qua bến cảng dài bao nhiêu mét?",
        "Cây cầu mới bắc qua bến cảng dài 840 mét và được làm bằng thép.",
        "Bảo tàng đóng cửa vào thứ hai và trẻ em được vào cửa miễn phí.",
        "Công thức nấu phở là gì?",
    ),
    "zh": (
        "港口大桥有多长？",
        "横跨港口的新大桥全长840米，全部由钢材建成。",
        "博物馆每周一闭馆，儿童可以免费入场参观。",
        "饺子的做法是什么？",
    ),
    "ja": (
        "港の橋の長さはどれくらいですか？",
        "港に架かる新しい橋は長さが840メートルで、鋼鉄で造られている。",
        "博物館は毎週月曜日が休館で、子どもは無料で入場できる。",
        "寿司の作り方は何ですか？",
    ),
}
IN_ENGLISH = "The bridge is made of steel and is long."


@dataclass
class Native(Honest):
    """Writes in the language of its memo."""

    language: str
    quote: str  # a part of the memo's sentence
    statement: str
    heading: str
    view: str

    def plan(self, prompt):
        return {"tasks": [{"role": "documents", "questions": [MEMOS[self.language][0]]}]}

    def draw(self, prompt):
        found = any(self.quote in text for text in passages(prompt))
        return {"claims": [{"quote": self.quote, "statement": self.statement}] * found}

    def analyse(self, prompt):
        return {"position": self.view, "sections": [{"heading": self.heading, "claims": list(claims(prompt))}]}

    def write(self, prompt):
        return prose(finding(self.statement, "C1"), analysis(self.view, "C1"))

    def answer(self, prompt):
        return Native.write(self, prompt)

    def opinion(self, prompt):
        return {"support": "supported", "quote": self.quote}


NATIVES = pytest.mark.parametrize(
    "native",
    [
        ("vi", "bến cảng dài 840 mét", "Cây cầu mới dài 840 mét.", "Chiều dài cây cầu", "Đó là một công trình lớn."),
        ("ja", "橋は長さが840メートルで", "新しい橋の長さは840メートルだ。", "橋の規模", "これは大きな事業だ。"),
    ],
    ids=lambda native: native[0],
)


def write_memo(folder, language):
    _, answer, other, _ = MEMOS[language]
    (folder / "memo.txt").write_text(f"{other}\n\n{answer}\n", encoding="utf-8")
    return [folder / "memo.txt"]


def run_with(model, desk, world, folder, *, second_opinion=True):
    world.model = model
    env = world.llm | ({"NIGHTDESK_CHECKER_MODEL": "another"} if second_opinion else {})
    return desk.run(MEMOS[model.language][0], env=env, docs=write_memo(folder, model.language), adversary=False)


def said(export):
    return {(sentence["kind"], sentence["text"]) for sentence in tree_sentences(export["report_tree"])}


@pytest.mark.parametrize("language", MEMOS)
def test_with_no_model_the_answer_is_quoted_and_an_off_topic_question_finds_nothing(desk, tmp_path, language):
    question, answer, _, off_topic = MEMOS[language]
    docs = write_memo(tmp_path, language)
    assert language_of(question) == language_of(answer) == language
    assert said(desk.run(question, docs=docs, adversary=False)) == {("quote", answer)}
    assert desk.run(off_topic, docs=docs, adversary=False)["status"] == "no_evidence"


@NATIVES
def test_a_report_is_in_the_questions_language_and_only_a_model_that_knows_it_passes_a_finding(
    desk, world, tmp_path, native
):
    export = run_with(model := Native(*native), desk, world, tmp_path)
    assert said(export) == {("finding", model.statement), ("analysis", model.view), ("label", model.heading)}
    assert [entry["quote"] for claim in export["claims"] for entry in claim["evidence"]] == [MEMOS[model.language][1]]
    (check,) = [check for check in export["checks"] if check["subject"] == export["claims"][0]["id"]]
    assert check["outcome"] == "passed"
    assert "another" in check["by"]
    assert all("in the language of the question" in asked.text for asked in world.of("analyse", "write", "answer"))


@NATIVES
def test_with_no_second_opinion_a_finding_is_quoted_and_never_passed(desk, world, tmp_path, native):
    export = run_with(model := Native(*native), desk, world, tmp_path, second_opinion=False)
    assert {check["outcome"] for check in export["checks"] if check["text"] == model.statement} == {"not_run"}
    assert model.statement not in export["report"]
    assert ("quote", MEMOS[model.language][1]) in said(export)
    assert "quoted, not checked" in export["report"]


@NATIVES
def test_a_section_and_a_heading_that_come_back_in_english_are_repaired(desk, world, tmp_path, native):
    class Lapsing(Native):
        def analyse(self, prompt):
            return {"position": self.view, "sections": [{"heading": "Bridge length", "claims": ["C1"]}]}

        def write(self, prompt):
            told = "could not be used: it is not in the language of the question" in prompt
            return super().write(prompt) if told else prose(analysis(IN_ENGLISH, "C1"))

        def revise(self, prompt):
            told = "Bridge length\nProblem: it is not in the language of the question" in prompt
            return {"fixes": [{"number": 1, "sentences": [{"text": self.heading}]}] * told}

    export = run_with(model := Lapsing(*native), desk, world, tmp_path)
    assert said(export) == {("finding", model.statement), ("analysis", model.view), ("label", model.heading)}
    assert len(world.of("write")) == 2


@NATIVES
def test_a_sentence_that_stays_in_english_is_not_published(desk, world, tmp_path, native):
    class Stubborn(Native):
        def write(self, prompt):
            return prose(finding(self.statement, "C1"), analysis(IN_ENGLISH, "C1"))

    export = run_with(Stubborn(*native), desk, world, tmp_path)
    assert IN_ENGLISH in world.of("revise")[0].text
    assert IN_ENGLISH not in export["report"]
    assert export["report_tree"]["sections"]


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Who was Temüjin's wife Börte?", True),
        ("Los Angeles population", True),
        ("What does 成吉思汗 mean?", True),
        ("Why did the bees die?", True),
        ("Author: A. Writer <writer@example.com>", True),
        ("TNF-α inhibits β cells.", True),
        ("Was fließt zwischen Bingen und Bonn?", False),
        ("Wer gewann den Super Bowl?", False),
        ("Cine a construit podul?", False),
        ("Python の free-threaded build は?", False),
        ("Daraja jipya lina urefu gani?", False),
    ],
)
def test_english_is_told_by_its_grammar_and_not_by_names(text, english):
    assert is_english(text) is english


@pytest.mark.parametrize(
    ("text", "language", "astray"),
    [
        ("What the bridge costs", "de", True),
        ("Bridge length", "ru", True),
        ("这座新的大桥横跨整个港口并且全部使用钢材建造而成", "ja", True),
        ("Мост построен из стали.", "vi", True),
        ("The bridge (橋) is made of steel.", "ja", True),
        ("Kosten senken", "de", False),
        ("性能比較", "ja", False),
        ("Heron", "ja", False),
        ("Heron の free-threaded build", "ja", False),
        ("El puente mide 840 metros.", "es", False),
    ],
)
def test_only_text_that_is_plainly_in_another_language_strays(text, language, astray):
    assert strays(text, MEMOS[language][0]) is astray


@pytest.mark.parametrize(
    "parts",
    [
        ["Die Brücke wurde im 19. Jahrhundert gebaut.", "Sie steht noch."],
        ["Мост построил А. С. Иванов в 1990 г. за два года.", "Он ещё стоит."],
        [MEMOS["hi"][1], MEMOS["hi"][2]],
        [MEMOS["th"][2] * 2, MEMOS["th"][2] * 2],
    ],
)
def test_sentences_end_where_their_language_ends_them(parts):
    text = " ".join(parts)
    assert [text[start:end] for start, end in sentences(text)] == parts


def test_vowel_signs_do_not_split_a_word():
    assert words("नई दिल्ली") == ["नई", "दिल्ली"]


def test_an_address_is_found_with_no_space_around_it():
    assert addresses("詳細はhttps://made-up.invalid。次の文") == ["https://made-up.invalid"]


def test_a_quote_with_its_accents_decomposed_is_located():
    _, answer, other, _ = MEMOS["vi"]
    text = f"{other} {answer}"
    passage = Passage(source_id="s", start=0, end=len(text), text=text, context="", question=0, score=0)
    _, (start, end) = locate(Proposal(text="It is long.", quote=unicodedata.normalize("NFD", answer)), [passage])
    assert text[start:end] == answer


def test_every_label_that_is_translated_is_one_that_a_report_prints():
    files = [*(ROOT / "nightdesk").glob("reports/*.py"), ROOT / "nightdesk/analysts/parts.py"]
    files += [ROOT / "nightdesk/domain" / name for name in ("tiers.py", "template.py")]
    code = "".join(path.read_text() for path in files)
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
