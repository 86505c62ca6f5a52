"""A manuscript given back as Markdown, with a verdict after each claim and the quote for it below."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import cast, get_args

from nightdesk.domain.claim import Check
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.manuscript import Finding, Manuscript, Part, Statement
from nightdesk.domain.report import Report
from nightdesk.domain.trust import trust
from nightdesk.reports.markup import bullets, counted, fenced, grid, inert, shortfalls
from nightdesk.reports.page import Page
from nightdesk.reports.scrutiny import trust_line

_MEANINGS: dict[Finding, str] = {
    "supported": "A source says it.",
    "echoed": "Several sources say it, but they repeat one original.",
    "partial": "A source says some of it, or something weaker.",
    "contradicted": "A source says the opposite.",
    "unsupported": "Its sources were read, and were not found to say it.",
    "broken": "Its citation leads nowhere, or to an error.",
    "paywalled": "Its source is behind a paywall, a login or a block.",
    "uncited": "It cites nothing.",
    "unchecked": "The check could not run. This is not a pass.",
}
_CAUTION = (
    "*A verdict says whether a source bears a sentence out, not whether it is true. The checker is sometimes wrong, "
    "most often in missing support that is spread over a page, so read the quote.*"
)


def findings(manuscript: Manuscript, checks: Sequence[Check], dossier: Dossier) -> dict[str, Finding]:
    """For each claim, by place."""
    made = {check.subject: cast(Finding, check.topic) for check in checks if check.kind == "source"}
    echoed = {name for name, a in dossier.appraisals.items() if a.echoes}
    return {
        place: "echoed" if made.get(place) == "supported" and place in echoed else made.get(place, "unchecked")
        for place, statement in manuscript.statements()
        if statement.is_claim
    }


def tally(found: Mapping[str, Finding]) -> dict[Finding, int]:
    counts = Counter(found.values())
    return {finding: counts[finding] for finding in get_args(Finding)}


class _Annotator:
    def __init__(self, found: Mapping[str, Finding], checks: Sequence[Check], page: Page) -> None:
        self._found = found
        self._checks = {check.subject: check for check in checks if check.kind == "source"}
        self._dossier = page.dossier
        self.page = page

    def _note(self, place: str, statement: Statement) -> Iterator[str]:
        check, appraisal = self._checks.get(place), self._dossier.appraisals.get(place)
        if not (check and appraisal):
            yield "The check did not run."
            return
        yield inert(check.reason, keep_addresses=True)
        yield from (f"Weakened: {inert(a.reason)}." for a in appraisal.landed if a.name in ("independence", "age"))
        firsts = [next(e for e in appraisal.support if e.source_id == ids[0]) for ids in appraisal.origins.values()]
        mine = [entry for entry in appraisal.support if entry.source_id == firsts[0].source_id]
        yield from (f"{self.page.quote(entry)}." for entry in dict.fromkeys([*mine, *firsts[:3]]))
        yield from (f"Against it: {self.page.quote(entry)}." for entry in appraisal.against[:2])
        how = ", quoted and not checked" * (check.topic == "unchecked")
        yield from (f"The nearest passage{how}: {self.page.quote(entry)}." for entry in check.evidence)
        cited = ", ".join(dict.fromkeys(citation.url for citation in statement.citations if citation.url))
        if cited and not (appraisal.support or appraisal.against or check.evidence):
            yield f"It cites {inert(cited, keep_addresses=True)}"
        if statement.shared and check.topic != "supported":
            yield "(The citation stands after a later sentence, and may not be meant for this one.)"

    def _statement(self, place: str, statement: Statement) -> str:
        text = inert(statement.text, keep_addresses=True)
        if (finding := self._found.get(place)) is None:
            links = [citation.url for citation in statement.citations if citation.url not in statement.text]
            return text + "".join(f" ({inert(url, keep_addresses=True)})" for url in dict.fromkeys(links))
        appraisal = self._dossier.appraisals.get(place)
        flaws = [a.flaw for a in appraisal.landed if a.flaw != "echo"] if appraisal and appraisal.support else []
        label = ", ".join(dict.fromkeys([finding, *flaws]))
        plainly_uncited = finding == "uncited" and "search" not in self._checks[place].reason
        note = "" if plainly_uncited else self.page.footnote(" ".join(filter(None, self._note(place, statement))))
        if not appraisal:
            return f"{text} **({label})**{note}"
        nearest = self._checks[place].evidence if place in self._checks else ()
        cited = self.page.citing(text, "draft", [place], nearest)
        return f"{cited} {self.page.mark(f'**({label})**', appraisal)}{note}"

    def _cells(self, number: int, part: Part) -> list[str]:
        return [
            " ".join(self._statement(f"{number}.{c}.{n}", statement) for n, statement in enumerate(cell))
            for c, cell in enumerate(part.cells)
        ]

    def blocks(self, manuscript: Manuscript) -> Iterator[str]:
        tables = itertools.accumulate(part.kind == "row" and part.level == 0 for part in manuscript.parts)
        numbered = zip(tables, enumerate(manuscript.parts), strict=True)
        for (_, kind), group in itertools.groupby(numbered, lambda entry: (entry[0], entry[1][1].kind)):
            parts = [(part, self._cells(number, part)) for _, (number, part) in group]
            if kind == "row":
                width = max(len(cells) for _, cells in parts)
                rows = [[*cells, *[""] * (width - len(cells))] for _, cells in parts]
                yield grid([""] * width, rows) if parts[0][0].level else grid(rows[0], rows[1:])
            elif kind in ("item", "reference"):
                depths = zip(_depths(part.level for part, _ in parts), parts, strict=True)
                yield "\n".join(f"{'  ' * depth}- {cells[0]}" for depth, (_, cells) in depths)
            elif kind == "code":
                yield from (fenced("\n".join(statement.text for statement in part.cells[0])) for part, _ in parts)
            else:
                yield from (
                    f"{'#' * min(6, p.level + 1)} {cells[0]}" if kind == "heading" else cells[0] for p, cells in parts
                )


def _depths(levels: Iterable[int]) -> Iterator[int]:
    """From 0, and with no step left out: Markdown takes an item that is indented too far for code."""
    above: list[int] = []
    for level in levels:
        above = [*(outer for outer in above if outer < level), level]
        yield len(above) - 1


def render(report: Report, manuscript: Manuscript, page: Page, checks: Sequence[Check]) -> str:
    found = findings(manuscript, checks, dossier := page.dossier)
    annotator = _Annotator(found, checks, page)
    rows = [[finding, str(count), _MEANINGS[finding]] for finding, count in tally(found).items() if count]
    blocks = [f"# Fact-check: {inert(manuscript.title)}", *shortfalls("check", report.shortfalls)]
    blocks += [grid(["Verdict", "Claims", "Meaning"], rows), trust_line(trust(dossier))] if rows else []
    blocks += [_CAUTION if rows else f"It has {counted(0, 'claim')} that a source could bear out.", "---"]
    blocks += [*annotator.blocks(manuscript), "---", "## Method", bullets(map(inert, report.method))]
    return "\n\n".join([*blocks, *page.references()]) + "\n"
