"""Take keys out of text that is about to leave the process."""

import json
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

if TYPE_CHECKING:
    from nightdesk.settings import Settings

MASK = "[secret]"

_lock = threading.Lock()
_watched: dict[Path, "Settings"] = {}
_known: set[str] = set()  # never forgotten: a call that began with a key can fail after the key was replaced
_spellings: list[str] = []


def watch(settings: "Settings") -> None:
    """From now on, scrub whatever these settings hold as secret at the time."""
    with _lock:
        _watched[settings.home] = settings
    _refresh()


def _refresh() -> list[str]:
    global _spellings
    with _lock:
        before = len(_known)
        for settings in _watched.values():
            with suppress(OSError, ValueError):  # a damaged keys.json must not silence the log that would say so
                _known.update(settings.secrets())
        if len(_known) != before:
            forms = {
                form
                for secret in _known
                for form in (secret, unquote(secret), quote(secret, safe="", errors="replace"), *_escaped(secret))
            }
            _spellings = sorted(forms, key=len, reverse=True)  # one secret can hold another
        return _spellings


def _escaped(secret: str) -> tuple[str, str]:
    return json.dumps(secret)[1:-1], repr(secret)[1:-1]


def _masked(text: str, spellings: list[str]) -> str:
    for spelling in spellings:
        text = text.replace(spelling, MASK)
    return text


def scrub(text: str) -> str:
    return _masked(text, _refresh())


def scrub_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Numbers stay as they are. Anything else becomes text first, as a key may be anywhere inside it."""
    spellings = _refresh()

    def clean(value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, list | tuple):
            return [clean(item) for item in value]
        return _masked(value if isinstance(value, str) else repr(value), spellings)

    return {name: clean(value) for name, value in values.items()}
