"""The ledger, on SQLite and on PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from nightdesk.documents.formats import extract
from nightdesk.domain.plan import Lead, Round
from nightdesk.errors import InputError, SetupError
from nightdesk.store import schema
from nightdesk.store.ledger import Ledger


def test_migrations_give_the_declared_schema(ledger):
    with ledger.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_first_openings_at_once_make_one_ledger(ledger_url):
    with ThreadPoolExecutor(4) as pool:
        ledgers = list(pool.map(Ledger, [ledger_url] * 4))
    for opened in ledgers:
        opened.close()
    assert len({opened.id for opened in ledgers}) == 1


def test_a_newer_ledger_is_refused(ledger, ledger_url):
    with ledger.database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="newer"):
        Ledger(ledger_url)


def test_a_brief_comes_back_whole(ledger, brief_with):
    brief = brief_with({"NIGHTDESK_MODEL": "anthropic"}, since="2024")
    assert ledger.find(ledger.create(brief).id).brief.sha256 == brief.sha256
    with pytest.raises(InputError, match="no run"):
        ledger.find("'; DROP TABLE runs; --")


def test_snapshots_are_stored_once_and_come_back_whole(ledger):
    snapshot = extract(
        "# Título\n\nA\x00b 😀 日本語.\n\n| a | b |\n|---|---|\n| 1 | 2 |\n".encode(), "markdown", charset="utf-8"
    )
    ledger.snapshots.add([(snapshot, "one"), (snapshot, "two")])
    assert ledger.snapshots.load(snapshot.id) == snapshot
    assert len(ledger.database.read(sa.select(schema.snapshots))) == 1
    assert ledger.snapshots.of_files(["one", "three"]).keys() == {"one"}


def test_of_overlapping_attempts_the_first_commit_wins_with_its_rows(ledger, brief_with):
    record, all_started = ledger.create(brief_with()), threading.Barrier(4)

    def attempt(n):
        def work():
            all_started.wait(30)
            return Lead(text=str(n)), [Round(id=str(n), task="t", specialist="s")]

        return record.once("key", Lead, work).text

    with ThreadPoolExecutor(4) as pool:
        (winner,) = set(pool.map(attempt, range(4)))
    assert [entry.id for entry in record.all(Round)] == [winner]
    assert record.once("key", Lead, pytest.fail).text == winner


def test_the_first_ending_stands(ledger, brief_with):
    record = ledger.create(brief_with())
    record.pause("why")
    assert (record.run().status, record.run().reason) == ("paused", "why")
    record.end("cancelled", "a\x00b")
    record.end("done")
    with record.changing() as life:
        life.resume("ana")
    assert (record.run().status, record.run().reason) == ("cancelled", "ab")


def test_controls_from_many_writers_each_get_a_version(ledger, brief_with):
    record = ledger.create(brief_with())

    def steer(n):
        with record.changing() as life:
            life.steer(str(n), "ana")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(steer, range(24)))
    assert sorted(map(int, record.steering())) == list(range(24))
