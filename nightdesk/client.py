"""The one API under every front end."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Self

from nightdesk.domain.brief import Brief, Model
from nightdesk.domain.messages import Position, RunState
from nightdesk.domain.run import PUBLISHED, UNFINISHED, Run
from nightdesk.domain.source import Source
from nightdesk.errors import InputError, SetupError
from nightdesk.models.download import prepare
from nightdesk.models.providers import HOSTED, find_key, key_name
from nightdesk.reports import export
from nightdesk.reports.folder import REPORT, write_folder
from nightdesk.reports.status import RunStatus, RunSummary, status_of, summary
from nightdesk.settings import Settings
from nightdesk.stack import embedded, state
from nightdesk.store.ledger import Ledger
from nightdesk.store.record import Record

if TYPE_CHECKING:
    from nightdesk.briefing import Request
    from nightdesk.stack.executions import Executions

_STACK_PATIENCE = 60.0
_POLL, _RECONCILE_EVERY = 0.25, 4.0


class Client:
    """Temporal and the document readers are imported on first use: reading a finished run needs neither."""

    def __init__(
        self,
        settings: Settings,
        say: Callable[[str], None] = lambda _: None,
        reading: Callable[[int, int], None] = lambda *_: None,
    ) -> None:
        """`say` gets news of downloads and skipped files. `reading` gets (documents done, documents in all)."""
        self.settings = settings
        self._say = say
        self._reading = reading

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "ledger" in self.__dict__:
            self.ledger.close()

    @cached_property
    def ledger(self) -> Ledger:
        self.settings.make_home()
        return Ledger(self.settings.ledger_url)

    @cached_property
    def executions(self) -> "Executions":
        from nightdesk.stack.executions import Executions

        return Executions(self.settings)

    def up(self) -> None:
        """Start the embedded stack if that is the one in use, and wait until Temporal answers."""
        _ = self.ledger
        if self.settings.embedded:
            embedded.start(self.settings, self._say)
        self.executions.has_worker(_STACK_PATIENCE if self.settings.embedded else 0)

    def down(self) -> bool:
        return self.settings.home.is_dir() and embedded.stop(self.settings.home)

    def start(self, request: "Request") -> str:
        """Check the request, snapshot its documents and start a run. Gives the run's id."""
        from nightdesk.briefing import make_brief

        brief = make_brief(request, self.settings)
        if self.settings.embedded:
            for model in brief.models:
                if model.provider in HOSTED and not find_key(model.provider, self.settings.environment):
                    raise InputError(f"The model {model} needs a key: set {key_name(model.provider)}.")
        documents, brief = self._take_in(request, brief)
        if self.settings.embedded:  # here, the user sees the downloads
            for name in (brief.ranker, brief.checker):
                prepare(name, self.settings.cache, self._say)
        self.refresh_keys(brief)
        self.up()
        record = self.ledger.create(brief, documents)
        try:
            self.executions.start(
                RunState(
                    at=Position(ledger=self.ledger.id, run=record.id),
                    timeouts=brief.timeouts,
                    history_events=brief.limits.history_events,
                    parallel=brief.recipe.parallel,
                    rounds=brief.recipe.rounds,
                )
            )
        except BaseException as error:
            record.end("failed", f"The run did not start. {error}")
            raise
        return record.id

    def _take_in(self, request: "Request", brief: Brief) -> tuple[list[Source], Brief]:
        if not request.docs:
            return [], brief
        from nightdesk.documents.intake import find_files, take_in

        intake = take_in(find_files(request.docs, self.settings.home), self.ledger.snapshots, self._reading)
        for file in intake.unreadable:
            self._say(f"Skipped {file}.")
        documents = [source for source in intake.sources if brief.filters.allows_date(source.published_at)]
        if not documents:
            raise InputError(f"--since {request.since}: every document is older than that.")
        return documents, brief.model_copy(update={"documents": len(documents), "unreadable": tuple(intake.unreadable)})

    def refresh_keys(self, *briefs: Brief) -> None:
        """Hand the embedded worker the keys of these runs, or of all unfinished ones. An absent key removes none."""
        if self.settings.embedded:
            self.settings.make_home()
            briefs = briefs or tuple(run.brief for run in self.ledger.runs() if run.status in UNFINISHED)
            models = [model for brief in briefs for model in brief.models if not self._points_elsewhere(model)]
            keys = {model.url: find_key(model.provider, self.settings.environment) for model in models}
            self.settings.store_keys({url: key for url, key in keys.items() if key})

    def _points_elsewhere(self, model: Model) -> bool:
        """Whether the settings now name another server, whose key this model's server must not be sent."""
        hosted, settings = HOSTED.get(model.provider), self.settings
        url = settings.environment.get(hosted.url_setting) if hosted else settings.model_url
        return url is not None and url.rstrip("/") != model.url

    def _reconcile(self, run: Run) -> str:
        """End a run whose workflow is gone or wedged. Gives what the stack makes it wait for, if anything."""
        if run.status not in UNFINISHED:
            return ""
        if self.settings.embedded and not embedded.running(self.settings.home):
            return "the background stack, which is down; `nightdesk up` starts it"
        try:
            if fault := self.executions.fault(run):
                self.ledger.record(run.id).end("failed", fault)
            elif not self.executions.has_worker():
                return "the worker to start" if self.settings.embedded else "a worker; `nightdesk worker` starts one"
        except SetupError as error:
            return f"Temporal. {error}"
        return ""

    def status(self, run_id: str) -> RunStatus:
        """Also brings the run's folder up to date. Starts nothing."""
        record = self.ledger.find(run_id)
        waiting = self._reconcile(record.run())
        run, folder = record.run(), self.settings.home / "runs" / record.id
        write_folder(record, run, folder)
        paths = {"folder": str(folder), "report_path": str(folder / REPORT) if run.status in PUBLISHED else None}
        waits = {"waiting": waiting} if waiting and run.status in UNFINISHED else {}
        return status_of(record, run).model_copy(update=paths | waits)

    def runs(self) -> list[RunSummary]:
        for run in self.ledger.runs():
            if self._reconcile(run).startswith("Temporal"):
                break
        return [summary(run) for run in self.ledger.runs()]

    def follow(self, run_id: str) -> Iterator[RunStatus]:
        """The run's status, again and again until it ends or pauses."""
        record = self.ledger.find(run_id)
        if (run := record.run()).status == "running" and self.settings.embedded:
            self.refresh_keys(run.brief)
            embedded.start(self.settings, self._say)
        checked, waiting = time.monotonic(), ""
        while (run := record.run()).status == "running":
            if time.monotonic() - checked > _RECONCILE_EVERY:
                home = self.settings.home
                if self.settings.embedded and state.read(home) and not embedded.running(home):
                    embedded.start(self.settings, self._say)  # killed, as opposed to stopped with `down`
                waiting, checked = self._reconcile(run), time.monotonic()
            status = status_of(record, run)
            yield status.model_copy(update={"waiting": waiting or status.waiting})
            time.sleep(_POLL)
        yield self.status(run_id)

    def _unfinished(self, run_id: str, verb: str) -> Record:
        record = self.ledger.find(run_id)
        if (status := record.run().status) not in UNFINISHED:
            raise InputError(f"Cannot {verb} run {run_id}: it has ended as {status}.")
        return record

    def pause(self, run_id: str) -> None:
        self._unfinished(run_id, "pause").control("pause", f"Paused on request. To go on: nightdesk resume {run_id}")

    def steer(self, run_id: str, text: str) -> None:
        if not text.strip():
            raise InputError("Say what the run should look into.")
        self._unfinished(run_id, "steer").control("steer", text)

    def resume(self, run_id: str) -> None:
        record = self._unfinished(run_id, "resume")
        self.refresh_keys(record.brief)
        self.up()
        record.control("resume")
        self.executions.wake(run_id)

    def cancel(self, run_id: str) -> None:
        """The ledger is what stops a run: the gateway lets no further call out, even if Temporal is down."""
        if self.ledger.find(run_id).run().status != "cancelled":
            self._unfinished(run_id, "cancel").end("cancelled", "Cancelled on request. The evidence so far is kept.")
        with suppress(SetupError):
            self.executions.terminate(run_id, "cancelled")

    def export(self, run_id: str, form: str) -> str | None:
        """None when asked for the report of a run that has none."""
        if form.lower() not in ("markdown", "json"):
            raise InputError(f"--format {form}: choose markdown or json.")
        record = self.ledger.find(run_id)
        self._reconcile(record.run())
        if form.lower() == "markdown":
            return export.as_markdown(record)
        return json.dumps(export.as_json(record), ensure_ascii=False, indent=2) + "\n"
