"""Runs written straight into a ledger, for what only reads it."""

import time
from datetime import UTC, datetime

import sqlalchemy as sa

from nightdesk import settings
from nightdesk.client import Client
from nightdesk.domain.appraisal import Appraisal
from nightdesk.domain.claim import Claim, Evidence
from nightdesk.domain.recipe import Rules
from nightdesk.domain.report import PUBLISHED_ID, Paragraph, Report, quoted
from nightdesk.domain.source import Source
from nightdesk.store import schema


def client_on(ledger_url, folder):
    database = {"NIGHTDESK_DATABASE_URL": ledger_url} if ledger_url.startswith("postgresql") else {}
    return Client(settings.load({"NIGHTDESK_HOME": str(folder / "home")} | database, folder))


def source(private=False):
    url = "file:///secret-plans.md" if private else "https://example.org/heron"
    return Source(
        id=url, snapshot="s", url=url, title="T", retrieved_at=datetime.now(UTC), publisher="p", private=private
    )


def claim(name, text, private=False, **more):
    start = 1000 * int.from_bytes(name.encode()[-3:])
    evidence = Evidence(source_id=source(private).id, start=start, end=start + len(text), quote=text)
    own = {
        "task": "documents-1",
        "specialist": "documents-1",
        "question": "Q",
        "support": "supported",
        "method": "quote",
    }
    return Claim(id=name, text=text, **({"evidence": [evidence]} | own | more))


def report(record, tags, uncited=(), merged=None, name=PUBLISHED_ID):
    """Adds the claims, each with its tag, and a report that cites them. Gives its id."""
    merged = merged or {}
    appraisals = {
        one.id: Appraisal(
            claim=one.id,
            merged=[other.id for other in merged.get(one, ())],
            tag=tag,
            probability=Rules().probabilities.get(tag),
            volatility="stable",
            verdict="confirmed",
            support=one.evidence,
            origins={},
        )
        for one, tag in tags.items()
    }
    answer = [Paragraph(sentences=[quoted(one) for one in tags if one not in uncited])]
    repeats = [other for others in merged.values() for other in others]
    record.add([source(), source(True), *tags, *repeats, Report(id=name, answer=answer, appraisals=appraisals)])
    return name


def published(client, brief, tags, status="done", **more):
    record = client.ledger.create(brief)
    record.end(status, report=report(record, tags, **more))
    return record


def worked(client, record, spans):
    """Steps by key, each with when it began and how long it took."""
    now = time.time() // 1000 * 1000
    rows = [
        {"run_id": record.id, "key": key, "result": {}, "seconds": seconds, "ended_at": now + start + seconds}
        for key, (start, seconds) in spans.items()
    ]
    with client.ledger.database.write() as connection:
        connection.execute(sa.insert(schema.steps), rows)
