"""What a recipe's further steps add to a report: calculations, papers, deals, places in a codebase, and so on."""

from collections.abc import Iterable
from typing import Literal

from nightdesk.domain.base import Frozen
from nightdesk.domain.calculations import Calculation
from nightdesk.domain.cells import Line
from nightdesk.domain.claim import Evidence
from nightdesk.domain.deals import Deal
from nightdesk.domain.memory import Recalled
from nightdesk.domain.papers import Paper
from nightdesk.domain.profile import Fit

Stage = Literal["overview", "foundations", "further", "retracted"]  # in the order of reading


class Reading(Frozen):
    paper: Paper
    stage: Stage
    source_id: str = ""  # empty where nothing of it could be read
    cited_by: int = 0  # of the other papers that were met
    critics: tuple[Evidence, ...] = ()  # each in a paper that cites it


class Application(Frozen):
    """What a finding means for the user's code."""

    claim: str
    places: tuple[Evidence, ...] = ()
    is_gap: bool = False
    note: str = ""
    experiment: str = ""


class Idea(Frozen):
    """A model's words. They reach a report only as sentences that have been checked."""

    title: str
    idea: str
    premises: tuple[str, ...]  # claims
    why_now: tuple[str, ...]
    pre_mortem: str
    test: str
    difficulty: Literal["low", "medium", "high"]
    private: bool  # whether its author had seen anything private


class Annex(Frozen):
    calculations: tuple[Calculation, ...] = ()
    readings: tuple[Reading, ...] = ()
    deals: tuple[Deal, ...] = ()
    applications: tuple[Application, ...] = ()
    lines: tuple[Line, ...] = ()  # of a survey
    recalled: tuple[Recalled, ...] = ()
    fits: tuple[Fit, ...] = ()
    ideas: tuple[Idea, ...] = ()
    method: tuple[str, ...] = ()
    shortfalls: tuple[str, ...] = ()

    @property
    def evidence(self) -> list[Evidence]:
        return [
            *(entry for calculation in self.calculations for entry in calculation.evidence),
            *(entry for reading in self.readings for entry in reading.critics),
            *(mention.evidence for deal in self.deals for mention in (*deal.mentions, *deal.disputed)),
            *(entry for application in self.applications for entry in application.places),
        ]

    @property
    def source_ids(self) -> list[str]:
        named = (*(r.source_id for r in self.readings), *(c.source_id for c in self.calculations))
        named += tuple(source for line in self.lines for source in line.sources)
        return list(dict.fromkeys(filter(None, (*named, *(entry.source_id for entry in self.evidence)))))


def gathered(parts: Iterable[Annex]) -> Annex:
    parts = list(parts)
    return Annex(**{name: tuple(item for part in parts for item in getattr(part, name)) for name in Annex.model_fields})
