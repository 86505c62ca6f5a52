"""A span and a measurement for each request that leaves the worker. Neither holds what was asked or answered."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from nightdesk.domain.brief import Model
from nightdesk.domain.run import Spend
from nightdesk.errors import CallError
from nightdesk.telemetry import metrics, tracing

# As the GenAI conventions name them. There, "openai" is the protocol, whoever's server speaks it.
_PROVIDERS = {"google": "gcp.gemini", "server": "openai"}


@dataclass
class Observed:
    attributes: dict[str, Any] = field(default_factory=dict)
    outcome: str = "ok"
    error: str = ""


@contextmanager
def _observe(kind: str, model: str, name: str, seen: Observed) -> Iterator[None]:
    began = time.monotonic()
    with ExitStack() as stack:
        span = None
        if tracing.current():
            from opentelemetry.trace import SpanKind

            span = stack.enter_context(tracing.span(name, kind=SpanKind.CLIENT))
        try:
            yield
        except Exception as error:
            seen.error = type(error).__name__
            seen.outcome = seen.error.lower() if isinstance(error, CallError) else "failed"
            raise
        finally:
            metrics.CALLS.labels(kind, model, seen.outcome).observe(time.monotonic() - began)
            if span:
                span.set_attributes({name: value for name, value in seen.attributes.items() if value is not None})
                if seen.error:
                    tracing.fail(span, seen.error)


def _server(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    return {"server.address": parts.hostname, "server.port": parts.port or (443 if parts.scheme == "https" else 80)}


class ModelCall(Observed):
    def replied(self, name: str | None, finish: str | None, spend: Spend | None) -> None:
        self.attributes |= {
            "gen_ai.response.model": name,
            "gen_ai.response.finish_reasons": [finish] if finish else None,
            "gen_ai.usage.input_tokens": spend and spend.input_tokens,
            "gen_ai.usage.output_tokens": spend and spend.output_tokens,
            "nightdesk.cost_usd": spend and spend.cost_usd,
        }


@contextmanager
def model_call(model: Model, most_output: int, temperature: float | None) -> Iterator[ModelCall]:
    operation = "generate_content" if model.provider == "google" else "chat"
    seen = ModelCall(
        {
            "gen_ai.operation.name": operation,
            "gen_ai.provider.name": _PROVIDERS.get(model.provider, model.provider),
            "gen_ai.request.model": model.name,
            "gen_ai.request.max_tokens": most_output,
            "gen_ai.request.temperature": temperature,
            "gen_ai.output.type": "json",
            **_server(model.url),
        }
    )
    with _observe("model", str(model), f"{operation} {model.name}", seen):
        yield seen
    for side in ("input", "output"):
        metrics.TOKENS.labels(str(model), side).inc(seen.attributes.get(f"gen_ai.usage.{side}_tokens") or 0)
    if (cost := seen.attributes.get("nightdesk.cost_usd")) is not None:
        metrics.COST.labels(str(model)).inc(cost)


class WebRequest(Observed):
    def replied(self, status: int) -> None:
        self.attributes["http.response.status_code"] = status
        if status == 404 and self.attributes.get("url.full", "").endswith("/robots.txt"):
            return  # a site without rules
        if status >= 400:
            self.error = str(status)
            self.outcome = "throttled" if status == 429 else "transient" if status >= 500 else "failed"


@contextmanager
def web_request(url: str, method: str = "GET") -> Iterator[WebRequest]:
    """The address is recorded without its query, which can hold a search or a signature."""
    seen = WebRequest({"http.request.method": method})
    try:
        parts = urlsplit(url)
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
        seen.attributes |= {"url.full": bare, **_server(url)}
    except ValueError:
        pass  # the request itself will say what is wrong with it
    with _observe("web", "", method, seen):
        yield seen
