"""The REST API for what outlasts one run: batches, schedules, memory and the overview."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from nightdesk.domain.base import Frozen
from nightdesk.domain.batch import Overlap, Terms
from nightdesk.errors import InputError
from nightdesk.reports.digest import BatchStatus
from nightdesk.reports.overview import Overview
from nightdesk.request import Request
from nightdesk.service.options import Cost, Options, Tokens
from nightdesk.service.places import Places
from nightdesk.service.schedules import ScheduleStatus, When
from nightdesk.web.routing import Id, TheClient

router = APIRouter()
Limit = Annotated[int, Query(ge=1, le=200)]


class Shared(Frozen):
    options: Options = Field(Options(), description="For each run. A row's own stand over them.")
    concurrency: int = Field(3, ge=1, le=100, description="Runs at once.")
    max_cost: Cost = None
    max_tokens: Tokens = None

    @property
    def terms(self) -> Terms:
        return Terms(concurrency=self.concurrency, cost_usd=self.max_cost, tokens=self.max_tokens)


class NewBatch(Shared):
    """Its caps are for all of its runs together."""

    file: str = Field(description="Text with a question on each line, CSV, XLSX, YAML or JSON Lines.")
    fresh: bool = Field(False, description="Redo the rows that were finished before, too.")


class NewSchedule(Shared):
    """Its caps are for each firing."""

    cron: str = Field(examples=["0 2 * * 1-5"])
    question: str = ""
    file: str | None = Field(None, description="As for a batch, in place of a question.")
    name: str | None = None
    timezone: str | None = Field(None, description="By default, the server's.")
    overlap: Overlap = "skip"
    catch_up: str = "12h"

    def request(self, places: Places) -> Request:
        if bool(self.question) == bool(self.file):
            raise InputError("Give either a question or a file of them.")
        request = replace(self.options.request(places), question=self.question)
        if self.file:
            return request
        # One run has the whole of the firing's budget.
        return replace(
            request, max_cost=request.max_cost or self.max_cost, max_tokens=request.max_tokens or self.max_tokens
        )


@router.post("/batches", status_code=201, tags=["batches"])
def submit_batch(client: TheClient, given: NewBatch) -> BatchStatus:
    """Rows that were submitted before go on with their batch."""
    file, request = client.places.path(given.file), given.options.request(client.places)
    return client.batches.status(client.batches.submit(file, request, given.terms, fresh=given.fresh))


@router.get("/batches", tags=["batches"])
def list_batches(client: TheClient, limit: Limit = 20) -> list[BatchStatus]:
    return client.batches.recent(limit)


@router.get("/batches/{id}", tags=["batches"])
def get_batch(client: TheClient, id: Id) -> BatchStatus:
    return client.batches.status(id)


@router.post("/batches/{id}/{action}", tags=["batches"])
def control_batch(client: TheClient, id: Id, action: Literal["pause", "resume", "cancel"]) -> BatchStatus:
    client.control.tell_batch(id, action)
    return client.batches.status(id)


@router.post("/schedules", status_code=201, tags=["schedules"])
def add_schedule(client: TheClient, given: NewSchedule) -> ScheduleStatus:
    request = given.request(replace(client.places, for_workers=not client.settings.embedded))
    when = When(cron=given.cron, zone=given.timezone, overlap=given.overlap, catch_up=given.catch_up)
    file = client.places.path(given.file) if given.file else None
    return client.schedules.status(client.schedules.add(given.name, request, file, when, given.terms))


@router.get("/schedules", tags=["schedules"])
def list_schedules(client: TheClient) -> list[ScheduleStatus]:
    return client.schedules.all()


@router.get("/schedules/{name}/firings", tags=["schedules"])
def list_firings(client: TheClient, name: str, limit: Limit = 20) -> list[BatchStatus]:
    return client.schedules.history(name, limit)


@router.post("/schedules/{name}/{action}", tags=["schedules"])
def control_schedule(client: TheClient, name: str, action: Literal["pause", "resume", "trigger"]) -> ScheduleStatus:
    client.schedules.tell(name, action)
    return client.schedules.status(name)


@router.delete("/schedules/{name}", status_code=204, tags=["schedules"])
def remove_schedule(client: TheClient, name: str) -> None:
    """Its runs are kept."""
    client.schedules.tell(name, "remove")


@router.get("/memories", tags=["memory"])
def recall(client: TheClient, query: Annotated[str, Query(max_length=4000)], limit: Limit = 10) -> list[dict[str, Any]]:
    """As `nightdesk recall --json`."""
    return client.memory.recall(query, limit)


@router.delete("/memories/{id}", status_code=204, tags=["memory"])
def forget(client: TheClient, id: Id) -> None:
    """One memory, or all those of a run."""
    client.memory.forget([id])


@router.get("/overview", tags=["runs"])
def get_overview(client: TheClient, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Overview:
    """Cost and trust of the runs that were started in the last days."""
    return client.reading.overview(days)
