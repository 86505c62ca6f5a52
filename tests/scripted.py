"""Scripted language models. Each answers a step's prompt with the JSON that the step asks for."""

import re

from nightdesk.domain.words import sentences
from tests.corpus import QUESTION

STEP_SIGNS = {
    "plan": "You plan research",
    "tailor": "You fit a research plan",
    "improve": "You revise a role's instructions",
    "criteria": "You grade findings against",
    "canary": "Reply with OK.",
    "choose": "choosing your next searches",
    "draw": "taking notes from passages",
    "analyse": "You are the lead analyst",
    "write": "You write one section",
    "answer": "You write the opening",
    "labels": "You translate the fixed labels",
    "revise": "failed their checks",
    "attack": "You are the adversary",
    "calculate": "You check arithmetic",
    "apply": "You map research findings",
    "example": "You write one short example",
    "fit": "against its reader's profile",
    "ideas": "You turn finished research into ideas",
    "cells": "You fill one entity's row",
    "entities": "You list the entities",
    "provider": "Search the web once",
    "opinion": "You give a second opinion",
    "critique": "You review a report",
    "bias": "You audit a report",
    "judge": "You are the judge",
}


def step_of(prompt):
    return next((step for step, sign in STEP_SIGNS.items() if sign in prompt), "unknown")


def passages(prompt):
    return re.findall(r'<passage number="\d+">\nFrom: .*\n(.*)\n</passage>', prompt)


def claims(prompt):
    """Label to statement."""
    found = re.findall(r'<claim label="(C\d+)"[^>]*>\n(?:(.*)\n)?From: .*\nEvidence: .*«(.*)»', prompt)
    return {label: statement or quote for label, statement, quote in found}


def numbered(prompt):
    """The sentences that a critic is shown, each with its number."""
    return {text: int(n) for n, text in re.findall(r'<sentence number="(\d+)".*>\n(.*)', prompt)}


def prose(*said):
    return {"paragraphs": [{"sentences": list(said)}]}


def finding(text, *labels):
    return {"kind": "finding", "text": text, "claims": list(labels)}


def analysis(text, *labels):
    return {"kind": "analysis", "text": text, "claims": list(labels)}


class Honest:
    """Says only what its prompt holds."""

    def __call__(self, prompt):
        return getattr(self, step_of(prompt))(prompt)

    def plan(self, prompt):
        roles = re.findall(r"^(\w+): ", prompt.split("<roles>")[1].split("</roles>")[0], re.MULTILINE)
        return {"tasks": [{"role": role, "questions": [QUESTION]} for role in roles[:2]]}

    def tailor(self, prompt):
        return {"keep": [1, 2]}

    def canary(self, prompt):
        return "OK"

    def choose(self, prompt):
        role = re.search(r"searches\. (\w+)", prompt)[1]
        return {"queries": [{"text": f"Heron encryption overhead {role}"}]}

    def draw(self, prompt):
        said = [text[a:b] for text in passages(prompt) for a, b in sentences(text) if "Heron" in text[a:b]]
        return {"claims": [{"quote": text, "statement": text.replace("turned on", "enabled")} for text in said[:20]]}

    def analyse(self, prompt):
        section = {"heading": "What was measured", "claims": list(claims(prompt))}
        return {"position": "Encryption is affordable.", "sections": [section]}

    def write(self, prompt):
        return prose(*(finding(text, label) for label, text in list(claims(prompt).items())[:8]))

    def answer(self, prompt):
        label, text = next(iter(claims(prompt).items()))
        return prose(finding(text, label), analysis("That is a price worth paying.", label))

    def labels(self, prompt):
        """It knows no other language."""
        return {"labels": [{"english": text, "translation": text} for text in re.findall("<label>(.*)</", prompt)]}

    def revise(self, prompt):
        return {"fixes": []}

    def attack(self, prompt):
        targets = enumerate(re.findall(r"<target .*?>(.*)</target>", prompt), 1)
        return {
            "attacks": [{"number": n, "queries": [f"{text[:90]} denied", f"{text[:90]} wrong"]} for n, text in targets]
        }

    def calculate(self, prompt):
        return {"calculations": []}

    def apply(self, prompt):
        return {"applications": []}

    def example(self, prompt):
        return {"lines": []}

    def fit(self, prompt):
        return {"bearings": []}

    def cells(self, prompt):
        return {"cells": []}

    def entities(self, prompt):
        return {"names": []}

    def critique(self, prompt):
        return {"objections": []}

    def bias(self, prompt):
        return {"survivorship": {"result": "pass"}, "anchoring": {"result": "pass"}}

    def judge(self, prompt):
        return {"coverage": 8, "accuracy": 8, "actionability": 8, "factuality": 8}


class Author(Honest):
    """Delivers a report that was written beforehand.

    `notes` maps a name to (words that find its sentence in a passage, the claim). Sentences cite those names.
    """

    def __init__(self, questions, notes, opening, sections, open_questions):
        self.questions, self.notes, self.opening = questions, notes, opening
        self.sections, self.open_questions = sections, open_questions

    def plan(self, prompt):
        return {"tasks": [{"role": "documents", "questions": group} for group in self.questions]}

    def choose(self, prompt):
        return {"queries": [{"text": re.search(r"<questions>\n1\. (.*)", prompt)[1]}]}

    def draw(self, prompt):
        found = [
            {"quote": text[a:b], "statement": statement}
            for text in passages(prompt)
            for a, b in sentences(text)
            for anchor, statement in self.notes.values()
            if anchor in text[a:b]
        ]
        return {"claims": found}

    def _labelled(self, value, prompt):
        labels = {text: label for label, text in claims(prompt).items()}
        if isinstance(value, list):
            return [self._labelled(item, prompt) for item in value]
        if not isinstance(value, dict):
            return value
        cited = {"claims": [labels[self.notes[name][1]] for name in value["claims"]]} if "claims" in value else {}
        return {key: self._labelled(item, prompt) for key, item in value.items()} | cited

    def analyse(self, prompt):
        sections = [
            {
                "heading": heading,
                "claims": sorted({n for s in said(body) for n in s["claims"]}),
                "table": "table" in body,
            }
            for heading, body in self.sections.items()
        ]
        outline = {"position": "See the report.", "sections": sections, "open_questions": self.open_questions}
        return self._labelled(outline, prompt)

    def write(self, prompt):
        return self._labelled(self.sections[re.search(r"<section>(.*)</section>", prompt)[1]], prompt)

    def answer(self, prompt):
        return self._labelled(self.opening, prompt)

    def texts(self):
        return [sentence["text"] for body in (self.opening, *self.sections.values()) for sentence in said(body)]


def said(body):
    cells = [cell for row in body.get("table", {}).get("rows", []) for cell in row["cells"]]
    return [*(sentence for paragraph in body["paragraphs"] for sentence in paragraph["sentences"]), *cells]
