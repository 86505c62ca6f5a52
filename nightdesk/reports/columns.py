"""How a table fits on paper: upright, on its side, or cut into bands that each repeat its first column."""

import re
import unicodedata
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

# In characters of a table's type.
_UPRIGHT, _ON_ITS_SIDE, _PADDING = 104, 166, 3
_LONGEST_WORD, _ROOMY = 20, 70


class Band(NamedTuple):
    columns: list[int]
    shares: list[float]
    is_wide: bool


def _width(text: str) -> float:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1.3 if c.isupper() else 1 for c in text)


def _needs(cells: Sequence[str]) -> tuple[float, float]:
    """The least width at which a column can be read, and the most that it can use."""
    longest = max((_width(word) for cell in cells for word in re.split(r" |(?<=[^\x00-\u0dff])", cell)), default=0)
    widths = list(map(_width, cells))
    least = max(min(longest, _LONGEST_WORD), min(fmean(widths) / 3, _LONGEST_WORD), 3)
    return least + _PADDING, max(least, min(max(widths), _ROOMY)) + _PADDING


def _shares(needs: Sequence[tuple[float, float]], room: int) -> list[float]:
    least, most = map(sum, zip(*needs, strict=True))
    spare = min(1, max(0, room - least) / ((most - least) or 1))
    widths = [low + spare * (high - low) for low, high in needs]
    return [width / sum(widths) for width in widths]


def bands(rows: Sequence[Sequence[str]]) -> list[Band]:
    needs = [_needs(column) for column in zip(*rows, strict=True)]
    if sum(least for least, _ in needs) <= _UPRIGHT:
        return [Band(list(range(len(needs))), _shares(needs, _UPRIGHT), False)]

    def cut(room: float) -> list[list[int]]:
        groups = [[0]]
        for number in range(1, len(needs)):
            if len(groups[-1]) > 1 and sum(needs[n][0] for n in (*groups[-1], number)) > room:
                groups.append([0])
            groups[-1].append(number)
        return groups

    # The narrowest room that needs no more bands, so that the last is not left with one column.
    fewest = len(cut(_ON_ITS_SIDE))
    groups = next(found for room in range(_ON_ITS_SIDE + 1) if len(found := cut(room)) <= fewest)
    return [Band(group, _shares([needs[n] for n in group], _ON_ITS_SIDE), True) for group in groups]
