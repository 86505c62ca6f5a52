"""JSON and JSON Lines, as people write them. Faults raise `Unreadable`."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from nightdesk.errors import Unreadable
from nightdesk.files.checking import DEEPEST, TOO_DEEP
from nightdesk.files.text import unfenced

STRING = r'"(?:[^"\\\n]|\\.)*+"'
_OPEN_STRING = rf'{STRING[:-1]}"?'  # one that is never closed is passed over once, not again from each quote in it
_COMMENT = re.compile(rf"({_OPEN_STRING})|//[^\r\n]*|/\*(?s:.*?)(?:\*/|(\Z))")  # what a group matches is kept
_LAST_COMMA = re.compile(rf"({_OPEN_STRING})|,(?=\s*+[}}\]])")
_START = re.compile(r"\S")


def strict(text: str) -> str:
    """Without comments and trailing commas, and with everything at the offset and on the line where it was."""

    def blanked(found: re.Match[str]) -> str:
        return found[0] if found.lastindex else re.sub(r"[^\r\n]", " ", found[0])

    return _LAST_COMMA.sub(blanked, _COMMENT.sub(blanked, text))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep the last of two like keys, and say nothing."""
    if len(found := dict(pairs)) < len(pairs):
        raise Unreadable(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]} is there twice")
    return found


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(DEEPEST + 1):
        if not (nested := [part for part in level if isinstance(part, dict | list)]):
            return False
        level = [item for part in nested for item in (part.values() if isinstance(part, dict) else part)]
    return True


def _values(text: str, decoder: json.JSONDecoder, most: float) -> list[tuple[int, Any]]:
    at, line, counted, values = 0, 1, 0, list[tuple[int, Any]]()
    while len(values) <= most and (start := _START.search(text, at)):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, at = decoder.raw_decode(text, counted)
            if _is_too_deep(value):
                raise RecursionError
        except json.JSONDecodeError as error:
            # A line of JSON Lines that stops short is noticed only on the next one.
            is_spread = text[counted:].partition("\n")[0].rstrip().endswith(("{", "["))
            raise Unreadable(f"line {error.lineno if is_spread else line}: it is not JSON ({error.msg})") from None
        except (RecursionError, Unreadable, ValueError, ArithmeticError) as error:
            causes = {RecursionError: TOO_DEEP, Unreadable: str(error)}
            raise Unreadable(f"line {line}: {causes.get(type(error), 'a number in it is too long')}") from None
        values.append((line, value))
    return values


def json_values(text: str, decimal: Callable[[str], object] = float, most: float = math.inf) -> list[tuple[int, Any]]:
    """Each with its line: of JSON Lines, of one value, or of values that are spread over several lines each.

    It stops at the first value beyond `most`.
    """
    text, decoder = unfenced(text), json.JSONDecoder(strict=False, object_pairs_hook=_object, parse_float=decimal)
    try:
        return _values(text, decoder, most)
    except Unreadable:
        return _values(strict(text), decoder, most)


def json_items(text: str) -> list[tuple[str, int, Any]]:
    """The lines of JSON Lines, or the items of one array. Each with "line" or "item", and its number."""
    values = json_values(text)
    if len(values) == 1 and isinstance(whole := values[0][1], list) and any(isinstance(one, dict) for one in whole):
        return [("item", n, item) for n, item in enumerate(whole, 1)]
    return [("line", line, value) for line, value in values]
