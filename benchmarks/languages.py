"""How often a brief made with no language model quotes the answer, in each language of an XQuAD folder.

Each article is a text document, and each question a quick run over all of them, without the adversary.
"""

import argparse
import hashlib
import json
import random
import statistics
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from scipy.stats import binomtest

from nightdesk import settings
from nightdesk.client import Client
from nightdesk.domain.words import count_words
from nightdesk.request import Request
from tests import harness

SEED = 0
# Model-written, on subjects that no article has.
OFF_TOPIC = {
    "en": (
        "How long should sourdough bread rise before baking?",
        "What do giant pandas eat in winter?",
        "Who invented the saxophone?",
        "How do I change a flat bicycle tyre?",
        "Which vitamins are in a ripe mango?",
        "Why do cats purr?",
        "When was the first bitcoin mined?",
        "How many strings does a ukulele have?",
        "What is the best temperature for brewing green tea?",
        "How deep can emperor penguins dive?",
    ),
    "de": (
        "Wie lange sollte Sauerteigbrot vor dem Backen gehen?",
        "Was fressen Große Pandas im Winter?",
        "Wer hat das Saxophon erfunden?",
        "Wie wechsle ich einen platten Fahrradreifen?",
        "Welche Vitamine stecken in einer reifen Mango?",
        "Warum schnurren Katzen?",
        "Wann wurde der erste Bitcoin geschürft?",
        "Wie viele Saiten hat eine Ukulele?",
        "Was ist die beste Temperatur zum Aufgießen von grünem Tee?",
        "Wie tief können Kaiserpinguine tauchen?",
    ),
    "zh": (
        "酸面包在烘烤前应该发酵多久？",
        "大熊猫冬天吃什么？",
        "谁发明了萨克斯管？",
        "如何更换漏气的自行车轮胎？",
        "成熟的芒果含有哪些维生素？",
        "猫为什么会打呼噜？",
        "第一枚比特币是什么时候挖出来的？",
        "尤克里里有多少根弦？",
        "泡绿茶的最佳温度是多少？",
        "帝企鹅能潜多深？",
    ),
}


class Question(NamedTuple):
    article: int
    text: str
    answers: tuple[str, ...]


def half_of(title: str) -> str:
    """Titles are the same in every language, so a translation of a tuning question is never held out."""
    return ("tuning", "held-out")[hashlib.sha256(title.encode()).digest()[0] % 2]


def questions(articles: Sequence[dict], half: str) -> list[Question]:
    """In a seeded order."""
    found = [
        Question(n, entry["question"], tuple(answer["text"] for answer in entry["answers"]))
        for n, article in enumerate(articles)
        if half_of(article["title"]) == half
        for paragraph in article["paragraphs"]
        for entry in paragraph["qas"]
    ]
    return random.Random(SEED).sample(found, len(found))


def write_documents(articles: Sequence[dict], folder: Path) -> list[Path]:
    """Without their titles, which are English in every language."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"article{n}.txt" for n in range(len(articles))]
    for path, article in zip(paths, articles, strict=True):
        path.write_text("\n\n".join(paragraph["context"] for paragraph in article["paragraphs"]), encoding="utf-8")
    return paths


def holds(quotes: Collection[str], question: Question) -> bool:
    return any(answer in quote for answer in question.answers for quote in quotes)


def _quotes(client: Client, question: str, documents: list[Path]) -> list[str]:
    """Those in the report, the lead first. None are in a run that ends with `no_evidence`."""
    run = client.start(Request(question, depth="quick", docs=documents, adversary=False))
    *_, last = client.follow(run)
    if last.status not in ("done", "partial", "no_evidence"):
        raise SystemExit(f"{question}: {last.status}: {last.reason}")
    export = json.loads(client.export(run, "json"))
    harness.assert_promises(export)
    lead = next((s["claims"] for s in harness.tree_sentences(export["report_tree"]) if s["claims"]), [])
    claims = sorted((claim for claim in export["claims"] if claim["in_report"]), key=lambda c: c["id"] not in lead)
    return [entry["quote"] for claim in claims for entry in claim["evidence"] if entry["own"]]


def rate(outcomes: Sequence[bool]) -> str:
    count, total = sum(outcomes), len(outcomes)
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count} of {total}, {count / total:.0%} ({low:.0%}–{high:.0%})"


def measure(client: Client, path: Path, folder: Path, options: argparse.Namespace) -> None:
    language, articles = path.name.split(".")[1], json.loads(path.read_bytes())["data"]
    documents, asked = write_documents(articles, folder / language), questions(articles, options.half)
    found = [(question, _quotes(client, question.text, documents)) for question in asked[: options.sample]]
    briefs = [quotes for _, quotes in found if quotes] or [[]]
    lines = {
        "answer among the quotes": rate([holds(quotes, question) for question, quotes in found]),
        "answer in the lead quote": rate([holds(quotes[:1], question) for question, quotes in found]),
        "no_evidence": sum(not quotes for _, quotes in found),
        "mean quotes in a brief": f"{statistics.mean(map(len, briefs)):.1f}",
        "mean words in a brief": f"{statistics.mean(sum(map(count_words, quotes)) for quotes in briefs):.0f}",
    }
    unanswerable = {
        "no_evidence without the question's article": [
            (question.text, [entry for n, entry in enumerate(documents) if n != question.article])
            for question in asked[: options.removed]
        ],
        "no_evidence on off-topic questions": [(text, documents) for text in OFF_TOPIC.get(language, ())],
    }
    lines |= {name: rate([not _quotes(client, *run) for run in runs]) for name, runs in unanswerable.items() if runs}
    print(language, *(f"  {name}: {value}" for name, value in lines.items()), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds xquad.LANGUAGE.json files")
    parser.add_argument("--language", default="*")
    parser.add_argument("--half", choices=("tuning", "held-out"), default="held-out")
    parser.add_argument("--sample", type=int, default=100, help="questions in each language")
    parser.add_argument("--removed", type=int, default=20, help="how many to ask again without their article")
    options = parser.parse_args()
    if not (paths := sorted(options.folder.glob(f"xquad.{options.language}.json"))):
        parser.error(f"{options.folder} holds no xquad.{options.language}.json")
    harness.download()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        environment = {"NIGHTDESK_HOME": str(folder / "home"), "NIGHTDESK_CACHE": str(harness.DEFAULTS.cache)}
        with Client(settings.load(environment, folder)) as client:
            try:
                for path in paths:
                    measure(client, path, folder, options)
            finally:
                client.down()


if __name__ == "__main__":
    main()
