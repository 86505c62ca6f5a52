"""The critics' findings as Markdown: in short for a research report, and in full for `critique`."""

from collections.abc import Iterable, Iterator

from nightdesk.domain.brief import Brief
from nightdesk.domain.claim import Check, Outcome
from nightdesk.domain.critiques import CRITIC_NAMES, ENSEMBLE, Critiques, Objection, place_of
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.figures import invention
from nightdesk.domain.report import Report, designed
from nightdesk.reports.markup import bullets, counted, grid, inert, shortfalls
from nightdesk.reports.page import warning

WORDS: dict[Outcome, str] = {"passed": "pass", "warned": "warn", "failed": "fail", "not_run": "not run"}
_MOST_IN_A_REPORT, _MOST_OF_ONE_FLAW = 5, 15


def _reason(check: Check) -> str:
    """A critic may no more invent a figure, a quotation or a link than the writer may."""
    if check.by != "code" and check.outcome != "not_run" and invention(check.reason, check.quote):
        return "Its wording brings in a figure, quotation or link of its own, and is only in the notes."
    return inert(check.reason)


def _who(objection: Objection) -> str:
    return ", ".join(CRITIC_NAMES[kind] for kind in CRITIC_NAMES if kind in objection.critics)


def _audit(critiques: Critiques) -> list[Check]:
    return [check for check in critiques.of("bias") if check.topic and not place_of(check)]


def _scores(critiques: Critiques) -> str:
    return ", ".join(f"{name} {score:g}" for name, score in critiques.scores.items())


def _verdicts(critiques: Critiques) -> Iterator[str]:
    for critic in ("red_team", *ENSEMBLE):
        parts = {
            "by code" if c.by == "code" else "by a model": WORDS[c.outcome] for c in critiques.of(critic) if not c.topic
        }
        if parts:
            said = (
                "; ".join(f"{word} {by}" for by, word in parts.items())
                if len(parts) > 1
                else next(iter(parts.values()))
            )
            yield f"{CRITIC_NAMES[critic].capitalize()}: {said}."


def summary(critiques: Critiques, report: Report, dossier: Dossier) -> Iterator[str]:
    """A model's own words stay in the notes: they have passed no check."""
    lines = list(_verdicts(critiques))
    if audit := _audit(critiques):
        groups = {word: [c.topic for c in audit if c.outcome == outcome] for outcome, word in WORDS.items()}
        results = (f"{word.capitalize()}: {', '.join(names)}." for word, names in groups.items() if names)
        lines.append(f"Bias audit. {' '.join(results)}")
        lines += [
            f"{check.topic.capitalize()} ({WORDS[check.outcome]}): "
            + (inert(check.reason) if check.by == "code" else "a model's view; its reasons are in the notes.")
            for check in audit
            if check.outcome in ("warned", "failed")
        ]
    if critiques.of("judge"):
        lines.append(
            f"Judge, a model's scores out of 10: {_scores(critiques)}." if critiques.scores else "Judge: not run."
        )
    if lines:
        yield from ("The critics:", bullets(lines))
    published = {placed.text: placed.sentence for placed in report.sentences() if placed.sentence.claims}
    published |= {sentence.text: sentence for sentence in designed(report.annex)}
    standing_still = [o for o in critiques.objections() if o.checks[0].text in published][:_MOST_IN_A_REPORT]
    if standing_still:
        yield "Objections that remain, those with most agreement first. The notes give their reasons."
        yield bullets(
            f"{_flaws(o)} ({_who(o)}): “{inert(o.checks[0].text)}”"
            + warning(dossier.appraisals[name] for name in published[o.checks[0].text].claims)
            for o in standing_still
        )


def _flaws(objection: Objection) -> str:
    flaws = ", ".join(dict.fromkeys(check.topic for check in objection.checks)).capitalize()
    return f"**{flaws}, serious**" if objection.is_serious else flaws


def _objections(objections: Iterable[Objection]) -> Iterator[str]:
    counts: dict[str, int] = {}
    for objection in objections:
        first = objection.checks[0]
        counts[first.topic] = counts.get(first.topic, 0) + 1
        if counts[first.topic] <= _MOST_OF_ONE_FLAW:
            reasons = " ".join(dict.fromkeys(map(_reason, objection.checks)))
            yield f"{_flaws(objection)} ({_who(objection)}): “{inert(first.text)}” {reasons}"
    for topic, count in counts.items():
        if count > _MOST_OF_ONE_FLAW:
            yield f"The JSON export has {counted(count - _MOST_OF_ONE_FLAW, 'more objection')} of the kind “{topic}”."


def render(report: Report, brief: Brief, critiques: Critiques) -> str:
    blocks = [f"# Critique: {inert(brief.question)}", *shortfalls("critique", report.shortfalls)]
    blocks += ["## Verdicts", bullets([*_verdicts(critiques), *["Judge: not run."] * (not critiques.scores)])]
    if objections := critiques.objections():
        blocks += ["## Objections", "Those on which most critics agree come first.", bullets(_objections(objections))]
    if audit := _audit(critiques):
        rows = [
            [c.topic.capitalize(), WORDS[c.outcome], _reason(c) + (c.text and f" See “{inert(c.text)}”")] for c in audit
        ]
        blocks += ["## Bias audit", grid(["Bias", "Result", "Evidence"], rows)]
    if critiques.scores:
        reasons = [_reason(check) for check in critiques.of("judge") if check.reason]
        blocks += ["## Judge", f"A model's scores out of 10: {_scores(critiques)}.", *reasons]
    return "\n\n".join([*blocks, "## Method", bullets(map(inert, report.method))]) + "\n"
