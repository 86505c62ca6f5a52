"""The one API under every front end."""

import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from nightdesk.domain.brief import Brief, Model
from nightdesk.domain.manuscript import Manuscript
from nightdesk.domain.messages import Position, RunState
from nightdesk.domain.recipe import View
from nightdesk.domain.run import PUBLISHED, UNFINISHED, Run
from nightdesk.domain.source import Source
from nightdesk.domain.words import clean
from nightdesk.errors import InputError, SetupError
from nightdesk.files import real_path
from nightdesk.models.download import prepare
from nightdesk.models.providers import HOSTED, find_key, key_name
from nightdesk.reports import export
from nightdesk.reports.bundle import pack
from nightdesk.reports.folder import REPORT, write_folder
from nightdesk.reports.status import RunStatus, RunSummary, status_of, summary, with_verdicts
from nightdesk.settings import Settings
from nightdesk.stack import embedded, state
from nightdesk.store.ledger import Ledger
from nightdesk.store.record import Record, Row
from nightdesk.store.review import for_review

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
        return self._start(request, self._brief(request, "general"))

    def check(self, draft: Path, request: "Request") -> str:
        """Start a fact-check. The request's question and recipe are not used."""
        manuscript = _manuscript(draft)
        request = replace(request, question=manuscript.title, recipe="fact-check")
        return self._start(request, self._brief(request, "annotated"), [manuscript])

    def critique(self, subject: str, request: "Request") -> str:
        """Start the critics on a file, or on a copy of what a run wrote and found. That run stays as it is."""
        rows: Sequence[Row]
        if real_path(subject).exists() or not re.fullmatch(r"[\w-]+", subject):
            manuscript = _manuscript(Path(subject))
            question, registration, rows = manuscript.title, None, [manuscript]
        else:
            record = self.ledger.find(subject)
            question, registration, rows = record.brief.question, record.brief.registration, for_review(record)
        request = replace(request, question=question, recipe="critique")
        brief = self._brief(request, "critique").model_copy(update={"registration": registration})
        return self._start(request, brief, rows)

    def verify(self, path: Path, request: "Request") -> Iterator[dict[str, Any]]:
        """A result for each claim and document pair of a JSON Lines file. Starts nothing in the background."""
        from nightdesk import pairs

        found = pairs.read_pairs(path)
        brief = self._brief(replace(request, question="Verify pairs", recipe="fact-check"), "annotated")
        self._prepare(brief)
        return pairs.verify(found, brief, self.settings)

    def _brief(self, request: "Request", view: View) -> Brief:
        from nightdesk.briefing import make_brief

        brief = make_brief(request, self.settings, view)
        if self.settings.embedded:
            for model in brief.models:
                if model.provider in HOSTED and not find_key(model.provider, self.settings.environment):
                    raise InputError(f"The model {model} needs a key: set {key_name(model.provider)}.")
        return brief

    def _prepare(self, brief: Brief) -> None:
        """Here, the user sees the downloads."""
        for name in (brief.ranker, brief.checker):
            prepare(name, self.settings.cache, self._say)

    def _start(self, request: "Request", brief: Brief, rows: Sequence[Row] = ()) -> str:
        documents, brief = self._take_in(request, brief)
        if self.settings.embedded and brief.recipe.view != "critique":
            self._prepare(brief)
        self.refresh_keys(brief)
        self.up()
        record = self.ledger.create(brief, [*documents, *rows])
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
        return with_verdicts(status_of(record, run), record).model_copy(update=paths | waits)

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

    def _reconciled(self, run_id: str) -> Record:
        record = self.ledger.find(run_id)
        self._reconcile(record.run())
        return record

    def export(self, run_id: str, form: str) -> str | None:
        """None when asked for the report of a run that has none."""
        if form.lower() not in ("markdown", "json"):
            raise InputError(f"--format {form}: choose markdown, json or bundle.")
        record = self._reconciled(run_id)
        if form.lower() == "markdown":
            return export.as_markdown(record)
        return json.dumps(export.as_json(record), ensure_ascii=False, indent=2) + "\n"

    def bundle(self, run_id: str) -> tuple[bytes, str]:
        """The zip, and the fingerprint that `audit` will show for it."""
        return pack(export.as_json(self._reconciled(run_id)))


def _manuscript(path: Path) -> Manuscript:
    from nightdesk.documents.manuscripts import read_manuscript

    manuscript = read_manuscript(path)
    title = manuscript.title[:200] if any(map(str.isalnum, manuscript.title[:200])) else clean(path.name)
    return manuscript.model_copy(update={"title": title})
