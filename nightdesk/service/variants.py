"""Read what `--variant` names: short names joined by commas, or a file."""

from typing import Any, get_args

import yaml
from pydantic import ValidationError

from nightdesk.domain.experiment import OVERRIDABLE, Variant
from nightdesk.domain.recipe import Counts, Depth
from nightdesk.errors import InputError
from nightdesk.files import describe, load_yaml, real_path

_SHORT: dict[str, dict[str, Any]] = {
    "no-adversary": {"adversary": False},
    "no-floors": {"overrides": {"floors": dict.fromkeys(get_args(Depth), Counts().model_dump())}},
    "no-reformulation": {"overrides": {"reformulate": False}},
    "memory": {"memory": True},
}
_NAMED = ("recipe", "model", "depth", "focus", "adversary", "memory")
_NUMBERS = tuple(name for name in OVERRIDABLE if name not in ("floors", "rules"))


def _part(text: str) -> dict[str, Any]:
    key, equals, value = (piece.strip() for piece in text.partition("="))
    key = key.lower()
    if not equals and (short := _SHORT.get(key.replace("_", "-"))):
        return short
    if value and key in _NAMED:
        return {key: value.split("+") if key == "focus" else value}
    if value and key.replace("-", "_") in _NUMBERS:
        return {"overrides": {key.replace("-", "_"): yaml.safe_load(value) if value.isalnum() else value}}
    choices = ", ".join([*_SHORT, *(f"{name}=…" for name in (*_NAMED[:4], *_NUMBERS))])
    raise InputError(f"--variant {text}: give a YAML file, or choose from {choices}.")


def read_variant(text: str) -> Variant:
    if "=" not in text and text.lower().endswith((".yaml", ".yml", ".json")):
        path = real_path(text)
        return load_yaml(path, Variant, {"name": path.stem})
    fields: dict[str, Any] = {"name": text}
    for part in map(_part, text.split(",")):
        fields |= part | {"overrides": fields.get("overrides", {}) | part.get("overrides", {})}
    try:
        return Variant.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"--variant {text}: {': '.join(describe(error))}.") from None
