"""Ideas as a report: one section for each, so that their sentences are checked like any others."""

from collections.abc import Sequence

from nightdesk.domain.annex import Idea
from nightdesk.domain.claim import Claim
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.report import Paragraph, Report, Section, Sentence, quoted

_PARTS = _WHY_NOW, _PRE_MORTEM, _TEST = "Why now:", "Pre-mortem:", "A cheap test:"
_MOST_FOUND = 4


def _line(label: str, *sentences: Sentence) -> Paragraph:
    return Paragraph(sentences=(Sentence(kind="method", text=label), *sentences), bullet=True)


def _section(idea: Idea, dossier: Dossier, validation: Sequence[Claim] | None) -> Section:
    def ours(text: str) -> Sentence:
        return Sentence(kind="analysis", text=text, claims=idea.premises)

    paragraphs = [
        Paragraph(sentences=(ours(idea.idea),)),
        _line(_WHY_NOW, *(quoted(dossier.by_id[name]) for name in idea.why_now)),
        _line(_PRE_MORTEM, ours(idea.pre_mortem)),
        _line(_TEST, ours(idea.test)),
        _line(f"Difficulty, in our view: {idea.difficulty}."),
    ]
    if validation is not None:
        found = [claim for claim in validation if claim.id not in idea.why_now][:_MOST_FOUND]
        paragraphs += [_line("Found in validating it:", quoted(claim)) for claim in found]
        paragraphs += [_line("Validating it found nothing new, for it or against it.")] * (not found)
    return Section(heading=Sentence(kind="label", text=idea.title), paragraphs=paragraphs)


def as_report(ideas: Sequence[Idea], dossier: Dossier, validation: Sequence[Claim] | None) -> Report:
    """`validation` is what was found about the first."""
    sections = [_section(idea, dossier, None if n else validation) for n, idea in enumerate(ideas)]
    return Report(id="", answer=sections[0].paragraphs[:1], sections=sections)


def only_whole(report: Report) -> Report:
    """An idea of which the checks took a part is dropped. The best that is left leads."""

    def is_whole(section: Section) -> bool:
        filled = {paragraph.sentences[0].text for paragraph in section.paragraphs if len(paragraph.sentences) > 1}
        return bool(section.heading.text) and not section.paragraphs[0].bullet and filled.issuperset(_PARTS)

    sections = tuple(filter(is_whole, report.sections))
    none = (Paragraph(sentences=(Sentence(kind="method", text="No idea passed the checks whole."),)),)
    return report.model_copy(update={"sections": sections, "answer": sections[0].paragraphs[:1] if sections else none})
