"""Check what a file holds against a model, and say where it is wrong."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from nightdesk.errors import Misplaced

M = TypeVar("M", bound=BaseModel)
DEEPEST = 100  # levels of YAML or JSON
TOO_DEEP = f"it is nested more than {DEEPEST} levels deep"
_CAUSES = {"extra_forbidden": "unknown key", "model_type": "give `key: value` pairs here"}


def key_name(text: object) -> str:
    """Max cost, max-cost and MAX_COST are one key, or one column."""
    visible = (c for c in unicodedata.normalize("NFKC", str(text)) if c.isprintable() or c.isspace())
    return re.sub(r"[\s_-]+", "_", "".join(visible).lower()).strip("_")


def problem(error: ValidationError) -> tuple[Sequence[str | int], str]:
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    inner = first.get("ctx", {}).get("error")
    cause = _CAUSES.get(first["type"]) or first["msg"].removeprefix("Value error, ")
    return (*first["loc"], *(inner.place if isinstance(inner, Misplaced) else ())), cause


def describe(error: ValidationError) -> tuple[str, str]:
    """The place and the cause of the first problem, for one line of output."""
    place, cause = problem(error)
    return ".".join(map(str, place)), cause


def _holder(content: Any, place: Sequence[str | int]) -> tuple[Any, Any]:
    """The last mapping or list on the way to `place`, and the key in it. Validators add parts that no file has."""
    holder = key = None
    for part in place:
        if part in (content if isinstance(content, dict) else range(len(content)) if isinstance(content, list) else ()):
            holder, key, content = content, part, content[part]
    return holder, key


def _meant(fault: Mapping[str, Any], given: object) -> object:
    """The one thing that `given` can be another spelling of, or else itself."""
    if fault["type"] == "extra_forbidden":
        return key_name(given)
    if fault["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", fault["ctx"]["expected"])
        return next((choice for choice in choices if key_name(choice) == key_name(given)), given)
    if fault["type"] == "float_parsing" and re.fullmatch(r"\d+,\d\d?", str(given)):
        return str(given).replace(",", ".")
    return given


def _respell(content: object, fault: Mapping[str, Any]) -> bool:
    holder, key = _holder(content, fault["loc"])
    if holder is None:
        return False
    if fault["type"] == "extra_forbidden" or fault["loc"][-1] == "[key]":
        if not isinstance(holder, dict) or (meant := _meant(fault, key)) in holder:
            return False
        holder[meant] = holder.pop(key)
        return True
    if not isinstance(given := holder[key], str) or (meant := _meant(fault, given)) == given:
        return False
    holder[key] = meant
    return True


def validated(kind: type[M], content: object) -> M:
    """Keys and choices may be in any case, and a decimal may have a comma. Raises `ValidationError`.

    Only what the model turns down is spelled anew, in place, so names of the user's own stay as they were written.
    """
    while True:
        try:
            return kind.model_validate(content)
        except ValidationError as error:
            if not sum(_respell(content, fault) for fault in error.errors()):
                raise
