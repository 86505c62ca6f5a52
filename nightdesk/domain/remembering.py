"""What a run that has ended leaves in memory, and what it takes out."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from nightdesk.domain.appraisal import volatility
from nightdesk.domain.base import digest
from nightdesk.domain.claim import Evidence
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.memory import MEMORY, Level, Memory, Volatility, mark_of
from nightdesk.domain.patterns import pattern
from nightdesk.domain.report import Report
from nightdesk.domain.run import Run
from nightdesk.domain.words import keywords, plain, stems

_TOPICS, _INSIGHTS, _ENTITIES = 8, 12, 60
_HOW_TO = pattern(
    r"\b(?:by (?:using|setting|adding|caching|running|calling|passing)|can be (?:used|avoided|done|reduced|fixed)"
    r"|the (?:recommended|usual|best) way|workaround|technique|recommends? (?:\w+ing|that)|in order to)\b",
    re.IGNORECASE,
)
_FASTEST_FIRST: tuple[Volatility, ...] = ("high", "medium", "low", "stable")


def _marks(evidence: Iterable[Evidence], dossier: Dossier) -> list[str]:
    return [mark_of(entry, dossier.source(entry).url) for entry in evidence]


def _topics(question: str, dossier: Dossier) -> list[str]:
    """The question's words, and then those that its findings share most."""
    said = Counter(word for claim in dossier.claims for word in dict.fromkeys(keywords(claim.text.lower())))
    shared = (word for word, count in said.most_common() if count > 1 and len(word) > 3 and word.isalpha())
    return list({stems(word): word for word in (*keywords(question.lower())[:5], *shared)}.values())[:_TOPICS]


def _claims(run: Run, dossier: Dossier) -> Iterator[Memory]:
    for claim in dossier.claims:
        appraisal, evidence = dossier.appraisals[claim.id], claim.evidence[0]
        source = dossier.source(evidence)
        if (
            appraisal.verdict == "confirmed"
            and claim.specialist != MEMORY
            and not (claim.value and claim.method == "quote")
        ):
            yield Memory(
                id=digest(source.url, plain(evidence.quote), plain(claim.text)),
                level="technique" if _HOW_TO.search(claim.text) else "claim",
                text=claim.text,
                run=run.id,
                question=claim.question,
                at=source.retrieved_at,
                volatility=appraisal.volatility,
                tag=appraisal.tag,
                claim=claim,
                source=source,
                rests_on=_marks([evidence], dossier),
                needs=(source.snapshot,) * source.private,
                read_on=(source.url,) * (not source.private),
            )


def left_by(run: Run, status: str, report: Report | None, dossier: Dossier) -> Iterator[Memory]:
    """Claims are kept only if they outlasted the adversary."""
    brief, topics = run.brief, _topics(run.brief.question, dossier)
    needs = sorted({source.snapshot for source, _ in dossier.sources.values() if source.private})
    has_more = (
        brief.reader or brief.context or brief.services or brief.shows("apply") or (brief.documents and not needs)
    )

    def ours(level: Level, text: str, claims: list[str]) -> Memory:
        paces = {volatility(text), *(dossier.appraisals[name].volatility for name in claims)}
        return Memory(
            id=digest(run.id, level, text * (level == "insight")),
            level=level,
            text=text,
            run=run.id,
            question=brief.question,
            at=run.created_at,
            volatility=min(paces, key=_FASTEST_FIRST.index),
            topics=topics * (level == "summary"),
            status=status,
            rests_on=_marks(dossier.evidence(claims), dossier),
            needs=needs,
            read_on=sorted(
                {source.url for source in map(dossier.source, dossier.evidence(claims)) if not source.private}
            ),
            is_sealed=bool(has_more),
        )

    yield ours("run", brief.question, [])
    if not report:
        return
    said = [
        placed
        for placed in report.sentences()
        if all(dossier.appraisals[name].verdict != "refuted" for name in placed.sentence.claims)
    ]
    answer = [placed.sentence for placed in said if placed.place.startswith("answer")]
    entities = ", ".join(line.entity for line in report.annex.lines[:_ENTITIES])
    table = f"A survey of {entities}, on {', '.join(brief.survey.fields)}." if brief.survey else ""
    yield ours(
        "summary", " ".join(s.text for s in answer) or table or brief.question, [n for s in answer for n in s.claims]
    )
    for sentence in [placed.sentence for placed in said if placed.sentence.kind == "analysis"][:_INSIGHTS]:
        if all(dossier.appraisals[name].verdict == "confirmed" for name in sentence.claims):
            yield ours("insight", sentence.text, list(sentence.claims))
    yield from _claims(run, dossier)


def refuted(dossier: Dossier) -> set[str]:
    """The marks of the quotes that the claims which it refuted rest on."""
    return set(_marks((e for a in dossier.appraisals.values() if a.verdict == "refuted" for e in a.support), dossier))
