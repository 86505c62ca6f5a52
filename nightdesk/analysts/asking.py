"""Ask a role's model for JSON: fit the prompt to its window, repair a bad reply, then try its fallback."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Generic, TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel

from nightdesk import clock
from nightdesk.analysts.shapes import tightened
from nightdesk.domain.brief import Model
from nightdesk.errors import Ended, Failed, NightdeskError, OverBudget
from nightdesk.gateway import Call, Gateway
from nightdesk.models.providers import priced
from nightdesk.models.replies import BadReply, parse
from nightdesk.sources.transport import Http
from nightdesk.store.calls import Attempt
from nightdesk.store.record import Record

Shape = TypeVar("Shape", bound=BaseModel)
T = TypeVar("T")

REPAIRS = 2
RESEARCH_SHARE = 0.7  # of the budget; the rest is held back for the report
_MOST_TRIES = 8
_MOST_PROMPT = 60_000  # tokens; beyond this a larger window only costs more
_REASONING_ROOM = 8_000  # hosted models count their thinking as output
SMALL_WINDOW = 8192  # tokens: a local model, which is slow and takes one call at a time
_MOST_TIMEOUTS = 3
_PATIENCE = 120  # times `timeouts.retry` of throttling, before a fallback takes over


class NoUsableReply(NightdeskError):
    pass


@dataclass(frozen=True)
class Ask(Generic[Shape, T]):
    prompt: str  # the name of a file in prompts/
    role: str
    shape: type[Shape]
    accept: Callable[[Shape, int], T]  # given how many items were shown; raises BadReply
    output: int  # tokens that a full answer needs
    values: Mapping[str, Any] = field(default_factory=dict)
    items: list[Any] = field(default_factory=list)  # most needed first; as many are shown as fit
    share: float = 1.0


def _inert(value: object) -> object:
    """Text from elsewhere stays on its line, and can't close the tags that hold it."""
    return " ".join(value.replace("</", "< /").splitlines()) if isinstance(value, str) else value


@cache
def _prompts() -> Environment:
    loader = PackageLoader("nightdesk.analysts", "prompts")
    return Environment(loader=loader, undefined=StrictUndefined, finalize=_inert, trim_blocks=True, lstrip_blocks=True)


def tokens(text: str) -> int:
    """An estimate on the high side, for any model's tokenizer."""
    return len(text.encode()) // 3 + 1


def _fitted(ask: Ask[Any, Any], room: int, most: int) -> tuple[str, str, int]:
    """The instructions, the material, and how many items are in it."""

    def render(count: int) -> str:
        return _prompts().get_template(f"{ask.prompt}.md").render(**ask.values, items=ask.items[:count])

    low, high = most if tokens(render(most)) <= room else min(1, most), most
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if tokens(render(middle)) <= room else (low, middle - 1)
    instructions, _, material = render(low).partition("\n---\n")
    return instructions.strip(), material.strip(), low


def _was_begun(key: str, attempts: list[Attempt]) -> bool:
    """A step that is being repeated takes the path it took before."""
    return any(attempt.key.startswith(f"{key}/") for attempt in attempts)


def _keeps_timing_out(model: Model, key: str, attempts: list[Attempt]) -> bool:
    mine = [attempt for attempt in attempts if attempt.service == str(model) and "/canary." not in attempt.key]
    codes = [attempt.result.get("code") for attempt in mine if attempt.state in ("done", "failed")]
    lost = sum(code in ("timeout", "throttled") for code in codes[-_MOST_TIMEOUTS:])
    return lost == _MOST_TIMEOUTS and not _was_begun(key, mine)


class Asker:
    def __init__(self, record: Record, gateway: Gateway, key_of: Callable[[Model], str | None]) -> None:
        self._record = record
        self._gateway = gateway
        self._key_of = key_of
        self._began = clock.now()

    def ask(self, key: str, ask: Ask[Shape, T]) -> T:
        problem: Exception = NoUsableReply("the model keeps timing out")
        late = self._record.out_of_time(key.split("/")[0], ask.share, clock.now() - self._began)
        attempts = self._record.calls.attempts("model")
        if late and not _was_begun(key, attempts):
            raise OverBudget(late)
        for n, model in enumerate(self._record.brief.cast[ask.role].models):
            if n:
                self._record.log("model_fallback", key, f"{model} took over: {problem}", once=True)
            try:
                if not _keeps_timing_out(model, key, attempts):
                    return self._converse(f"{key}/{n}", model, ask)
            except (Failed, BadReply, OverBudget) as error:
                problem = error
        if isinstance(problem, OverBudget):
            raise problem
        misconfigured = isinstance(problem, Failed) and problem.code in ("offline", "no_model")
        if misconfigured and not self._record.calls.answered("model"):
            self._record.end("failed", f"{problem}. Check the model's name and address, and the network.")
            raise Ended(str(problem))
        raise NoUsableReply(str(problem))

    def _converse(self, key: str, model: Model, ask: Ask[Shape, T]) -> T:
        from nightdesk.models.chat import Request  # slow to import, and an extractive run never needs it

        brief = self._record.brief
        thinks = model.provider != "server" or model.window > 4 * _REASONING_ROOM
        output = min(ask.output + _REASONING_ROOM * thinks, model.window // 3)
        schema = ask.shape.model_json_schema()
        schema = tightened(schema) if model.provider == "server" and model.window <= SMALL_WINDOW else schema
        temperature = brief.cast[ask.role].temperature
        request = Request(model, "", "", schema, output, temperature, brief.timeouts.model_request)
        most, repairs, complaint = len(ask.items), 0, ""
        for attempt in range(_MOST_TRIES):
            room = min(model.window - request.most_output, _MOST_PROMPT) - 100
            instructions, material, shown = _fitted(ask, room, most)
            request = replace(request, instructions=instructions, prompt=material + complaint)
            try:
                reply = self._send(f"{key}.{attempt}", request, ask)
                if reply["cut_off"]:
                    most = (shown + 1) // 2
                    raise BadReply("it ran past the output limit; write much less")
                return ask.accept(parse(reply["text"], ask.shape), shown)
            except BadReply as error:
                self._record.log("bad_reply", f"{key}.{attempt}", str(error)[:300], once=True)
                if (repairs := repairs + 1) > REPAIRS:
                    raise
                complaint = f"\n\nYour last reply could not be used: {error}. Reply with only the JSON object."
            except Failed as error:
                if error.code == "schema" and request.constrained:
                    request = replace(request, constrained=False)
                elif error.code == "too_large":
                    most = (shown + 1) // 2
                    request = replace(request, most_output=max(ask.output // 2, request.most_output // 2))
                else:
                    raise
        raise Failed("the request stayed too large for the model", "too_large")

    def _send(self, key: str, request: Any, ask: Ask[Any, Any]) -> dict[str, Any]:
        from nightdesk.models.chat import complete

        def perform(request: Any = request) -> Any:
            completion, spend = complete(request, self._key_of(request.model))
            return completion.model_dump(), spend

        sent = tokens(request.instructions + request.prompt + json.dumps(request.schema))
        reserve = priced(request.model, sent, request.most_output)
        brief, model = self._record.brief, request.model
        patience = _PATIENCE * brief.timeouts.retry if model != brief.cast[ask.role].models[-1] else None
        least = replace(request, instructions="Reply with OK.", prompt="OK?", most_output=16, constrained=False)
        # With a fallback to turn to, an outage is not waited out.
        canary = None if patience else (partial(perform, least), priced(model, 30, least.most_output))
        offline = partial(self._is_worth_waiting_for, model)
        call = Call(key, "model", str(model), reserve, ask.share, patience, offline, model.url, canary)
        return dict(self._gateway.call(call, perform))

    def _is_worth_waiting_for(self, model: Model) -> bool:
        """Its server has answered in this run, or else those that did are out of reach too."""
        brief, answered = self._record.brief, self._record.calls.answered("model")
        urls = {known.url for known in brief.models if str(known) in answered}
        http = Http(brief.user_agent, brief.timeouts.search_request, brief.limits.page_bytes)
        return model.url in urls or (bool(urls) and not any(map(http.reaches, urls)))
