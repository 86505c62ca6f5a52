"""A loopback web of the PEPs and a scripted model, both with delays, that are the same for us and for the peer."""

import html
import json
import re
import time
from collections import Counter
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import tantivy

from nightdesk.domain.words import coverage, keywords, sentences
from tests import scripted
from tests.world import Asked, Reply, World

MODEL_SECONDS, WEB_SECONDS = 1.0, 0.2
_ROLES = ("web_trends", "tech_landscape", "developer_sentiment", "competitor_analysis", "market_analysis")
_ANGLES = "", "motivation", "performance", "compatibility", "rejected ideas", "specification", "risks", "history"
_PEER_SIGNS = {
    "peer_agent": "The server is determined by the field of the topic",
    "peer_questions": "generate targeted questions that explore",
    "peer_branches": "You are an expert researcher generating search queries",
    "peer_queries": "search queries to research the following task",
    "peer_learnings": "You are an expert researcher analyzing search results",
}


class Topic(NamedTuple):
    question: str
    answers: dict[str, str]  # the questions that it divides into, each with words that its answer has


def _page(source: str) -> tuple[str, str]:
    """The title and the HTML of a PEP: its headings, paragraphs and code, with the inline markup taken out."""
    title, body = re.search(r"(?m)^Title: *(.*)", source)[1], []
    for block in re.split(r"\n\s*\n", source):
        text = html.escape(re.sub(r":\w+:|`+_*|\*\*", "", block.strip("\n")))
        if heading := re.fullmatch(r"(?:[=\-~^']{3,}\n)?(.+)\n[=\-~^']{3,}", text):
            body.append(f"<h2>{heading[1]}</h2>")
        elif not text.startswith(".."):
            body.append(f"<pre>{text}</pre>" if text.startswith("    ") else f"<p>{' '.join(text.split())}</p>")
    named = html.escape(title)
    return title, f"<html><head><title>{named}</title></head><body><article><h1>{named}</h1>{''.join(body)}</article>"


def _reworded(text: str, lead: str) -> str:
    """Models seldom copy a sentence, and one that is copied needs no check."""
    return f"{lead}, {text[0].lower() if text[1:2].islower() else text[0]}{text[1:]}"


class Researcher(scripted.Honest):
    """Gives both tools the same questions and the same searches, and takes a fact from each passage that has one."""

    def __init__(self, topic: Topic) -> None:
        self._questions = list(topic.answers)
        self._next = cycle(self._questions)
        self._asked = Counter[str]()

    def _searches(self, question: str, count: int) -> list[str]:
        self._asked[question] += count
        turns = range(self._asked[question] - count, self._asked[question])
        return [f"{' '.join(keywords(question))} {_ANGLES[n % len(_ANGLES)]}".strip() for n in turns]

    def __call__(self, prompt: str) -> object:
        if step := next((step for step, sign in _PEER_SIGNS.items() if sign in prompt), None):
            return json.dumps(getattr(self, step)(prompt))
        return super().__call__(prompt) if scripted.step_of(prompt) != "unknown" else "# Report\n\nIt is written."

    def plan(self, prompt: str) -> object:
        return {"tasks": [{"role": r, "questions": self._questions[2 * n : 2 * n + 2]} for n, r in enumerate(_ROLES)]}

    def choose(self, prompt: str) -> object:
        questions = re.findall(r"(?m)^(\d+)\. (.*)", prompt.split("<questions>")[1].split("</questions>")[0])
        return {"queries": [{"text": text, "question": n} for n, q in questions for text in self._searches(q, 3)]}

    def draw(self, prompt: str) -> object:
        questions, found = prompt.split("<questions>")[1].split("</questions>")[0].strip().splitlines(), []

        def fit(text: str) -> float:
            return max(coverage(question, text) for question in questions) * (40 < len(text) < 400)

        for n, passage in enumerate(scripted.passages(prompt), 1):
            if fit(best := max((passage[a:b] for a, b in sentences(passage)), key=fit)) >= 0.25:
                found.append({"passage": n, "quote": best, "statement": _reworded(best, "In Python")})
        return {"claims": found}

    def analyse(self, prompt: str) -> object:
        labels, headings = list(scripted.claims(prompt)), ("What exists", "What it costs", "What to do", "Doubts")
        sections = [{"heading": heading, "claims": labels[n:24:4]} for n, heading in enumerate(headings)]
        return {"position": "It depends on the workload.", "sections": sections}

    def write(self, prompt: str) -> object:
        said = scripted.claims(prompt).items()
        return scripted.prose(*(scripted.finding(text.replace("In Python,", "In short,"), n) for n, text in said))

    def peer_agent(self, prompt: str) -> object:
        return {"server": "Software Agent", "agent_role_prompt": "You are a software analyst."}

    def peer_questions(self, prompt: str) -> object:
        return {"questions": self._questions[:3]}

    def peer_branches(self, prompt: str) -> object:
        wanted = int(re.search(r"generate (\d+) unique", prompt)[1])
        return [{"query": q, "researchGoal": q} for q in (next(self._next) for _ in range(wanted))]

    def peer_queries(self, prompt: str) -> object:
        return self._searches(re.search(r'following task: "(.*)"', prompt)[1], 3)

    def peer_learnings(self, prompt: str) -> object:
        found = re.findall(r"Source: (\S+)\nTitle: .*\nContent: (.{0,300})", prompt)[:3]
        learnings = [{"insight": text, "sourceUrl": url} for url, text in found]
        return {"learnings": learnings, "followUpQuestions": self._questions[3:5]}


class Stage(World):
    """One site, whose search is BM25 over whole pages."""

    def __init__(self, peps: Path) -> None:
        super().__init__()
        builder = tantivy.SchemaBuilder()
        for name in ("title", "text"):
            builder.add_text_field(name, stored=True, tokenizer_name="en_stem")
        builder.add_text_field("path", stored=True, tokenizer_name="raw")
        self._index, self.pages = tantivy.Index(builder.build()), {}
        writer = self._index.writer(num_threads=1)
        for file in sorted(peps.glob("**/pep-*.rst")):
            title, page = _page(source := file.read_text(encoding="utf-8"))
            self.pages[f"/{file.stem}/"] = Reply(page, headers={"Content-Type": "text/html; charset=utf-8"})
            writer.add_document(tantivy.Document(title=title, text=source, path=f"/{file.stem}/"))
        writer.commit()
        self._index.reload()

    def begin(self, topic: Topic) -> None:
        self.model, self.asked = Researcher(topic), []

    def _results(self, text: str) -> Reply:
        searcher, words = self._index.searcher(), re.findall(r"[a-z0-9]+", " ".join(keywords(text)).lower())
        query = self._index.parse_query(" ".join(words), ["title", "text"])
        found = [searcher.doc(address) for _, address in searcher.search(query, 10).hits]
        results = [
            {"url": self.url + page["path"][0], "title": page["title"][0], "content": page["text"][0][400:600]}
            for page in found
        ]
        return Reply({"results": results})

    def answer(self, asked: Asked) -> Reply:
        reply = self._results(asked.text) if asked.kind == "search" else super().answer(asked)
        if asked.body.get("stream"):
            text = reply.content["choices"][0]["message"]["content"]
            chunk = reply.content | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": text}}]}
            reply = Reply(
                f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", headers={"Content-Type": "text/event-stream"}
            )
        delay = MODEL_SECONDS if "messages" in asked.body else WEB_SECONDS
        time.sleep(max(0.0, asked.arrived + delay - time.monotonic()))
        return reply
