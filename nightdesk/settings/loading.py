"""The environment comes first, then `.env`, then `nightdesk.yaml` here, then the one in the home."""

import difflib
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs
from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import (
    ValidationError,
)

from nightdesk.errors import InputError
from nightdesk.files import describe, read_text, read_yaml, real_path, validated
from nightdesk.settings.model import Settings

FILE = "nightdesk.yaml"
PREFIX = "NIGHTDESK_"
_OUR_VARIABLE = re.compile(r"\b(?:NIGHTDESK|SEARXNG|TEMPORAL)_\w+", re.IGNORECASE)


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
