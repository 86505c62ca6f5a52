"""structlog, to standard error."""

import logging
import sys
from contextlib import suppress

import structlog
from structlog.typing import EventDict, Processor

from nightdesk.settings import Settings
from nightdesk.telemetry import scrubbing, tracing


def _with_trace(_logger: object, _method: str, event: EventDict) -> EventDict:
    return {**event, **tracing.ids()}


def _scrubbed(_logger: object, _method: str, event: EventDict) -> EventDict:
    return scrubbing.scrub_values(event)


class _Lines(structlog.WriteLogger):
    """A line that cannot be written, as on a full disk, is dropped: it must not fail the work that it tells of."""

    def msg(self, message: str) -> None:
        with suppress(OSError):
            super().msg(message)

    log = debug = info = warn = warning = fatal = failure = err = error = critical = exception = msg


def configure(level: int = logging.INFO, settings: Settings | None = None) -> None:
    """Libraries' warnings go through the same pipe. Their request logs, which hold URLs, don't."""
    if settings:
        scrubbing.watch(settings)
    as_json = bool(settings and settings.log_format == "json")
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _with_trace,
    ]
    last: list[Processor] = [
        # A plain traceback, as text that can be scrubbed. The default one prints local variables.
        structlog.processors.format_exc_info,
        _scrubbed,
        structlog.processors.JSONRenderer()
        if as_json
        else structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
        ),
    ]
    lines = _Lines(sys.stderr)
    structlog.configure(
        processors=[*shared, *last],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: lines,
    )
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(processors=[formatter.remove_processors_meta, *last], foreign_pre_chain=shared))
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.captureWarnings(as_json)
    logging.getLogger("trafilatura").setLevel(logging.CRITICAL)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
