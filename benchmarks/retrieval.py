"""How often a brief made with no language model quotes the gold passage, and how it fares where there is none.

It writes suites from SciFact and from the PEPs, and runs each as an experiment at quick depth.
"""

import argparse
import csv
import json
import random
import re
import statistics
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from benchmarks.languages import half_of, rate
from nightdesk import settings
from nightdesk.client import Client
from nightdesk.domain.batch import Terms
from nightdesk.domain.experiment import Score
from nightdesk.reports.experiment import ExperimentStatus
from nightdesk.request import Request
from nightdesk.service.experiments import Design
from nightdesk.service.variants import read_variant
from tests import harness

SEED = 0
HERE = Path(__file__).parent  # the questions in its two lists, and their answers, are model-labelled
PARTS = ("scifact", "scifact-off", "scifact-near", "peps", "peps-off", "peps-near", "peps-joined")
Documents = dict[int, tuple[str, str]]  # each one's suffix and text


def _lines(path: Path) -> Iterator[dict]:
    return map(json.loads, path.read_text(encoding="utf-8").splitlines())


def scifact(data: Path, half: str) -> tuple[Documents, list[tuple[dict, set[int]]]]:
    """The claims that have evidence, each with its gold and cited abstracts. Claims on one abstract stay together."""
    corpus = {entry["doc_id"]: entry for entry in _lines(data / "scifact" / "corpus.jsonl")}
    cases = []
    for claim in _lines(data / "scifact" / "claims.jsonl"):
        evidence = {int(name): groups for name, groups in claim["evidence"].items()}
        if evidence and half_of(str(min(evidence))) == half:
            gold = [corpus[name]["abstract"][n] for name in evidence for g in evidence[name] for n in g["sentences"]]
            cases.append(({"question": claim["claim"], "gold": [gold]}, {*evidence, *claim["cited_doc_ids"]}))
    texts = {name: f"# {e['title']}\n\n{' '.join(' '.join(e['abstract']).split())}\n" for name, e in corpus.items()}
    return {name: (".md", text) for name, text in texts.items()}, cases


def peps(data: Path, half: str) -> tuple[Documents, list[tuple[dict, set[int]]]]:
    """Gold is the answer's words, in any quote."""
    paths = {int(re.findall(r"\d+", path.stem)[0]): path for path in (data / "peps").glob("pep-*")}
    with (HERE / "pep_questions.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if half_of(row["peps"].split()[0]) == half]
    cases = [
        ({"question": row["question"], "gold": [row["answer"]]}, set(map(int, row["peps"].split()))) for row in rows
    ]
    return {name: (path.suffix, path.read_text(encoding="utf-8")) for name, path in paths.items()}, cases


def write_suite(data: Path, part: str, folder: Path, half: str, sample: int | None) -> Path:
    corpus, _, kind = part.partition("-")
    documents, cases = (scifact if corpus == "scifact" else peps)(data, half)
    cases = random.Random(SEED).sample(cases, len(cases))[:sample]
    questions, removed = [case for case, _ in cases], set[int]()
    if kind == "off":
        others = [line for line in (HERE / "off_topic.txt").read_text().splitlines() if half_of(line) == half]
        questions = [{"question": text, "unanswerable": True} for text in others[:sample]]
    elif kind == "near":
        questions = [{"question": case["question"], "unanswerable": True} for case in questions]
        removed = removed.union(*(gold for _, gold in cases))
    elif kind == "joined":  # three in one, which is what specialists divide
        threes = [questions[n : n + 3] for n in range(0, len(questions) - 2, 3)]
        questions = [
            {"question": " ".join(c["question"] for c in three), "gold": [c["gold"] for c in three]} for three in threes
        ]
    docs = folder / (part if removed else corpus)
    _write_documents(documents, docs, removed)
    suite = {"name": f"{part}, {half}", "docs": docs.name, "depth": "quick", "questions": questions}
    (path := folder / f"{part}.json").write_text(json.dumps(suite))
    return path


def _write_documents(documents: Documents, folder: Path, without: Collection[int]) -> None:
    folder.mkdir(exist_ok=True)
    for name, (suffix, text) in documents.items():
        if name in without:
            (folder / f"{name}{suffix}").unlink(missing_ok=True)
        else:
            (folder / f"{name}{suffix}").write_text(text, encoding="utf-8")


def summary(scores: Sequence[Score]) -> dict[str, str]:
    def of(metric: str) -> list[float]:
        return [value for score in scores if (value := score.values.get(metric)) is not None]

    shares = ("evidence_recall", "gold_in_first_five", "answered", "abstained", "failed")
    lines = {
        metric: rate(list(map(bool, found))) if set(found) <= {0, 1} else f"{statistics.mean(found):.0%}"
        for metric in shares
        if (found := of(metric))
    }
    lines["no_evidence"] = rate([score.status == "no_evidence" for score in scores])
    return lines | {m: f"{statistics.mean(of(m)):.1f}" for m in ("quoted_characters", "seconds") if of(m)}


def show(status: ExperimentStatus) -> None:
    for variant in status.variants:
        lines = summary([score for score in status.scores if score.variant == variant.name])
        for metric in ("evidence_recall", "gold_in_first_five", "quoted_characters", "seconds"):
            if (entry := variant.differences.get(metric)) and entry.low is not None:
                lines[f"difference in {metric}"] = f"{entry.mean:+.3f} ({entry.low:+.3f} to {entry.high:+.3f})"
        print(f"{status.suite}: {variant.name}", *(f"  {k}: {v}" for k, v in lines.items()), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds scifact/ and peps/")
    parser.add_argument("--part", action="append", choices=PARTS)
    parser.add_argument("--half", choices=("tuning", "held-out"), default="held-out")
    parser.add_argument("--sample", type=int, help="questions in each part")
    parser.add_argument("--adversary", action="store_true")
    parser.add_argument("--variant", action="append", default=[], help="as for `nightdesk ablate`")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the suites and the runs")
    options = parser.parse_args()
    harness.download()
    with tempfile.TemporaryDirectory() as name:
        (folder := (options.keep or Path(name)).resolve()).mkdir(parents=True, exist_ok=True)
        environment = {"NIGHTDESK_HOME": str(folder / "home"), "NIGHTDESK_CACHE": str(harness.DEFAULTS.cache)}
        request, variants = Request("", adversary=options.adversary), list(map(read_variant, options.variant))
        with Client(settings.load(environment, folder)) as client:
            try:
                for part in options.part or PARTS:
                    suite = write_suite(options.data, part, folder, options.half, options.sample)
                    design = Design(str(suite), request, variants=variants, terms=Terms(concurrency=3))
                    experiment = client.experiments.start(design)
                    list(client.experiments.follow(experiment))
                    show(client.experiments.status(experiment))
            finally:
                client.down()


if __name__ == "__main__":
    main()
