"""YAML, as people write it: nothing that they typed is changed or dropped."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError

from nightdesk.errors import InputError, Misplaced, Unreadable
from nightdesk.files.checking import DEEPEST, TOO_DEEP, M, key_name, problem, validated
from nightdesk.files.disk import reading
from nightdesk.files.text import read_text, unfenced

MOST_VALUES = 250_000
_TAG = "tag:yaml.org,2002:"
_SCALARS = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": r"-?(?:0|[1-9][0-9]{0,30})",
    "float": r"-?[0-9]*\.[0-9]+(?:[eE][-+][0-9]+)?",
}
# Pages and word processors put no-break spaces where YAML needs plain ones.
_LAYOUT = re.compile(r"(?m)^[ \xa0]*+(?:-[ \xa0]++)*+(?:[\w -]++:\xa0++)?")
_Safe: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Spelled(float):
    """3.10 is a number where one is wanted, and "3.10" where words are."""

    text: str

    def __str__(self) -> str:
        return self.text


def _spelled(_: object, node: yaml.Node) -> float:
    number = _Spelled(node.value)
    number.text = node.value
    return number


class _AsText(_Safe):  # type: ignore[misc]
    yaml_implicit_resolvers: ClassVar[dict[str, Any]] = {"<": [(f"{_TAG}merge", re.compile("<<$"))]}


class _Typed(_AsText):
    """PyYAML's own rules make false of NO, 1020 of 17:00 and 40 of 050."""


_Typed.add_constructor(f"{_TAG}float", _spelled)
for _name, _pattern in _SCALARS.items():
    _Typed.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$"), None)


def _refuse(where: Any, cause: str) -> Unreadable:
    return Unreadable(f"line {where.start_mark.line + 1}: {cause}")


def _measure(text: str) -> None:
    """Before anything is built: libyaml recurses without a limit, and a few aliases can stand for a billion values."""
    count, sizes, opened = 0, dict[str, int](), list[tuple[str, int]]()
    event: Any
    for event in yaml.parse(text, _Safe):
        if isinstance(event, yaml.AliasEvent):
            if any(event.anchor == anchor for anchor, _ in opened):
                raise _refuse(event, f"*{event.anchor} stands inside what it refers to")
            count += sizes.get(event.anchor or "", 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor or "", count))
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor or ""] = 1 + len(event.value) // 200  # or one long text could be repeated as often
            count += sizes[event.anchor or ""]
        if len(opened) > DEEPEST:
            raise _refuse(event, TOO_DEEP)
        if count > MOST_VALUES:
            raise _refuse(event, f"it holds more than {MOST_VALUES:,} values, counting what its aliases repeat")


def _refuse_repeats(node: yaml.Node, *, is_top: bool = False) -> None:
    """YAML would keep the last of two like keys, and say nothing."""
    seen = set()
    for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
        if (name := (key_name if is_top else str)(key.value)) in seen:
            raise _refuse(key, f"the key {key.value} is there twice")
        seen.add(name)
    for part in node.value if isinstance(node, yaml.CollectionNode) else ():
        _refuse_repeats(part[1] if isinstance(part, tuple) else part)


def _laid_out(text: str) -> str:
    return unfenced(_LAYOUT.sub(lambda found: found[0].replace("\xa0", " "), text) if "\xa0" in text else text)


def _fault(error: Exception, text: str) -> str:
    cause = " ".join(str(getattr(error, "problem", None) or str(error).partition("\n")[0]).split())
    if not (mark := getattr(error, "problem_mark", None)):
        return f"it is not YAML ({cause})"
    if re.match(r" *\t", "".join(text.split("\n")[mark.line : mark.line + 1])):
        cause = "it is indented with a tab. Use spaces"
    elif "nesting depth" in cause:  # some builds of libyaml have a limit too, and look ahead
        cause = TOO_DEEP
    elif cause.startswith("mapping values are not allowed"):
        cause += ". Put quotes round text with a colon, and a space after the colon of each key"
    return f"line {mark.line + 1}: {cause}"


def yaml_value(text: str, *, as_text: bool = False) -> object:
    """With `as_text`, numbers and truths are text too. Raises `Unreadable`."""
    try:
        _measure(text := _laid_out(text))
        loader = (_AsText if as_text else _Typed)(text)
        if (node := loader.get_single_node()) is None:
            return None
        _refuse_repeats(node, is_top=True)
        return loader.construct_document(node)
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError) as error:  # these, for "!!int x"
        raise Unreadable(_fault(error, text)) from None


def parse_yaml(path: Path, *, as_text: bool = False) -> object:
    with reading(path):
        return yaml_value(read_text(path), as_text=as_text)


def read_yaml(path: Path, *, as_text: bool = False) -> dict[str, Any]:
    """With its keys in one spelling, and without those that were left empty."""
    if not isinstance(content := parse_yaml(path, as_text=as_text) or {}, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    empty = ("", "~", "null", None) if as_text else (None,)
    return {key_name(key): value for key, value in content.items() if value not in empty}


def _line_of(node: yaml.Node | None, place: Sequence[str | int]) -> int | None:
    """Of the deepest part of `place` that the file has."""
    line = None
    for part in place:
        if isinstance(node, yaml.MappingNode):
            found = [pair for pair in node.value if key_name(pair[0].value) == key_name(part)]
        else:
            items = node.value if isinstance(node, yaml.SequenceNode) and isinstance(part, int) else []
            found = [(item, item) for n, item in enumerate(items) if n == part]
        for key, node in found[-1:]:  # noqa: B007
            line = key.start_mark.line + 1
    return line


@contextmanager
def located(path: Path) -> Iterator[None]:
    """Gives a fault in what was read from this YAML file its line."""
    try:
        yield
    except (ValidationError, Misplaced) as error:
        place, cause = problem(error) if isinstance(error, ValidationError) else (error.place, str(error))
        line = _line_of(yaml.compose(_laid_out(read_text(path)), _Safe), place)
        keys = ".".join(part for part in place if isinstance(part, str) and part.isprintable() and "[" not in part)
        raise InputError(f"{path}{f', line {line}' * bool(line)}: {keys}{': ' * bool(keys)}{cause}.") from None


def load_yaml(path: Path, kind: type[M], defaults: dict[str, Any] | None = None) -> M:
    with located(path):
        return validated(kind, (defaults or {}) | read_yaml(path))
