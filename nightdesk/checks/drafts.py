"""Check every sentence of a draft, and make a draft fit to publish."""

from collections.abc import Iterable, Mapping

from nightdesk.checks.grounding import LONGEST_SENTENCE, Checker, Verdict, citable
from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.figures import invention
from nightdesk.domain.report import PUBLISHED_ID, Paragraph, Placed, Report, Sentence, quoted

_MOST_REPLACEMENTS = 2


def check_draft(draft: Report, dossier: Dossier, checker: Checker) -> list[Check]:
    checks = []
    for placed in draft.sentences():
        if verdict := _judge(placed, dossier, checker):
            subject = f"{draft.id}/{placed.place}"
            quote = " … ".join(entry.quote for entry in dossier.evidence(placed.sentence.claims))
            checks.append(Check(id=subject, subject=subject, text=placed.sentence.text, quote=quote, **vars(verdict)))
    return checks


def checks_by_place(draft: Report, checks: Iterable[Check]) -> dict[str, Check]:
    prefix = f"{draft.id}/"
    return {check.subject.removeprefix(prefix): check for check in checks if check.subject.startswith(prefix)}


def _is_ours(sentence: Sentence) -> bool:
    """Written by code, or a slice of a source: there is nothing in it to check."""
    return sentence.kind in ("quote", "method") or not sentence.text


def _judge(placed: Placed, dossier: Dossier, checker: Checker) -> Verdict | None:
    sentence = placed.sentence
    if _is_ours(sentence):
        return None
    text, evidence = sentence.text, dossier.evidence(sentence.claims)
    if len(text) > LONGEST_SENTENCE:
        return Verdict("failed", reason="is too long to check")
    if sentence.kind == "label":  # cites nothing, so it may name what the claims name but gives no figure
        evidence = dossier.evidence(dossier.by_id)
        labels = f"{checker.labels(evidence, dossier)}\n{citable(evidence, dossier)}"
        reason = invention(text, checker.question, labels)
    elif not evidence:
        reason = "cites no claim"
    elif sentence.kind == "analysis":
        allowed = f"{citable(evidence, dossier)}\n{checker.question}"
        reason = invention(text, allowed, checker.labels(evidence, dossier))
    elif not placed.subject and any(dossier.by_id[name].text == text for name in sentence.claims):
        return Verdict("passed", reason="is a checked claim, word for word")
    else:
        return checker.judge(text, evidence, dossier, placed.subject)
    reason = reason or checker.new_name(text, evidence, dossier)
    return Verdict("failed", reason=reason) if reason else Verdict("passed")


def cleared(draft: Report, checks: Mapping[str, Check], dossier: Dossier) -> Report:
    """Keep what passed. Any other finding gives way to its checked claims, and anything else goes."""

    def passed(placed: Placed) -> bool:
        return _is_ours(placed.sentence) or (placed.place in checks and checks[placed.place].outcome == "passed")

    def part(placed: Placed) -> str:
        return "answer" if placed.place.startswith("answer") else "body"

    facts = [placed for placed in draft.sentences() if passed(placed) and placed.sentence.kind != "analysis"]
    stated = {(part(placed), name) for placed in facts for name in placed.sentence.claims}
    seen: set[tuple[str, str]] = set()

    def edit(placed: Placed) -> list[Sentence]:
        sentence = placed.sentence
        if passed(placed):
            is_prose = not placed.subject and sentence.kind not in ("label", "method")
            repeated = is_prose and (part(placed), sentence.text) in seen
            seen.update([(part(placed), sentence.text)] if is_prose else [])
            return [] if repeated else [sentence]
        if sentence.kind != "finding" or placed.subject:  # a claim needn't answer to a cell's row and column
            return []
        fresh = [name for name in sentence.claims if (part(placed), name) not in stated][:_MOST_REPLACEMENTS]
        stated.update((part(placed), name) for name in fresh)
        return [quoted(dossier.by_id[name]) for name in fresh]

    report = draft.edited(PUBLISHED_ID, edit)
    if any(sentence.claims for paragraph in report.answer for sentence in paragraph.sentences):
        return report
    best: list[Claim] = dossier.claims[:_MOST_REPLACEMENTS]
    return report.model_copy(update={"answer": tuple(Paragraph(sentences=(quoted(claim),)) for claim in best)})
