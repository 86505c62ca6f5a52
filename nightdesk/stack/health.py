"""A worker's HTTP endpoints: /livez, /readyz and /metrics."""

import asyncio
import json
import socket
import socketserver
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from http.server import BaseHTTPRequestHandler
from typing import TypeVar
from urllib.parse import urlsplit

import sqlalchemy as sa
import structlog
from temporalio.client import Client

from nightdesk.errors import InputError, SetupError
from nightdesk.store import schema
from nightdesk.store.gauges import Gauge, gauges
from nightdesk.store.ledger import Ledger
from nightdesk.telemetry import metrics

log = structlog.get_logger()

T = TypeVar("T")
PATIENCE = 3.0  # seconds for each thing that is asked


def _answer(future: Future[T]) -> T:
    try:
        return future.result(PATIENCE)
    finally:
        future.cancel()


def _passes(check: Callable[[], object]) -> bool:
    try:
        return bool(check())
    except Exception:  # whatever keeps a check from passing is what it is there to report
        return False


class Health:
    """Asked from the server's threads, so that it can tell when the worker's event loop has stopped turning."""

    def __init__(self, loop: asyncio.AbstractEventLoop, more_metrics: Callable[[], bytes] = bytes) -> None:
        self.state = "starting"  # then "working", then "draining"
        self.ledger: Ledger | None = None
        self.client: Client | None = None
        self._loop = loop
        self._more_metrics = more_metrics
        # A database that hangs holds these threads and no others.
        self._readers = ThreadPoolExecutor(2, thread_name_prefix="health")

    def live(self) -> dict[str, bool]:
        """Only what a restart would cure. An outage elsewhere must not restart every worker."""
        return {"loop": _passes(lambda: _answer(asyncio.run_coroutine_threadsafe(asyncio.sleep(0, True), self._loop)))}

    def ready(self) -> dict[str, bool]:
        return {
            "started": self.state != "starting",
            "not_draining": self.state != "draining",
            "ledger": _passes(self._ledger_answers),
            "temporal": _passes(self._temporal_answers),
        }

    def _ledger_answers(self) -> object:
        query = sa.select(schema.identity)
        return self.ledger and _answer(self._readers.submit(self.ledger.database.read, query))

    def _temporal_answers(self) -> object:
        if self.client is None:
            return False
        check = self.client.service_client.check_health(timeout=timedelta(seconds=PATIENCE))
        return _answer(asyncio.run_coroutine_threadsafe(check, self._loop))

    def metrics(self) -> bytes:
        found: list[Gauge] = []
        try:
            found = _answer(self._readers.submit(gauges, self.ledger.database)) if self.ledger else []
        except (sa.exc.SQLAlchemyError, SetupError, TimeoutError) as error:
            log.warning("gauges not read", error=type(error).__name__)
        reached = {"ledger": float(bool(found)), "temporal": float(_passes(self._temporal_answers))}
        own = Gauge("reachable", "Whether this worker reaches a service that it needs.", "service", reached)
        return metrics.render([*found, own]) + self._more_metrics()


class _Server(socketserver.ThreadingTCPServer):
    """Not `HTTPServer`, which looks up the host's name as it starts and can take long over it."""

    allow_reuse_address = daemon_threads = True
    block_on_close = False

    def __init__(self, host: str, port: int, health: Health) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.health = health
        super().__init__((host, port), _Handler)

    def handle_error(self, *_: object) -> None:
        log.warning("health request failed", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        health, path = self.server.health, urlsplit(self.path).path
        if path == "/metrics":
            self._send(200, "text/plain; version=0.0.4; charset=utf-8", health.metrics())
        elif path in ("/livez", "/readyz"):
            checks = health.live() if path == "/livez" else health.ready()
            self._send(200 if all(checks.values()) else 503, "application/json", json.dumps(checks).encode())
        else:
            self._send(404, "text/plain", b"There are /livez, /readyz and /metrics.\n")

    def _send(self, status: int, media_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def listen(address: str, health: Health) -> socketserver.TCPServer:
    host, _, port = address.rpartition(":")
    try:
        server = _Server(host.strip("[]"), int(port), health)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot listen on {address}: {cause}. Give --listen or worker.listen another.") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server
