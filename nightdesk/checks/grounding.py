"""Whether evidence supports a statement: code first, then the local entailment model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

from nightdesk.domain.claim import Evidence, Outcome
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.figures import invention, new_name
from nightdesk.domain.words import coverage, is_english, keywords, stems

Entailment = Callable[[Sequence[tuple[str, str]]], list[float]]

ENTAILED = 0.6
LONGEST_SENTENCE = 700  # characters; the model would read only the start of a longer statement
_LEAST_SHARED = 0.3  # of a statement's words; the model also "entails" some statements on other subjects


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    by: str = "code"
    reason: str = ""
    score: float | None = None


@dataclass(frozen=True)
class Checker:
    name: str
    entailment: Entailment
    is_word: Callable[[str], bool]
    question: str

    def judge(self, text: str, evidence: Sequence[Evidence], dossier: Dossier, subject: Sequence[str] = ()) -> Verdict:
        """`subject` is the row and column of a table's cell."""
        if not evidence:
            return Verdict("failed", reason="cites no claim")
        if len(text) > LONGEST_SENTENCE:
            return Verdict("failed", reason="is too long to check")
        if reason := invention(text, citable(evidence, dossier), self.labels(evidence, dossier)):
            return Verdict("failed", reason=reason)
        if reason := self.new_name(text, evidence, dossier):
            return Verdict("failed", reason=reason)
        if not (is_english(text) and all(is_english(entry.quote) for entry in evidence)):
            return Verdict("not_run", self.name, "is in a language that the checker doesn't know")
        premises = [_premise(entry, dossier) for entry in evidence]
        together = " ".join(premises)
        if coverage(text, together) < _LEAST_SHARED:
            return Verdict("failed", reason="has too little in common with its evidence")
        score = 0.0
        for pair in product(dict.fromkeys([together, *premises]), _hypotheses(text, subject)):
            if (score := max(score, self.entailment([pair])[0])) >= ENTAILED:
                return Verdict("passed", self.name, score=score)
        return Verdict("failed", self.name, "does not follow from its evidence", score)

    def new_name(self, text: str, evidence: Sequence[Evidence], dossier: Dossier) -> str | None:
        if not is_english(text):  # other languages capitalise differently, or spell names their own way
            return None
        sources = [dossier.sources[name] for name in {entry.source_id for entry in evidence}]
        known = stems(self.question).union(*(stems(s.title) | stems(snapshot.text) for s, snapshot in sources))
        return new_name(text, known, self.is_word)

    def labels(self, evidence: Sequence[Evidence], dossier: Dossier) -> str:
        return "\n".join([self.question, *map(dossier.context, evidence)])


def citable(evidence: Sequence[Evidence], dossier: Dossier) -> str:
    """Where a sentence's figures may come from: its quotes, and the years of their sources."""
    years = [str(published.year) for entry in evidence if (published := dossier.source(entry).published_at)]
    return "\n".join([*(entry.quote for entry in evidence), *years])


def _hypotheses(text: str, subject: Sequence[str]) -> list[str]:
    """A bare value means nothing without its column. A cell that says what it is may stand under one of our own
    judgements, such as "Main cost", which no source entails."""
    if not subject:
        return [text]
    says_what_it_is = sum(word.isalpha() for word in keywords(text)) >= 4
    return [f"{', '.join(subject)}: {text}", *([f"{subject[0]}: {text}"] if says_what_it_is else [])]


def _premise(evidence: Evidence, dossier: Dossier) -> str:
    """A quote often leaves its subject to the title or the heading."""
    published = dossier.source(evidence).published_at
    when = f" ({published.year})" if published else ""
    return f"{dossier.context(evidence).replace(' › ', ', ')}{when} states: {evidence.quote}"
