"""Read a suite: one that is shipped, a YAML or JSON file, or DeepResearch Bench's queries."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from nightdesk import recipes
from nightdesk.domain.suite import Case, Suite
from nightdesk.errors import InputError
from nightdesk.files import (
    describe,
    json_items,
    json_values,
    key_name,
    located,
    read_text,
    read_yaml,
    reading,
    real_path,
    validated,
)

_SHIPPED = Path(recipes.__file__).parent / "suites"
_LEFT_EMPTY = (None, "", "~", "null")
_SPLIT_FIGURE = re.compile(r"(?i)^[^#]*figures:\s*\[[^\"'\]]*?([^\s\[,\"']*\d,\d{3})\b")


class SuiteFile(NamedTuple):
    suite: Suite
    docs: list[Path]
    prompts: dict[str, dict[str, Any]]  # of a benchmark's queries, by case: the id and the prompt, just as they came


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.yaml"))}


def is_suite(path: Path) -> bool:
    """For a file of JSON, which may be a spec, and which a reader of YAML may choke on."""
    text = read_text(path)
    return path.suffix.lower() != ".json" or text.lstrip().startswith("[") or '"questions"' in text.lower()


def _filled(value: object) -> Any:
    """Without the keys that were left empty."""
    if isinstance(value, dict):
        return {key: _filled(item) for key, item in value.items() if item not in _LEFT_EMPTY}
    return list(map(_filled, value)) if isinstance(value, list) else value


def _suite(path: Path, content: dict[str, Any]) -> Suite:
    return validated(Suite, {"name": path.stem} | {key_name(key): part for key, part in _filled(content).items()})


def _digits(number: str) -> str:
    """3.10 stays 3.10, and 1.2e3 becomes 1200."""
    return format(Decimal(number), "f") if abs(Decimal(number).adjusted()) < 30 else number


def _keys(error: ValidationError) -> str:
    """What would have been right in place of an unknown key."""
    places = [found["loc"] for found in error.errors() if found["type"] == "extra_forbidden"]
    keys = {1: Suite.model_fields, 3: Case.model_fields}.get(len(places[0]) if places else 0)
    return f" Choose from {', '.join(keys)}." if keys else ""


def _from_json(path: Path) -> Suite:
    with reading(path):
        values = [value for _, value in json_values(read_text(path), _digits)]
    if len(values) != 1 or not isinstance(content := values[0], dict | list):
        raise InputError(f"{path} must hold an object with `questions`, or a list of questions.")
    try:
        return _suite(path, content if isinstance(content, dict) else {"questions": content})
    except ValidationError as error:
        place, cause = describe(error)
        place = ".".join(str(int(part) + 1) if part.isdecimal() else part for part in place.split("."))
        raise InputError(f"{path}: {place}: {cause}.{_keys(error)}") from None


def _from_yaml(path: Path) -> Suite:
    content, hint = read_yaml(path, as_text=True), ""
    for n, line in enumerate(read_text(path).split("\n"), 1):
        if split := _SPLIT_FIGURE.match(line):
            raise InputError(f"{path}, line {n}: put {split[1]} in quotes, or else its comma makes two figures of it.")
    try:
        with located(path):
            try:
                return _suite(path, content)
            except ValidationError as error:
                hint = _keys(error)
                raise
    except InputError as error:
        raise InputError(f"{error}{hint}") from None


def _from_queries(path: Path) -> SuiteFile:
    """The benchmark finds an article by its prompt, to the letter."""
    with reading(path):
        items = json_items(read_text(path))
    prompts, cases = {}, []
    for unit, n, row in items:
        where = f"{path}, {unit} {n}"
        if not (isinstance(row, dict) and isinstance(row.get("prompt"), str) and isinstance(row.get("id"), int | str)):
            raise InputError(f"{where}: a query of DeepResearch Bench has an `id` and a `prompt`.")
        try:
            cases.append(case := Case(id=str(row["id"]) or str(n), question=row["prompt"]))
        except ValidationError:
            raise InputError(f"{where}: the prompt has no words.") from None
        if case.id in prompts:
            raise InputError(f"{where}: the id {case.id} is taken.")
        prompts[case.id] = {"id": row["id"], "prompt": row["prompt"]}
    if not cases:
        raise InputError(f"{path} has no queries.")
    return SuiteFile(Suite(name=path.stem, questions=cases), [], prompts)


def read_suite(name: str) -> SuiteFile:
    path = Path(name).expanduser() if real_path(name).is_file() else shipped().get(name.lower())
    if not path:
        raise InputError(f"The suite {name} is neither a file nor one of {', '.join(shipped())}.")
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return _from_queries(path)
    suite = _from_json(path) if path.suffix.lower() == ".json" else _from_yaml(path)
    folders = (entry.replace("\\", "/") for entry in suite.docs)
    return SuiteFile(suite, [real_path(entry if entry[0] == "~" else path.parent / entry) for entry in folders], {})
