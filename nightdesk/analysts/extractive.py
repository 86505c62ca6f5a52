"""The analyst that needs no language model. It writes nothing of its own: it chooses quotes and orders them."""

import itertools
from collections import Counter
from collections.abc import Sequence

from nightdesk.analysts.analyst import Feedback, Leads, Notebook
from nightdesk.analysts.aspects import Aspect, split
from nightdesk.domain.brief import Brief
from nightdesk.domain.claim import Claim, Proposal
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.feedback import follow_up
from nightdesk.domain.figures import figures, has_measurement
from nightdesk.domain.plan import DOCUMENTS, SERVICES, Assignment, Lead, Plan
from nightdesk.domain.plan_rules import clarifications
from nightdesk.domain.report import Outline, OutlineSection, Paragraph, Report, Section, Sentence, quoted
from nightdesk.domain.source import Passage
from nightdesk.domain.words import count_words, coverage, keywords, overlap, stems

_EXCERPTS_PER_PASSAGE = 2
_NEAR_BEST_IN_PASSAGE = 1.5
_NEAR_BEST_IN_REPORT = 3.5
_WORDS_PER_QUOTE = 75
_MOST_ASKS = 8
_WORTH_QUOTING = -1.0
_AGAINST = ("criticism problems", "limitations however", "not true disputed", "failed worse", "risks", "myth")
_FOR = ("evidence", "results measured", "confirmed", "successful better", "benefits", "data")


def pick(passages: Sequence[Passage]) -> list[Proposal]:
    """The best sentences of each passage, word for word."""
    proposals = []
    for n, passage in enumerate(passages):
        for excerpt in passage.excerpts[:_EXCERPTS_PER_PASSAGE]:
            if excerpt.score >= max(_WORTH_QUOTING, passage.excerpts[0].score - _NEAR_BEST_IN_PASSAGE):
                proposals.append(Proposal(text=excerpt.text, quote=excerpt.text, passage=n, verbatim=True))
    return proposals


def pairs(notebook: Notebook, count: int) -> list[Lead]:
    """Searches for and against the best claims so far, or the questions themselves before there are any."""
    questions = notebook.assignment.questions
    subjects = [(questions.index(claim.question), claim.text) for claim in notebook.found.claims[:count]]
    subjects = [(n, " ".join(keywords(text)[:8])) for n, text in subjects]
    subjects += [(n, Aspect(question).topic) for n, question in enumerate(questions)]
    candidates = (
        [
            Lead(text=f"{subject} {pro}", question=n, purpose="for"),
            Lead(text=f"{subject} {con}", question=n, purpose="against"),
        ]
        for pro, con in zip(_FOR, _AGAINST, strict=True)
        for n, subject in dict.fromkeys(subjects)
    )
    fresh = (pair for pair in candidates if not any(lead.text in notebook.searched for lead in pair))
    return [lead for pair in itertools.islice(fresh, count) for lead in pair]


def in_services(brief: Brief) -> list[Assignment]:
    """The user's private services get the question as it was asked."""
    questions = tuple(split(brief.question, brief.recipe.specialists))
    return [Assignment(role=SERVICES, questions=questions, private=True)] if brief.services else []


class Extractive:
    def __init__(self, brief: Brief) -> None:
        self._brief = brief

    def plan(self, key: str, feedback: Feedback | None) -> Plan:
        brief = self._brief
        added = [follow_up(brief.question, note) for note in (feedback.notes if feedback else ())]
        aspects = tuple(
            dict.fromkeys([*(brief.asks[:_MOST_ASKS] or split(brief.question, brief.recipe.specialists)), *added])
        )
        assignments = []
        if brief.documents and brief.focus:
            assignments += [Assignment(role=role, questions=aspects, private=True) for role in brief.focus]
        elif brief.documents:
            assignments += [Assignment(role=DOCUMENTS, questions=(aspect,), private=True) for aspect in aspects]
        if brief.connectors:
            first, *others = brief.focus or brief.recipe.roles
            cued = [role for role in others if stems(" ".join(brief.roles[role].cues)) & stems(brief.question)]
            roles = brief.focus or (first, *cued)[: brief.recipe.specialists]
            assignments += [
                Assignment(role=role, questions=aspects, out_of_scope=brief.roles[role].exclusions) for role in roles
            ]
        limit = "Your feedback asks for more: with no language model, only editing the plan can take something out."
        return Plan(
            assignments=[*assignments, *in_services(brief)],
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
            searches += [Lead(text=text, question=n) for text in texts]
        asked = " ".join(assignment.questions)
        links = [
            url for url, anchor in notebook.links.items() if len(stems(anchor)) > 1 and coverage(anchor, asked) > 0.5
        ]
        return Leads(searches=tuple(searches), links=tuple(links))

    def _expansions(self, aspect: Aspect, found: Dossier) -> list[str]:
        """The question again, with the words that its best answers share, and with its best source's title."""
        best = [claim for claim in found.claims if claim.question == aspect.text][:8]
        counts = Counter(
            word
            for claim in best
            for word in dict.fromkeys(word.lower() for word in keywords(claim.text))
            if len(word) > 3 and not stems(word) <= stems(aspect.text)
        )
        shared = [word for word, count in counts.most_common(4) if count > 1]
        titles = [" ".join(keywords(found.source(claim.evidence[0]).title)[:8]) for claim in best[:1]]
        return [f"{aspect.topic} {extra}" for extra in (" ".join(shared), *titles) if extra]

    def draw(self, key: str, assignment: Assignment, passages: Sequence[Passage]) -> list[Proposal]:
        return pick(passages)

    def analyse(self, key: str, dossier: Dossier, questions: Sequence[str]) -> Outline:
        """Give the questions turns at their best remaining claim, until the length is used or quality drops."""
        pools = {question: [claim for claim in dossier.claims if claim.question == question] for question in questions}
        chosen: dict[str, list[Claim]] = {question: [] for question in questions}
        said: list[Claim] = []
        most = max(3, self._brief.words // _WORDS_PER_QUOTE)  # many short quotes would fill the length with padding
        before = -1
        while len(said) > before:
            before = len(said)
            for question, pool in pools.items():
                full = sum(count_words(claim.text) for claim in said) >= self._brief.words
                fresh = [claim for claim in pool if not any(_echoes(claim, other) for other in said)]
                fresh = [claim for claim in fresh if claim.relevance >= _good_enough(pool)]
                if fresh and not (full and chosen[question]) and len(chosen[question]) < most:
                    said.append(max(fresh, key=lambda claim: claim.relevance - _sameness(claim, said)))
                    chosen[question].append(said[-1])
        sections = [OutlineSection(heading=q, claims=tuple(c.id for c in claims)) for q, claims in chosen.items()]
        return Outline(
            sections=tuple(section for section in sections if section.claims),
            open_questions=tuple(question for question, pool in pools.items() if not pool),
            quoted=True,
        )

    def write(self, key: str, dossier: Dossier, outline: Outline) -> Report:
        several = len(outline.sections) + len(outline.open_questions) > 1
        answer, sections = [], []
        for section in outline.sections:
            lead, *rest = (dossier.by_id[name] for name in section.claims)
            heading = Sentence(kind="label", text=section.heading)
            answer.append(Paragraph(sentences=(heading, quoted(lead)) if several else (quoted(lead),)))
            more = heading if several else Sentence(kind="method", text="Further evidence")
            sections += [Section(heading=more, paragraphs=bullets(rest, dossier))] if rest else []
        unanswered = tuple(Sentence(kind="label", text=question) for question in outline.open_questions)
        return Report(id="", answer=tuple(answer), sections=tuple(sections), open_questions=unanswered)

    def revise(self, key: str, dossier: Dossier, draft: Report, failures: dict[str, str]) -> Report:
        return draft  # publishing replaces or removes what failed


def bullets(claims: Sequence[Claim], dossier: Dossier) -> tuple[Paragraph, ...]:
    """One for each passage. Sources keep the order of their best claims, and passages the order of the text."""
    order = list(dict.fromkeys(claim.evidence[0].source_id for claim in claims))
    ordered = sorted(claims, key=lambda claim: (order.index(claim.evidence[0].source_id), claim.evidence[0].start))
    groups = itertools.groupby(ordered, lambda claim: (claim.evidence[0].source_id, dossier.block(claim.evidence[0])))
    return tuple(Paragraph(sentences=tuple(map(quoted, group)), bullet=True) for _, group in groups)


def _good_enough(pool: Sequence[Claim]) -> float:
    """One outstanding claim settles a pointed question, but not a broad one."""
    least = pool[0].relevance - _NEAR_BEST_IN_REPORT
    return min(least, pool[:4][-1].relevance - 0.5) if Aspect(pool[0].question).is_broad else least


def _echoes(claim: Claim, other: Claim) -> bool:
    """Whether a reader who has seen `other` learns nothing from `claim`."""
    alike = overlap(claim.text, other.text) >= 0.5 or coverage(claim.text, other.text) >= 0.75
    new_amount = has_measurement(claim.text) and not figures(claim.text) <= figures(other.text)
    return claim is other or (alike and not new_amount)


def _sameness(claim: Claim, said: Sequence[Claim]) -> float:
    return 4 * max((overlap(claim.text, other.text) for other in said), default=0)
