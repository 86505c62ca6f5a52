"""The ways in which attacks land on a role's claims.

The list is closed and its words are ours. That is what keeps claims, quotes and questions, which may be private or
hostile, out of a role's instructions: all that passes from the ledger is which of these happened, and how often.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from nightdesk.domain.claim import Check, Claim, merged
from nightdesk.domain.facts import Facts
from nightdesk.domain.plan import SURVEYOR, Task

LEAST_TIMES, MOST_WEAKNESSES = 2, 5


class Pattern(NamedTuple):
    weakness: str  # as the role is told it
    reason: str = ""  # how the reason of a failed grounding check begins
    flaws: tuple[str, ...] = ()  # of the adversary's attacks


PATTERNS = {
    "misquoted": Pattern(
        "Giving a quote that is not word for word in a passage.", "(has a|its) quote (that )?is in no"
    ),
    "altered_figure": Pattern(
        "Stating a figure, unit or date otherwise than its quote does.",
        r"gives (a figure|a date|\d)|its value is not|its statement does not give",
    ),
    "dropped_qualifier": Pattern("Dropping a hedge, a bound or an attribution that the quote has.", "drops "),
    "added_name": Pattern(
        "Adding a name, an address or a quotation that the source lacks.", "names |credits |quotes |gives an address"
    ),
    "reversed": Pattern("Stating the opposite of what the quote says.", "differs from its|is contradicted"),
    "disowned": Pattern(
        "Taking as fact what a source reports only to deny it.", "is given by its source only", ("partial",)
    ),
    "wrong_entity": Pattern("Taking a value from a passage about another entity.", "its quote is about another"),
    "wrong_type": Pattern("Giving a value that is not of its field's type.", "it is not of type"),
    "unnamed": Pattern("Leaving the entity or the field out of a statement.", "its statement must name"),
    "overlong": Pattern("Writing a statement that is too long to check.", "is too long"),
    "overreach": Pattern("Stating more than the quote establishes.", ".?"),  # any other reason, so it comes last
    "disputed": Pattern("Stating as settled what another source contradicts.", flaws=("disputed",)),
    "echo": Pattern("Relying on sources that all repeat one original.", flaws=("echo",)),
    "vendor_only": Pattern("Relying on a vendor's word for its own merits.", flaws=("vendor-only",)),
    "outdated": Pattern("Relying on an old or superseded source for a fact that changes.", flaws=("outdated",)),
    "miscalculated": Pattern("Repeating a figure that its source's own numbers belie.", flaws=("miscalculated",)),
}


def role_of(task: Task) -> str:
    return SURVEYOR if task.entity else task.assignment.role if task.assignment else ""


def _grounding(facts: Facts, tasks: Collection[str]) -> list[Check]:
    """A value that a survey refused is no claim, and is known by its check's position."""
    own = {claim.id for claim in facts.progress.claims if claim.task in tasks}
    checks = (check for check in facts.checks if check.kind == "grounding")
    return [check for check in checks if check.subject in own or check.id.partition("/")[0] in tasks]


def findings_of(facts: Facts, tasks: Collection[str]) -> list[Claim]:
    """What these tasks found, each thing once, however it fared afterwards."""
    return [group[0] for group in merged(claim for claim in facts.progress.claims if claim.task in tasks)]


def _landed(facts: Facts, tasks: Collection[str]) -> Iterator[str]:
    for check in _grounding(facts, tasks):
        if check.outcome == "failed":
            yield next(name for name, p in PATTERNS.items() if p.reason and re.match(p.reason, check.reason))
    # What code read from a labelled line is none of the role's doing.
    own = {claim.id for claim in facts.progress.claims if claim.task in tasks and claim.method != "labelled"}
    for appraisal in facts.dossier.appraisals.values() if own else ():
        if own & {appraisal.claim, *appraisal.merged}:
            yield from (name for name, p in PATTERNS.items() for attack in appraisal.landed if attack.flaw in p.flaws)


def landed(facts: Facts, tasks: Collection[str]) -> Counter[str]:
    """The attacks that succeeded on the claims of these tasks, by pattern."""
    return Counter(_landed(facts, tasks))


def unchecked(facts: Facts, tasks: Collection[str]) -> int:
    return sum(check.outcome == "not_run" for check in _grounding(facts, tasks))


def recurring(counts: Counter[str]) -> dict[str, int]:
    """The commonest, of those that succeeded more than once."""
    ranked = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    return {name: count for name, count in ranked[:MOST_WEAKNESSES] if count >= LEAST_TIMES}
