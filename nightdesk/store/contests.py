"""How a version's trial ends."""

from nightdesk.domain.contest import Verdict
from nightdesk.domain.plan import SURVEYOR
from nightdesk.domain.run import IN_LINE, Spend
from nightdesk.domain.versions import Version, current
from nightdesk.store.ledger import Ledger
from nightdesk.store.versions import Versions


def _spent(ledger: Ledger, version: Version) -> Spend:
    usages = [ledger.record(place.run).calls.usage() for place in ledger.batches.places(version.experiment)]
    return sum(usages, Spend())


def close(ledger: Ledger, version: Version, ending: Verdict | str, besides: Spend | None = None) -> Version:
    """With a verdict, or with the reason that there is none. The first ending stands.

    `besides` is what was spent on it outside its reruns, and outside any run.
    """
    wins, reason = (ending.wins, ending.reason) if isinstance(ending, Verdict) else (False, ending)
    # Those that are queued come first, or else each would start as the one before it made room.
    for place in sorted(ledger.batches.places(version.experiment), key=lambda place: place.stage not in IN_LINE):
        ledger.record(place.run).end("cancelled", f"Its experiment was given up: {reason}.")
    store, spent = Versions(ledger.database), _spent(ledger, version) + (besides or Spend())
    with store.changing() as connection:
        versions = store.all(version.role)
        if (stored := next(v for v in versions if v.number == version.number)).state != "on_trial":
            return stored
        if wins and (latest := current(version.base, versions)) and latest.number != version.parent:
            wins, reason = False, f"it won, but version {latest.number} had become current meanwhile"
        update = {"state": "kept" if wins else "rejected", "reason": reason, "spent": stored.spent + spent}
        verdict = {"verdict": ending} if isinstance(ending, Verdict) else {}
        return store.put(connection, stored.model_copy(update=update | verdict))


def call_off(ledger: Ledger, survey: str, reason: str) -> None:
    """The reruns of a survey that will not wait for them."""
    for version in Versions(ledger.database).all(SURVEYOR):
        if version.survey == survey and version.state == "on_trial":
            close(ledger, version, reason)
