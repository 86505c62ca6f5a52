"""What the critics are given: the sentences of a report or a manuscript, and all that is known of their evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple
from urllib.parse import urlsplit

from nightdesk.domain.appraisal import Appraisal
from nightdesk.domain.claim import Check, Outcome
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.manuscript import Manuscript
from nightdesk.domain.origins import Rating, rate_address
from nightdesk.domain.recipe import Critic
from nightdesk.domain.report import Report


class Line(NamedTuple):
    place: str
    text: str
    kind: str
    appraisals: tuple[Appraisal, ...]  # of the claims that it rests on
    cited: tuple[tuple[str, Rating], ...]  # address and rating

    @property
    def is_own(self) -> bool:
        """The writer's words, as opposed to a source's."""
        return self.kind != "quote"


@dataclass(frozen=True)
class Submission:
    id: str
    question: str
    lines: list[Line]
    dossier: Dossier
    counter_searches: int | None  # None for someone else's work, whose searches we can't see
    today: date

    def check(
        self, critic: Critic, topic: str, outcome: Outcome, reason: str, line: Line | None = None, by: str = "code"
    ) -> Check:
        subject = f"{self.id}/{line.place}" if line else self.id
        text = line.text if line else ""
        name = f"{critic}/{by}/{subject}/{topic}"
        return Check(
            id=name, kind=critic, subject=subject, outcome=outcome, by=by, topic=topic, reason=reason, text=text
        )


def report_lines(report: Report, dossier: Dossier) -> list[Line]:
    lines = []
    for placed in report.sentences():
        sentence = placed.sentence
        if sentence.claims:
            appraisals = tuple(dossier.appraisals[name] for name in sentence.claims)
            ids = dict.fromkeys(entry.source_id for appraisal in appraisals for entry in appraisal.support)
            cited = tuple((dossier.sources[name][0].url, dossier.ratings[name]) for name in ids)
            lines.append(Line(placed.place, placed.text, sentence.kind, appraisals, cited))
    return lines


def _is_address(url: str) -> bool:
    """Drafts hold placeholders too, such as "https://[your-domain]/"."""
    try:
        return bool(urlsplit(url).scheme)
    except ValueError:
        return False


def manuscript_lines(manuscript: Manuscript, dossier: Dossier) -> list[Line]:
    """A source that has been read is rated by its content, and any other by its address."""
    read: Mapping[str, Rating] = {dossier.sources[name][0].url: rating for name, rating in dossier.ratings.items()}
    lines = []
    for place, statement in manuscript.statements():
        if statement.is_claim:
            urls: Sequence[str] = [citation.url for citation in statement.citations if _is_address(citation.url)]
            cited = tuple((url, read.get(url) or rate_address(url, manuscript.title)) for url in urls)
            appraisals = (dossier.appraisals[place],) if place in dossier.appraisals else ()
            lines.append(Line(place, statement.text, "finding", appraisals, cited))
    return lines
