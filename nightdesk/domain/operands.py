"""Find, around a stated figure, the figures that it should follow from.

A wrong flag is worse than a missed one. So any fitting figures nearby can bear a statement out, but only the one
pair that can be meant can count against it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

from nightdesk.domain.claim import Evidence
from nightdesk.domain.figures import names
from nightdesk.domain.patterns import pattern
from nightdesk.domain.quantities import PERCENT, TIMES, YEAR, Quantity, quantities
from nightdesk.domain.source import Block, Snapshot
from nightdesk.domain.words import Span, any_of, sentences, stems

UP = r"gr[eo]w\w*|rose|ris(?:e[ns]?|ing)|increas\w+|up|jump\w*|climb\w*|surg\w+|gain\w*|soar\w*|expand\w+"
DOWN = r"fell|fall\w*|drop\w*|declin\w+|decreas\w+|down|shr[aiu]nk\w*|cuts?|reduc\w+|slid|plung\w+"
_CHANGES = any_of(f"{UP}|{DOWN}|went|moved")
_CLAUSE = pattern(rf"[;]|\b(?:while|whereas|but|although)\b|,? (?:and|as) (?=(?:\w+ ){{1,3}}(?:{UP}|{DOWN})\b)", re.I)
_MARKS_BEFORE = pattern(r"\b(?:from|compared (?:with|to)|versus|vs\.?|against|was previously) (?:\w+ ){0,2}$", re.I)
_EARLIER = any_of("earlier|previous(?:ly)?|prior|ago|last (?:year|quarter|month)|before")
_BETWEEN = pattern(r"\s*(?:,? ?(?:and )?then|and|to|→|->|,)\s*")
_AHEAD = any_of(r"expect\w*|forecast\w*|target\w*|will|aims?|plans?|guidance|project(?:s|ed)")
# After these, a clause's figures may be of a cause or of someone else: "rose 40% when the batch went from 16 to 64".
_DIGRESSES = pattern(
    r"\b(?i:when|after|once|if|(?<!compared )with|as(?! compared)|because|despite|amid|thanks|by \w+ing)\b"
    r"|\b(?:for|at) [A-Z][a-z]"
)
_PERIOD = pattern(r"\b(year|quarter|month|week)(?:ly)?\b", re.IGNORECASE)
_MONEY = {"revenue": "revenue sales turnover", "profit": "profit income earnings", "cost": "cost expense spending"}
_METRICS = _MONEY | {
    name: name for name in "loss price valuation margin user customer subscriber download member store".split()
}
_METRICS |= {"staff": "employee staff headcount workforce"} | {n: n for n in ("latency", "memory", "throughput")}
_OPENERS = frozenset("last next total annual overall net according figures year quarterly".split())
_REACH = 12  # blocks, within which a table is beside a statement


@dataclass(frozen=True)
class Place:
    """A span of a source's text."""

    source_id: str
    snapshot: Snapshot
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.snapshot.text[self.start : self.end]

    def at(self, start: int, end: int) -> "Place":
        return Place(self.source_id, self.snapshot, start, end)

    def quantities(self) -> list[Quantity]:
        return list(quantities(self.snapshot.text, self.start, self.end))

    def evidence(self, figure: Quantity) -> Evidence:
        quote = self.snapshot.text[figure.start : figure.end]
        return Evidence(source_id=self.source_id, start=figure.start, end=figure.end, quote=quote)

    def before(self, figure: Quantity, reach: int = 60) -> str:
        return self.snapshot.text[max(self.start, figure.start - reach) : figure.start]

    def after(self, figure: Quantity, reach: int = 60) -> str:
        return self.snapshot.text[figure.end : min(self.end, figure.end + reach)]

    def sentences(self) -> list["Place"]:
        return [self.at(self.start + a, self.start + b) for a, b in sentences(self.text)]

    def clauses(self) -> list["Place"]:
        cuts = [self.start + found.start() for found in _CLAUSE.finditer(self.text)]
        return [self.at(a, b) for a, b in pairwise([self.start, *cuts, self.end]) if a < b]

    def paragraph(self) -> "Place":
        return self.at(self.snapshot.block_at(self.start).start, self.snapshot.block_at(self.end - 1).end)

    def blocks(self, reach: int) -> list[Block]:
        """Around it, under the same heading."""
        n, blocks = self.snapshot.index_at(self.start), self.snapshot.blocks
        return [block for block in blocks[max(0, n - reach) : n + reach + 1] if block.heading == blocks[n].heading]


class Pair(NamedTuple):
    before: Quantity
    after: Quantity
    years: float  # between them; 0 where that is not said
    is_ordered: bool  # as opposed to merely standing side by side
    until: float = 0  # the year of the later one, where both have a year


def amounts(place: Place) -> list[Quantity]:
    return [figure for figure in place.quantities() if figure.unit not in (YEAR, TIMES) and figure.value > 0]


def _year_of(place: Place, figure: Quantity) -> float | None:
    """As in "100 in 2023", or else "in 2023, it was 100"."""
    figures = place.quantities()
    n, text = figures.index(figure), place.snapshot.text
    for year in figures[n + 1 : n + 2]:
        if year.unit == YEAR and re.fullmatch(
            r"(?: \w+){0,3}? (?:(?:in|for|during|by|of) (?:\w+ )?|\()", text[figure.end : year.start]
        ):
            return year.value
    return next((year.value for year in figures[max(0, n - 1) : n] if year.unit == YEAR), None)


def _paired(first: tuple[Place, Quantity], second: tuple[Place, Quantity]) -> Pair | None:
    (here, a), (there, b) = first, second
    between = here.snapshot.text[a.end : b.start]
    if a.scale == 1 < b.scale and a.value < 1000 and _BETWEEN.fullmatch(between):  # "from 100 to 140 million"
        a = a._replace(value=a.value * b.scale, slack=b.slack)
    years = _year_of(*first), _year_of(*second)
    gap = years[1] - years[0] if years[0] and years[1] else 0
    if gap:
        return Pair(*((a, b) if gap > 0 else (b, a)), abs(gap), True, max(filter(None, years)))
    marked = [bool(_MARKS_BEFORE.search(place.before(figure))) for place, figure in (first, second)]
    if marked[0] == marked[1]:
        marked = [bool(_EARLIER.search(f"{here.before(a)} {between[:30]}")), bool(_EARLIER.search(there.after(b, 30)))]
    if marked[0] != marked[1]:
        return Pair(a, b, 0, True) if marked[0] else Pair(b, a, 0, True)
    return Pair(a, b, 0, False) if _BETWEEN.fullmatch(between) else None


def _metrics(text: str) -> set[str]:
    return {name for name, words in _METRICS.items() if stems(words) & stems(text)}


def _is_about(statement: str, other: str, figures: Sequence[Quantity] = ()) -> bool:
    """Whether nothing shows `other` to be about something else."""
    mine, theirs = _metrics(statement), _metrics(other)
    if mine and theirs:
        is_same = bool(mine & theirs)
    elif change := _CHANGES.search(other):
        is_same = not (subject := stems(other[: change.start()])) or bool(subject & stems(statement))
    else:
        is_same = not (mine and not mine & {*_MONEY, "loss", "price", "valuation"} and any(f.is_money for f in figures))
    named = [{word.lower() for word in names(f"So {text}")} - {"so"} for text in (statement, other)]
    subjects = [{name for name in group if not _metrics(name) and name not in _OPENERS} for group in named]
    return is_same and not (subjects[0] and subjects[1] and not subjects[0] & subjects[1]) and not _AHEAD.search(other)


def _is_plain(own: Place | None) -> bool:
    """Whether the statement's clause tells of one change, over one period."""
    text = own.text if own else ""
    periods = {name.lower() for name in _PERIOD.findall(text)}
    is_mixed = len(periods) > 1 or _DIGRESSES.search(text)
    return not _AHEAD.search(text[text.find("%") :]) and not (own and is_mixed and len(amounts(own)) > 1)


def _is_for(years: set[float], pair: Pair) -> bool:
    return not (years and pair.until) or (pair.until in years and years <= {pair.until, pair.until - pair.years})


def pairs_near(statement: str, own: Place | None, around: Place, stated: Span | None) -> tuple[list[Pair], bool]:
    """The pairs that a change could be between, and whether there is no doubt which is meant.

    `own` is the statement's clause, where it is in the same text.
    """
    prose = [around.at(b.start, b.end) for b in around.blocks(1) if b.kind in ("paragraph", "item", "rest")]
    others = [c for part in prose or [around] for sentence in part.sentences() for c in sentence.clauses() if c != own]
    others = [clause for clause in others if _is_about(statement, clause.text, amounts(clause))]
    home = around.paragraph()
    nearer = [clause for clause in others if home.start <= clause.start < home.end]
    doubtful: list[Pair] = []
    said = {figure.value for figure in quantities(statement) if figure.unit == YEAR}
    for scope in ([], nearer, others):
        places = sorted([*filter(None, [own]), *scope], key=lambda place: place.start)
        figures = [(p, f) for p in places for f in amounts(p) if (f.start, f.end) != stated]
        figures = [(p, f) for p, f in figures if f.unit != PERCENT or p == own][:12]
        alike = [(a, b) for a, b in combinations(figures, 2) if a[1].is_like(b[1])]
        found = [pair for a, b in alike if (pair := _paired(a, b))]
        if len(alike) == len(found) == 1 and not doubtful and (found[0].is_ordered or not scope) and _is_plain(own):
            return [pair for pair in found if _is_for(said, pair)], True
        doubtful += [_paired(a, b) or Pair(a[1], b[1], 0, False) for a, b in alike]
    if doubtful:
        return [pair for pair in doubtful if _is_for(said, pair)], False
    lines = [points for label, points in table_series(around) if stems(label) & stems(statement)]
    found = [Pair(a, b, y - x, True, y) for points in lines for (x, a), (y, b) in combinations(points, 2)]
    return [pair for pair in found if _is_for(said, pair)], len(lines) == 1


def _cells(place: Place, block: Block) -> list[Place]:
    cuts = [block.start + found.start() for found in re.finditer(r" \| ", place.snapshot.text[block.start : block.end])]
    return [place.at(a + 3, b) for a, b in pairwise([block.start - 3, *cuts, block.end])]


def _one(cell: Place, *, is_year: bool) -> Quantity | None:
    """A sheet's cell begins with its column's name."""
    value = cell.at(cell.start + cell.text.rfind(": ") + 2, cell.end) if ": " in cell.text else cell
    found = [figure for figure in value.quantities() if not is_year or figure.unit == YEAR]
    return found[0] if len(found) == 1 and found[0].value > 0 else None


def table_series(place: Place) -> Iterator[tuple[str, list[tuple[float, Quantity]]]]:
    """Of the tables beside it: each row under columns that are years, and each column beside rows that are."""
    lines: dict[str, dict[float, Quantity]] = {}
    for block in (block for block in place.blocks(_REACH) if block.kind == "row" and block.header):
        columns, cells = block.header.split(" | "), _cells(place, block)
        if len(columns) != len(cells):
            continue
        year = _one(cells[0], is_year=True)
        for column, cell in zip(columns[1:], cells[1:], strict=True):
            headed = re.findall(r"(?<!\d)(?:19|20)\d\d\b", column)
            if (figure := _one(cell, is_year=False)) and (year or len(headed) == 1):
                label, at = (column, year.value) if year else (cells[0].text, float(headed[0]))
                lines.setdefault(label, {})[at] = figure
    yield from ((label, sorted(points.items())) for label, points in lines.items() if len(points) > 1)


def prose_series(place: Place) -> list[tuple[float, Quantity]]:
    """The most amounts of one kind that each have a year."""
    dated = [(_year_of(s, figure), figure) for s in place.paragraph().sentences() for figure in amounts(s)]
    lines = [{at: other for at, other in dated if at and other.is_like(figure)} for _, figure in dated]
    return sorted(max(lines, key=len, default={}).items())
