"""Runs that work from a finished one. Each gets a copy of its evidence, and that run stays as it is."""

from dataclasses import replace
from typing import Literal

from nightdesk.domain.brief import Basis, Brief
from nightdesk.domain.claim import Check, Claim
from nightdesk.domain.plan import ADVERSARY, Query
from nightdesk.domain.platforms import FROZEN
from nightdesk.domain.source import CODEBASE, DATA, Source
from nightdesk.errors import Conflict, InputError
from nightdesk.request import Request
from nightdesk.service.site import Site
from nightdesk.store.record import Record, Row

Way = Literal["ask", "brainstorm", "rewrite"]
_EARLIER = "earlier"  # in place of a task and a specialist, whose names the new run may use again


def _finished(site: Site, run_id: str, way: Way) -> Record:
    record = site.ledger.find(run_id)
    site.reconcile([record.run()])
    views = (
        ("general",)
        if way == "rewrite"
        else ("general", "table", "annotated")
        if way == "ask"
        else ("general", "table")
    )
    if record.brief.recipe.view not in views:
        raise InputError(
            f"Cannot {way} from run {run_id}: it is a run of {record.brief.recipe.name}, not a report of research."
        )
    if not (run := record.run()).ended_at:
        raise Conflict(f"Run {run_id} is still {run.status}. `nightdesk wait {run_id}` follows it to its end.")
    if way != "ask" and not record.appraised().claims:
        raise InputError(f"Run {run_id} is {run.status}, and has no findings to work from.")
    return record


def _findings(record: Record) -> list[Row]:
    """With the adversary's word on them. The critics start afresh."""
    ours = {"task": _EARLIER, "specialist": _EARLIER}
    claims = [claim.model_copy(update=ours) for claim in record.all(Claim) if claim.support == "supported"]
    searches = [query for query in record.all(Query) if query.specialist == ADVERSARY]
    return [
        *claims,
        *searches,
        *(check for check in record.all(Check) if check.kind in ("source", "counter", "compute")),
    ]


def derived(site: Site, run_id: str, way: Way, request: Request, *, offline: bool = False) -> tuple[Brief, list[Row]]:
    """It may search the web where that run did, within that run's filters."""
    record = _finished(site, run_id, way)
    old = record.brief
    kinds = ("research", *(kind for kind in ("tally", "apply") if old.shows(kind))) if way == "rewrite" else ()
    searches = way == "ask" or bool(request.inputs.get("validate_top"))
    request = replace(
        request,
        question=request.question if way == "ask" else old.question,
        recipe=way,
        basis=Basis(run=record.id, question=old.question, kinds=kinds),
        web=searches and not offline and (request.web or bool(old.connectors.keys() - {FROZEN})),
        depth=request.depth or (old.depth if way == "rewrite" else ""),
        register=old.registration if way == "rewrite" else None,
        adversary=request.adversary and (old.adversary or way == "ask"),
        memory=request.memory and old.memory and way != "rewrite",
    )
    brief = site.brief(request)
    if way == "brainstorm" and not brief.is_written:
        raise InputError("Ideas need a language model. Set NIGHTDESK_MODEL.")
    sources = [source.model_copy(update={"earlier": source.earlier or record.id}) for source in record.all(Source)]
    kept: dict[str, object] = {"filters": old.filters, "documents": sum(s.via not in (CODEBASE, DATA) for s in sources)}
    if way == "rewrite":
        inputs = brief.inputs.model_copy(update={"method": old.inputs.method, "given": old.inputs.given})
        kept |= {"inputs": inputs, "context": old.context, "scope": old.scope, "decision": old.decision}
    if not (kept["documents"] or brief.connectors):
        raise InputError(f"Run {run_id} read nothing that could be asked. Add --web to search.")
    return brief.model_copy(update=kept), [*sources, *(_findings(record) if way != "ask" else ())]
