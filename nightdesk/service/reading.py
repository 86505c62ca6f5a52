"""What a person can read beside a run's status: its news, its evidence, the inbox, and figures across runs."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from nightdesk.domain.report import Report
from nightdesk.domain.source import Snapshot, Source
from nightdesk.errors import InputError, NotFound
from nightdesk.reports import approvals
from nightdesk.reports.approvals import Pending
from nightdesk.reports.digest import lead
from nightdesk.reports.overview import Overview, overview
from nightdesk.reports.status import RunStatus, RunSummary, status_of, summary
from nightdesk.service.site import Site
from nightdesk.stack import state
from nightdesk.store.ledger import Selection
from nightdesk.store.record import Event

if TYPE_CHECKING:
    from nightdesk.reports.document import Document

_DAY = 86400


class Waiting(RunSummary):
    approval: Pending


class News(NamedTuple):
    status: RunStatus
    events: list[Event]


class Choices(NamedTuple):
    recipes: dict[str, str]  # with their descriptions
    templates: list[str]


class Reading:
    def __init__(self, site: Site) -> None:
        self._site = site

    def news(self, run_id: str, after: int = 0, *, asking_temporal: bool = False) -> News:
        """Light enough to ask for often. The events are read last, so a run that has ended has no more."""
        record = self._site.ledger.find(run_id)
        waiting = self._site.reconcile([record.run()])[0] if asking_temporal else ""
        status = status_of(record, record.run())
        return News(status.model_copy(update={"waiting": waiting or status.waiting}), record.events(after=after))

    def pending(self, run_id: str) -> Pending | None:
        """It does not count as shown, so a decision on it must name its version."""
        record = self._site.ledger.find(run_id)
        waiting = None if record.run().ended_at else record.approvals.waiting()
        return approvals.described(record, waiting, self._site.folder(run_id)) if waiting else None

    def inbox(self) -> list[Waiting]:
        """What has waited longest comes first."""
        runs = self._site.ledger.runs(Selection(statuses=("awaiting_approval",)))
        found = [Waiting(**dict(summary(run)), approval=asked) for run in runs if (asked := self.pending(run.id))]
        return sorted(found, key=lambda entry: entry.approval.asked_at)

    def document(self, run_id: str) -> "Document":
        """The report that awaits approval, or else the one that is published."""
        from nightdesk.reports.document import document

        record = self._site.ledger.find(run_id)
        waiting = None if record.run().ended_at else record.approvals.waiting()
        drafts = record.all(Report, [waiting.item]) if waiting and waiting.subject == "report" else []
        if not (report := drafts[0] if drafts else record.published()):
            raise NotFound(f"Run {run_id} is {record.run().status}, and has no report.")
        return document(record, report)

    def gist(self, run_id: str) -> str:
        """How the published answer begins, as Markdown."""
        record = self._site.ledger.find(run_id)
        return lead(record, report) if record.run().ended_at and (report := record.published()) else ""

    def choices(self) -> Choices:
        """What a new run can name. A recipe's file that has a fault is left out; `validate` says why."""
        from nightdesk.briefing import library_of

        library, recipes = library_of(self._site.settings), {}
        for name in sorted(library.files("recipes")):
            with suppress(InputError):
                if (recipe := library.recipe(name)).view == "general" and not recipe.needs:
                    recipes[name] = recipe.description
        return Choices(recipes, sorted(library.files("templates")))

    def source(self, run_id: str, source_id: str) -> tuple[Source, Snapshot]:
        if not (found := self._site.ledger.find(run_id).sources([source_id]).get(source_id)):
            raise NotFound(f"Run {run_id} has no source {source_id!r}.")
        return found

    def overview(self, days: int) -> Overview:
        ledger = self._site.ledger
        return overview(ledger, ledger.runs(Selection(since=time.time() - days * _DAY)))

    def workflow_url(self, name: str) -> str | None:
        """Of a run or a batch, in Temporal's UI."""
        settings = self._site.settings
        stack = state.read(settings.home) if settings.embedded else None
        base = settings.serve.temporal_ui or (stack and f"http://127.0.0.1:{stack.ui_port}")
        namespace = "default" if settings.embedded else settings.environment.get("TEMPORAL_NAMESPACE", "default")
        return f"{base}/namespaces/{namespace}/workflows/{name}" if base else None
