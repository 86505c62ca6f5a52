"""Pairs of searches, one for a claim and one against it."""

import itertools

from nightdesk.analysts.analyst import Notebook
from nightdesk.analysts.aspects import Aspect
from nightdesk.domain.plan import Lead
from nightdesk.domain.words import keywords

_AGAINST = ("criticism problems", "limitations however", "not true disputed", "failed worse", "risks", "myth")
_FOR = ("evidence", "results measured", "confirmed", "successful better", "benefits", "data")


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
