"""Check every sentence of a draft, and make a draft fit to publish."""

from collections.abc import Iterable, Mapping

from nightdesk.checks.grounding import TOO_LONG, Grounding, Ruling, citable
from nightdesk.checks.support import LONGEST_SENTENCE
from nightdesk.clock import side_by_side
from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.critiques import draft_of, place_of
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.figures import invention
from nightdesk.domain.languages import strays
from nightdesk.domain.registration import Registration
from nightdesk.domain.report import PUBLISHED_ID, Paragraph, Placed, Report, Sentence, quoted

_MOST_REPLACEMENTS = 2


def check_draft(
    key: str,
    draft: Report,
    dossier: Dossier,
    grounding: Grounding,
    earlier: Iterable[Check],
    rules: Registration | None,
) -> list[Check]:
    """A sentence that a revision left alone keeps its check, so that no second opinion is paid for twice."""
    known = {(c.text, c.quote): c for c in earlier if c.kind == "grounding" and "/" in c.subject and c.by != "code"}

    def check(placed: Placed) -> Check:
        sentence, text = placed.sentence, placed.text
        subject, quote = f"{draft.id}/{placed.place}", " … ".join(e.quote for e in dossier.evidence(sentence.claims))
        if sentence.kind == "finding" and (same := known.get((text, quote))) and same.outcome != "not_run":
            return same.model_copy(update={"id": subject, "subject": subject})
        if excluded := rules and rules.excludes(sentence.text):
            ruling = Ruling("failed", reason=f"is about “{excluded}”, which the registration excludes")
        else:
            ruling = _judge(f"{key}/{placed.place}", placed, dossier, grounding)
        return Check(id=subject, subject=subject, text=text, quote=quote, **vars(ruling))

    return side_by_side(check, [placed for placed in draft.sentences() if not _is_ours(placed.sentence)])


def checks_by_place(draft: Report, checks: Iterable[Check]) -> dict[str, Check]:
    """Of the sentences against their evidence. Critics' checks are not among them."""
    return {place_of(check): check for check in checks if check.kind == "grounding" and draft_of(check) == draft.id}


def _is_ours(sentence: Sentence) -> bool:
    """Written by code, or a slice of a source: there is nothing in it to check."""
    return sentence.kind in ("quote", "method") or not sentence.text


def _judge(key: str, placed: Placed, dossier: Dossier, grounding: Grounding) -> Ruling:
    sentence = placed.sentence
    text, evidence = sentence.text, dossier.evidence(sentence.claims)
    if len(text) > LONGEST_SENTENCE:
        return TOO_LONG
    if strays(text, grounding.question, may_be_a_term=".row" in placed.place or ".column" in placed.place):
        return Ruling("failed", reason="is not in the language of the question")
    if sentence.kind == "label":  # cites nothing, so it may name what the claims name but gives no figure
        evidence = dossier.evidence(dossier.by_id)
        labels = f"{grounding.labels(evidence, dossier)}\n{citable(evidence, dossier)}"
        reason = invention(text, grounding.question, labels)
    elif not evidence:
        reason = "cites no claim"
    elif sentence.kind == "analysis":
        allowed = f"{citable(evidence, dossier)}\n{grounding.question}\n{grounding.own_words}"
        reason = invention(text, allowed, grounding.labels(evidence, dossier))
    elif not placed.subject and any(dossier.by_id[name].text == text for name in sentence.claims):
        return Ruling("passed", reason="is a checked claim, word for word")
    else:
        return grounding.judge(key, text, evidence, dossier, placed.subject)
    reason = reason or grounding.new_name(text, evidence, dossier, grounding.own_words)
    return Ruling("failed", reason=reason) if reason else Ruling("passed")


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
