"""What a person can do with forecasts: log, find, resolve, forget and score them."""

import secrets
from collections.abc import Sequence
from datetime import UTC, date, datetime

from nightdesk.domain.forecast import Calibration, Forecast, calibration
from nightdesk.domain.words import clean
from nightdesk.errors import Conflict, InputError, NotFound
from nightdesk.service.site import Site
from nightdesk.store.forecasts import Forecasts, Standing

LONGEST_TEXT = 4000
_SHORTEST_START = 4  # characters of an id; fewer would let a slip settle some other forecast


def today() -> date:
    return datetime.now().astimezone().date()


class Calibrating:
    def __init__(self, site: Site) -> None:
        self._ledger = site.ledger
        self._forecasts = Forecasts(site.ledger.database)

    def log(self, text: str, probability: float, resolves_by: date | None = None) -> Forecast:
        if not (text := clean(text)):
            raise InputError("The forecast is empty. Say what will be true, as in: We ship by June.")
        if len(text) > LONGEST_TEXT:
            raise InputError(f"The forecast is over {LONGEST_TEXT:,} characters.")
        if not 0 <= probability <= 1:
            raise InputError(f"A probability is from 0 to 1, such as 0.7 or 70%. {probability:g} is not.")
        made = Forecast(
            id=secrets.token_hex(8),
            text=text,
            probability=abs(probability),  # -0 is in range
            resolves_by=resolves_by,
            created_at=datetime.now(UTC),
        )
        self._forecasts.add(made)
        return made

    def find(self, name: str) -> Forecast:
        """By its id, or the start of that."""
        start = clean(name).lower()
        found = self._forecasts.starting(start, 2) if len(start) >= _SHORTEST_START else []
        if not found:
            raise NotFound(f"There is no forecast {name!r}. `nightdesk calibration list` shows their ids.")
        if len(found) > 1:
            raise InputError(f"{name!r} fits several forecasts. Give more of the id.")
        return found[0]

    def _run(self, name: str) -> str:
        """It may have been pruned."""
        return name if name.isprintable() and self._forecasts.has_run(name) else self._ledger.resolve(name)

    def listed(self, standing: Standing = "open", run: str | None = None, limit: int | None = None) -> list[Forecast]:
        return self._forecasts.listed(standing, today(), "" if run is None else self._run(run), limit)

    def resolve(self, name: str, outcome: bool, *, force: bool = False) -> Forecast:
        """To say the same again changes nothing."""
        name = self.find(name).id
        self._forecasts.resolve(name, outcome, overruling=force)
        if (found := self.find(name)).outcome != outcome:
            said = str(found.outcome).lower()
            raise Conflict(f"Forecast {found.id} was resolved as {said} already. To correct that, add --force.")
        return found

    def forget(self, names: Sequence[str]) -> int:
        """Each is a forecast, or else a run. If one is neither, nothing is forgotten."""
        ids, runs = [], []
        for name in names:
            try:
                ids.append(self.find(name).id)
            except NotFound:
                try:
                    runs.append(self._run(name))
                except NotFound:
                    raise NotFound(f"There is no forecast or run {name!r}. Nothing was forgotten.") from None
        return self._forecasts.forget(ids, runs)

    def score(self) -> Calibration:
        forecasts = self._forecasts
        return calibration(forecasts.settled(), forecasts.count("open", today()), forecasts.count("due", today()))
