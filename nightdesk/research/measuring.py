"""The step that measures a subject over time, and fits a trend to each series."""

from nightdesk.documents.series import series_of, snapshot_of
from nightdesk.domain.annex import Annex
from nightdesk.domain.base import digest
from nightdesk.domain.calculations import trend
from nightdesk.domain.plan import Lead
from nightdesk.domain.series import Series
from nightdesk.domain.source import DATA, Source
from nightdesk.domain.words import clean
from nightdesk.errors import Failed
from nightdesk.research.desk import Job
from nightdesk.research.querying import each, query_row
from nightdesk.sources.connector import Service
from nightdesk.sources.families import connector_of
from nightdesk.store.record import Row


def measure(job: Job) -> None:
    def work() -> tuple[Annex, list[Row]]:
        record, web, subjects = job.record, job.web, job.brief.inputs.subjects

        def fetch(subject: tuple[str, str]) -> list[Series]:
            def ask(service: Service) -> object:
                measured = connector_of(subject[0]).measure
                return (
                    [series.model_dump(mode="json") for series in measured(service, subject[1], record.today)]
                    if measured
                    else []
                )

            found = web.services.call(f"measure/{digest(*subject)}", subject[0], ask, alone=len(subjects) == 1)
            return [Series.model_validate(entry | {"name": clean(entry["name"])}) for entry in found]

        own = record.sources(source.id for source in record.all(Source) if source.via == DATA).values()
        measured = [(source, series_of(snapshot)) for source, snapshot in own]
        rows: list[Row] = []
        method, shortfalls = [], []
        for (connector, name), got in zip(subjects, each(fetch, subjects), strict=True):
            if isinstance(got, Failed):
                rows.append(query_row(job, Lead(text=name), connector, 0, str(got), job.task.id))
                shortfalls.append(f"The {connector} connector failed on {name}, so its measures are missing.")
                continue
            rows.append(query_row(job, Lead(text=name), connector, len(got), by=job.task.id))
            method += [f"The {connector} connector has nothing called {name}."] * (not got)
            measured += [(web.keep(series.url, snapshot_of(series), via=connector), series) for series in got]
        since = job.brief.filters.since
        fits = [trend(series.since(since), source.id) for source, series in measured]
        method.append(
            "Each series has a linear and an exponential least-squares fit; the second's R² is that of the logarithms. "
            "An R² under 0.5 is taken for noise. A fit describes the past, and is no forecast."
        )
        return Annex(calculations=fits, method=method, shortfalls=shortfalls), [*rows, *(s for s, _ in measured)]

    job.record.once(job.at.key("measure"), Annex, work)
