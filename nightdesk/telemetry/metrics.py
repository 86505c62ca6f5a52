"""What a worker tells Prometheus."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import psutil
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

if TYPE_CHECKING:
    from nightdesk.store.gauges import Gauge

_SECONDS = (0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800)
_REGISTRY = CollectorRegistry()

STEPS = Histogram(
    "nightdesk_step_seconds", "Attempts at steps.", ("step", "outcome"), buckets=_SECONDS, registry=_REGISTRY
)
CALLS = Histogram(
    "nightdesk_call_seconds",
    "Requests to models and the web.",
    ("kind", "model", "outcome"),
    buckets=_SECONDS,
    registry=_REGISTRY,
)
TOKENS = Counter("nightdesk_tokens", "Tokens, as providers report them.", ("model", "type"), registry=_REGISTRY)
COST = Counter("nightdesk_cost_usd", "Spend at list price, where that is known.", ("model",), registry=_REGISTRY)


@dataclass
class _Moment:
    gauges: Iterable["Gauge"]

    def collect(self) -> Iterable[Metric]:
        yield from (_without_created(family) for family in _REGISTRY.collect())
        # The client library's own process collector needs /proc.
        process = psutil.Process()
        yield GaugeMetricFamily("process_resident_memory_bytes", "Resident memory.", process.memory_info().rss)
        yield GaugeMetricFamily("process_start_time_seconds", "When the process began.", process.create_time())
        yield CounterMetricFamily("process_cpu_seconds", "User and system time.", sum(process.cpu_times()[:2]))
        for gauge in self.gauges:
            labels = [gauge.label] if gauge.label else []
            family = GaugeMetricFamily(f"nightdesk_{gauge.name}", gauge.meaning, labels=labels)
            for key, value in gauge.values.items():
                family.add_metric([key] if labels else [], value)
            yield family


def _without_created(family: Metric) -> Metric:
    family.samples = [sample for sample in family.samples if not sample.name.endswith("_created")]
    return family


def render(gauges: Iterable["Gauge"]) -> bytes:
    return generate_latest(_Moment(gauges))
