"""Fit an outline to a template's parts, and find the example code that a part shows."""

from collections.abc import Sequence

from nightdesk.domain.claim import Claim, Evidence
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.report import Example, OutlineSection, Sentence
from nightdesk.domain.template import Part, Template
from nightdesk.domain.words import plain, stems

FURTHER = "Further evidence"
_NEAR = 2  # blocks after a quote
_FEWEST_LINES, _MOST_LINES = 2, 25


def part_for(template: Template, text: str, asked: str, question: str) -> Part | None:
    """`asked` is what the text answers, and counts most where the user's own question does not say the same."""

    def cued(part: Part) -> int:
        cues = stems(" ".join(part.cues))
        return 10 * len(cues & (stems(asked) - stems(question))) + len(cues & stems(text))

    best = max(template.sections, key=cued)
    return best if cued(best) else next((part for part in template.sections if not part.cues), None)


def belongs(part: Part | None, text: str) -> bool:
    return not (part and part.needs_cue) or bool(stems(" ".join(part.cues if part else ())) & stems(text))


def by_parts(template: Template, placed: Sequence[tuple[Part | None, OutlineSection]]) -> list[OutlineSection]:
    """One section for each part that has claims, in the template's order. Those of no part come last."""
    sections = []
    for part in template.sections:
        own = [section for found, section in placed if found == part]
        claims = tuple(dict.fromkeys(name for section in own for name in section.claims))
        purpose = " ".join([part.purpose, *(section.purpose for section in own)]).strip()
        table = part.table or any(section.table for section in own)
        if claims or part.code:
            sections.append(
                OutlineSection(heading=part.heading, purpose=purpose, claims=claims, table=table, code=part.code)
            )
    return [*sections, *(section for found, section in placed if not found)]


def named_part(template: Template, heading: str) -> Part | None:
    return next((part for part in template.sections if plain(part.heading) == plain(heading)), None)


def heading_of(template: Template, text: str) -> Sentence:
    """A template's words are the user's own, and need no check."""
    return Sentence(kind="method" if text == FURTHER or named_part(template, text) else "label", text=text)


def example(claims: Sequence[Claim], dossier: Dossier) -> Example | None:
    """The first code that follows one of these claims in its source."""
    for entry in (claim.evidence[0] for claim in claims):
        snapshot = dossier.sources[entry.source_id][1]
        at = snapshot.index_at(entry.end - 1)
        for block in snapshot.blocks[at + 1 : at + 1 + _NEAR]:
            code = snapshot.text[block.start : block.end]
            if block.kind == "code" and _FEWEST_LINES <= code.count("\n") + 1 <= _MOST_LINES:
                evidence = Evidence(source_id=entry.source_id, start=block.start, end=block.end, quote=code)
                return Example(code=code, evidence=evidence)
    return None
