"""What code has to say about a plan: what it takes for granted, what it would ask, and whether an edit can run."""

import re
from collections.abc import Iterator

from nightdesk.domain.approval import Decision
from nightdesk.domain.brief import Brief
from nightdesk.domain.patterns import pattern
from nightdesk.domain.plan import DOCUMENTS, SERVICES, SURVEYOR
from nightdesk.domain.words import clean, stems

MOST_CLARIFICATIONS = 3
_MOST_TASKS, _MOST_QUESTIONS, _LONGEST = 20, 10, 4000
_CHOICE = pattern(r"\b(should|best|better|worth|recommend\w*)\b", re.IGNORECASE)
_RECENT = pattern(r"\b(latest|recent\w*|current\w*|now|today|trends?)\b", re.IGNORECASE)
_PLACE = pattern(r"\b(market|legal|laws?|regulat\w+|tax\w*)\b", re.IGNORECASE)


def assumptions(brief: Brief) -> Iterator[str]:
    """Those that follow from the brief, whoever made the plan."""
    filters = brief.filters
    yield from brief.warnings
    if not brief.connectors:
        yield f"The answer is in your {'documents' if brief.documents else 'services'}. The web is not searched."
    elif filters.include_domains:
        yield f"Of the web, only {', '.join(filters.include_domains)} is worth reading."
    if brief.reader:
        yield "Your profile is private: it shapes the analysis, and no web search."
    if brief.documents and brief.connectors:
        yield "Your documents are private: nothing from them goes into a web search."
    yield f"Sources from before {filters.since} do not count." if filters.since else "Sources of any age count."
    if brief.survey and SURVEYOR not in brief.cast:
        yield "With no language model, a cell needs a labelled line, a table or a plain sentence, or holds a passage."
    elif not brief.survey and not brief.is_written:
        yield "Quoted passages will do: with no language model, nothing is weighed or recommended."


def clarifications(brief: Brief) -> Iterator[str]:
    """For want of a model's."""
    if _CHOICE.search(brief.question) and not brief.context:
        yield "What matters most in this choice, and what would rule an option out?"
    if _RECENT.search(brief.question) and not brief.filters.since:
        yield "How far back is still of interest? --since sets that for a new run."
    if _PLACE.search(brief.question):
        yield "Which countries or regions does it concern?"


def plan_fault(brief: Brief, decision: Decision) -> str:
    """Why a plan that a person has edited cannot run, if it can't."""
    if (assignments := decision.assignments) is None and decision.entities is None:
        return ""
    if brief.survey:
        return (
            "" if decision.entities and assignments is None else "a survey's plan is a list of one or more `entities`"
        )
    if assignments is None or decision.entities is not None:
        return "only a survey's plan has entities"
    if not 0 < len(assignments) <= _MOST_TASKS:
        return f"it needs 1 to {_MOST_TASKS} tasks"
    for n, assignment in enumerate(assignments, 1):
        texts = (*assignment.questions, assignment.out_of_scope)
        if assignment.role not in brief.roles:
            return f"task {n} has the role {assignment.role!r}; choose from {', '.join(brief.roles)}"
        if assignment.step not in ("", *(step.id for step in brief.recipe.steps_of("research"))):
            return f"task {n} is for the step {assignment.step!r}, which is no research step of the recipe"
        if assignment.in_documents and not brief.documents:
            return f"task {n} searches documents, and the run was given none"
        if not assignment.private and (assignment.role in (DOCUMENTS, SERVICES) or not brief.connectors):
            return f"task {n} searches the web, which {'its role' if brief.connectors else 'this run'} may not"
        if not 0 < len(assignment.questions) <= _MOST_QUESTIONS or not all(map(stems, assignment.questions)):
            return f"task {n} needs 1 to {_MOST_QUESTIONS} questions, each with a word to search for"
        if any(len(text) > _LONGEST or text != clean(text) for text in texts) or assignment.fills or assignment.hints:
            return f"task {n} may hold only a role, questions and what is out of scope, each on one line"
    return ""


def unrevisable(brief: Brief, action: str) -> str:
    """Why feedback in words would change nothing, if it wouldn't."""
    if action != "revise" or (brief.recipe.has("research") and brief.recipe.has("analyse")):
        return ""
    return "This kind of run cannot be sent back. Approve it, with edits if it is a plan, or reject it."
