"""A stored ledger and a stored bundle of every format, which must always open. Never change or remove one.

A new format gets its file from: NIGHTDESK_SAVE_FORMATS=1 scripts/test tests/test_formats.py -k saving
"""

import gzip
import json
import os
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from nightdesk.domain.batch import Terms
from nightdesk.reports import bundle
from nightdesk.request import Request
from nightdesk.service.schedules import When
from nightdesk.store import database
from nightdesk.store.record import TABLES
from tests import corpus, ledgers
from tests.harness import ROOT, assert_promises, eventually

FORMATS = Path(__file__).parent / "formats"
LEDGERS = sorted(path.name.partition("_")[0] for path in (database.MIGRATIONS / "versions").glob("[0-9]*.py"))
BUNDLES = range(1, bundle.FORMAT_VERSION + 1)


def ledger_file(version):
    return FORMATS / f"ledger-{version}.db.gz"


def bundle_file(version):
    return FORMATS / f"bundle-{version}.zip"


def pour(source, address, version):
    """Make a ledger of this format, with as much of the source's rows as it has columns for."""
    engine, given, wanted = database._engine(address), sa.MetaData(), sa.MetaData()
    with engine.begin() as connection, source.connect() as reading:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(database.MIGRATIONS))
        command.upgrade(config, version)
        given.reflect(reading)
        wanted.reflect(connection)
        for table in (table for table in wanted.sorted_tables if table.name not in ("alembic_version", "identity")):
            whole = given.tables[table.name]
            columns = [whole.c[name] for name in table.c.keys() if name != "seq"]  # noqa: SIM118
            for row in reading.execute(sa.select(*columns).order_by(*whole.primary_key)).mappings().all():
                connection.execute(sa.insert(table).values({k: v for k, v in row.items() if v is not None}))
    engine.dispose()


def test_every_format_has_its_file():
    assert set(FORMATS.iterdir()) == {*map(ledger_file, LEDGERS), *map(bundle_file, BUNDLES)}, __doc__


@pytest.mark.parametrize(
    ("version", "ledger_url"),
    [*((version, "sqlite") for version in LEDGERS), (LEDGERS[0], "postgresql"), (LEDGERS[-1], "postgresql")],
    indirect=["ledger_url"],
)
def test_a_stored_ledger_opens_whole(version, ledger_url, tmp_path):
    (tmp_path / "home").mkdir()
    (path := tmp_path / "home" / "ledger.db").write_bytes(gzip.decompress(ledger_file(version).read_bytes()))
    with closing(sqlite3.connect(path)) as stored:
        assert stored.execute("SELECT version_num FROM alembic_version").fetchall() == [(version,)]
        statuses = dict(stored.execute("SELECT id, status FROM runs"))
        claims = {(run, json.loads(body)["text"]) for run, body in stored.execute("SELECT run_id, body FROM claims")}
    if ledger_url.startswith("postgresql"):
        pour(source := sa.create_engine(f"sqlite:///{path}"), ledger_url, version)
        source.dispose()
    with ledgers.client_on(ledger_url, tmp_path) as client:
        exports = [json.loads(client.export(run.id, "json")) for run in client.runs()]
        assert {export["id"]: client.status(export["id"]).status for export in exports} == statuses
        assert {(export["id"], claim["text"]) for export in exports for claim in export["claims"]} == claims
        for export in exports:
            assert_promises(export)
            for kind in TABLES:
                client.ledger.record(export["id"]).all(kind)
        assert "about 12% slower" in exports[-1]["report"]
        assert exports[-1]["usage"]["model_calls"]
        if version >= "0006":  # the earlier ones hold only two finished runs
            assert "12% slower" in json.dumps(client.memory.recall(corpus.QUESTION))
            assert [waiting.approval.subject for waiting in client.reading.inbox()] == ["plan"]
            assert [schedule.name for schedule in client.ledger.schedules.all()] == ["weekly"]
            assert [client.batches.status(run.batch).status for run in client.runs() if run.batch] == ["done"]


@pytest.mark.parametrize("version", BUNDLES)
def test_a_stored_bundle_passes_its_audit(version):
    with zipfile.ZipFile(bundle_file(version)) as archive:
        assert json.loads(archive.read(bundle.MANIFEST))["format_version"] == version
    found = bundle.audit(bundle_file(version))
    assert (found.problems, bool(found.snapshots), bool(found.quotes)) == ((), True, True)


@pytest.mark.skipif(not os.environ.get("NIGHTDESK_SAVE_FORMATS"), reason="adds to tests/formats")
def test_saving_new_formats(desk, world, docs, tmp_path, monkeypatch):
    """Run it alone: it saves all that the tests' ledger holds."""
    client, as_uri = desk.client, Path.as_uri
    monkeypatch.setattr(Path, "as_uri", lambda path: as_uri(path).replace(as_uri(tmp_path.resolve()), "file://"))

    def check(content):
        assert not any(str(place).encode() in content for place in (tmp_path.parents[1], ROOT, Path.home()))

    def save(version):
        if not ledger_file(version).exists():
            pour(client.ledger.database.engine, f"sqlite:///{(path := tmp_path / f'{version}.db')}", version)
            check(path.read_bytes())
            ledger_file(version).write_bytes(gzip.compress(path.read_bytes(), mtime=0))

    FORMATS.mkdir(exist_ok=True)
    first = desk.run(env=world.llm, docs=docs)["id"]
    desk.run(env=world.web | {"NIGHTDESK_MEMORY": "true"}, focus=["web_trends"])
    for version in LEDGERS[:-1]:
        save(version)

    desk.survey("question: Queues\nentities: [Heron, Plover]\nfields: [price]", docs=docs)
    desk.run(docs=docs, approve=["plan"])
    (tmp_path / "draft.md").write_text(f"{corpus.MEASURED[:-1]} ([a]({world.url}/benchmark)).")
    (tmp_path / "questions.txt").write_text("How much memory does Heron use with encryption?\n")
    with desk.configured(world.web) as other:
        desk.finish(other.check(tmp_path / "draft.md", Request("")))
        other.schedules.add("weekly", Request(corpus.QUESTION, depth="quick"), None, When(cron="0 2 1 1 *"), Terms())
    batch = client.batches.submit(tmp_path / "questions.txt", Request("", depth="quick", docs=docs), Terms())
    eventually(lambda: client.ledger.batches.find(batch).ended_at)
    save(LEDGERS[-1])
    if not bundle_file(BUNDLES[-1]).exists():
        check(client.export(first, "json").encode())
        bundle_file(BUNDLES[-1]).write_bytes(client.file(first, "bundle").content)
