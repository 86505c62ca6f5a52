"""The pure rules."""

import pytest
from markdown_it import MarkdownIt

from nightdesk.analysts.aspects import split
from nightdesk.domain.claim import Claim, Proposal, repeats
from nightdesk.domain.figures import invention, names_another_version
from nightdesk.domain.plan import Assignment, without_repeats
from nightdesk.domain.quotes import locate
from nightdesk.domain.run import union_seconds
from nightdesk.domain.source import Passage
from nightdesk.reports.markup import inert

EVIDENCE = "Acme raised $18M in 2024, and its 1,200 staff cut latency by 15-20% on Python 3.10, a “real win”."


@pytest.mark.parametrize(
    "text",
    [
        "Acme raised $18 million.",
        "Acme has 1200 staff.",
        "Latency fell by 15 to 20 percent.",
        "Latency fell by up to twenty percent.",
        'They called it a "real win".',
        "There are two reasons, and Acme's isn't one.",
        "RFC 9110 applies.",
        "Of the two, the first has three main risks.",
        "A third option is to wait for the second half of 2024.",
    ],
)
def test_faithful_wording_is_no_invention(text):
    assert invention(text, EVIDENCE, "RFC 9110: HTTP") is None


@pytest.mark.parametrize(
    "text",
    [
        "Acme raised $18 billion.",
        "Acme raised €18M.",
        "Latency fell by 18%.",
        "Latency fell by ３０%.",
        "Latency fell by five percent.",
        "Latency fell 15x.",
        "Latency halved.",
        "It runs on Python 3.1.",
        "It has 9110 staff.",
        "It has thousands of staff.",
        "They called it 'a miracle'.",
        "They called it “a miracle",
        "See acme.example/report.",
        "See acme-reports.io.",
        'They called it "eal win".',
        "Nine clusters lost data.",
        "It took 15 days.",
        "It lost half its staff.",
        "Latency fell by a fifth.",
    ],
)
def test_anything_else_is(text):
    assert invention(text, EVIDENCE, "RFC 9110: HTTP")


@pytest.mark.parametrize(
    ("quote", "statement", "found"),
    [
        ("CUT LATENCY by 40%", "", "İt plans to cut latency by 40%."),
        ("It plans to cut latancy by 40 %", "", "İt plans to cut latency by 40%."),
        ("1", "The office cat is named Tom.", "The office cat is called Tom."),
        ("Revenue tripled last year.", "Revenue tripled.", None),
    ],
)
def test_code_finds_the_whole_sentence_wherever_the_model_points(quote, statement, found):
    texts = ["Nothing is here at all.", "The office cat is called Tom. İt plans to cut latency by 40%. That is all."]
    passages = [Passage(source_id="s", start=7, end=7 + len(t), text=t, context="", question=0, score=0) for t in texts]
    located = locate(Proposal(text=statement, quote=quote, passage=0), passages)
    assert (located and located[0].text[located[1][0] - 7 : located[1][1] - 7]) == found


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("In 2024 Acme raised $18M from several European growth investors.", True),
        ("Acme raised $19M from several European growth investors in 2024.", False),
        ("Acme never raised $18M from several European growth investors in 2024.", False),
        ("In 2024 Beta raised $18M from several European growth investors.", False),
    ],
)
def test_claims_that_differ_in_a_figure_a_negation_or_a_name_are_not_repeats(other, same):
    def claim(text):
        return Claim(
            id="", task="", specialist="", question="", text=text, evidence=(), support="supported", method="paraphrase"
        )

    assert repeats(claim("Acme raised $18M from several European growth investors in 2024."), claim(other)) == same


@pytest.mark.parametrize(
    ("question", "aspects"),
    [
        ("How fast is Heron, and what does it cost?", ["How fast is Heron?", "What does Heron cost?"]),
        ("What are the pros and cons of Heron?", ["What are the pros of Heron?", "What are the cons of Heron?"]),
        ("Heron vs Plover", ["Heron vs Plover?", "What is Heron?", "What is Plover?"]),
        ("What is the research and development budget of Acme?", None),
        ("Who chose Heron, and why?", None),
        ("Wie schnell ist Heron und was kostet es?", None),
    ],
)
def test_a_question_splits_into_aspects_that_stand_alone(question, aspects):
    assert split(question, 5) == (aspects or [question])


@pytest.mark.parametrize(
    ("text", "other"),
    [("Python 3.0 drops it.", True), ("Python 3.0 and Python 4.0.1", False), ("PEP 8 says so.", False)],
)
def test_a_passage_on_another_version_is_told_apart(text, other):
    assert names_another_version(text, "What did Python 4.0 remove?") == other


def test_a_task_that_repeats_another_is_dropped():
    asked = ["What does Heron cost?", "what does heron cost", "What does Plover cost?"]
    kept = without_repeats(Assignment(role="web_trends", questions=(question,)) for question in asked)
    assert [assignment.questions[0] for assignment in kept] == [asked[0], asked[2]]


def test_parallel_work_counts_once_and_gaps_not_at_all():
    assert union_seconds([(0, 10), (2, 5), (8, 12), (30_000, 30_003)]) == 15


@pytest.mark.parametrize(
    "text",
    [
        "# a *b* _c_ __init__ **kw",
        "1. [x](y) ![a b](c) <b>d</b> <a b=c>",
        "> `a` ``b \\ &amp; ~~c d~~",
        "- [^1] [a]: b",
    ],
)
def test_text_stays_text_in_markdown(text):
    (_, inline, _) = MarkdownIt().enable("strikethrough").parse(inert(text))
    assert {token.type for token in inline.children} <= {"text", "code_inline"}
    assert "".join(token.content for token in inline.children) == text
