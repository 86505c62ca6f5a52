"""What an extractive brief leads with, and what it leaves out."""

import pytest

from nightdesk.analysts.aspects import Aspect, split
from nightdesk.domain.words import sentences
from tests.corpus import MEASURED

pytestmark = pytest.mark.lean(specialists=5, rounds=3, respawns=3, fill_ins=3)

DOCUMENTS = {
    "sharding.md": """---
date: 2021-03-01
---
# Queue sharding

Queue sharding is a way to split one queue across several brokers, so that each broker holds a part of its messages.

## Motivation

Queue sharding lets a cluster handle far more messages, because the brokers work in parallel.

## Drawbacks

Queue sharding makes the order of messages unreliable, which breaks consumers that depend on it.

## Rejected ideas

Queue sharding could also work by copying every message to all brokers and letting each one pick its share.

## Acknowledgements

We thank the operators who told us how queue sharding should work.
""",
    "rebalancing.md": """---
date: 2024-06-01
---
# Rebalancing for queue sharding

This document describes an extension to queue sharding, for clusters in which brokers are added while they are running.

## Limits

Keep the shard count at or below 64.
""",
}


@pytest.fixture
def brief_on(desk, docs):
    for name, text in DOCUMENTS.items():
        (docs[0] / name).write_text(text)

    def ask(question):
        body = desk.run(question, docs=docs)["report"].split("## Answer")[1].split("## Method")[0]
        return body.split("\n## ")[0], body

    return ask


def test_a_measurement_leads_and_a_target_does_not(brief_on):
    answer, body = brief_on("How much slower is Heron with encryption?")
    assert MEASURED in answer
    assert "5%" not in answer
    assert "sourdough" not in body


def test_an_overview_leads_with_the_definition_and_leaves_out_what_was_set_aside(brief_on):
    answer, body = brief_on("How does queue sharding work?")
    assert "is a way to split" in answer
    assert [text for text in ("copying every message", "We thank", "This document describes") if text in body] == []


def test_costs_and_benefits_each_get_their_own_evidence(brief_on):
    answer, _ = brief_on("What are the costs and benefits of queue sharding?")
    costs, benefits = answer.split("What are the benefits")
    assert "order of messages unreliable" in costs
    assert "far more messages" in benefits


def test_the_part_of_a_question_that_has_no_answer_is_named(brief_on):
    _, body = brief_on("How much slower is Heron with encryption, and who won the chess olympiad?")
    assert "chess olympiad" in body.split("## Searched for, but not found")[1]


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("Aspirin lowers the risk of stroke.", "Aspirin lowers the risk of stroke."),
        ("Is it true that aspirin lowers the risk of stroke?", "aspirin lowers the risk of stroke."),
        ("Fact-check: Heron is faster than Plover", "Heron is faster than Plover."),
        ("Heron vs Plover is a close contest.", "Heron vs Plover is a close contest."),
        ("How much slower is Heron?", ""),
        ("Explain how queue sharding works.", ""),
        ("We run Heron in production. Should we move?", ""),
        ("Acme is moving to the cloud. Compare Heron and Plover.", ""),
        ("Risks and benefits of queue sharding.", ""),
        ("Heron encryption overhead benchmark", ""),
        ("Heron vs Plover for a small team", ""),
        ("the history of message queues in banking", ""),
    ],
)
def test_a_claim_is_told_from_a_question_an_order_and_keywords(text, claim):
    assert Aspect(text).claim == claim
    assert not claim or split(text, 5) == [text]


def test_a_claim_gets_the_result_from_the_far_end_of_a_long_paragraph(desk, docs):
    method = " ".join(f"Group {n} was weighed each morning, and its feed was recorded by a keeper." for n in range(12))
    result = "We found that the treated birds put on a third less weight than the others."
    text = f"Whether zorvanol slows the growth of ducklings is not known. {method} {result}"
    (docs[0] / "trial.md").write_text(f"# A feeding trial\n\n{text}\n")
    report = desk.run("Zorvanol slows the growth of ducklings.", docs=docs, adversary=False)["report"]
    assert result in report
    assert "sourdough" not in report


@pytest.mark.parametrize(
    ("question", "direct"),
    [
        ("Heron is slower with encryption turned on.", True),
        ("Heron loses messages when a broker's disk is full.", False),
        ("How much does paid support for Heron cost?", True),
        ("How much memory does a Plover cluster use?", False),
    ],
)
def test_passages_that_are_only_on_the_subject_are_not_passed_off_as_an_answer(desk, docs, question, direct):
    export = desk.run(question, docs=docs, adversary=False)
    assert export["report_tree"]["direct"] == direct
    assert ("No direct answer was found" in export["report"]) != direct


def test_a_claim_on_another_subject_has_no_evidence(desk, docs):
    assert desk.run("Glaciers in the Andes are melting faster every year.", docs=docs)["status"] == "no_evidence"


def test_a_dotted_name_ends_no_sentence():
    text = "Use typing.TypedDict for this. It has fixed keys."
    assert [text[start:end] for start, end in sentences(text)] == [
        "Use typing.TypedDict for this.",
        "It has fixed keys.",
    ]
