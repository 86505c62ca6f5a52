"""The web app's pages. They only read: each of their forms calls the REST API."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.responses import HTMLResponse

from nightdesk.client import Client
from nightdesk.domain.base import has_words
from nightdesk.domain.run import UNFINISHED, Status
from nightdesk.reports import calibration, html, measures, passages, plots
from nightdesk.service.calibrating import Calibrating, today
from nightdesk.service.measuring import Measuring
from nightdesk.store.forecasts import Standing
from nightdesk.store.ledger import Selection
from nightdesk.web import rendering
from nightdesk.web.routing import TheClient

router = APIRouter(include_in_schema=False)
_PAGE, _RECENT = 30, 8
_FILTERS: dict[str, tuple[Status, ...]] = {
    "All": (),
    "Under way": UNFINISHED,
    "Published": ("done", "partial"),
    "Without a report": ("failed", "no_evidence", "discarded", "rejected", "cancelled"),
}


def _page(client: Client, template: str, **values: Any) -> HTMLResponse:
    waiting = len(client.ledger.runs(Selection(statuses=("awaiting_approval",))))
    return rendering.page(template, waiting=waiting, settings=client.settings, **values)


@router.get("/")
def home(client: TheClient) -> HTMLResponse:
    return _page(client, "home", choices=client.reading.choices(), runs=client.runs(Selection(limit=_RECENT)))


@router.get("/runs")
def runs(client: TheClient, show: str = "All", after: str = "") -> HTMLResponse:
    found = client.runs(Selection(_FILTERS.get(show, ()), limit=_PAGE + 1, after=after))
    return _page(client, "runs", runs=found[:_PAGE], more=len(found) > _PAGE, show=show, filters=_FILTERS)


@router.get("/runs/{run_id}")
def run(client: TheClient, run_id: str) -> HTMLResponse:
    status, events = client.reading.news(run_id, asking_temporal=True)
    status = status if status.status == "running" else client.standing(run_id)
    return _page(
        client,
        "run",
        run=status,
        events=events,
        brief=client.ledger.record(run_id).brief,
        gist=client.reading.gist(run_id),
        temporal=client.reading.workflow_url(run_id),
    )


@router.get("/runs/{run_id}/report")
def report(client: TheClient, run_id: str) -> HTMLResponse:
    return HTMLResponse(html.as_html(client.reading.document(run_id), f"/runs/{run_id}"))


@router.get("/runs/{run_id}/sources/{source_id}")
def source(client: TheClient, run_id: str, source_id: str, start: int = 0, end: int = 0) -> HTMLResponse:
    found, snapshot = client.reading.source(run_id, source_id)
    lines = passages.lines(snapshot, [(start, end)])
    return _page(client, "source", run_id=run_id, source=found, lines=lines)


@router.get("/inbox")
def inbox(client: TheClient) -> HTMLResponse:
    found = client.reading.inbox()
    return _page(client, "inbox", entries=[(entry, client.ledger.record(entry.id).brief) for entry in found[:_PAGE]])


@router.get("/check")
def check(client: TheClient) -> HTMLResponse:
    return _page(client, "check")


@router.get("/memory")
def memory(client: TheClient, query: Annotated[str, Query(max_length=4000)] = "") -> HTMLResponse:
    kept = client.memory.show(None, _PAGE)
    found = client.memory.recall(query, _PAGE) if has_words(query) else [] if query.strip() else kept["memories"]
    return _page(client, "memory", query=query.strip(), memories=found, counts=kept["counts"])


@router.get("/batches")
def batches(client: TheClient) -> HTMLResponse:
    return _page(client, "batches", choices=client.reading.choices(), batches=client.batches.recent(_PAGE))


@router.get("/batches/{name}")
def batch(client: TheClient, name: str) -> HTMLResponse:
    status, workflow = client.batches.status(name), client.ledger.batches.find(name).workflow
    return _page(client, "batch", batch=status, temporal=client.reading.workflow_url(workflow))


@router.get("/schedules")
def schedules(client: TheClient) -> HTMLResponse:
    found = [(status, client.schedules.history(status.name, _RECENT)) for status in client.schedules.all()]
    return _page(client, "schedules", choices=client.reading.choices(), schedules=found)


@router.get("/overview")
def overview(client: TheClient, days: Annotated[int, Query(ge=1, le=366)] = 30) -> HTMLResponse:
    found, last = client.reading.overview(days), datetime.now(UTC).date()
    return _page(client, "overview", overview=found, days=days, first=last - timedelta(days), today=last)


@router.get("/metrics")
def metrics(client: TheClient, last: Annotated[int, Query(ge=1, le=1000)] = _PAGE) -> HTMLResponse:
    found = Measuring(client).listed(Selection(limit=last))
    return _page(client, "metrics", runs=found, last=last, panels=plots.of_runs(found), words=measures)


@router.get("/runs/{run_id}/metrics")
def run_metrics(client: TheClient, run_id: str) -> HTMLResponse:
    found = Measuring(client).named([run_id])
    return _page(client, "phases", run=found[0], panels=plots.of_runs(found), words=measures)


@router.get("/calibration")
def forecasts(
    client: TheClient, show: Standing = "open", run: str = "", limit: Annotated[int, Query(ge=1, le=10**6)] = _PAGE
) -> HTMLResponse:
    calibrating = Calibrating(client)
    score, found = calibrating.score(), calibrating.listed(show, run or None, limit + 1)
    listed = {"forecasts": found[:limit], "more": len(found) > limit, "show": show, "run": run, "limit": limit}
    panels = plots.of_calibration(score)
    return _page(client, "calibration", score=score, panels=panels, words=calibration, today=today(), **listed)
