"""Calculations in a report, and the artifacts that it links to."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from nightdesk.domain.annex import Annex
from nightdesk.domain.brief import Brief
from nightdesk.domain.calculations import Calculation
from nightdesk.domain.own_work import FITTED
from nightdesk.domain.quantities import shown
from nightdesk.domain.report import Report
from nightdesk.reports.charts import chart, place_of, sparkline
from nightdesk.reports.markup import bullets, inert, shortfalls
from nightdesk.reports.page import Page

_FLAGS = {"failed": "**Flagged.** ", "warned": "**Caution.** "}


def _file(calculation: Calculation, suffix: str = "json") -> str:
    return f"artifacts/{calculation.id}.{suffix}"


def exported(calculation: Calculation) -> dict[str, Any]:
    return {"id": calculation.id, **calculation.model_dump(mode="json")}


def as_result(made: Sequence[Calculation]) -> dict[str, Any]:
    """The first one's results stand at the top, where a script that asked for one looks."""
    first = (
        {"method": made[0].method, "outcome": made[0].outcome, "summary": made[0].summary, **made[0].result}
        if made
        else {}
    )
    return first | {"calculations": list(map(exported, made))}


def artifacts(annex: Annex) -> dict[str, str]:
    """By path, from the report's folder."""
    files = {_file(c): json.dumps(exported(c), ensure_ascii=False, indent=2) + "\n" for c in annex.calculations}
    return files | {_file(c, "svg"): picture for c in annex.calculations if (picture := chart(c))}


def verified(calculation: Calculation) -> str:
    link = f" ([code-verified]({_file(calculation)}))" if calculation.outcome != "not_run" else ""
    return inert(calculation.summary) + link


def _picture(calculation: Calculation) -> Iterator[str]:
    if calculation.series and calculation.outcome != "not_run":
        yield f"![Chart]({_file(calculation, 'svg')})"


def _inputs(calculation: Calculation, page: Page) -> str:
    return "".join(dict.fromkeys(page.footnote(page.quote_around(entry)) for entry in calculation.evidence))


def asked_for(annex: Annex, page: Page) -> Iterator[str]:
    """What was computed for the user's own claim."""
    for calculation in (c for c in annex.calculations if not c.claim and c.method != "total"):
        yield "## Result"
        yield f"{_FLAGS.get(calculation.outcome, '')}{verified(calculation)}{_inputs(calculation, page)}"
        yield from _picture(calculation)


def on_show(report: Report) -> list[Calculation]:
    """Those of cited claims, and any other that failed: a source that can't add up is worth knowing of."""
    made = (c for c in report.annex.calculations if c.claim in report.appraisals)
    return sorted(
        (c for c in made if c.claim in report.cited or c.outcome == "failed"), key=lambda c: c.outcome != "failed"
    )


def recomputed(report: Report, page: Page) -> Iterator[str]:
    lines = [
        f"{_FLAGS.get(c.outcome, '')}{verified(c)}{_inputs(c, page)} For: {page.claim(c.claim)}"
        for c in on_show(report)
    ]
    yield from ("## Numbers that were recomputed", bullets(lines)) if lines else ()


def _series(calculation: Calculation, page: Page) -> Iterator[str]:
    assert calculation.series
    series = calculation.series
    yield from (f"## {inert(series.name)}", *_picture(calculation))
    if len(points := series.points) > 1:
        ends = [f"{shown(y)} ({place_of(x)})" for x, y in (points[0], points[-1])]
        yield f"{page.sketch(f'`{sparkline(series)}` ')}{len(points):,} points, from {ends[0]} to {ends[1]}."
    yield f"{inert(series.note)} Data: {page.source(calculation.source_id)}.".strip()


def trends(report: Report, brief: Brief, page: Page) -> str:
    fits: Sequence[Calculation] = report.annex.calculations
    blocks = [
        f"# Trends: {inert(brief.question, keep_addresses=True)}",
        f"*{FITTED}*",
    ]
    blocks += [*shortfalls("report", report.shortfalls), "## Answer"]
    blocks.append(bullets(f"**{inert(fit.series.name)}.** {verified(fit)}" for fit in fits if fit.series))
    blocks += [block for fit in fits for block in _series(fit, page)]
    return "\n\n".join([*blocks, "## Method", bullets(map(inert, report.method)), *page.references()]) + "\n"
