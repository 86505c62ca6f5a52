"""Recompute what a sentence states from the figures beside it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

from nightdesk.domain import calculations
from nightdesk.domain.calculations import Bound, Calculation, Input, Stated
from nightdesk.domain.operands import DOWN, UP, Pair, Place, amounts, pairs_near, prose_series, table_series
from nightdesk.domain.quantities import CURRENCIES, PERCENT, TIMES, Quantity
from nightdesk.domain.series import Series
from nightdesk.domain.source import Block, Snapshot
from nightdesk.domain.words import any_of, coverage, stems

_HEDGE = r"(?:(?:about|around|roughly|nearly|almost|some|approximately|more than|over|at least|less than|under|just) )*"
_LEADS = re.compile(
    rf"\b(?:({UP})|{DOWN})(?: (?:\w+ ){{0,3}}?(?:by|of)| \w+ly| rate was| was)? (?:an? )?{_HEDGE}$", re.I
)
_FOLLOWS = re.compile(
    r" (?:year-o\w+-year |annual )?"
    r"(?:(growth|increase|rise|jump|gain|higher)|drop|decline|fall|decrease|reduction|lower)\b",
    re.I,
)
_RANGE = re.compile(r"\d%? ?(?:[-–]|to) ?$|\bbetween \S+ and $")
_ANNUAL = any_of("CAGR|a year(?! ago| earlier| before)|per year|per annum|annually|each year|compound")
_PER_OTHER = any_of("(?:a|per|each) (?:month|week|day|quarter)|monthly|weekly|inflation|constant currency|real terms")
_COMPARES = re.compile(r" ?(?:\w+er\b|as \w+|more|less|the\b|speed-?up|improvement)", re.IGNORECASE)
_DENIES = re.compile(r"(?:\b(?:not|never)|n['’]t) (?:\w+ ){0,4}$")
_CONTRASTS = any_of(
    r"vs|versus|against|compared|to|from|instead of|rather than|while|whereas|took|takes|costs|needs|uses"
)
_RIVALS = re.compile(r"([A-Z][\w-]*)(?: [a-z]+){1,4} [\d.]+(?: times|[x×]) (\w+) than ([A-Z][\w-]*)")
_HAS_LESS = {"faster": True, "quicker": True, "cheaper": True, "smaller": True, "slower": False, "larger": False}
_OF_EVERYONE = re.compile(
    r" of (?:the |all )?(?:respondents|participants|those (?:surveyed|polled|asked)|them)\b| sa(?:id|y)\b"
)
_ASKED = any_of(r"respondents|surveyed|polled|survey|poll")
_SAMPLE = re.compile(
    r"(?:\b[nN] ?= ?|\b(?:survey|poll|sample) of |\b(?:surveyed|polled|asked) )(\d[\d,]*\d|\d)(?![\d%]|\.\d)"
    r"|(?<![\d.,])(\d[\d,]*\d|\d) (?:[a-z]+ )?(?:respondents|responses|(?:were )?(?:surveyed|polled))\b"
)
_SIZES = ("s", "byte", *CURRENCIES)
_BEST_FIRST = ("passed", "warned", "failed")


def given(text: str) -> Place:
    """The user's own words, which are no source."""
    return Place("", Snapshot(text, (Block(0, len(text), "paragraph"),), "given"), 0, len(text))


def located(name: str, place: Place, figure: Quantity) -> Input:
    return Input(name=name, value=figure.value, evidence=place.evidence(figure) if place.source_id else None)


def stated_in(clause: Place, figure: Quantity, sign: int = 1) -> Stated:
    bounds: dict[Bound, str] = {"at least": "more than|over|at least", "at most": "less than|under|up to|at most"}
    bound = next((name for name, words in bounds.items() if re.search(rf"\b(?:{words}) $", clause.before(figure))), "")
    value = located("stated", clause, figure).model_copy(update={"value": sign * figure.value})
    unit = {PERCENT: "%", TIMES: "×"}.get(figure.unit, "")
    return Stated(figure=value, unit=unit, slack=figure.slack, bound=bound)


def _best(tried: Sequence[Calculation], is_certain: bool) -> Iterator[Calculation]:
    best = min(tried, key=lambda c: (_BEST_FIRST.index(c.outcome), c.result["difference_percent"] or 0), default=None)
    # Among several pairs, a loose match could be luck.
    if best and (is_certain or (best.outcome == "passed" and float(best.result["difference_percent"] or 0) < 3)):
        yield best


@dataclass(frozen=True)
class Recomputing:
    statement: Place  # a sentence
    around: Place  # where its figures may be: the same sentence, or a passage that was found for it
    tolerance: float

    def all(self) -> list[Calculation]:
        found: list[Calculation] = []
        for clause in self.statement.clauses():
            figures = [f for f in clause.quantities() if not _RANGE.search(clause.before(f))]
            figures = [f for f in figures if not _DENIES.search(clause.before(f))]
            changes = [(f, sign) for f in figures if f.unit == PERCENT and (sign := _direction(clause, f))]
            for figure, sign in changes:
                found += self._growth(clause, figure, sign, len(changes) == 1)
            for figure in figures:
                if figure.unit == TIMES and _COMPARES.match(clause.after(figure)):
                    found += self._ratio(clause, figure)
                elif figure.unit == PERCENT and figure.value <= 100 and not changes:
                    found += [*self._share(clause, figure), *self._survey(clause, figure)]
        return found

    @property
    def _is_one_text(self) -> bool:
        return self.statement.snapshot is self.around.snapshot

    def _growth(self, clause: Place, figure: Quantity, sign: int, is_only: bool) -> Iterator[Calculation]:
        own, span = (clause, (figure.start, figure.end)) if self._is_one_text else (None, None)
        pairs, is_certain = pairs_near(clause.text, own, self.around, span)
        stated, is_annual = (
            stated_in(clause, figure, sign),
            bool(_ANNUAL.search(clause.after(figure, 30)) or "CAGR" in clause.text),
        )
        # Side by side, they are in whichever order suits the stated direction.
        ordered = [
            p if p.is_ordered or (p.after.value - p.before.value) * sign >= 0 else Pair(p.after, p.before, 0, False)
            for p in pairs
        ]
        tried = [
            calculations.growth(
                located("before", self.around, pair.before),
                located("after", self.around, pair.after),
                stated,
                self.tolerance,
                years=pair.years if is_annual and pair.years else 1,
                slack=(pair.before.slack, pair.after.slack),
            )
            for pair in ordered
        ]
        # A rate for another period, or between shares, may be right without following from the two.
        differs = _PER_OTHER.search(clause.after(figure)) or any(
            p.before.unit == PERCENT
            or (is_annual and not p.years)
            or (len(pairs) == 1 and p.years > 1 and not is_annual and _is_of_one_year(clause, p))
            for p in pairs
        )
        return _best(tried, is_certain and is_only and not differs)

    def _ratio(self, clause: Place, figure: Quantity) -> Iterator[Calculation]:
        for place in (self.around, self.around.paragraph()):
            measured = [f for f in amounts(place) if f.unit not in ("", PERCENT)][:12]
            if pairs := [(a, b) for a, b in combinations(measured, 2) if a.unit == b.unit]:
                tried = [
                    calculations.ratio(
                        located("baseline", place, a),
                        located("candidate", place, b),
                        stated_in(clause, figure),
                        self.tolerance,
                        (a.slack, b.slack),
                    )
                    for a, b in pairs
                ]
                (a, b), is_only = pairs[0], len(pairs) == 1 and sum(f.unit == TIMES for f in place.quantities()) <= 1
                contrasts = _CONTRASTS.search(place.snapshot.text[a.end : b.start])
                is_certain = is_only and bool(contrasts) and _can_measure(clause.after(figure, 20), a, place)
                if is_certain and _is_backwards(clause.text, place, a, b):
                    return iter([calculations.backwards(tried[0])])
                return _best(tried, is_certain)
        return iter(())

    def _share(self, clause: Place, figure: Quantity) -> Iterator[Calculation]:
        place, text = clause if self._is_one_text else self.around, self.around.snapshot.text
        counts = [f for f in amounts(place) if f.unit != PERCENT]
        parts = [
            (a, b)
            for a, b in pairwise(counts)
            if a.value <= b.value and re.fullmatch(r" (?:out )?of (?:the |its |our )?", text[a.end : b.start])
        ]
        stated = stated_in(clause, figure)
        tried = [
            calculations.share(located("part", place, a), located("whole", place, b), stated, self.tolerance)
            for a, b in parts
        ]
        # "30 of 120 (25%)" and "25% (30 of 120)" say one thing twice. Further apart, they may say two.
        gaps = [text[b.end : figure.start] if b.end <= figure.start else text[figure.end : a.start] for a, b in parts]
        is_restated = not self._is_one_text or any(
            re.fullmatch(rf"(?: \w+){{0,2}}(?: \(|, or |, | or ){_HEDGE}", gap) for gap in gaps
        )
        return _best(tried, len(parts) == 1 and is_restated)

    def _survey(self, clause: Place, figure: Quantity) -> Iterator[Calculation]:
        is_asked = _ASKED.search(self.statement.text) or _ASKED.search(self.around.paragraph().text)
        if not (is_asked and clause.after(figure).startswith((" of ", " said", " say"))):
            return
        for place in (self.around, self.around.paragraph(), self.around.at(0, len(self.around.snapshot.text))):
            spans = [
                found.span(found.lastindex or 1)
                for found in _SAMPLE.finditer(place.snapshot.text, place.start, place.end)
            ]
            sizes = {float(place.snapshot.text[a:b].replace(",", "")): (a, b) for a, b in spans}
            if len(sizes) == 1 and (n := min(sizes)):
                size = located("n", place, Quantity(n, "", *sizes[n], 0))
                asked = stems(" ".join(re.findall(r"\w+", place.snapshot.text[sizes[n][1] :][:40])[:2]))
                group = re.match(r" of (?:the |all )?(\w+)(?! who| that| in| with)\b", clause.after(figure))
                # The share of a subgroup has a smaller sample than the survey's.
                if _OF_EVERYONE.match(clause.after(figure)) or (group and stems(group[1]) & asked):
                    yield calculations.survey(located("share", clause, figure), size)
            if sizes:
                return


def _direction(clause: Place, figure: Quantity) -> int:
    """Of the change that a percentage states. None, if it states none."""
    if re.match(r" ?(?:[-–]|to) ?\d+(?:\.\d+)?%| of\b", clause.after(figure)):
        return 0
    found = _LEADS.search(clause.before(figure)) or _FOLLOWS.match(clause.after(figure))
    return 0 if not found else 1 if found[1] else -1


def _is_of_one_year(clause: Place, pair: Pair) -> bool:
    """Whether the change is said of one year, while the figures are several apart."""
    return not clause.start <= pair.before.start < clause.end and not re.search(
        r"\b(?:since|between|over)\b", clause.text
    )


def _is_backwards(statement: str, place: Place, a: Quantity, b: Quantity) -> bool:
    """As in "X is 3x faster than Y: X took 300 ms and Y took 100 ms"."""
    found = _RIVALS.search(statement)
    if not found or found[2] not in _HAS_LESS or re.match(r" ?(?:/|per )", place.after(a)) or a.unit not in _SIZES:
        return False
    owners = [re.search(r"([A-Z][\w-]*) (?:took|takes|costs|needs|uses) (?:\w+ )?$", place.before(f)) for f in (a, b)]
    values = {owner[1]: figure.value for owner, figure in zip(owners, (a, b), strict=True) if owner}
    return values.keys() == {found[1], found[3]} and (values[found[1]] < values[found[3]]) != _HAS_LESS[found[2]]


def _can_measure(comparison: str, figure: Quantity, place: Place) -> bool:
    """A time or a rate can show "faster". A count of servers cannot."""
    is_rate = bool(re.match(r" ?(?:/|per )", place.after(figure))) or figure.unit in ("qp", "rp", "fp", "op", "tp")
    if re.search("fast|slow|quick|speed", comparison):
        return figure.unit == "s" or is_rate
    if re.search("cheap|expensive|cost", comparison):
        return figure.is_money
    return (
        figure.unit == "byte" if re.search("memory|small|large", comparison) else coverage(figure.unit, comparison) == 1
    )


def trend_near(subject: str, place: Place) -> Calculation | None:
    """From a table or a paragraph that gives three years or more."""
    lines = sorted(table_series(place), key=lambda line: -coverage(line[0], subject))
    label, points = next(iter([*lines, (subject, prose_series(place))]))
    if len(points) < 3:
        return None
    series = Series(name=label, points=tuple((year, figure.value) for year, figure in points))
    return calculations.trend(series, inputs=[located(f"{year:.0f}", place, figure) for year, figure in points])
