"""A report against what a suite expects of it. All by code, and none of it by the checker that is being measured."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nightdesk.domain.claim import Check, Claim, Evidence
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.experiment import Tally
from nightdesk.domain.figures import figures, invention
from nightdesk.domain.patterns import pattern
from nightdesk.domain.qualifiers import NEGATION
from nightdesk.domain.recipe import Tag
from nightdesk.domain.report import Placed, Report
from nightdesk.domain.run import Status
from nightdesk.domain.suite import Case, Expected, amounts
from nightdesk.domain.words import UNSPACED, count_words, coverage, plain, sentences, stems, without_digits

Values = dict[str, float | None]

_TOP = 5  # quotes
_WHOLE_SENTENCE = 8  # words
_BEARS_ON = 2  # key words that a quote shares with the sentence that cites it
_CLAUSE_END = pattern(r"[;:]|, | (?:but|although|whereas|while|because) ")


class Metric(NamedTuple):
    title: str
    better: int  # 1 if more is, -1 if less is, 0 if neither
    is_share: bool = True  # from 0 to 1; only these are measures of quality


METRICS = {
    "factual_accuracy": Metric("Factual accuracy", 1),
    "numeric_accuracy": Metric("Numeric accuracy", 1),
    "evidence_recall": Metric("Evidence recall", 1),
    "evidence_drawn": Metric("Gold among all claims drawn", 1),
    "gold_in_first_five": Metric("Gold in the first five quotes", 1),
    "citation_support": Metric("Citation support", 1),
    "unsupported_rate": Metric("Unsupported sentences", -1),
    "draft_unsupported_rate": Metric("Unsupported in the first draft", -1),
    "coverage": Metric("Coverage", 1),
    "answered": Metric("Answerable, and answered", 1),
    "abstained": Metric("Unanswerable, and said so", 1),
    "rubric": Metric("Rubric (model-graded)", 1),
    "failed": Metric("Failed runs", -1),
    "gold_rank": Metric("Rank of the first gold quote", -1, is_share=False),
    "quoted_characters": Metric("Quoted characters", 0, is_share=False),
    "tokens": Metric("Tokens", -1, is_share=False),
    "cost_usd": Metric("Cost (USD)", -1, is_share=False),
    "seconds": Metric("Working time (s)", -1, is_share=False),
}


def _share(passed: Iterable[object]) -> float | None:
    marks = [bool(mark) for mark in passed]
    return sum(marks) / len(marks) if marks else None


def _has_phrase(text: str, phrase: str) -> bool:
    gap = "" if re.search(f"[{UNSPACED}]", phrase) else " "
    return f"{gap}{plain(phrase)}{gap}" in f" {plain(text)} "


def mentions(text: str, words: str) -> bool:
    """Word for word, or with all the key words and figures in any order."""
    has_figures = figures(words) <= figures(text, every=True)
    return has_figures and (_has_phrase(text, words) or (bool(stems(words)) and stems(words) <= stems(text)))


def states(text: str, fact: str) -> bool:
    """Whether one sentence of `text` mentions it, and the clauses that do so are denied only if the fact is."""

    def agrees(sentence: str) -> bool:
        parts = _CLAUSE_END.split(sentence)
        clauses = [part for part in parts if mentions(part, fact)] or [p for p in parts if stems(p) & stems(fact)]
        return bool(NEGATION.search(" ".join(clauses))) == bool(NEGATION.search(fact))

    return any(mentions(text[a:b], fact) and agrees(text[a:b]) for a, b in sentences(text))


def _is_near(found: str, wanted: str, tolerance: float) -> bool:
    if found.count(".") > 1 or wanted.count(".") > 1:
        return found == wanted
    return abs(float(found) - float(wanted)) <= tolerance * float(wanted) * (1 + 1e-9)


def gives(text: str, expected: Expected) -> bool:
    """Whether one sentence of `text` has the figure's words, and an amount near enough to it in the same unit."""
    (wanted,) = amounts(expected.value)
    is_year = not wanted.unit and re.fullmatch(r"(19|20)\d\d", expected.value)
    words, labels = stems(f"{without_digits(expected.value)} {expected.about}"), figures(expected.about)
    return any(
        found.unit == wanted.unit and _is_near(found.value, wanted.value, 0 if is_year else expected.tolerance)
        for a, b in sentences(text)
        if words <= stems(text[a:b])
        for found in amounts(text[a:b])
        if found not in labels
    )


def _has_from_a_word(text: str, phrase: str) -> bool:
    """Its last word may go on, as a plural does, but not its last number."""
    letters = plain(phrase).replace(" ", "")
    start = "" if re.match(f"[{UNSPACED}]", letters) else rf"(?<![^\W{UNSPACED}])"
    end = r"(?!\d)" * letters[-1:].isdigit()
    return bool(re.search(start + " ?".join(map(re.escape, letters)) + end, plain(text)))


def quotes(quote: str, passage: str) -> bool:
    """Whether `quote` covers half of the passage, or one of its sentences whole.

    They may differ only in where they start and end: a sentence with another figure in its middle is another sentence.
    """
    if count_words(passage) < _WHOLE_SENTENCE:
        return _has_from_a_word(quote, passage)
    said, gold = (plain(text).replace(" ", "") for text in (quote, passage))
    half = -(-len(gold) // 2)
    overlaps = any(said.endswith(gold[:n]) or said.startswith(gold[-n:]) for n in range(half, len(gold)))
    if overlaps or gold in said or (len(said) >= half and said in gold):
        return True
    parts = (passage[a:b] for a, b in sentences(passage))
    return any(count_words(part) >= _WHOLE_SENTENCE and _has_phrase(quote, part) for part in parts)


@dataclass(frozen=True)
class Outcome:
    """What a run came to."""

    status: Status
    report: Report | None = None
    dossier: Dossier = Dossier([], {})  # noqa: RUF009
    checks: Sequence[Check] = ()
    first_draft: Report | None = None
    drawn: Sequence[Claim] = ()

    @property
    def said(self) -> list[Placed]:
        """Not its headings and open questions, which repeat what was asked."""
        every = self.report.sentences() if self.report else ()
        return [placed for placed in every if placed.sentence.kind in ("finding", "quote", "analysis")]

    @property
    def quoted(self) -> list[Evidence]:
        """In reading order, each once."""
        return self.dossier.evidence(self.report.cited if self.report else ())

    @property
    def is_direct(self) -> bool:
        return bool(self.report and self.report.direct)


def _is_located(evidence: Evidence, dossier: Dossier) -> bool:
    return dossier.sources[evidence.source_id][1].text[evidence.start : evidence.end] == evidence.quote


def _citations(outcome: Outcome) -> Iterator[bool]:
    """A sentence is checked against all its quotes together, so one that adds nothing can ride along."""
    for placed in outcome.said:
        for name in placed.sentence.claims if placed.sentence.kind != "analysis" else ():
            least = min(_BEARS_ON, len(stems(placed.sentence.text)))
            yield any(
                _is_located(entry, outcome.dossier) and len(stems(placed.text) & stems(entry.quote)) >= least
                for entry in outcome.dossier.evidence([name])
            )


def _is_supported(placed: Placed, outcome: Outcome) -> bool:
    sentence, dossier = placed.sentence, outcome.dossier
    evidence = dossier.evidence(sentence.claims)
    if not evidence or not all(_is_located(entry, dossier) for entry in evidence):
        return False
    quoted = " ".join(entry.quote for entry in evidence)
    if sentence.kind == "quote":
        return plain(sentence.text) in plain(quoted)
    years = (str(day.year) for entry in evidence if (day := dossier.source(entry).published_at))
    invented = invention(sentence.text, " ".join([quoted, *years]), sentence.text)
    is_claim = any(dossier.by_id[name].text == sentence.text for name in sentence.claims if name in dossier.by_id)
    passed = any(c.kind == "grounding" and c.outcome == "passed" and c.text == placed.text for c in outcome.checks)
    return not invented and (is_claim or passed)


def _draft_failures(outcome: Outcome) -> Iterator[bool]:
    """A check that did not run is no pass."""
    draft = outcome.first_draft
    passed = {check.subject for check in outcome.checks if check.kind == "grounding" and check.outcome == "passed"}
    for placed in draft.sentences() if draft else ():
        if draft and placed.sentence.kind == "finding":
            yield f"{draft.id}/{placed.place}" not in passed


def _coverage(case: Case, texts: Sequence[str]) -> float | None:
    if case.topics:
        return _share(any(mentions(text, one) for text in texts for one in topic) for topic in case.topics)
    return None if case.unanswerable or not stems(case.question) else coverage(case.question, " ".join(texts))


def _has_gold(evidence: Iterable[Evidence], group: Sequence[str]) -> bool:
    return any(quotes(entry.quote, passage) for entry in evidence for passage in group)


def _any_states(texts: Iterable[str], group: Sequence[str]) -> bool:
    return any(states(text, one) for text in texts for one in group)


def measure(case: Case, outcome: Outcome) -> tuple[Values, list[str]]:
    """With what it missed. A run without a report has found nothing, and so scores zero for all that was expected."""
    texts, quoted = [placed.text for placed in outcome.said], outcome.quoted
    facts = {group: _any_states(texts, group) for group in case.facts}
    wrong = [group for group in case.wrong if _any_states(texts, group)]
    numbers = {expected: any(gives(text, expected) for text in texts) for expected in case.figures}
    gold = {group: _has_gold(quoted, group) for group in case.gold}
    drawn = [entry for claim in outcome.drawn for entry in claim.evidence]
    every = [passage for group in case.gold for passage in group]
    rank = next((n for n, entry in enumerate(quoted, 1) if _has_gold([entry], every)), None)
    said_no = outcome.status == "no_evidence" or bool(outcome.report and not outcome.is_direct)
    accuracy = _share([*facts.values(), *[False] * len(wrong)])
    values: Values = {
        "factual_accuracy": 1.0 if accuracy is None and case.wrong and (texts or said_no) else accuracy,
        "numeric_accuracy": _share(numbers.values()),
        "evidence_recall": _share(gold.values()),
        "evidence_drawn": _share(_has_gold(drawn, group) for group in case.gold),
        "gold_in_first_five": float(bool(rank and rank <= _TOP)) if case.gold else None,
        "citation_support": _share(_citations(outcome)),
        "unsupported_rate": _share(
            not _is_supported(placed, outcome) for placed in outcome.said if placed.sentence.kind != "analysis"
        ),
        "draft_unsupported_rate": _share(_draft_failures(outcome)),
        "coverage": _coverage(case, texts),
        "answered": None if case.unanswerable else float(outcome.is_direct),
        "abstained": float(said_no) if case.unanswerable else None,
        "failed": float(outcome.status == "failed"),
        "gold_rank": rank,
        "quoted_characters": None if case.unanswerable else sum(len(entry.quote) for entry in quoted),
    }
    missed = [
        *(f"the fact “{group[0]}”" for group, found in facts.items() if not found),
        *(f"the figure {expected.value}" for expected, found in numbers.items() if not found),
        *(f"the passage “{group[0][:60]}{'…' * (len(group[0]) > 60)}”" for group, found in gold.items() if not found),
        *(f"that “{group[0]}” is false" for group in wrong),
        *["that there is no answer"] * (case.unanswerable and outcome.is_direct),
        *["a direct answer"] * (not case.unanswerable and said_no and bool(outcome.report)),
    ]
    return values, missed


def tallies(case: Case, outcome: Outcome) -> Mapping[Tag, Tally]:
    """Right if it states a fact, gives a figure or quotes gold; wrong if it states what is; otherwise unjudged."""
    found: dict[Tag, Tally] = {}
    for name in outcome.report.cited if outcome.report else ():
        claim, appraisal = outcome.dossier.by_id[name], outcome.dossier.appraisals[name]
        if appraisal.probability is None:
            continue
        is_wrong = any(_any_states([claim.text], group) for group in case.wrong)
        is_right = (
            any(_any_states([claim.text], group) for group in case.facts)
            or any(gives(claim.text, expected) for expected in case.figures)
            or any(_has_gold(claim.evidence, group) for group in case.gold)
        )
        old = found.get(appraisal.tag, Tally(probability=appraisal.probability))
        found[appraisal.tag] = Tally(
            probability=old.probability,
            claims=old.claims + 1,
            right=old.right + (is_right and not is_wrong),
            wrong=old.wrong + is_wrong,
        )
    return found
