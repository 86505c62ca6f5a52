"""What a person is shown to decide on, and the files in which they can edit it."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml
from pydantic import PositiveInt, ValidationError

from nightdesk.domain.approval import Approval
from nightdesk.domain.base import Frozen
from nightdesk.domain.brief import Brief, Subject
from nightdesk.domain.plan import DOCUMENTS, SERVICES, Assignment, Plan
from nightdesk.domain.report import Report
from nightdesk.domain.survey import Entities
from nightdesk.errors import InputError
from nightdesk.files import describe, read_yaml, validated, write_whole
from nightdesk.reports.export import rendered
from nightdesk.reports.markup import bullets
from nightdesk.reports.plans import Lines, PlannedTask, Preview, as_typed, plan_blocks, preview
from nightdesk.store.record import Record

_SHOWN = ".shown"
_HOW = {
    "plan": "Change, add or remove tasks, or a survey's entities. Assumptions and clarifications are only for reading.",
    "queries": "Change, add or remove searches. Only those that are left will be sent.",
}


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
        blocks += [f"**{as_typed(searcher(item))}**", bullets(map(as_typed, searches))]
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
