"""What models do for `improve`: propose changes to a role's instructions, and grade findings by a user's criteria."""

from collections.abc import Mapping, Sequence

from nightdesk.analysts import shapes
from nightdesk.analysts.asking import Ask, Asker
from nightdesk.domain import instructions
from nightdesk.domain.criteria import Criterion
from nightdesk.domain.plan import CHECKER, PROPOSER, SURVEYOR
from nightdesk.domain.recipe import Role
from nightdesk.domain.weaknesses import PATTERNS
from nightdesk.models.replies import BadReply


def propose(asker: Asker, key: str, name: str, role: Role, patterns: Mapping[str, int], tried: Sequence[str]) -> str:
    """New instructions. They reach the steps that choose web queries, so nothing of any run may be shown here."""

    def accept(reply: shapes.Edits, _: int) -> str:
        try:
            new = instructions.edited(role.instructions, [instructions.Edit(c.number, c.text) for c in reply.changes])
        except ValueError as error:
            raise BadReply(str(error)) from None
        if new in tried:
            raise BadReply("those instructions have been tried")
        return new

    values = {
        "role": role,
        "is_surveyor": name == SURVEYOR,
        "instructions": instructions.split(role.instructions),
        "weaknesses": [(PATTERNS[pattern].weakness, count) for pattern, count in patterns.items()],
        "longest": instructions.LONGEST,
    }
    return asker.ask(key, Ask("improve", PROPOSER, shapes.Edits, accept, 500, values, list(tried[::-1])))


def grade(asker: Asker, key: str, question: str, findings: Sequence[str], criteria: Sequence[Criterion]) -> set[str]:
    """The names of those that passed. The grader is not told which version it reads."""

    def accept(reply: shapes.CriteriaGrades, _: int) -> set[str]:
        if sorted(entry.number for entry in reply.grades) != list(range(1, len(criteria) + 1)):
            raise BadReply("it must grade each criterion once")
        return {criteria[entry.number - 1].name for entry in reply.grades if entry.passed}

    values = {"question": question, "criteria": criteria}
    return asker.ask(key, Ask("criteria", CHECKER, shapes.CriteriaGrades, accept, 500, values, list(findings)))
