"""The metrics of runs, each beside those like it. It only reads the ledger."""

from collections.abc import Sequence
from dataclasses import replace

from nightdesk.domain.measures import Baseline, baselines, regressions
from nightdesk.domain.run import Run
from nightdesk.reports.measures import RunMetrics, described, measure
from nightdesk.service.site import Site
from nightdesk.store.ledger import Selection
from nightdesk.store.measures import every_run, measured

_NONE = Baseline((), False)


class Measuring:
    def __init__(self, site: Site, *, experiments: bool = False) -> None:
        """Without `experiments`, a trial is listed only by its name or its batch, and is compared with nothing."""
        self._ledger, self._kept = site.ledger, site.settings.home / "metrics.json"
        self._experiments = experiments
        self._runs = every_run(site.ledger.database, experiments=experiments)

    def named(self, run_ids: Sequence[str]) -> list[RunMetrics]:
        return self._metrics([self._ledger.find(name).run() for name in dict.fromkeys(run_ids)])

    def listed(self, which: Selection) -> list[RunMetrics]:
        """Newest first."""
        ledger, unlimited, runs = self._ledger, replace(which, limit=None), self._runs
        if which.batch:
            ledger.batches.find(which.batch)
        if which.schedule and not ledger.batches.of(which.schedule, 1):
            ledger.schedules.find(which.schedule)
        if unlimited != Selection():
            runs = [r for r in ledger.runs(unlimited) if self._experiments or which.batch or not r.brief.experiment]
        return self._metrics(runs[: which.limit])

    def _metrics(self, runs: Sequence[Run]) -> list[RunMetrics]:
        ledger, before = self._ledger, baselines(self._runs)
        wanted = {name for run in runs for name in before.get(run.id, _NONE).runs}
        needed = {run.id: run for run in (*(run for run in self._runs if run.id in wanted), *runs)}
        figures = measured(ledger.database, self._kept, needed.values(), lambda r: measure(ledger.record(r.id), r))

        def metrics(run: Run) -> RunMetrics:
            names, is_repeat = before.get(run.id, _NONE)
            flags = regressions(figures[run.id], [figures[name] for name in names], same_question=is_repeat)
            return described(run, figures[run.id], list(flags), names)

        return list(map(metrics, runs))
