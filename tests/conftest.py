import asyncio
import logging
import os
import signal
import subprocess
import threading
import uuid
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

import worker
from nightdesk import settings
from nightdesk.briefing import make_brief
from nightdesk.domain.run import UNFINISHED
from nightdesk.models.local import LocalModels
from nightdesk.request import Request
from nightdesk.research.desk import Desk as WorkerDesk
from nightdesk.stack import binary, embedded
from nightdesk.stack.connection import connect
from nightdesk.stack.executions import Executions
from nightdesk.stack.supervisor import free_port, server_command
from nightdesk.store.ledger import Ledger, Selection
from nightdesk.telemetry import logs
from tests import corpus, harness
from tests.calling import Api
from tests.hooks import Receiver
from tests.world import World


@pytest.fixture(scope="session", autouse=True)
def _no_keys():
    """No test can use a key or a provider's address that this machine happens to hold."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "TEMPORAL_", "DDGS_")):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c():
    """A shell's background job ignores SIGINT, and the commands that we start would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def models():
    harness.download()
    return LocalModels(harness.DEFAULTS.cache)


@pytest.fixture(scope="session")
def hooks():
    """The webhook of the tests' worker."""
    made = Receiver()
    yield made
    made.stop()


@pytest.fixture
def receiver():
    made = Receiver()
    yield made
    made.stop()


@pytest.fixture(scope="session")
def stack(tmp_path_factory, models, hooks):
    """A real Temporal server, and a worker in this process, so that its sockets are blocked too."""
    home, port = tmp_path_factory.mktemp("home"), free_port()
    environment = {"NIGHTDESK_HOME": str(home), "TEMPORAL_ADDRESS": f"127.0.0.1:{port}"}
    shelf = tmp_path_factory.mktemp("worker") / "shelf"
    config = settings.load(environment | hooks.env | {"NIGHTDESK_FOLDERS__SHELF": str(shelf)}, home)
    command = server_command(str(binary.find(harness.DEFAULTS.cache)), home / "temporal.db", port, free_port())
    logs.configure(logging.WARNING)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            Executions(config).has_worker(patience=60)
            desk, stop = WorkerDesk(config, Ledger(config.ledger_url), models), threading.Event()

            async def work():
                main, inference = worker.build(await connect(config), desk)
                async with main, inference:
                    await asyncio.to_thread(stop.wait)

            thread = threading.Thread(target=asyncio.run, args=(work(),), daemon=True)
            thread.start()
            yield SimpleNamespace(environment=environment, settings=config, shelf=shelf)
            stop.set()
            thread.join(20)
            desk.ledger.close()
        finally:
            server.kill()


@pytest.fixture
def desk(stack, tmp_path):
    """Its ledger is shared by all tests, so memory is off unless one turns it on."""
    made = harness.Desk(
        stack.environment | {"NIGHTDESK_TIMEOUTS__RETRY": "0.05", "NIGHTDESK_MEMORY": "false"}, tmp_path
    )
    with made.client as client:
        yield made
        for run in client.ledger.runs(Selection(statuses=UNFINISHED)):
            client.control.cancel(run.id)
    (stack.settings.home / "keys.json").unlink(missing_ok=True)


@pytest.fixture
def temporal(stack):
    """Does something with a Temporal client."""

    async def connected(action):
        return await action(await connect(stack.settings))

    return lambda action: asyncio.run(connected(action))


@pytest.fixture
def history(temporal):
    return lambda name, run_id=None: temporal(lambda c: c.get_workflow_handle(name, run_id=run_id).fetch_history())


@pytest.fixture
def shell(tmp_path, models):
    made = harness.Shell(tmp_path)
    yield made
    if made.home.is_dir():
        embedded.stop(made.home.resolve())


@pytest.fixture
def world():
    made = World()
    yield made
    made.stop()


@pytest.fixture
def api(world, monkeypatch):
    return Api(world, monkeypatch)


@pytest.fixture
def sites():
    """Makes further servers. Each has a port of its own, and so is a publisher of its own."""
    made = []

    def make(count):
        made.extend(World() for _ in range(count))
        return made[-count:]

    yield make
    for site in made:
        site.stop()


@pytest.fixture
def docs(tmp_path):
    return [corpus.write_documents(tmp_path / "my docs")]


@pytest.fixture
def brief_with(tmp_path):
    def make(env=None, **request):
        config = settings.load({"NIGHTDESK_HOME": str(tmp_path)} | (env or {}), tmp_path)
        return make_brief(Request(corpus.QUESTION, **({"depth": "quick"} | request)), config)

    return make


@pytest.fixture(params=["sqlite", "postgresql"])
def ledger_url(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path / 'ledger.db'}"
        return
    if not (address := os.environ.get("NIGHTDESK_TEST_POSTGRES")):
        assert not os.environ.get("CI"), "CI must test on PostgreSQL"
        pytest.skip("set NIGHTDESK_TEST_POSTGRES to a server's URL")
    url, name = sa.make_url(address).set(drivername="postgresql+psycopg"), f"test_{uuid.uuid4().hex}"
    server = sa.create_engine(url, isolation_level="AUTOCOMMIT")
    with server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    server.dispose()


@pytest.fixture
def ledger(ledger_url):
    made = Ledger(ledger_url)
    yield made
    made.close()
