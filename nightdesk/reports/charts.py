"""A series and its fit, as an SVG picture and as a line of text."""

import math
from datetime import date
from html import escape
from statistics import fmean

from nightdesk.domain.calculations import Calculation, positions
from nightdesk.domain.quantities import shown
from nightdesk.domain.series import Series

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 720, 320, 64, 696, 56, 284
_BARS, _SPARKS, _MOST_POINTS, _MOST_PARTS = "▁▂▃▄▅▆▇█", 30, 1000, 8
INK, DATA, ACCENT, GRID = "#374151", "#2563eb", "#c2410c", "#e5e7eb"


def sparkline(series: Series) -> str:
    values, count = [y for _, y in series.points], min(_SPARKS, len(series.points))
    means = [fmean(values[n * len(values) // count : (n + 1) * len(values) // count]) for n in range(count)]
    low, span = min(means), (max(means) - min(means)) or 1
    return "".join(_BARS[round((mean - low) / span * (len(_BARS) - 1))] for mean in means)


def place_of(x: date | float) -> str:
    return str(x) if isinstance(x, date) else f"{x:g}"


def short(value: float) -> str:
    suffix, size = next(((s, size) for s, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)) if abs(value) >= size), ("", 1))
    return f"{value / size:.4g}{suffix}"


def label(x: float, y: float, text: str, anchor: str = "start", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{more}>{escape(text)}</text>'


def round_ticks(low: float, high: float) -> list[float]:
    """Round values that enclose these, and zero."""
    low, high = min(low, 0), max(high, 0)
    rough = ((high - low) or 1) / 4
    step = next(s for m in (1, 2, 2.5, 5, 10) if (s := m * 10 ** math.floor(math.log10(rough))) >= rough)
    first = math.floor(low / step)
    return [n * step for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def _lines(series: Series, calculation: Calculation) -> list[str]:
    xs, ys, result = positions(series), [y for _, y in series.points], calculation.result
    ticks = round_ticks(min(ys), max(ys))

    def at(x: float, y: float) -> tuple[float, float]:
        share = (y - ticks[0]) / (ticks[-1] - ticks[0])
        return _LEFT + (x - xs[0]) / (xs[-1] - xs[0]) * (_RIGHT - _LEFT), _BOTTOM - share * (_BOTTOM - _TOP)

    def line(points: list[tuple[float, float]], colour: str, more: str = "") -> str:
        path = " ".join("{:.1f},{:.1f}".format(*at(*point)) for point in points)
        return f'<polyline points="{path}" fill="none" stroke="{colour}"{more}/>'

    number = {name: float(value) for name, value in result.items() if isinstance(value, int | float)}
    is_curve, steps = result["best"] == "exponential", [xs[0] + (xs[-1] - xs[0]) * n / 100 for n in range(101)]
    fitted = [
        (x, math.exp(number["exponential_intercept"] + number["exponential_rate"] * x))
        if is_curve
        else (x, number["intercept"] + number["slope"] * x)
        for x in steps
    ]
    key = f"{result['best']} fit, R² {number['exponential_r2' if is_curve else 'r2']:.2f}" + ", which is noise" * bool(
        result["noise"]
    )
    ends = {0: "start", len(xs) - 1: "end"}
    middle = {n: "middle" for n in [len(xs) // 2] if 0.25 < (xs[n] - xs[0]) / (xs[-1] - xs[0]) < 0.75}
    return [
        *(line([(xs[0], tick), (xs[-1], tick)], GRID) for tick in ticks),
        *(label(_LEFT - 8, at(xs[0], tick)[1] + 4, short(tick), "end") for tick in ticks),
        *(label(at(xs[n], 0)[0], _BOTTOM + 20, place_of(series.points[n][0]), a) for n, a in (ends | middle).items()),
        line(list(zip(xs, ys, strict=True))[:: -(-len(xs) // _MOST_POINTS)], DATA, ' stroke-width="2"'),
        line([p for p in fitted if ticks[0] <= p[1] <= ticks[-1]], ACCENT, ' stroke-width="2" stroke-dasharray="6 4"'),
        label(_RIGHT, _TOP - 10, f"– – {key}", "end", f' fill="{ACCENT}"'),
    ]


def _bars(series: Series) -> list[str]:
    parts, whole = sorted(series.shares, key=lambda part: -part[1])[:_MOST_PARTS], sum(n for _, n in series.shares) or 1
    drawn = []
    for row, (name, value) in enumerate(parts):
        y, width = _TOP + 30 * row, 460 * value / (parts[0][1] or 1)
        drawn += [label(170, y + 15, name[:22], "end"), label(186 + width, y + 15, f"{shown(100 * value / whole)}%")]
        drawn.append(f'<rect x="180" y="{y}" width="{width:.1f}" height="20" fill="{DATA}"/>')
    return drawn


def chart(calculation: Calculation) -> str | None:
    if not (series := calculation.series) or calculation.outcome == "not_run":
        return None
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" role="img" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">',
        f"<title>{escape(f'{series.name}. {calculation.summary}')}</title>",
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>',
        label(16, 26, series.name[:80], more=' font-size="15" font-weight="bold"'),
        *(_bars(series) if series.shares else _lines(series, calculation)),
        "</svg>\n",
    ]
    return "\n".join(parts)
