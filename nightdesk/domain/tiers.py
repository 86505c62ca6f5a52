"""What kind of source a page is, and how near it stands to the facts. From its address and what it says of itself."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal
from urllib.parse import urlsplit

from nightdesk.domain.patterns import pattern
from nightdesk.domain.source import Snapshot
from nightdesk.domain.words import stems, words

SourceKind = Literal["peer-reviewed", "preprint", "repository", "filing", "blog", "forum", "local document", "unknown"]
SourceTier = Literal["primary", "secondary", "news", "vendor"]
TIER_NAMES: dict[SourceTier, str] = {
    "primary": "Primary",
    "secondary": "Independent secondary",
    "news": "Aggregator or news",
    "vendor": "Vendor",
}


def _hosts(names: str) -> re.Pattern[str]:
    return pattern(rf"(?:^|\.)(?:{'|'.join(map(re.escape, names.split()))})$")


_KINDS: dict[SourceKind, re.Pattern[str]] = {
    "preprint": _hosts("arxiv.org ar5iv.org biorxiv.org medrxiv.org chemrxiv.org ssrn.com researchsquare.com osf.io"),
    "peer-reviewed": _hosts("pubmed.ncbi.nlm.nih.gov pmc.ncbi.nlm.nih.gov aclanthology.org proceedings.mlr.press"),
    "repository": _hosts("github.com gitlab.com codeberg.org bitbucket.org"),
    "filing": _hosts("sec.gov company-information.service.gov.uk"),
    "forum": _hosts("reddit.com news.ycombinator.com stackoverflow.com stackexchange.com quora.com lobste.rs x.com"),
    "blog": _hosts("medium.com substack.com dev.to blogspot.com wordpress.com github.io"),
}
_OFFICIAL = pattern(
    r"\.(?:gov|mil|int|(?:gov|gouv|go|gc)\.\w\w)$|"
    + _hosts("europa.eu un.org worldbank.org imf.org oecd.org ietf.org rfc-editor.org w3.org iso.org").pattern
)
_WIRES = _hosts("prnewswire.com businesswire.com globenewswire.com prweb.com accesswire.com einpresswire.com")
_NEWS = _hosts(
    "wikipedia.org msn.com yahoo.com news.google.com reuters.com apnews.com ap.org "
    "bbc.com bbc.co.uk cnn.com cnbc.com "
    "nytimes.com wsj.com ft.com bloomberg.com theguardian.com forbes.com techcrunch.com theverge.com statista.com"
)
_RELEASE = pattern(r"(?i:PR ?Newswire|Business ?Wire|Globe ?Newswire|for immediate release|^\W*press release\b)")
_ANNOUNCES = pattern(r"(?<!overnment )(?<!inister )(?<!ouncil )(?<!olice )\btoday announced\b")
_SELLS = pattern(
    r"\b(?:start (?:a |your )?free trial|contact sales|(?:book|request|get) a demo"
    r"|our (?:customers|platform|product))\b",
    re.IGNORECASE,
)
_BOAST = pattern(
    r"\b(?:fast\w*|slow\w*|quick\w*|best|better|lead(?:er|ing)|outperform\w*|superior|cheape\w+|most|unmatched"
    r"|latency|throughput|speed\w*|accura\w+|uptime|reliab\w+|efficien\w+|sav(?:es?|ings?)|boost\w*|cuts?|reduc\w+"
    r"|improv\w+)\b|\d ?[x×]",
    re.IGNORECASE,
)
_OWN_TERMS = pattern(
    r"\b(?:pric\w+|costs?|plans?|fees?|free|per (?:month|year|user|seat)|a month|licen[sc]\w+|terms|supports?"
    r"|includes?|offers?|provides?|requires?|available|limits?|API|version|runs)\b",
    re.IGNORECASE,
)
_OPENING = 1500  # characters, in which a press release gives itself away


def is_boast(text: str) -> bool:
    """On its performance or superiority, a vendor is only making a claim."""
    return bool(_BOAST.search(text))


def states_terms(text: str) -> bool:
    """On its prices, terms and documented features, a vendor is the primary source."""
    return bool(_OWN_TERMS.search(text)) and not is_boast(text)


def is_release(url: str, snapshot: Snapshot | None) -> bool:
    opening = f"{snapshot.title}\n{snapshot.text[:_OPENING]}" if snapshot else ""
    host = urlsplit(url).hostname or ""
    return bool(
        _WIRES.search(host) or _RELEASE.search(opening) or (_ANNOUNCES.search(opening) and not _NEWS.search(host))
    )


def speaks_of_itself(publisher: str, text: str) -> bool:
    """Whether acme.com is writing about Acme."""
    said = [word.lower().removesuffix("'s").removesuffix("’s") for word in words(text) if not word.islower()]
    return publisher.split(".")[0] in {*said, *map("".join, pairwise(said))} and publisher[0].isalpha()


def is_about_its_project(url: str, text: str) -> bool:
    """Anyone can write a README, so a repository is primary only on itself."""
    project = [*urlsplit(url).path.split("/"), "", ""][2]
    return bool(stems(project) & stems(text))


def kind_of(url: str, snapshot: Snapshot | None) -> SourceKind:
    parts = urlsplit(url)
    host, genre = parts.hostname or "", snapshot.genre if snapshot else ""
    if parts.scheme == "file":
        return "local document"
    if genre == "filing":
        return "filing"
    if kind := next((kind for kind, hosts in _KINDS.items() if hosts.search(host)), None):
        return "forum" if kind == "repository" and re.search("/(?:issues|discussions|pull)/", parts.path) else kind
    if genre in ("journal", "preprint"):
        return "peer-reviewed" if genre == "journal" else "preprint"
    if genre == "forum" or re.match(r"(?:forums?|discuss|community)\.", host):
        return "forum"
    return "blog" if genre == "blog" or re.search(r"^blogs?\.|/blogs?/", host + parts.path) else "unknown"


@lru_cache(maxsize=256)  # the gates ask of every source again and again
def _sells(text: str) -> bool:
    return bool(_SELLS.search(text))


def tier_of(url: str, publisher: str, snapshot: Snapshot | None, question: str) -> SourceTier:
    """Without a snapshot, from the address alone. What gives no sign of itself is taken as secondary."""
    kind, host = kind_of(url, snapshot), urlsplit(url).hostname or ""
    if kind in ("peer-reviewed", "preprint", "repository", "filing") or _OFFICIAL.search(host):
        return "primary"
    if is_release(url, snapshot):
        return "vendor"
    if kind == "local document":  # a standard or a decision record gives its status, and a paper its journal
        return "primary" if snapshot and (snapshot.standing or snapshot.genre == "journal") else "secondary"
    if _NEWS.search(host) or (snapshot and snapshot.genre == "news"):
        return "news"
    if kind != "forum" and speaks_of_itself(publisher, question):
        return "primary" if publisher.endswith(".org") else "vendor"
    return "vendor" if kind != "forum" and snapshot and _sells(snapshot.text) else "secondary"
