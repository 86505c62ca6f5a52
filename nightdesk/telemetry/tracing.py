"""This process's traces. OpenTelemetry is imported with the first span, and never when no endpoint is set."""

import atexit
import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opentelemetry.trace import Span

    from nightdesk.telemetry.export import Pipeline

OUTCOME, ATTEMPT = "nightdesk.outcome", "nightdesk.attempt"
WAITING = "waiting"
_PATIENCE = 2.0  # seconds that a collector which is down may hold up an exit

_lock = threading.Lock()
_variables: dict[str, str] = {}
_pipeline: "Pipeline | None" = None
_command: tuple[str, int] | None = None


def variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name.startswith("OTEL_")}


def enable(environment: Mapping[str, str]) -> bool:
    """Whether these variables ask for traces. A process exports to the first endpoint that it is given."""
    global _variables

    def given(name: str) -> str:
        return environment.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or environment.get(f"OTEL_EXPORTER_OTLP_{name}", "")

    disabled = environment.get("OTEL_SDK_DISABLED", "").lower() == "true"
    if not given("ENDPOINT") or disabled or "otlp" not in environment.get("OTEL_TRACES_EXPORTER", "otlp"):
        return False
    # These variables may be meant for other programs too, so a mismatch stops no run.
    problem = ""
    if given("PROTOCOL") not in ("", "http/protobuf"):
        problem = f"OTEL_EXPORTER_OTLP_PROTOCOL is {given('PROTOCOL')}, and nightdesk speaks only http/protobuf"
    elif not given("ENDPOINT").startswith(("http://", "https://")):
        problem = "OTEL_EXPORTER_OTLP_ENDPOINT must begin with http:// or https://"
    with _lock:
        if problem and not _variables:
            logging.getLogger(__name__).warning("No traces are exported: %s.", problem)
        _variables = _variables or variables(environment)
    return not problem


def pipeline() -> "Pipeline":
    """Only for callers that `enable` said yes to."""
    global _pipeline
    with _lock:
        if _pipeline is None:
            from nightdesk.telemetry.export import Pipeline

            _pipeline = Pipeline(_variables)
            atexit.register(flush)
        return _pipeline


def flush() -> None:
    if _pipeline:
        sending = threading.Thread(target=_pipeline.flush, daemon=True)
        sending.start()
        sending.join(_PATIENCE)


@contextmanager
def command(name: str) -> Iterator[None]:
    """The root of the trace of the run that this command starts. A command that starts none exports nothing."""
    global _command
    _command = name, time.time_ns()
    try:
        yield
    finally:
        _command = None
        if _pipeline:
            atexit.unregister(flush)
            flush()


@contextmanager
def root(name: str, attributes: Mapping[str, Any]) -> Iterator["Span"]:
    """A new trace. Its root ends once the workflow has started: a terminal can be closed long before a run ends."""
    global _command
    from opentelemetry import trace
    from opentelemetry.context import Context

    began, cause = None, current()
    if _command and not cause:
        (name, began), _command = _command, None
    links = [trace.Link(cause.get_span_context())] if cause else []
    with span(name, context=Context(), attributes=attributes, start_time=began, links=links) as made:
        yield made


@contextmanager
def span(name: str, **options: Any) -> Iterator["Span"]:
    """Exceptions are left to the caller to describe: their text can quote a prompt or a reply."""
    start = pipeline().tracer.start_as_current_span
    with start(name, record_exception=False, set_status_on_exception=False, **options) as made:
        yield made


def fail(failed: "Span", kind: str) -> None:
    from opentelemetry.trace import StatusCode

    failed.set_attribute("error.type", kind)
    failed.set_status(StatusCode.ERROR)


def current() -> "Span | None":
    if _pipeline is None:
        return None
    from opentelemetry import trace

    found = trace.get_current_span()
    return found if found.get_span_context().is_valid else None


def ids() -> dict[str, str]:
    if (found := current()) is None:
        return {}
    context = found.get_span_context()
    return {"trace_id": f"{context.trace_id:032x}", "span_id": f"{context.span_id:016x}"}
