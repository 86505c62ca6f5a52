"""Hold our own words to their quotes: nothing invented, and then the checker at its strictest."""

from collections.abc import Sequence
from dataclasses import dataclass

from nightdesk.checks.selection import Text
from nightdesk.checks.support import LONGEST_SENTENCE, Checker
from nightdesk.domain.claim import Evidence, Outcome
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.figures import invention, new_name
from nightdesk.domain.source import Source
from nightdesk.domain.words import is_english, keywords, stems


@dataclass(frozen=True)
class Ruling:
    outcome: Outcome
    by: str = "code"
    reason: str = ""
    score: float | None = None
    topic: str = ""  # on a failure, what the checker found instead of support


TOO_LONG = Ruling("failed", reason="is too long to check")


@dataclass(frozen=True)
class Grounding:
    checker: Checker
    question: str
    own_words: str = ""

    def judge(
        self, key: str, text: str, evidence: Sequence[Evidence], dossier: Dossier, subject: Sequence[str] = ()
    ) -> Ruling:
        """`subject` is the row and column of a table's cell."""
        if len(text) > LONGEST_SENTENCE:
            return TOO_LONG
        reason = invention(text, citable(evidence, dossier), self.labels(evidence, dossier))
        if reason := reason or self.new_name(text, evidence, dossier):
            return Ruling("failed", reason=reason)
        texts = [Text(entry.quote, setting(dossier.context(entry), dossier.source(entry))) for entry in evidence]
        for n, wording in enumerate(wordings(text, subject)):
            found = self.checker.assess(f"{key}.{n}", wording, texts, subject=self.question, strict=True)
            if found.support == "supported":
                return Ruling("passed", found.by, score=round(found.score, 3))
            if n and found.support == "contradicted":  # by its row, which the last wording would play down
                break
        return Ruling(
            "failed" if found.ran else "not_run", found.by, found.reason, round(found.score, 3), found.support
        )

    def new_name(self, text: str, evidence: Sequence[Evidence], dossier: Dossier, also: str = "") -> str | None:
        if not is_english(text):  # other languages capitalise differently, or spell names their own way
            return None
        sources = [dossier.sources[name] for name in {entry.source_id for entry in evidence}]
        known = stems(f"{self.question} {also}").union(
            *(stems(s.title) | stems(snapshot.text) for s, snapshot in sources)
        )
        return new_name(text, known, self.checker.is_word)

    def labels(self, evidence: Sequence[Evidence], dossier: Dossier) -> str:
        return "\n".join([self.question, *map(dossier.context, evidence)])


def citable(evidence: Sequence[Evidence], dossier: Dossier) -> str:
    """Where a sentence's figures may come from: its quotes, and the years of their sources."""
    years = [str(published.year) for entry in evidence if (published := dossier.source(entry).published_at)]
    return "\n".join([*(entry.quote for entry in evidence), *years])


def wordings(text: str, subject: Sequence[str]) -> list[str]:
    """A bare value means nothing without its column. A cell that says what it is may stand under one of our own
    judgements, such as "Main cost", which no source entails."""
    if not subject:
        return [text]
    says_what_it_is = sum(word.isalpha() for word in keywords(text)) >= 4
    under_its_row = [f"{subject[0]}: {text}", f"{text} ({subject[0]})"]
    return [f"{', '.join(subject)}: {text}", *(under_its_row if says_what_it_is else [])]


def setting(context: str, source: Source) -> str:
    """A quote often leaves its subject to the title or the heading, and its year to the date."""
    return context.replace(" › ", ", ") + (f" ({source.published_at.year})" if source.published_at else "")
