"""With `--approve queries`, no search leaves until a person has seen it."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import TypeVar

from nightdesk.analysts.analyst import Leads
from nightdesk.domain.base import Frozen
from nightdesk.domain.plan import Lead
from nightdesk.domain.words import clean
from nightdesk.errors import Asking
from nightdesk.research.desk import Job

T = TypeVar("T", bound=Frozen)


def cleared(
    job: Job,
    step: str,
    kind: type[T],
    propose: Callable[[str], T],
    searches: Callable[[T], Sequence[str]],
    edit: Callable[[T, Sequence[str]], T],
) -> T:
    """`propose` is given a key for its calls, and is asked again each time that its searches are sent back."""
    if "queries" not in job.brief.approve.subjects:
        return propose(job.at.key(step))
    keys = (job.at.key(f"{step}.{n}") for n in count(1))
    while True:
        key = next(keys)
        proposed = job.record.once(key, kind, lambda key=key: (propose(key), []))  # type: ignore[misc]
        if not (texts := list(dict.fromkeys(searches(proposed)))):
            return proposed
        if not (decision := job.record.approvals.ask("queries", key, texts)):
            raise Asking("Its searches await approval.")
        if decision.action == "approve" and decision.searches is None:
            return proposed
        if decision.searches is not None:
            return edit(proposed, list(dict.fromkeys(filter(None, map(clean, decision.searches.get(key, ()))))))


def cleared_leads(job: Job, step: str, propose: Callable[[str], Leads]) -> Leads:
    def sent(leads: Leads) -> list[str]:
        is_local = job.task.assignment and job.task.assignment.in_documents
        return [] if is_local else [lead.text for lead in leads.searches]

    def edited(leads: Leads, texts: Sequence[str]) -> Leads:
        known = {lead.text: lead for lead in leads.searches}
        return Leads(searches=tuple(known.get(text, Lead(text=text)) for text in texts), links=leads.links)

    return cleared(job, step, Leads, propose, sent, edited)
