"""Funding rounds and layoffs: read from sentences and filings, and checked against each other."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Literal

from nightdesk.domain import instruments
from nightdesk.domain.base import Frozen
from nightdesk.domain.calculations import Calculation, Input, source_of
from nightdesk.domain.claim import Claim, Evidence
from nightdesk.domain.groups import joined
from nightdesk.domain.origins import Rating, copies
from nightdesk.domain.patterns import pattern
from nightdesk.domain.quantities import PERCENT, YEAR, Quantity, money, quantities
from nightdesk.domain.recipe import Tag
from nightdesk.domain.source import Snapshot, Source
from nightdesk.domain.words import STOPWORDS, any_of, plain, sentences

Event = Literal["round", "layoff"]
PEOPLE = "people"

_WORD = r"(?:[a-z]|\d{1,3})?[A-Z][\w&'’-]*(?:\.\w+)?"
_NAME = rf"(?P<company>{_WORD}(?: (?:& |of )?{_WORD}){{0,4}}?)(?:,? (?:Inc|Corp|Ltd|LLC|GmbH)\.?)?"
_ASIDE = r"(?: \([^)]{1,60}\))?(?:, (?:an?|the|which|whose|based|founded|launched|maker|one)\b.{3,200}?,)?"
_SAYS = r"(?i:(?: (?:has|have|just|today|now|is|said|says|announced|announces|confirmed|that|it|on \w+day)){0,6})"
_ABOUT = r"(?i:(?:an?|its|about|around|roughly|nearly|approximately|over|more than|another|an additional|some) ){0,2}"
_STATES: dict[Event, re.Pattern[str]] = {
    "round": pattern(
        rf"\b{_NAME}{_ASIDE}{_SAYS} (?i:rais(?:ed|es)|secure[sd]|close[sd]|land(?:s|ed)|announce[sd]|nabs|bags"
        rf"|received|complete[sd]) {_ABOUT}"
    ),
    "layoff": pattern(
        rf"\b{_NAME}{_ASIDE}{_SAYS} (?i:(?:will |(?:plans )?to )?"
        rf"(?:(?:laid|lays?|laying) off|cut(?:s|ting)?|eliminat\w+|let go)) {_ABOUT}"
    ),
}
# After a verb other than "raise", which could be said of a purchase, a fund or a quarter's sales.
_A_ROUND = pattern(
    r"(?: in| of)?(?: [\w-]+){0,3}? (?:round|series [a-k]|seed|funding|financing|investment (?:from|led by))\b", re.I
)
_NOT_A_ROUND = pattern(
    r"^ (?:valuation|total|overall|Fund)\b|\b(?<!to )funds?\b"
    r"|\b(?i:to date|so far|in total|since|across|campaign|donations|charity|in (?:revenue|sales))\b"
)
_RUNNING_TOTAL = any_of("to date|so far|in total|in all|since")
_STAFF = pattern(
    r"[\d.,]+k?(?: ?%| per ?cent)?(?: of)?(?: (?!for |of )[\w’'.-]+){0,3}? "
    r"(?:employees|workers|people|jobs|staff|staffers|roles|positions|workforce|headcount)\b",
    re.IGNORECASE,
)
_UNSETTLED = any_of("not|never|if|previously|earlier(?! this| today)|last year|years? ago")
_HEARSAY = any_of("reportedly|rumou?r\\w*|in talks|denied|denies")
_CLAUSE_END = pattern(r"[,;(]| [—–-] |\b(?:and|but|after|bringing|which|that|as|to (?!date))\b")
_BACKGROUND = pattern(r"\b(?:founded|launched|started|established)(?: \w+){0,3}? (?:in \d{4}|ago)", re.IGNORECASE)
_NOT_THE_SUBJECT = pattern(r"\b(?:by|of|from|with|than|like|for|to|in|at) $")
_MANY = pattern(r"\b(?:Start-?ups|Companies|Firms|Investors|Funds)$")
_LEAST_ROUND = 10_000  # less than this has lost its scale
_FILED_CUT = any_of(r"reduction in force|workforce reduction|reduc\w+ (?:of |in )?(?:its |our |the \S+ )?workforce")
_STAGE = pattern(r"\b(?:(?:pre-)?seed|Series [A-K])\b", re.IGNORECASE)
_INVESTORS = pattern(rf"\b(?:led by|from|including) (?P<names>(?:{_WORD}|a16z)(?:(?: |, | and | & ){_WORD}){{0,9}})")
_DESCRIBED = pattern(r".*\b(?:Start-?up|Company|Firm|Maker|Platform|\w+-[Bb]ased|\w+-[Bb]acked) ")
_FORMS = r"inc|corp|corporation|co|ltd|llc|gmbh|pbc|plc|holdings|technologies|labs"
_SAME_AMOUNT, _SAME_FILED = 0.05, 0.1  # a filing is exact where the press rounds
_SAME_TIME, _FILED_WITHIN = 120, 365  # days


class Mention(Frozen):
    event: Event
    company: str
    amount: float
    unit: str  # a currency's sign, PEOPLE or PERCENT
    day: date | None
    stage: str = ""
    investors: str = ""
    is_filing: bool = False
    evidence: Evidence


class Deal(Frozen):
    mentions: tuple[Mention, ...]  # the first gives its figure
    disputed: tuple[Mention, ...] = ()
    tag: Tag

    @property
    def lead(self) -> Mention:
        return self.mentions[0]

    @property
    def day(self) -> date | None:
        return min((mention.day for mention in self.mentions if mention.day), default=None)

    @property
    def is_counted(self) -> bool:
        return self.tag in ("Verified", "Likely") and self.day is not None

    def is_stated_by(self, claim: Claim) -> bool:
        """Whether it was drawn from one of these mentions, and gives that amount and no other."""
        said = {figure.value for figure in quantities(claim.text) if figure.unit != YEAR}
        return any(said == {m.amount} and any(map(m.evidence.overlaps, claim.evidence)) for m in self.mentions)


def name_of(company: str) -> str:
    """As it is compared."""
    return re.sub(rf"(?: (?:{_FORMS}))+$", "", plain(company))


def _rest_of_clause(said: str, figure: Quantity) -> str:
    return _CLAUSE_END.split(said[figure.end :], maxsplit=1)[0]


def _amount(event: Event, said: str, at: int) -> Quantity | None:
    figure = next(quantities(said, at), None)
    if not figure or figure.start != at:
        return None
    if event == "layoff":
        unit = PERCENT if figure.unit == PERCENT else PEOPLE
        return figure._replace(unit=unit) if _STAFF.match(said, at) and figure.unit != "s" else None
    is_funding = re.search(r"\brais\w+(?: \w+){0,3} $", said[:at], re.IGNORECASE) or _A_ROUND.match(said, figure.end)
    is_other = _NOT_A_ROUND.search(_rest_of_clause(said, figure)) or _RUNNING_TOTAL.search(said[:at])
    return figure if figure.is_money and figure.value >= _LEAST_ROUND and is_funding and not is_other else None


def _is_news(said: str, figure: Quantity, day: date | None) -> bool:
    """As opposed to a rumour, or an older event that is recalled."""
    about = _BACKGROUND.sub("", said[: figure.end] + _rest_of_clause(said, figure))
    years = [f.value for f in quantities(about) if f.unit == YEAR]
    return not (_UNSETTLED.search(about) or _HEARSAY.search(said) or (day and years and day.year not in years))


def _company(said: str, found: re.Match[str]) -> str:
    words = _DESCRIBED.sub("", found["company"]).split()
    is_subject = not _NOT_THE_SUBJECT.search(said[: found.start()]) and not _MANY.search(found["company"])
    return " ".join(words[words[0].lower() in STOPWORDS :]) if is_subject else ""


def _in_press(source: Source, said: str, evidence: Evidence) -> Iterator[Mention]:
    for event, signs in _STATES.items():
        for found in signs.finditer(said):
            company, figure = _company(said, found), _amount(event, said, found.end())
            if company and figure and _is_news(said, figure, source.published_at):
                stage, investors = _STAGE.search(said, found.start()), _INVESTORS.search(said, figure.end)
                yield Mention(
                    event=event,
                    company=company,
                    amount=figure.value,
                    unit=figure.unit,
                    day=source.published_at,
                    stage=stage[0].title() if stage and event == "round" else "",
                    investors=investors["names"] if investors and event == "round" else "",
                    evidence=evidence,
                )


def _in_filing(source: Source, said: str, evidence: Evidence) -> Iterator[Mention]:
    """A fund's Form D is for the money that it will invest, not for a company's round."""
    fields = dict(part.split(": ", 1) for part in said.split(" | ") if ": " in part)
    about = {"is_filing": True, "evidence": evidence, "day": source.published_at}
    if "Issuer" in fields and fields.get("Industry") != "Pooled Investment Fund":
        for sold in (f for f in quantities(fields.get("Total amount sold", "")) if f.value):
            yield Mention(event="round", company=fields["Issuer"], amount=sold.value, unit=sold.unit, **about)
    elif _FILED_CUT.search(said):
        for figure in filter(None, (_amount("layoff", said, f.start) for f in quantities(said) if f.unit != YEAR)):
            company = source.title.rpartition(": ")[0]
            yield Mention(event="layoff", company=company, amount=figure.value, unit=figure.unit, **about)


def mentions_in(source: Source, snapshot: Snapshot, *, is_filing: bool) -> Iterator[Mention]:
    headings = [(block.start, block.end) for block in snapshot.blocks if block.kind == "heading"]
    for start, end in (*snapshot.passages(), *headings):
        text = snapshot.text[start:end]
        for a, b in [(0, len(text))] if text.startswith("Issuer: ") else sentences(text):
            evidence = Evidence(source_id=source.id, start=start + a, end=start + b, quote=text[a:b])
            if any(map(str.isdigit, text[a:b])):
                yield from (_in_filing if is_filing else _in_press)(source, text[a:b], evidence)


def _is_near(a: Mention, b: Mention, days: int) -> bool:
    is_alike = (a.event, name_of(a.company), a.unit) == (b.event, name_of(b.company), b.unit)
    is_other_stage = a.stage and b.stage and a.stage != b.stage
    return is_alike and not is_other_stage and not (a.day and b.day and abs((a.day - b.day).days) > days)


def _is_same(a: Mention, b: Mention) -> bool:
    days, leeway = (_FILED_WITHIN, _SAME_FILED) if a.is_filing or b.is_filing else (_SAME_TIME, _SAME_AMOUNT)
    return _is_near(a, b, days) and abs(a.amount - b.amount) <= leeway * max(a.amount, b.amount)


def _disputes(group: Sequence[Mention], other: Sequence[Mention]) -> bool:
    """Another figure for what is plainly the same event."""
    stages = [{mention.stage for mention in mentions} - {""} for mentions in (group, other)]
    told = {mention.evidence.source_id for mention in group}
    # A source that gives both figures is telling of two things.
    if (all(stages) and stages[0] != stages[1]) or any(mention.evidence.source_id in told for mention in other):
        return False
    return any(_is_near(a, b, _SAME_TIME) and ((a.day and b.day) or all(stages)) for a in group for b in other)


def _tag(group: Sequence[Mention], ratings: Mapping[str, Rating]) -> Tag:
    press = [mention.evidence for mention in group if not mention.is_filing]
    origins = [ratings[entry.source_id].origin for entry in press]
    origin = joined(
        (origins[int(a)], origins[int(b)]) for a, b in copies({str(n): e.quote for n, e in enumerate(press)})
    )
    # A company that says it twice, on its site and on a wire, has said it once.
    voices = {
        "" if ratings[e.source_id].tier == "vendor" else origin(name) for e, name in zip(press, origins, strict=True)
    }
    return "Verified" if 0 < len(press) < len(group) else "Likely" if len(voices) > 1 else "Speculative"


def _latest_filed(mentions: Sequence[Mention]) -> list[Mention]:
    """An amendment replaces the filing for the same offering."""

    def offering(mention: Mention) -> object:
        first_sale = re.search(r"Date of first sale: \S+", mention.evidence.quote)
        return (name_of(mention.company), first_sale[0]) if mention.is_filing and first_sale else mention

    return list({offering(m): m for m in sorted(mentions, key=lambda m: m.day or date.min)}.values())


def reconciled(mentions: Sequence[Mention], ratings: Mapping[str, Rating]) -> list[Deal]:
    """Newest first. A filing plus press is Verified, and two independent reports are Likely."""
    groups: list[list[Mention]] = []
    for mention in sorted(_latest_filed(mentions), key=lambda m: (m.is_filing, not m.stage, not m.investors)):
        if group := next((group for group in groups if _is_same(group[0], mention)), None):
            group += [mention] * all(m.evidence.source_id != mention.evidence.source_id for m in group)
        else:
            groups.append([mention])
    groups.sort(key=lambda group: (_tag(group, ratings) != "Verified", -len(group)))
    deals = []
    while groups:
        group, *rest = groups
        # Two events that are each borne out by a filing are two.
        rivals = [other for other in rest if _disputes(group, other) and _tag(other, ratings) != "Verified"]
        rivals = [other for other in rivals if not (group[-1].is_filing and other[0].is_filing)]
        groups, tag = [other for other in rest if other not in rivals], _tag(group, ratings)
        disputed = [other[0] for other in rivals]
        deals.append(Deal(mentions=group, disputed=disputed, tag="Contested" if rivals and tag != "Verified" else tag))
    return sorted(deals, key=lambda deal: (deal.day or date.min, deal.lead.company), reverse=True)


def totals(deals: Iterable[Deal]) -> Iterator[Calculation]:
    """For each currency, and for jobs, of the deals that count."""
    counted = [deal.lead for deal in deals if deal.is_counted and deal.lead.unit != PERCENT]
    for unit in dict.fromkeys(mention.unit for mention in counted):
        inputs = [Input(name=m.company, value=m.amount, evidence=m.evidence) for m in counted if m.unit == unit]
        value, noun = instruments.total([entry.value for entry in inputs]), "layoff" if unit == PEOPLE else "round"
        amount = f"{value:,.0f} jobs" if unit == PEOPLE else money(value, unit)
        yield Calculation(
            method="total",
            outcome="passed",
            summary=f"{amount} in {len(inputs)} corroborated {noun}{'s' * (len(inputs) != 1)}.",
            inputs=inputs,
            code=source_of(instruments.total),
            result={"total": value, "unit": unit},
        )
