"""Metrics and calibration as SVG panels. Each fits a phone; a file sets them side by side.

Colours are attributes, which any viewer knows. The web app's theme overrides them by class.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import NamedTuple

from nightdesk.domain.forecast import Calibration, Reliability
from nightdesk.domain.measures import Figures
from nightdesk.domain.words import clean
from nightdesk.reports.charts import ACCENT, DATA, GRID, INK, label, round_ticks, short
from nightdesk.reports.markup import counted
from nightdesk.reports.measures import RunMetrics, dollars, duration, mean_score, share

_WIDTH, _LEFT, _RIGHT, _TOP, _MARGIN = 340, 46, 330, 48, 20
_ROW, _WIDEST_BAR = 22, 28
_PAINT = {"data": DATA, "flagged": ACCENT, "faint": "#a9c1f5"}
_FRAME = f'xmlns="http://www.w3.org/2000/svg" role="img" font-family="sans-serif" font-size="11.5" fill="{INK}"'


class Panel(NamedTuple):
    title: str
    note: str
    height: float
    parts: Sequence[str]

    @property
    def content(self) -> str:
        heading = label(0, 14, self.title, more=' font-size="14" font-weight="bold"')
        return "\n".join([heading, label(0, 31, self.note, more=' class="note"'), *self.parts])

    @property
    def svg(self) -> str:
        box = f'viewBox="0 0 {_WIDTH} {self.height}" aria-label="{escape(f"{self.title}. {self.note}")}"'
        return f'<svg class="plot" {_FRAME} {box}>{self.content}</svg>'


def _tip(text: str) -> str:
    return f"<title>{escape(clean(text))}</title>"


def _bar(x: float, y: float, width: float, height: float, kind: str, tip: str) -> str:
    box = f'x="{x:.2f}" y="{y:.2f}" width="{width:.2f}" height="{height:.2f}"'
    return f'<rect class="{kind}" {box} fill="{_PAINT[kind]}">{_tip(tip)}</rect>'


def _line(start: tuple[float, float], end: tuple[float, float], kind: str = "rule") -> str:
    strokes = {
        "rule": f'stroke="{GRID}"',
        "ideal": f'stroke="{INK}" stroke-dasharray="4 4"',
        "interval": f'stroke="{_PAINT["faint"]}" stroke-width="3"',
    }
    return f'<path class="{kind}" d="M{start[0]:.1f} {start[1]:.1f}L{end[0]:.1f} {end[1]:.1f}" {strokes[kind]}/>'


def _axis(ticks: Sequence[float], bottom: float, form: Callable[[float], str]) -> Iterator[str]:
    for tick in ticks:
        y = bottom - tick / ticks[-1] * (bottom - _TOP)
        yield from (_line((_LEFT, y), (_RIGHT, y)), label(_LEFT - 6, y + 4, form(tick), "end"))


class _Plotted(NamedTuple):
    title: str
    metric: str  # how the names of its regressions begin
    read: Callable[[Figures], float | None]
    form: Callable[[float], str] = "{:,.0f}".format
    tick: Callable[[float], str] = short
    least: float = 0  # that the axis reaches, so that counts have whole ticks
    behind: Callable[[Figures], float | None] = lambda _: None


_TIME = _Plotted("Working time", "seconds", lambda f: f.seconds, duration, lambda tick: f"{short(tick)} s")
_TOKENS = _Plotted("Tokens", "tokens", lambda f: f.tokens)
_COST = _Plotted("Cost", "cost_usd", lambda f: f.cost_usd, dollars, lambda tick: f"${short(tick)}")
_OTHERS = (
    _Plotted("Parse failures", "parse_failures", lambda f: f.parse_failures, least=4),
    _Plotted("Respawns", "respawns", lambda f: f.respawns, least=4),
    _Plotted("Overlap", "overlap", lambda f: f.overlap_after, share, share, 0.2, lambda f: f.overlap_before),
    _Plotted("The judge's mean score", "judge", mean_score, "{:.1f}".format, least=10),
)


def _by_run(plotted: _Plotted, runs: Sequence[RunMetrics]) -> Iterator[Panel]:
    """Nothing where all are zero."""
    if not (most := max(max(plotted.read(run) or 0, plotted.behind(run) or 0) for run in runs)):
        return
    ticks, bottom, slot = round_ticks(0, max(most, plotted.least)), 168, (_RIGHT - _LEFT) / len(runs)
    parts, width, kinds = list(_axis(ticks, bottom, plotted.tick)), min(0.8 * slot, _WIDEST_BAR), set()
    for n, run in enumerate(runs):
        own = "flagged" if any(flag.metric.startswith(plotted.metric) for flag in run.regressions) else "data"
        for kind, value in (("faint", plotted.behind(run)), (own, plotted.read(run))):
            if value is not None:
                height, tip = max(1, value / ticks[-1] * (bottom - _TOP)), f"{run.id}: {plotted.form(value)}"
                x = _LEFT + (n + 0.5) * slot - width / 2
                parts.append(_bar(x, bottom - height, width, height, kind, f"{tip}. {run.question[:100]}"))
                kinds.add(kind)
    first, last = (f"{run.created_at:%Y-%m-%d %H:%M}" for run in (runs[0], runs[-1]))
    parts += [label(_LEFT, bottom + 17, first), label(_RIGHT, bottom + 17, f"{last} UTC", "end")]
    notes = ["Pale: before merging." if "faint" in kinds else "A bar for each run."]
    notes += ["Orange: a regression."] * ("flagged" in kinds)
    yield Panel(plotted.title, " ".join(notes), bottom + 24, parts)


def _by_phase(plotted: _Plotted, runs: Sequence[RunMetrics]) -> Iterator[Panel]:
    means = defaultdict[str, float](float)
    for phase in (phase for run in runs for phase in run.phases):
        if (value := plotted.read(phase)) is None:  # a part of the spend would pass for the whole
            return
        means[phase.phase] += value / len(runs)
    if not (most := max(means.values(), default=0)):
        return
    rows, parts = [(name, mean) for name, mean in means.items() if mean >= most / 200], []
    for n, (name, mean) in enumerate(rows):
        y, width, said = _TOP + n * _ROW, max(1, 175 * mean / most), plotted.form(mean)
        parts += [
            label(86, y + 11, name if len(name) <= 12 else f"{name[:11]}…", "end"),
            label(98 + width, y + 11, said),
        ]
        parts.append(_bar(92, y, width, 14, "data", f"{name}: {said}"))
    notes = [f"The mean of {len(runs):,} runs."] * (len(runs) > 1)
    notes += [f"Left out: {counted(len(means) - len(rows), 'tiny phase')}."] * (len(rows) < len(means))
    yield Panel(f"{plotted.title} by phase", " ".join(notes), _TOP + len(rows) * _ROW, parts)


def of_runs(runs: Sequence[RunMetrics]) -> list[Panel]:
    """From the oldest to the newest, where there are several; and by phase."""
    runs = sorted(runs, key=lambda run: run.created_at)
    over_time = (_TIME, _TOKENS, _COST, *_OTHERS) if len(runs) > 1 else ()
    return [
        *(panel for plotted in over_time for panel in _by_run(plotted, runs)),
        *(panel for plotted in (_TIME, _TOKENS, _COST) for panel in _by_phase(plotted, runs)),
    ]


def _reliability(title: str, note: str, rows: Sequence[Reliability], *, is_named: bool) -> Panel:
    bottom, fifths = _TOP + 240, [n / 5 for n in range(6)]

    def at(said: float, true: float) -> tuple[float, float]:
        return _LEFT + said * (_RIGHT - _LEFT - 8), bottom - true * (bottom - _TOP)

    parts = [*_axis(fifths, bottom, share), _line(at(0, 0), at(1, 1), "ideal")]
    parts += [label(at(tick, 0)[0], bottom + 18, share(tick), "middle") for tick in fifths]
    parts.append(label(at(0.5, 0)[0], bottom + 36, "Across: the probability given. Up: came true.", "middle"))
    most, named = max(row.count for row in rows), list[tuple[float, float]]()
    for row in rows:
        if row.mean_probability is None or row.observed is None or row.interval is None:
            continue
        (x, y), radius = at(row.mean_probability, row.observed), 3 + 4 * math.sqrt(row.count / most)
        tip = _tip(f"{row.label}: {share(row.observed)} of {row.count:,} came true")
        low, high = (at(row.mean_probability, end) for end in row.interval)
        parts.append(_line(low, high, "interval"))
        parts.append(f'<circle class="data" cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="{DATA}">{tip}</circle>')
        if is_named:
            y = min(max(y + 4, _TOP + 12), bottom - 4)
            while any(abs(x - u) < 140 and abs(y - v) < 12 for u, v in named):
                y += 4 if row.observed > 0.5 else -4
            named.append((x, y))
            # On the side that is away from the dashes, where there is room.
            is_left = row.mean_probability > (0.3 if row.observed >= row.mean_probability else 0.78)
            parts.append(label(x - 11, y, row.label, "end") if is_left else label(x + 11, y, row.label))
    return Panel(title, note, bottom + 44, parts)


def of_calibration(found: Calibration) -> list[Panel]:
    scored = f"Brier score {found.brier or 0:.3f}, over {counted(found.resolved, 'forecast')}."
    note = scored if found.resolved else "Nothing has been resolved yet."
    panels = [_reliability("Reliability by decile", note, found.reliability, is_named=False)]
    if found.tags:
        note = "Bars: 95% intervals. Dashes: perfect calibration."
        panels.append(_reliability("Reliability by tag", note, found.tags, is_named=True))
    return panels


def as_file(title: str, panels: Sequence[Panel]) -> str:
    """Two to a row."""
    panels = panels or [Panel(title, "There is nothing to show yet.", _TOP, [])]
    placed, y = [], float(_MARGIN)
    for row in (panels[start : start + 2] for start in range(0, len(panels), 2)):
        for n, panel in enumerate(row):
            placed.append(f'<g transform="translate({_MARGIN + n * (_WIDTH + _MARGIN)} {y:g})">{panel.content}</g>')
        y += max(panel.height for panel in row) + _MARGIN
    width = _MARGIN + min(2, len(panels)) * (_WIDTH + _MARGIN)
    opening = f'<svg {_FRAME} viewBox="0 0 {width} {y:g}" width="{width}" height="{y:g}">{_tip(title)}'
    return "\n".join([opening, f'<rect width="{width}" height="{y:g}" fill="white"/>', *placed, "</svg>\n"])
