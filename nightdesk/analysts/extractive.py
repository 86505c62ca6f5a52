"""The analyst that needs no language model. It writes nothing of its own: it chooses quotes and orders them."""

import itertools
from collections import Counter
from collections.abc import Sequence

from nightdesk.analysts import parts
from nightdesk.analysts.analyst import Feedback, Leads, Notebook
from nightdesk.analysts.aspects import Aspect, split
from nightdesk.analysts.dividing import by_code
from nightdesk.analysts.picking import NEAR_BEST_EVIDENCE, evidence, pick
from nightdesk.domain.brief import Brief
from nightdesk.domain.claim import Claim, Proposal
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.feedback import follow_up
from nightdesk.domain.figures import figures, has_measurement
from nightdesk.domain.memory import MEMORY
from nightdesk.domain.plan import Assignment, Lead, Plan
from nightdesk.domain.plan_rules import clarifications
from nightdesk.domain.report import Outline, OutlineSection, Paragraph, Report, Section, Sentence, quoted
from nightdesk.domain.source import Passage
from nightdesk.domain.words import count_words, coverage, keywords, overlap, stems

_NEAR_BEST_IN_REPORT = 3.5
_WORDS_OF_EVIDENCE = 900  # for a claim, unless the user chose a length
_STRONGEST = 5  # quotes that come first, whatever their sources
_WORDS_PER_QUOTE = 75
_NO_ANSWER = Sentence(kind="method", text="No direct answer was found. The nearest:")


class Extractive:
    def __init__(self, brief: Brief) -> None:
        self._brief = brief

    def plan(self, key: str, feedback: Feedback | None) -> Plan:
        brief = self._brief
        added = [follow_up(brief.question, note) for note in (feedback.notes if feedback else ())]
        steps = brief.recipe.steps_of("research")
        main = next((step for step in steps if step.is_planned), next(iter(steps), None))
        assignments = [made for step in steps for made in by_code(brief, step, added * (step == main))]
        limit = "Your feedback asks for more: with no language model, only editing the plan can take something out."
        return Plan(
            assignments=assignments,
            assumptions=(limit,) if added else (),
            clarifications=clarifications(brief),
        )

    def choose(self, key: str, notebook: Notebook) -> Leads:
        assignment = notebook.assignment
        terms = () if assignment.private else self._brief.roles[assignment.role].search_terms
        searches = []
        for n, question in enumerate(assignment.questions):
            aspect = Aspect(question)
            texts = [question, *(f"{aspect.topic} {' '.join(facet.answers[:5])}" for facet in aspect.facets)]
            texts += [aspect.topic, *(f"{aspect.topic} {extra}" for extra in (*terms, *notebook.steering))]
            texts += self._expansions(aspect, notebook.found)
            texts += [f"{aspect.topic} {words}" for words in [_shared_words(notebook.earlier, aspect)] if words]
            searches += [Lead(text=text, question=n) for text in texts]
        asked = " ".join(assignment.questions)
        links = [
            url for url, anchor in notebook.links.items() if len(stems(anchor)) > 1 and coverage(anchor, asked) > 0.5
        ]
        return Leads(searches=tuple(searches), links=tuple(links))

    def _expansions(self, aspect: Aspect, found: Dossier) -> list[str]:
        """The question again, with the words that its best answers share, and with its best source's title."""
        best = [claim for claim in found.claims if claim.question == aspect.text][:8]
        titles = [" ".join(keywords(found.source(claim.evidence[0]).title)[:8]) for claim in best[:1]]
        return [
            f"{aspect.topic} {extra}"
            for extra in (_shared_words([claim.text for claim in best], aspect), *titles)
            if extra
        ]

    def draw(self, key: str, assignment: Assignment, passages: Sequence[Passage]) -> list[Proposal]:
        claims = [n for n, question in enumerate(assignment.questions) if Aspect(question).claim]
        answers = [p for p in pick(passages) if passages[p.passage or 0].question not in claims]
        return [*answers, *(proposal for n in claims for proposal in evidence(passages, n))]

    def analyse(self, key: str, dossier: Dossier, questions: Sequence[str]) -> Outline:
        """Give the questions turns at their best remaining claim, until the length is used or quality drops."""
        pools = {question: [claim for claim in dossier.claims if claim.question == question] for question in questions}
        chosen: dict[str, list[Claim]] = {question: [] for question in questions}
        said: list[Claim] = []
        words, is_claim = self._brief.words, bool(Aspect(self._brief.question).claim)
        words = max(words, _WORDS_OF_EVIDENCE) if is_claim and self._brief.usual_length else words
        # Many short quotes would fill the length with padding.
        most = len(dossier.claims) if is_claim else max(3, words // _WORDS_PER_QUOTE)
        before = -1
        while len(said) > before:
            before = len(said)
            for question, pool in pools.items():
                full = sum(count_words(claim.text) for claim in said) >= words
                least = _good_enough(pool) if pool else 0
                fresh = [c for c in pool if c.relevance >= least and not any(_echoes(c, other) for other in said)]
                if fresh and not (full and chosen[question]) and len(chosen[question]) < most:
                    said.append(max(fresh, key=lambda claim: claim.relevance - _sameness(claim, said)))
                    chosen[question].append(said[-1])
        sections = [OutlineSection(heading=q, claims=tuple(c.id for c in claims)) for q, claims in chosen.items()]
        return Outline(
            sections=tuple(section for section in sections if section.claims),
            open_questions=tuple(question for question, pool in pools.items() if not pool),
            nearby=tuple(question for question, pool in pools.items() if _is_only_near(pool)),
            quoted=True,
        )

    def write(self, key: str, dossier: Dossier, outline: Outline) -> Report:
        report = self._in_parts(dossier, outline) if self._brief.template.sections else self._plain(dossier, outline)
        direct = any(section.heading not in outline.nearby for section in outline.sections)
        return report.model_copy(update={"direct": direct})

    def _plain(self, dossier: Dossier, outline: Outline) -> Report:
        several = len(outline.sections) + len(outline.open_questions) > 1
        answer, sections = [], []
        for section in outline.sections:
            lead, *rest = (dossier.by_id[name] for name in section.claims)
            heading = Sentence(kind="label", text=section.heading)
            is_near = section.heading in outline.nearby and len(outline.nearby) < len(outline.sections)
            answer.append(Paragraph(sentences=(*[heading] * several, *[_NO_ANSWER] * is_near, quoted(lead))))
            more = heading if several else Sentence(kind="method", text=parts.FURTHER)
            listed = (*bullets(rest[: _STRONGEST - 1], dossier), *bullets(rest[_STRONGEST - 1 :], dossier))
            sections += [Section(heading=more, paragraphs=listed)] if rest else []
        unanswered = tuple(Sentence(kind="label", text=question) for question in outline.open_questions)
        return Report(id="", answer=tuple(answer), sections=tuple(sections), open_questions=unanswered)

    def _in_parts(self, dossier: Dossier, outline: Outline) -> Report:
        """The answer has the best quote for each of the user's own questions, or else for the first that was asked.

        A part that the outline leaves empty gets the best quote that belongs there.
        """
        template, question = self._brief.template, self._brief.question
        own = [section for section in outline.sections if section.heading in (question, *split(question, 9))]
        first = max(outline.sections[0].claims, key=lambda name: coverage(question, dossier.by_id[name].text))
        leads = [section.claims[0] for section in own] or [first]
        rest = [dossier.by_id[name] for section in outline.sections for name in section.claims if name not in leads]
        part_of = {c.id: parts.part_for(template, c.text, c.question, question) for c in dossier.claims}
        fitting = [claim for claim in dossier.claims if parts.belongs(part_of[claim.id], claim.text)]
        rest = [claim for claim in rest if claim in fitting]
        for part in (part for part in template.sections if part not in [part_of[claim.id] for claim in rest]):
            said = [*rest, *map(dossier.by_id.__getitem__, leads)]
            spare = (c for c in fitting if part_of[c.id] == part and not any(_echoes(c, other) for other in said))
            rest += [claim for claim in spare if claim.relevance >= 0][:1]
        found = [(part_of[claim.id], claim.id) for claim in rest]
        placed = [(part, OutlineSection(heading="", claims=(name,))) for part, name in found if part]
        if others := tuple(name for part, name in found if not part):
            placed.append((None, OutlineSection(heading=parts.FURTHER, claims=others)))  # type: ignore[arg-type]
        sections = []
        for planned in parts.by_parts(template, placed):
            claims = [dossier.by_id[name] for name in planned.claims]
            code = parts.example([*claims, *dossier.claims], dossier) if planned.code else None
            heading = parts.heading_of(template, planned.heading)
            sections.append(Section(heading=heading, paragraphs=bullets(claims, dossier), example=code))
        return Report(
            id="",
            answer=tuple(Paragraph(sentences=(quoted(dossier.by_id[name]),)) for name in leads),
            sections=tuple(section for section in sections if section.paragraphs or section.example),
            open_questions=tuple(Sentence(kind="label", text=text) for text in outline.open_questions),
        )

    def revise(self, key: str, dossier: Dossier, draft: Report, failures: dict[str, str]) -> Report:
        return draft  # publishing replaces or removes what failed


def _shared_words(texts: Sequence[str], aspect: Aspect) -> str:
    counts = Counter(
        word
        for text in texts
        for word in dict.fromkeys(word.lower() for word in keywords(text))
        if len(word) > 3 and not stems(word) <= stems(aspect.text)
    )
    return " ".join(word for word, count in counts.most_common(4) if count > 1)


def bullets(claims: Sequence[Claim], dossier: Dossier) -> tuple[Paragraph, ...]:
    """One for each passage. Sources keep the order of their best claims, and passages the order of the text."""
    order = list(dict.fromkeys(claim.evidence[0].source_id for claim in claims))
    ordered = sorted(claims, key=lambda claim: (order.index(claim.evidence[0].source_id), claim.evidence[0].start))
    groups = itertools.groupby(ordered, lambda claim: (claim.evidence[0].source_id, dossier.block(claim.evidence[0])))
    return tuple(Paragraph(sentences=tuple(map(quoted, group)), bullet=True) for _, group in groups)


def _good_enough(pool: Sequence[Claim]) -> float:
    """One outstanding claim settles a pointed question, but not a broad one."""
    least = pool[0].relevance - (NEAR_BEST_EVIDENCE if Aspect(pool[0].question).claim else _NEAR_BEST_IN_REPORT)
    return min(least, pool[:4][-1].relevance - 0.5) if Aspect(pool[0].question).is_broad else least


def _is_only_near(pool: Sequence[Claim]) -> bool:
    """What memory adds was judged against another question."""
    own = [claim for claim in pool if claim.specialist != MEMORY][:_STRONGEST]
    return bool(own) and all(claim.nearby for claim in own)


def _echoes(claim: Claim, other: Claim) -> bool:
    """Whether a reader who has seen `other` learns nothing from `claim`."""
    alike = overlap(claim.text, other.text) >= 0.5 or coverage(claim.text, other.text) >= 0.75
    return claim is other or (alike and (not has_measurement(claim.text) or figures(claim.text) <= figures(other.text)))


def _sameness(claim: Claim, said: Sequence[Claim]) -> float:
    return 4 * max((overlap(claim.text, other.text) for other in said), default=0)
