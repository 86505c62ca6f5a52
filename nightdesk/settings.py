"""Settings. The environment comes first, then `.env`, then `nightdesk.yaml` here, then the one in the home."""

import base64
import difflib
import io
import json
import os
import re
import shlex
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import platformdirs
from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from nightdesk.domain.base import Frozen, digest
from nightdesk.domain.brief import Limits, Rate, Shared, Timeouts
from nightdesk.domain.recipe import Tier
from nightdesk.domain.template import Citations, SourceList
from nightdesk.errors import InputError
from nightdesk.files import describe, read_text, read_yaml, real_path, validated, write_whole

FILE = "nightdesk.yaml"
PREFIX = "NIGHTDESK_"
_SECRET_NAME = re.compile(r"_(KEY|TOKEN|SECRET|PASSWORD|HEADERS)$")
_OUR_VARIABLE = re.compile(r"\b(?:NIGHTDESK|SEARXNG|TEMPORAL)_\w+", re.IGNORECASE)
_SHORTEST_SECRET = 6  # a stand-in such as "none" is also an ordinary word


def base_url(text: str) -> str:
    parts = urlsplit(text.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must begin with http:// or https://")
    if parts.username or parts.query:
        raise ValueError("it may not hold a password or a query, because it is stored with every run")
    return parts.geturl().rstrip("/")


def _names(value: object) -> object:
    names = value.split(",") if isinstance(value, str) else value
    return [str(name).strip().lower() for name in names if str(name).strip()] if isinstance(names, list) else names


def _ungrouped(value: object) -> object:
    """As a count, 50.000 is fifty thousand."""
    return re.sub(r"\D", "", str(value)) if re.fullmatch(r"[1-9]\d{0,2}([,. ]\d{3})+", str(value)) else value


Count = Annotated[PositiveInt, BeforeValidator(_ungrouped)]
Url = Annotated[str, AfterValidator(base_url)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]*$")]
Folder = Annotated[Path, AfterValidator(real_path)]


class RoleSettings(Frozen):
    model: str | None = Field(None, description="A tier, or a model.")
    temperature: float | None = Field(None, ge=0, le=2)
    fallback: str | None = Field(None, description="A tier, or a model.")


class WorkerSettings(Frozen):
    queues: Literal["all", "io", "inference"] = Field("all", description="Which of the two task queues it polls.")
    listen: str | None = Field(None, pattern=r"^\S+:\d{1,5}$", description="host:port for health checks and metrics.")
    drain: float = Field(60, ge=0, description="Seconds that steps under way get to finish, after SIGTERM.")


class ServeSettings(Frozen):
    hosts: Annotated[tuple[str, ...], BeforeValidator(_names)] = Field((), description="Names it is reached by.")
    temporal_ui: Url | None = Field(None, description="Where browsers find Temporal's UI.")
    largest_upload: PositiveInt = Field(200, description="In megabytes.")
    requests_per_minute: Count = Field(6000, description="From one address.")


class WebhookSettings(Frozen):
    """Neither the address nor the secret is ever stored with a run: a Slack address is itself a key."""

    url: str | None = Field(None, repr=False, pattern=r"^https?://\S+$")
    secret: str | None = Field(None, repr=False)
    format: Literal["plain", "slack"] = "plain"

    @property
    def key(self) -> bytes:
        """The secret, which after `whsec_` is in base64."""
        secret = self.secret or ""
        return base64.b64decode(f"{secret[6:]}==") if secret.startswith("whsec_") else secret.encode()

    @property
    def name(self) -> str:
        return f"webhook {digest(self.url)}"

    def check(self) -> None:
        """Not on loading: the embedded worker may see an address in the home's file, and be handed its secret later."""
        try:
            if not self.key and self.url and self.format == "plain":
                raise InputError("The webhook needs a secret to sign with: set NIGHTDESK_WEBHOOK__SECRET.")
        except ValueError:
            raise InputError("The webhook's secret begins with whsec_, but the rest is not base64.") from None


def _command(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _tools(value: object) -> object:
    names = [name.strip() for name in value.split(",")] if isinstance(value, str) else value
    if isinstance(names, list):
        return {str(name): {} for name in names}
    return {name: given or {} for name, given in names.items()} if isinstance(names, dict) else names


class McpServer(Frozen):
    """Never stored with a run, so no client can make a worker run a command."""

    command: Annotated[tuple[str, ...], BeforeValidator(_command)] = ()
    cwd: Folder = Field(default_factory=Path.cwd)
    env: dict[str, str] = Field(default_factory=dict, repr=False)
    url: str | None = Field(None, repr=False, pattern=r"^https?://\S+$")
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    tools: Annotated[dict[str, dict[str, Any]], BeforeValidator(_tools)] = Field(min_length=1)
    public: bool = Field(False, description="Whether what it returns may shape web searches.")
    hidden: tuple[str, ...] = Field((), repr=False, description="Whatever `filled` took from the environment.")

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url")
        return self

    def address(self, name: str) -> str:
        return f"mcp://{name}/{digest(self.command, self.url, self.tools, self.public)}"

    def filled(self, name: str, environment: Mapping[str, str]) -> Self:
        """With the value of each `${VARIABLE}`."""
        hidden = list(self.hidden)

        def value(found: re.Match[str]) -> str:
            if found[1] not in environment:
                raise InputError(f"The MCP server {name} needs {found[1]}, which is not set.")
            hidden.append(environment[found[1]])
            return hidden[-1]

        fill = partial(re.sub, r"\$\{(\w+)\}", value)
        parts = {part: {key: fill(text) for key, text in getattr(self, part).items()} for part in ("env", "headers")}
        command, url = tuple(map(fill, self.command)), self.url and fill(self.url)
        return self.model_copy(update=parts | {"command": command, "url": url, "hidden": tuple(hidden)})

    def secrets(self) -> list[str]:
        values = (*self.headers.values(), *(value for name, value in self.env.items() if _SECRET_NAME.search(name)))
        passwords = re.findall(r"://[^:/\s]*:(\S+)@", " ".join([*self.hidden, *self.env.values(), *self.command]))
        return [*self.hidden, *passwords, *(value.rpartition(" ")[2] for value in values)]


class Settings(Frozen):
    """Shapes are checked on loading. Models and connectors are checked when a run is briefed."""

    home: Folder = Field(default_factory=lambda: platformdirs.user_data_path("nightdesk"))
    cache: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("nightdesk"))
    database_url: str | None = Field(None, repr=False, description="PostgreSQL instead of SQLite.")
    task_queue: str = "nightdesk"
    model: str = Field("none", description="provider:name, a provider alone, or none.")
    model_url: Url | None = Field(None, description="An OpenAI-compatible server.")
    model_window: Annotated[Count, Field(ge=2048)] | None = Field(None, description="Context window, in tokens.")
    fallback_model: str | None = None
    checker_model: str | None = Field(None, description="For the checker's doubtful cases. Never the writer's.")
    critic_model: str | None = Field(None, description="One model, or several with commas between.")
    tiers: dict[Tier, str] = Field(default_factory=dict)
    roles: dict[str, RoleSettings] = Field(default_factory=dict)
    ranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    checker: str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    sources: Annotated[tuple[str, ...], BeforeValidator(_names)] = ()
    urls: dict[str, Url] = Field(default_factory=dict, description="Connectors' base URLs.")
    feeds: dict[Name, Annotated[str, Field(pattern=r"^https?://[^\s@]+$")]] = Field(default_factory=dict)
    mcp: dict[Name, McpServer] = Field(default_factory=dict)
    allow_private_hosts: bool = False
    contact: str = Field("", pattern=r"^[ -~]*$", description="An email address or URL, for the User-Agent.")
    max_cost: PositiveFloat | None = None
    max_tokens: Count | None = None
    max_time: str = "3h"
    task_time: str = "10m"
    daily_cost: PositiveFloat | None = None
    daily_tokens: Count | None = None
    rate_limits: dict[str, Rate] = Field(default_factory=dict, description="By provider, model or connector.")
    folders: dict[str, Folder] = Field(default_factory=dict, description="What schedules and remote callers may read.")
    retention: str | None = Field(None, description="How long `prune` keeps runs that have ended.")
    memory: bool = Field(True, description="Whether runs recall and are remembered.")
    memory_retention: str | None = Field(None, description="How long memories are kept.")
    template: str = "general"
    citation_style: Citations | None = None
    source_list: SourceList | None = None
    timeouts: Timeouts = Timeouts()
    limits: Limits = Limits()
    log_format: Literal["text", "json"] = "text"
    api_token: str | None = Field(None, repr=False, description="What callers of `serve` must show.")
    serve: ServeSettings = ServeSettings()
    worker: WorkerSettings = WorkerSettings()
    webhook: WebhookSettings = WebhookSettings()
    environment: Mapping[str, str] = Field(default_factory=dict, repr=False, exclude=True)

    @property
    def ledger_url(self) -> str:
        return self.database_url or f"sqlite:///{self.home / 'ledger.db'}"

    @property
    def memory_index(self) -> Path:
        return self.home / "memory-index"

    @property
    def profile_path(self) -> Path:
        return self.home / "profile.yaml"

    @property
    def embedded(self) -> bool:
        return not any(f"TEMPORAL_{name}" in self.environment for name in ("ADDRESS", "PROFILE", "CONFIG_FILE"))

    @property
    def shared(self) -> Shared:
        return Shared(daily_cost=self.daily_cost, daily_tokens=self.daily_tokens, rate_limits=self.rate_limits)

    def webhook_keys(self) -> dict[str, str]:
        """The webhook, in the form in which the embedded worker is handed it."""
        hook = self.webhook
        named = {f"{hook.name} url": hook.url, f"{hook.name} secret": hook.secret, f"{hook.name} format": hook.format}
        return {name: value or "" for name, value in named.items()} if hook.url else {}

    def webhook_called(self, name: str) -> WebhookSettings:
        stored = {
            key.rpartition(" ")[2]: value for key, value in self.stored_keys().items() if key.startswith(f"{name} ")
        }
        return WebhookSettings.model_validate(stored) if name else self.webhook

    def make_home(self) -> None:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {self.home} as NIGHTDESK_HOME: {error.strerror}.") from None

    def stored_keys(self) -> dict[str, str]:
        """What commands have handed to this home's worker, by the address that each key may be sent to."""
        path = self.home / "keys.json"
        return dict(json.loads(path.read_text())) if path.exists() else {}

    def secrets(self) -> set[str]:
        """Everything here that must never be written to a log, a trace or the ledger."""
        named = [value for name, value in self.environment.items() if _SECRET_NAME.search(name)]
        password = re.search(r"://[^:/]*:(.+)@", self.database_url or "")
        stored = self.stored_keys()
        keys = [value for name, value in stored.items() if not name.endswith(" format")]
        handed = (McpServer.model_validate_json(value) for name, value in stored.items() if name.startswith("mcp://"))
        variables = re.findall(r"\$\{(\w+)\}", " ".join(server.model_dump_json() for server in self.mcp.values()))
        keys += [self.environment.get(variable, "") for variable in variables]
        keys += [secret for server in (*self.mcp.values(), *handed) for secret in server.secrets()]
        found = [*named, *keys, self.api_token, self.webhook.url, self.webhook.secret, password and password[1]]
        return {secret for secret in found if secret and len(secret) >= _SHORTEST_SECRET}

    def store_keys(self, keys: Mapping[str, str]) -> None:
        if keys:
            write_whole(self.home / "keys.json", json.dumps(self.stored_keys() | dict(keys)))


def _dotenv(path: Path) -> dict[str, str | None]:
    """It may be shared with other programs, so only a line that is meant for us must be sound."""
    text = read_text(path) if path.is_file() else ""
    for entry in parse_stream(io.StringIO(text)):
        line = entry.original.string.lstrip()
        if entry.value is None and (entry.error or entry.key) and (ours := _OUR_VARIABLE.search(line)):
            number = entry.original.line + entry.original.string.removesuffix(line).count("\n")
            if entry.error or entry.key != ours[0]:
                raise InputError(f"{path}, line {number}: write it as {ours[0]}=VALUE, and close any quotation mark.")
    values = dotenv_values(stream=io.StringIO(text))
    return {name.upper() if name.upper().startswith(PREFIX) else name: value for name, value in values.items()}


def _refuse_misspelt(variable: str) -> None:
    """A cap that is misspelt would be no cap. Variables that are like no setting may be anyone's."""
    groups = {name: getattr(field.annotation, "model_fields", ()) for name, field in Settings.model_fields.items()}
    known = [*groups, *(f"{name}__{part}" for name, parts in groups.items() for part in parts)]
    if near := difflib.get_close_matches(variable.removeprefix(PREFIX).lower(), known, 1, 0.88):
        raise InputError(f"There is no setting {variable}. Is it {PREFIX}{near[0].upper()}?")


def _places(environment: Mapping[str, str]) -> dict[tuple[str, ...], str]:
    """For each setting that the environment gives, the variable that gives it. `__` steps into a group."""
    found: dict[tuple[str, ...], str] = {("urls", "searxng"): "SEARXNG_URL"} if "SEARXNG_URL" in environment else {}
    for variable in (name for name in environment if name.startswith(PREFIX)):
        place = tuple(variable.removeprefix(PREFIX).lower().split("__"))
        if place[0] in Settings.model_fields:
            found[place] = variable
        else:
            _refuse_misspelt(variable)
    return found


def _put(values: dict[str, Any], place: tuple[str, ...], value: object) -> None:
    for name in place[:-1]:
        if not isinstance(values.get(name), dict):
            values[name] = {}
        values = values[name]
    values[place[-1]] = value


def load(variables: Mapping[str, str] | None = None, folder: Path | None = None) -> Settings:
    folder = folder or Path.cwd()
    merged = _dotenv(folder / ".env") | dict(os.environ if variables is None else variables)
    environment = {name: value.strip() for name, value in merged.items() if value and value.strip()}
    home = real_path(environment.get(f"{PREFIX}HOME", platformdirs.user_data_path("nightdesk")))
    values: dict[str, Any] = {}
    origins: dict[str, Path] = {}
    for path in (home / FILE, folder / FILE):
        if path.is_file():
            values |= (content := read_yaml(path))
            origins |= dict.fromkeys(content, path)
        elif path.with_suffix(".yml").is_file():
            raise InputError(f"{path.with_suffix('.yml')} would not be read. Rename it to {FILE}.")
    places = _places(environment)
    for place, variable in places.items():
        _put(values, place, environment[variable])
    try:
        return validated(Settings, values | {"environment": environment})
    except ValidationError as error:
        where, cause = describe(error)
        origin = places.get(tuple(where.split("."))) or f"{origins.get(where.split('.')[0], 'Settings')}: {where}"
        raise InputError(f"{origin}: {cause}.") from None
