"""Calculations on figures that the user gives. They need no run, no model and no network."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast, get_args

from nightdesk.checks import sandbox
from nightdesk.checks.numbers import Recomputing, given, trend_near
from nightdesk.datasets import read_series, read_table
from nightdesk.domain import calculations, instruments
from nightdesk.domain.calculations import Calculation, Input, Method, Stated
from nightdesk.domain.quantities import quantities
from nightdesk.domain.recipe import Rules
from nightdesk.domain.words import clean
from nightdesk.errors import InputError, Miscalculation
from nightdesk.files import key_name

Values = Mapping[str, Input]

_TOLERANCE = Rules().tolerance
_BOUNDS = ("low", "likely", "high")
_SPELLINGS = {"old": "before", "new": "after", "claimed": "stated", "min": "low", "mode": "likely", "max": "high"}


@dataclass(frozen=True)
class Figures:
    data: Path | None = None
    inputs: Sequence[str] = field(default_factory=list)  # each NAME=VALUE
    x: str | None = None
    y: str | None = None
    formula: str = ""
    seed: int = 0


def method_named(name: str) -> Method:
    if (method := re.sub(r"[\s_-]", "", name.lower())) not in get_args(Method):
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(get_args(Method))}.")
    return cast(Method, method)


def _stated(values: Values, unit: str) -> Stated | None:
    if "stated" not in values:
        return None
    decimals = len(f"{values['stated'].value:f}".rstrip("0").partition(".")[2])
    return Stated(figure=values["stated"], unit=unit, slack=0.5 * 10.0**-decimals)


def _percent(share: Input) -> float:
    if 0 < share.value < 1:
        raise InputError("share is in percent, so write 62 for 62%. For under 1%, give successes instead")
    return share.value


def _survey(percent: float, n: Input) -> Calculation:
    if not 0 <= percent <= 100 or n.value != int(n.value):
        raise InputError("a share must be from 0 to 100 percent of a whole number of answers")
    return calculations.survey(Input(name="share", value=percent), n)


# By the figures that each needs, of which the last must be above zero.
_FORMS: dict[Method, dict[tuple[str, str], Callable[[Values], Calculation]]] = {
    "recompute": {
        ("after", "before"): lambda v: calculations.growth(v["before"], v["after"], _stated(v, "%"), _TOLERANCE),
        ("part", "whole"): lambda v: calculations.share(v["part"], v["whole"], _stated(v, "%"), _TOLERANCE),
    },
    "benchmark": {
        ("candidate", "baseline"): lambda v: calculations.ratio(
            v["baseline"], v["candidate"], _stated(v, "×"), _TOLERANCE
        ),
    },
    "survey": {
        ("successes", "n"): lambda v: _survey(instruments.share(v["successes"].value, v["n"].value), v["n"]),
        ("share", "n"): lambda v: _survey(_percent(v["share"]), v["n"]),
    },
}


def _number(text: str) -> float:
    """With its scale or unit, as in "$1.5M", "120 ms" or "62%"."""
    bare = text.strip().lstrip("+-−")
    found = list(quantities(bare := f"0{bare}" if bare.startswith(".") else bare))
    if len(found) != 1 or found[0].start or len(bare) > found[0].end:
        raise InputError(f"{text.strip()!r} is not a number such as 1200, 1.5M or 62%")
    return math.copysign(found[0].value, -1 if text.strip()[0] in "-−" else 1)


def _pairs(inputs: Sequence[str]) -> dict[str, str]:
    if bad := [entry for entry in inputs if "=" not in entry]:
        raise InputError(f"--input {bad[0]}: give NAME=VALUE.")
    return {name.strip(): value for name, _, value in (entry.partition("=") for entry in inputs)}


def _named(cells: Mapping[str, object]) -> dict[str, object]:
    return {_SPELLINGS.get(key_name(name), key_name(name)): cell for name, cell in cells.items() if cell is not None}


def _rows(figures: Figures) -> Iterator[tuple[str, dict[str, object]]]:
    """Each with its place. What `--input` gives holds for every row."""
    shared = _named(_pairs(figures.inputs))
    if not figures.data:
        yield "--input", shared
        return
    table = read_table(figures.data)
    for place, cells in table.rows:
        yield f"{figures.data}, {place}", _named(dict(zip(table.header, cells, strict=True))) | shared


def _input(name: str, cell: object) -> Input:
    return Input(name=name, value=cell if isinstance(cell, float) else _number(str(cell)))


def _of_row(method: Method, cells: Mapping[str, object]) -> Calculation:
    is_ratio = method == "benchmark"
    for names, make in _FORMS[method].items():
        if all(name in cells for name in names):
            values = {name: _input(name, cells[name]) for name in (*names, "stated") if name in cells}
            if values[names[1]].value <= 0 or values[names[0]].value < (1e-300 if is_ratio else 0):
                raise InputError(
                    f"{names[1]} must be above zero, and {names[0]} {'too' if is_ratio else 'not below it'}"
                )
            return make(values)
    forms = ", or ".join(" and ".join(reversed(names)) for names in _FORMS[method])
    raise InputError(f"{method} needs {forms}, as columns or as --input NAME=VALUE")


def _range(name: str, cells: Sequence[object]) -> list[Input]:
    """One value is a constant."""
    cells = [*cells, *cells] if len(cells) == 1 else cells
    labels = _BOUNDS if len(cells) == 3 else ("low", "high")
    inputs = [_input(f"{name} {label}", cell) for label, cell in zip(labels, cells, strict=False)]
    if len(cells) != len(labels) or [entry.value for entry in inputs] != sorted(entry.value for entry in inputs):
        raise InputError(f"{name} needs low..high or low..likely..high, in rising order")
    return inputs


def _simulated(figures: Figures) -> Calculation:
    ranges: dict[str, Sequence[object]] = {}
    for place, cells in _rows(Figures(figures.data)) if figures.data else ():
        if not {"name", "low", "high"} <= cells.keys():
            raise InputError(f"{place}: montecarlo needs the columns name, low and high, and may have likely.")
        ranges[re.sub(r"\W+", "_", clean(str(cells["name"])))] = [cells[bound] for bound in _BOUNDS if bound in cells]
    ranges |= {name: text.split("..") for name, text in _pairs(figures.inputs).items()}
    try:
        return sandbox.simulated(
            {name: _range(name, cells) for name, cells in ranges.items()}, figures.formula, figures.seed
        )
    except InputError as error:
        raise InputError(f"montecarlo: {error}.") from None
    except Miscalculation as error:
        raise InputError(f"The formula cannot be used: {error}.") from None


def on_figures(method: Method, figures: Figures) -> list[Calculation]:
    """One for each row, or for each series."""
    if method == "montecarlo":
        return [_simulated(figures)]
    if method == "trend":
        if not figures.data:
            raise InputError("trend needs --data: a file with a date or number column and a value column.")
        fits = [calculations.trend(series) for series in read_series(figures.data, figures.x, figures.y)]
        if not (fits := [fit for fit in fits if fit.outcome != "not_run"]):
            raise InputError(f"{figures.data}: a trend needs values at two or more different dates or numbers.")
        return fits
    made = []
    for place, cells in _rows(figures):
        try:
            made.append(_of_row(method, cells))
        except InputError as error:
            raise InputError(f"{place}: {error}.") from None
    return made


def on_claim(method: Method, claim: str) -> list[Calculation]:
    """From the claim's own figures. Empty if it does not hold them all."""
    text = given(clean(claim))
    if method == "trend":
        return list(filter(None, [trend_near("the claim", text)]))
    return [
        c
        for sentence in text.sentences()
        for c in Recomputing(sentence, sentence, _TOLERANCE).all()
        if c.method == method
    ]
