"""One request to a language model, for JSON of a given shape."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx2
from pydantic import Field
from pydantic_ai import exceptions, messages
from pydantic_ai.models import Model as Client
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from nightdesk.domain.base import Frozen
from nightdesk.domain.brief import Model
from nightdesk.domain.run import Spend
from nightdesk.errors import CallError, Failed, Offline, Refused, Throttled, Transient
from nightdesk.models.providers import key_name, priced
from nightdesk.telemetry.calls import model_call
from nightdesk.telemetry.scrubbing import scrub

_TOO_LARGE = re.compile(r"request too large|context (size|length|window)|too many tokens|prompt is too long", re.I)
_NO_CREDIT = re.compile(r"credit balance|insufficient[_ ](quota|credit|funds)", re.IGNORECASE)
_BAD_KEY = re.compile(r"API[_ ]key[_ ](not valid|invalid|expired)", re.IGNORECASE)
_NO_SCHEMAS = re.compile(r"response_format|json_schema|grammar", re.IGNORECASE)


@dataclass(frozen=True)
class Request:
    model: Model
    instructions: str
    prompt: str
    schema: dict[str, Any]
    most_output: int
    temperature: float | None
    seconds: float
    constrained: bool = True  # whether the server is asked to enforce the schema
    searches: bool = False  # with the provider's own web search


class Completion(Frozen):
    text: str
    cut_off: bool
    searched: list[Any] = Field([], exclude=True)  # what the search tool returned, in the provider's shape


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates takes more CPU time than all the rest of a call."""
    return httpx2.create_ssl_context()


@asynccontextmanager
async def _client(model: Model, key: str | None, searches: bool) -> AsyncIterator[Client]:
    """Imported late, as each provider's package takes seconds. Their own retries are off: Temporal retries."""
    async with httpx2.AsyncClient(verify=_tls(), timeout=httpx2.Timeout(None, connect=10)) as http:
        if model.provider == "anthropic":
            from anthropic import AsyncAnthropic
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            anthropic = AsyncAnthropic(api_key=key, base_url=model.url, max_retries=0, http_client=http)
            yield AnthropicModel(model.name, provider=AnthropicProvider(anthropic_client=anthropic))
        elif model.provider == "google":
            from google.genai.types import HttpRetryOptions
            from pydantic_ai.models.google import GoogleModel
            from pydantic_ai.providers.google import GoogleProvider

            once = HttpRetryOptions(attempts=1)
            google = GoogleProvider(api_key=key, base_url=model.url, http_client=http, retry_options=once)
            yield GoogleModel(model.name, provider=google)
        else:
            from openai import AsyncOpenAI
            from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
            from pydantic_ai.profiles.openai import OpenAIModelProfile
            from pydantic_ai.providers.openai import OpenAIProvider

            openai = AsyncOpenAI(api_key=key or "none", base_url=model.url, max_retries=0, http_client=http)
            # Ollama knows the output limit only by its older name.
            older = OpenAIModelProfile(
                supports_json_schema_output=True, openai_chat_supports_max_completion_tokens=False
            )
            # Its own handling of <think> passes off an unclosed one as the reply. `replies` does that job.
            older["thinking_tags"] = ("\0<", "\0>")
            profile = older if model.provider == "server" else None
            kind = OpenAIResponsesModel if searches else OpenAIChatModel  # only the one has the search tool
            yield kind(model.name, provider=OpenAIProvider(openai_client=openai), profile=profile)


async def _send(request: Request, key: str | None) -> messages.ModelResponse:
    settings = ModelSettings(max_tokens=request.most_output, timeout=request.seconds)
    if request.temperature is not None:
        settings["temperature"] = request.temperature
    parts = [messages.SystemPromptPart(request.instructions), messages.UserPromptPart(request.prompt)]
    async with _client(request.model, key, request.searches) as client, asyncio.timeout(request.seconds):
        parameters = ModelRequestParameters()
        if request.searches:
            # Only Anthropic can be held to one search.
            tool = WebSearchTool(
                search_context_size="low", max_uses=1 if request.model.provider == "anthropic" else None
            )
            parameters = ModelRequestParameters(native_tools=[tool])
            settings["openai_include_web_search_sources"] = True  # type: ignore[typeddict-unknown-key]
        elif request.constrained and client.profile.get("supports_json_schema_output"):
            shape = OutputObjectDefinition(request.schema, name=request.schema["title"], strict=True)
            parameters = ModelRequestParameters(output_mode="native", output_object=shape)
        return await client.request([messages.ModelRequest(parts)], settings, parameters)  # type: ignore[arg-type]


def _classify(error: Exception, request: Request, key: str | None) -> CallError:
    body = getattr(error, "body", None)
    body = body.get("error", body) if isinstance(body, dict) else body
    said = str(body.get("message", body) if isinstance(body, dict) else body or error)
    said = scrub(said.replace(key, "[key]") if key else said)[:240].rstrip(".")
    status = getattr(error, "status_code", None)
    found: CallError
    if isinstance(error, exceptions.ModelQuotaExceededError) or status == 402 or _NO_CREDIT.search(said):
        return Refused(f"the credit or quota has run out ({said})")
    if status in (401, 403) or _BAD_KEY.search(said):
        return Refused(f"{key_name(request.model.provider)} was rejected ({said})")
    if isinstance(error, exceptions.ModelContextWindowExceededError) or status == 413 or _TOO_LARGE.search(said):
        return Failed(f"the request is too large ({said})", "too_large")
    if status in (429, 529) or (status == 503 and "loading" in said.lower()):
        return Throttled(f"throttled (HTTP {status})", getattr(error, "retry_after", None))
    if status == 404:
        return Failed(f"no such model at {request.model.url} ({said})", "no_model")
    if status in (400, 422):
        return Failed(f"HTTP {status} ({said})", "schema" if _NO_SCHEMAS.search(said) else "rejected")
    if status:
        return Transient(f"HTTP {status} ({said})")
    if getattr(error, "phase", None) == "connect" or isinstance(error, httpx2.ConnectError):
        return Offline(f"cannot connect to {request.model.url}")
    if isinstance(error, TimeoutError | exceptions.ModelTimeoutError):
        found = Failed(f"no complete reply in {request.seconds:g} s", "timeout")
    else:
        found = Transient(f"the reply was lost or unreadable ({said})")
    found.maybe_billed = True
    return found


def complete(request: Request, key: str | None) -> tuple[Completion, Spend | None]:
    """The reply's text, without reasoning parts, and what it cost if the server says."""
    if key is None and request.model.provider != "server":
        raise Refused(f"{key_name(request.model.provider)} is not set for the worker")
    with model_call(request.model, request.most_output, request.temperature) as call:
        try:
            response = asyncio.run(_send(request, key))
        except exceptions.UserError as error:
            raise Failed(f"the model cannot do this ({error})", "rejected") from None
        except (exceptions.AgentRunError, httpx2.TransportError, TimeoutError, ValueError) as error:
            call.attributes["http.response.status_code"] = getattr(error, "status_code", None)
            raise _classify(error, request, key) from None
        usage = response.usage
        searches = getattr(usage, "web_searches", None) or int(request.searches)
        spend = priced(request.model, usage.input_tokens, usage.output_tokens, searches) if usage.input_tokens else None
        call.replied(response.model_name, response.finish_reason, spend)
    text = "".join(part.content for part in response.parts if isinstance(part, messages.TextPart))
    readable = text.encode(errors="ignore").decode()
    searched = [part.content for part in response.parts if isinstance(part, messages.NativeToolReturnPart)]
    return Completion(text=readable, cut_off=response.finish_reason == "length", searched=searched), spend
