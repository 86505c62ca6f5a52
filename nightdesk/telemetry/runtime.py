"""The Temporal SDK's own logs and metrics, which come from its Rust core."""

import logging
from contextlib import closing
from http.client import HTTPConnection, HTTPException

from temporalio import runtime


def install(metrics_port: int | None) -> None:
    """For clients that connect later. The core serves metrics only on a port of its own, here on loopback."""
    forwarding = runtime.LogForwardingConfig(logging.getLogger("temporalio"))
    logs = runtime.LoggingConfig(runtime.LoggingConfig.default.filter, forwarding)
    metrics = None
    if metrics_port:
        metrics = runtime.PrometheusConfig(
            f"127.0.0.1:{metrics_port}", counters_total_suffix=True, unit_suffix=True, durations_as_seconds=True
        )
    made = runtime.Runtime(telemetry=runtime.TelemetryConfig(logging=logs, metrics=metrics))
    runtime.Runtime.set_default(made, error_if_already_set=False)


def metrics(port: int) -> bytes:
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=2)) as connection:
            connection.request("GET", "/metrics")
            return connection.getresponse().read()
    except (OSError, HTTPException):
        return b""
