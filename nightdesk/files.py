"""Users' text and YAML files in, our own files out."""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import charset_normalizer
import yaml
from pydantic import BaseModel, ValidationError

from nightdesk.errors import InputError, Unreadable

M = TypeVar("M", bound=BaseModel)


def decode(data: bytes) -> str:
    if b"\x00" not in data:  # a guess can go wrong on what is plainly UTF-8
        with suppress(UnicodeDecodeError):
            return tidy(data.decode())
    matches = charset_normalizer.from_bytes(data)
    if (match := matches.best()) is None:
        raise Unreadable("it is not text in any known encoding")
    if not match.multi_byte_usage and not match.bom and match.encoding not in ("ascii", "utf_8"):
        # A few accents read equally well in many code pages, and Windows-1252 is by far the commonest of them.
        match = next((m for m in matches if "cp1252" in m.could_be_from_charset and m.chaos <= match.chaos), match)
    return tidy(str(match))


def tidy(text: str) -> str:
    """Without a byte-order mark, NULs or a terminal's colour codes, and with one kind of line ending."""
    return re.sub(r"\r\n?", "\n", re.sub(r"^\ufeff|\x00|\x1b\[[0-9;]*m", "", text))


def real_path(given: str | Path) -> Path:
    """Unlike Path's own methods, these raise nothing for an unknown ~user or a loop of links."""
    return Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except (OSError, Unreadable) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None


def parse_yaml(path: Path) -> object:
    try:
        return yaml.safe_load(read_text(path))
    except (yaml.YAMLError, ValueError) as error:  # a ValueError is a date such as 2025-13-45
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{line}: {getattr(error, 'problem', ' '.join(str(error).split()))}.") from None


def read_yaml(path: Path) -> dict[str, Any]:
    if not isinstance(content := parse_yaml(path), dict | None):
        raise InputError(f"{path} must hold `key: value` lines.")
    return content or {}


def describe(error: ValidationError) -> tuple[str, str]:
    """The place and the cause of the first problem, for one line of output."""
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
    return ".".join(map(str, problem["loc"])), cause


def load_yaml(path: Path, kind: type[M], defaults: dict[str, Any] | None = None) -> M:
    try:
        return kind.model_validate((defaults or {}) | read_yaml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {': '.join(filter(None, describe(error)))}.") from None


def write_whole(path: Path, text: str) -> None:
    """Replace `path` in one step, readable by its owner only, so that no reader sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
    Path(name).replace(path)
