"""The REST API for metrics and calibration."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from nightdesk.domain.base import Frozen
from nightdesk.domain.forecast import Calibration, Forecast
from nightdesk.domain.recipe import Probability
from nightdesk.reports.measures import RunMetrics
from nightdesk.service.calibrating import LONGEST_TEXT, Calibrating
from nightdesk.service.measuring import Measuring
from nightdesk.store.forecasts import Standing
from nightdesk.store.ledger import Selection
from nightdesk.web.routing import Id, TheClient

router = APIRouter(tags=["quality"])
Limit = Annotated[int, Query(ge=1, le=1000)]


class NewForecast(Frozen):
    text: str = Field(max_length=LONGEST_TEXT)
    probability: Probability
    resolves_by: date | None = None


class Resolution(Frozen):
    outcome: bool
    force: bool = Field(False, description="Correct an outcome that was given before.")


@router.get("/metrics")
def list_metrics(client: TheClient, limit: Limit = 50, after: str = "", experiments: bool = False) -> list[RunMetrics]:
    """Newest first. For the next page, give the last id as `after`."""
    return Measuring(client, experiments=experiments).listed(Selection(limit=limit, after=after))


@router.get("/runs/{id}/metrics")
def get_metrics(client: TheClient, id: Id) -> RunMetrics:
    return Measuring(client).named([id])[0]


@router.get("/calibration")
def get_calibration(client: TheClient) -> Calibration:
    return Calibrating(client).score()


@router.get("/forecasts")
def list_forecasts(
    client: TheClient, standing: Standing = "open", run: str | None = None, limit: Limit = 50
) -> list[Forecast]:
    return Calibrating(client).listed(standing, run, limit)


@router.post("/forecasts", status_code=201)
def log_forecast(client: TheClient, given: NewForecast) -> Forecast:
    return Calibrating(client).log(given.text, given.probability, given.resolves_by)


@router.post("/forecasts/{id}/outcome")
def resolve_forecast(client: TheClient, id: Id, given: Resolution) -> Forecast:
    return Calibrating(client).resolve(id, given.outcome, force=given.force)


@router.delete("/forecasts/{id}", status_code=204)
def forget_forecasts(client: TheClient, id: Id) -> None:
    """One forecast, or all that a run logged."""
    Calibrating(client).forget([id])
