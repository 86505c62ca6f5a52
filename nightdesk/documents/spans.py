"""Lay out a table whose cells span rows and columns."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def spread(rows: Sequence[Sequence[tuple[T, int, int]]]) -> list[list[T | None]]:
    """Each cell comes with its height and width, and is put in every place that it covers."""
    placed: list[dict[int, T]] = [{} for _ in rows]
    for n, row in enumerate(rows):
        column = 0
        for cell, height, width in row:
            while column in placed[n]:
                column += 1
            for covered in placed[n : n + height]:
                covered.update(dict.fromkeys(range(column, column + width), cell))
    return [[cells.get(n) for n in range(max(cells) + 1)] for cells in placed if cells]
