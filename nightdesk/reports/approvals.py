"""What a person is shown to decide on, and the files in which they can edit it."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BeforeValidator, PositiveInt, ValidationError

from nightdesk.domain.approval import Approval
from nightdesk.domain.base import Frozen, Several
from nightdesk.domain.brief import Brief, Budget, Subject
from nightdesk.domain.plan import DOCUMENTS, SERVICES, Assignment, Plan
from nightdesk.domain.plan_rules import assumptions
from nightdesk.domain.report import Report
from nightdesk.domain.survey import Entities, Entity
from nightdesk.domain.words import clean
from nightdesk.errors import InputError
from nightdesk.estimates import Estimate, estimate, of_survey
from nightdesk.files import describe, read_yaml, validated, write_whole
from nightdesk.reports.export import rendered
from nightdesk.reports.markup import bullets, inert
from nightdesk.store.record import Record

_SHOWN = ".shown"
_HOW = {
    "plan": "Change, add or remove tasks, or a survey's entities. Assumptions and clarifications are only for reading.",
    "queries": "Change, add or remove searches. Only those that are left will be sent.",
}


def _said(value: object) -> object:
    """Unquoted, "Heron: costs" is a mapping to YAML, and 2025 is a number."""
    if isinstance(value, dict) and len(value) == 1:
        return "".join(f"{name}: {'' if rest is None else rest}" for name, rest in value.items())
    return value if isinstance(value, list | dict) else "" if value is None else str(value)


Line = Annotated[str, BeforeValidator(_said), AfterValidator(clean)]
Lines = Several[Line]
Word = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class PlannedTask(Frozen):
    role: Annotated[str, Word]
    searches: Annotated[Literal["web", "documents", "services"] | None, Word] = None
    questions: Lines
    out_of_scope: Line = ""
    step: Line = ""


class Preview(Frozen):
    """A plan, as people read and edit it."""

    question: str
    tasks: tuple[PlannedTask, ...]
    entities: tuple[Entity, ...] = ()
    fields: tuple[str, ...] = ()
    assumptions: tuple[str, ...]
    clarifications: tuple[str, ...]
    models: tuple[str, ...]
    budget: Budget
    estimate: Estimate
    is_final: bool  # or else a model will make the real one


class Pending(Frozen):
    version: int
    subject: Subject
    asked_at: datetime
    timeout_at: datetime | None
    path: str  # the report to read, or the plan or searches to edit
    report: str | None = None  # as Markdown
    plan: Preview | None = None
    searches: dict[str, tuple[str, ...]] | None = None


class Edits(Frozen):
    """What an approval puts in the place of what was shown."""

    tasks: tuple[PlannedTask, ...] | None = None
    entities: Entities | None = None
    searches: dict[str, Lines] | None = None

    def as_decided(self, brief: Brief) -> dict[str, Any]:
        """As fields of a decision."""
        found: dict[str, Any] = self.model_dump(include={"entities", "searches", "version"}, exclude_none=True)
        if self.tasks is not None:
            found["assignments"] = [
                Assignment(
                    **task.model_dump(exclude={"searches"}),
                    private=task.searches != "web"
                    if task.searches
                    else task.role in (DOCUMENTS, SERVICES) or not brief.connectors,
                )
                for task in self.tasks
            ]
        return found


class _EditedFile(Edits):
    version: PositiveInt | None = None


def preview(brief: Brief, plan: Plan, *, is_final: bool = True) -> Preview:
    return Preview(
        question=brief.question,
        tasks=[
            PlannedTask(
                role=a.role,
                searches="documents" if a.in_documents else "services" if a.private else "web",
                questions=a.questions,
                out_of_scope=a.out_of_scope,
                step=a.step,
            )
            for a in plan.assignments
        ],
        entities=plan.entities,
        fields=tuple(brief.survey.fields) if brief.survey else (),
        assumptions=(*plan.assumptions, *assumptions(brief)),
        clarifications=plan.clarifications,
        models=tuple(map(str, brief.models)),
        budget=brief.budget,
        estimate=of_survey(brief, plan.entities, is_final=is_final)
        if brief.survey
        else estimate(brief, plan.assignments, is_final=is_final),
        is_final=is_final,
    )


def caps(budget: Budget) -> str:
    money = [f"${budget.cost_usd:.4g}"] if budget.cost_usd else []
    money += [f"{budget.tokens:,} tokens"] if budget.tokens else []
    hours, minutes = budget.seconds / 3600, budget.seconds / 60
    time = (
        f"{hours:g} h"
        if hours.is_integer()
        else f"{minutes:g} min"
        if minutes.is_integer()
        else f"{budget.seconds:g} s"
    )
    return " and ".join(filter(None, (", ".join(money), f"{time} of work")))


def _text(text: str) -> str:
    return inert(text, keep_addresses=True)


def plan_blocks(plan: Preview) -> Iterator[str]:
    for n, task in enumerate(plan.tasks, 1):
        where, step = "the web" if task.searches == "web" else f"your {task.searches}", _text(task.step)
        yield f"**{n}. {task.role}**, searching {where}{step and f', in the step {step}'}"
        yield bullets(
            map(_text, [*task.questions, *filter(None, [task.out_of_scope and f"Leaves out: {task.out_of_scope}"])])
        )
    if plan.fields:
        named = [f"{e.name}{e.domain and f' ({e.domain})'}" for e in plan.entities]
        yield f"**Fields:** {_text(', '.join(plan.fields))}"
        yield from (f"**Entities: {len(named)}**", bullets(map(_text, named))) if named else ()
    yield from ("**It assumes**", bullets(map(_text, plan.assumptions)))
    if plan.clarifications:
        yield from ("**It would help to know**", bullets(map(_text, plan.clarifications)))
    if not plan.is_final and plan.fields:
        yield "The entities to be discovered are not known yet; `--approve plan` shows them before they are researched."
    elif not plan.is_final:
        yield "No model was asked. Its planner will divide the work its own way; `--approve plan` shows that first."
    yield f"Estimate: {plan.estimate}. Capped at {caps(plan.budget)}."


def searcher(item: str) -> str:
    """Who wants to send an approval's searches."""
    task, number, step = item.split("/")
    return f"{'The adversary, after ' * step.startswith('aim')}{task}{f', round {number}' * (number != '0')}"


def as_markdown(pending: Pending) -> str:
    if pending.report:
        return pending.report
    blocks = [f"# {'Plan' if pending.plan else 'Searches to send'}, version {pending.version}"]
    blocks += plan_blocks(pending.plan) if pending.plan else []
    for item, searches in (pending.searches or {}).items():
        blocks += [f"**{_text(searcher(item))}**", bullets(map(_text, searches))]
    return "\n\n".join(blocks) + "\n"


def _editable(record: Record, approval: Approval) -> dict[str, Any]:
    if approval.subject == "queries":
        return {"searches": {item: list(texts) for item, texts in approval.items.items()}}
    plan = preview(record.brief, record.all(Plan, [approval.item])[0])
    if record.brief.survey:
        return {
            "entities": [
                e.model_dump(mode="json", exclude_defaults=True) if e.domain or e.aliases else e.name
                for e in plan.entities
            ]
        }
    content = plan.model_dump(mode="json", include={"tasks", "assumptions", "clarifications"})
    return content | {"tasks": [{k: v for k, v in task.items() if v or k != "step"} for task in content["tasks"]]}


def _file(approval: Approval, folder: Path) -> Path:
    return folder / f"{approval.subject}-{approval.version}.{'md' if approval.subject == 'report' else 'yaml'}"


def show(record: Record, folder: Path) -> Pending | None:
    """The version that waits, which from now on is the one that a decision here is about."""
    if not (approval := record.approvals.waiting()):
        return None
    path, pending = _file(approval, folder), described(record, approval, folder)
    if pending.report:
        write_whole(path, pending.report)
    elif not path.exists():  # or else it may hold someone's edits
        how = f"# {_HOW[approval.subject]}\n# Then: nightdesk approve {record.id} --plan THIS_FILE\n"
        content = {"run": record.id, "version": approval.version} | _editable(record, approval)
        write_whole(path, how + yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=1000))
    write_whole(folder / _SHOWN, str(approval.version))
    return pending


def described(record: Record, approval: Approval, folder: Path) -> Pending:
    timeout, is_report = record.brief.approve.timeout, approval.subject == "report"
    return Pending(
        **approval.model_dump(include={"version", "subject", "asked_at"}),
        timeout_at=approval.asked_at.timestamp() + timeout if timeout else None,
        path=str(_file(approval, folder)),
        report=rendered(record, record.all(Report, [approval.item])[0]) if is_report else None,
        plan=next((preview(record.brief, plan) for plan in record.all(Plan, [approval.item])), None),
        searches=approval.items if approval.subject == "queries" else None,
    )


def edited_file(record: Record, folder: Path) -> Path | None:
    """The file of the version that waits, if someone has changed its tasks or searches."""
    approval = record.approvals.waiting()
    if not approval or approval.subject == "report" or not (path := _file(approval, folder)).exists():
        return None
    with suppress(InputError):
        found, shown = read_yaml(path), _editable(record, approval)
        if all(found.get(name) == shown.get(name) for name in ("tasks", "searches", "entities")):
            return None
    return path


def last_shown(folder: Path) -> int:
    """With none shown, the first: no other can have taken its place unseen."""
    try:
        return int((folder / _SHOWN).read_text())
    except (OSError, ValueError):
        return 1


def read_edits(path: Path, run_id: str) -> Edits:
    content = read_yaml(path)
    if (meant := content.pop("run", run_id)) != run_id:
        raise InputError(f"{path} is an edit for run {meant}. To use it for this run, delete its `run` line.")
    for name in Preview.model_fields.keys() - _EditedFile.model_fields.keys():
        content.pop(name, None)
    try:
        edits = validated(_EditedFile, content)
    except ValidationError as error:
        raise InputError(f"{path}: {': '.join(describe(error))}.") from None
    if edits.tasks is None and edits.searches is None and edits.entities is None:
        raise InputError(
            f"{path} has neither `tasks` nor `searches`, nor `entities`. Edit the file that `nightdesk status` names."
        )
    return edits
