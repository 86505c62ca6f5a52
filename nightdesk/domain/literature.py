"""The papers that a walk has met and who cites whom: which to follow, which to read, and in what order."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

from nightdesk.domain.annex import Reading, Stage
from nightdesk.domain.papers import Paper, merger
from nightdesk.domain.words import any_of, coverage, sentences, stems

_ON_TOPIC = 0.5  # of the topic's words
_FOUNDATIONAL = 2  # papers on the topic that must cite one which is not
_ANSWERS = any_of(
    r"comments? on|reply to|response to|rebuttal|critique|critical (?:re)?\w+ of|re-?analys[ie]s|revisited|reconsidered"
    r"|fail\w* to (?:replicate|reproduce)|failed replication|no evidence|myth|illusion|mirage"
)
_DISPUTES = any_of(
    r"(?:fail\w*|unable) to (?:replicate|reproduce|confirm|find)|(?:could|did|do|does) ?not (?:be )?"
    r"(?:replicate|reproduce|confirm|support|hold)\w*"
    r"|contrary to|contradict\w*|inconsistent with|flawed|overestimat\w+|overstat\w+"
    r"|calls? into question|casts? doubt|refute[sd]?|criticis[em]\w*|criticiz\w+|an artefact|an artifact"
)
_REVIEWS = any_of("survey|(?:systematic|literature|scoping|a) review|meta-analysis|overview|tutorial")


class Link(NamedTuple):
    citing: Paper
    cited: Paper
    contexts: tuple[str, ...] = ()


class Objection(NamedTuple):
    critic: Paper
    words: str  # its title, a sentence of its abstract, or one in which it cites
    contexts: tuple[str, ...]


@dataclass
class Literature:
    topic: str
    is_allowed: Callable[[Paper], bool]
    found: list[Paper]  # by searching, best first
    links: list[Link] = field(default_factory=list)
    described: list[Paper] = field(default_factory=list)

    def view(self) -> "View":
        merged = merger([*self.found, *self.described, *(paper for link in self.links for paper in link[:2])])
        links = [Link(merged(link.citing), merged(link.cited), link.contexts) for link in self.links]
        return View(self, list(map(merged, self.found)), [link for link in links if link.citing.url != link.cited.url])


@dataclass(frozen=True)
class View:
    """With each paper's records merged, so that its address names it."""

    of: Literature
    found: list[Paper]
    links: list[Link]

    def _coverage(self, paper: Paper) -> float:
        """A long topic is covered by three of its words."""
        share = coverage(self.of.topic, f"{paper.title} {paper.abstract}")
        return min(1.0, share * max(1, len(stems(self.of.topic)) / 6))

    def _is_on_topic(self, paper: Paper) -> bool:
        return self._coverage(paper) >= (_ON_TOPIC if len(stems(self.of.topic)) > 2 else 1)

    def cited_by(self) -> Counter[str]:
        pairs = {(link.citing.url, link.cited.url) for link in self.links if self._is_on_topic(link.citing)}
        return Counter(cited for _, cited in pairs)

    def best(self) -> list[Paper]:
        papers = {paper.url: paper for paper in (*self.found, *(paper for link in self.links for paper in link[:2]))}
        cited_by, ranks = self.cited_by(), {paper.url: n for n, paper in reversed(list(enumerate(self.found)))}

        def worth(paper: Paper) -> float:
            searched = 10 / (10 + ranks[paper.url]) if paper.url in ranks else 0
            fame = math.log10(1 + max(0, paper.citations or 0)) / 3
            fit = self._coverage(paper) + coverage(self.of.topic, paper.title)
            return fit + searched + fame + 0.4 * min(cited_by[paper.url], 3)

        fitting = (p for p in papers.values() if self._is_on_topic(p) or cited_by[p.url] >= _FOUNDATIONAL)
        return sorted(filter(self.of.is_allowed, fitting), key=lambda paper: (-worth(paper), paper.url))

    def objections(self, paper: Paper) -> Iterator[Objection]:
        """By their wording alone, so a reader has to judge them."""
        contexts: dict[str, list[str]] = defaultdict(list)
        citers = {link.citing.url: link.citing for link in self.links if link.cited.url == paper.url}
        for link in (link for link in self.links if link.cited.url == paper.url):
            contexts[link.citing.url] += link.contexts
        for citer in sorted(filter(self.of.is_allowed, citers.values()), key=lambda p: (-(p.citations or 0), p.url)):
            said = [citer.abstract[a:b] for a, b in sentences(citer.abstract)]
            # What a citer says elsewhere is about this paper only if the two share their subject.
            is_about = coverage(paper.title, f"{citer.title} {citer.abstract}") >= 0.4
            own = [*filter(_ANSWERS.search, [citer.title]), *filter(_DISPUTES.search, said)] if is_about else []
            if (words := [*filter(_DISPUTES.search, contexts[citer.url]), *own]) and not citer.retracted:
                yield Objection(citer, words[0], tuple(dict.fromkeys(contexts[citer.url])))

    def stage(self, paper: Paper, chosen: Sequence[Paper]) -> Stage:
        if paper.retracted:
            return "retracted"
        if paper.is_review or _REVIEWS.search(paper.title):
            return "overview"
        among = {other.url for other in chosen}
        return (
            "foundations" if any(k.cited.url == paper.url and k.citing.url in among for k in self.links) else "further"
        )


def in_order(readings: Sequence[Reading]) -> list[Reading]:
    """The newest overview first. After the overviews, oldest first, so that each comes after what it builds on."""

    def place(reading: Reading) -> tuple[int, int, int]:
        year = reading.paper.year or 9999
        return get_args(Stage).index(reading.stage), -year if reading.stage == "overview" else year, -reading.cited_by

    return sorted(readings, key=place)
