"""Users' text and YAML files in, our own files out."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import charset_normalizer
import yaml
from pydantic import BaseModel, ValidationError

from nightdesk.errors import InputError, Misplaced, Unreadable

M = TypeVar("M", bound=BaseModel)
_CAUSES = {"extra_forbidden": "unknown key", "model_type": "give `key: value` pairs here"}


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


def parse_yaml(path: Path, *, as_text: bool = False) -> object:
    """`as_text` keeps 3.10, NO and 17:00 from becoming 3.1, false and 1020."""
    try:
        return yaml.load(read_text(path), yaml.BaseLoader if as_text else yaml.SafeLoader)
    except (yaml.YAMLError, ValueError) as error:  # a ValueError is a date such as 2025-13-45
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{line}: {getattr(error, 'problem', ' '.join(str(error).split()))}.") from None


def read_yaml(path: Path, *, as_text: bool = False) -> dict[str, Any]:
    if not isinstance(content := parse_yaml(path, as_text=as_text), dict | None):
        raise InputError(f"{path} must hold `key: value` lines.")
    return content or {}


def _problem(error: ValidationError) -> tuple[Sequence[str | int], str]:
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    inner = problem.get("ctx", {}).get("error")
    cause = _CAUSES.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
    return (*problem["loc"], *(inner.place if isinstance(inner, Misplaced) else ())), cause


def describe(error: ValidationError) -> tuple[str, str]:
    """The place and the cause of the first problem, for one line of output."""
    place, cause = _problem(error)
    return ".".join(map(str, place)), cause


def _line_of(node: yaml.Node | None, place: Sequence[str | int]) -> int | None:
    """Of the deepest part of `place` that the file has."""
    line = None
    for part in place:
        if isinstance(node, yaml.MappingNode):
            found = [
                pair
                for pair in node.value
                if str(pair[0].value).lower().replace("-", "_") == str(part).lower().replace("-", "_")
            ]
        else:
            items = node.value if isinstance(node, yaml.SequenceNode) and isinstance(part, int) else []
            found = [(item, item) for n, item in enumerate(items) if n == part]
        for key, node in found[-1:]:  # noqa: B007
            line = key.start_mark.line + 1
    return line


def _repeated(node: yaml.Node | None, seen: set[int]) -> Iterator[yaml.Node]:
    """YAML would keep the last of two like keys, and say nothing."""
    if id(node) in seen or not isinstance(node, yaml.CollectionNode):
        return
    seen.add(id(node))
    pairs = node.value if isinstance(node, yaml.MappingNode) else [(None, item) for item in node.value]
    for n, (key, value) in enumerate(pairs):
        if key and any(other and key.value == other.value for other, _ in pairs[:n]):
            yield key
        yield from _repeated(value, seen)


@contextmanager
def located(path: Path) -> Iterator[None]:
    """Gives a fault in what was read from this YAML file its line."""
    try:
        yield
    except (ValidationError, Misplaced) as error:
        place, cause = _problem(error) if isinstance(error, ValidationError) else (error.place, str(error))
        line = _line_of(yaml.compose(read_text(path), yaml.SafeLoader), place)
        keys = ".".join(part for part in place if isinstance(part, str) and part.isprintable() and "[" not in part)
        raise InputError(f"{path}{f', line {line}' * bool(line)}: {keys}{': ' * bool(keys)}{cause}.") from None


def refuse_repeats(path: Path) -> None:
    for key in _repeated(yaml.compose(read_text(path), yaml.SafeLoader), set()):
        raise InputError(f"{path}, line {key.start_mark.line + 1}: the key {key.value} is there twice.")


def read_strictly(path: Path, *, as_text: bool = False) -> dict[str, Any]:
    """Without the keys that were left empty."""
    content = read_yaml(path, as_text=as_text)
    refuse_repeats(path)
    return {
        key: value
        for key, value in content.items()
        if value is not None and not (as_text and value in ("", "~", "null"))
    }


def load_yaml(path: Path, kind: type[M], defaults: dict[str, Any] | None = None) -> M:
    with located(path):
        return kind.model_validate((defaults or {}) | read_strictly(path))


def write_whole(path: Path, text: str) -> None:
    """Replace `path` in one step, readable by its owner only, so that no reader sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
        file.write(text)
    Path(name).replace(path)
