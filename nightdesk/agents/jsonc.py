"""Add a member to JSON that may have comments and trailing commas, and leave every other character as it is."""

import json
import re
from collections.abc import Sequence
from typing import Any

from nightdesk.files.json_text import STRING, strict

_TOKEN = re.compile(rf"({STRING})\s*:\s*\{{|{STRING}|[{{}}\[\]]")


def load(text: str) -> Any:
    """A file that is empty, or all comments, is an empty object."""
    return json.loads(plain) if (plain := strict(text)).strip() else {}


def _opening(plain: str, keys: Sequence[str]) -> int:
    """Just after the brace of the object at `keys`. Of two with one name, the last is the one that counts."""
    path: list[str | None] = []
    at = 0
    for token in _TOKEN.finditer(plain):
        if token[1] or token[0] in "{[":
            path.append(json.loads(token[1]) if token[1] else None)
            at = token.end() if path == [None, *keys] else at
        elif token[0] in "}]":
            path.pop()
    return at


def with_member(text: str, keys: Sequence[str], name: str, value: object) -> str:
    """As the first member of the object at `keys`, which must be there."""
    newline = next(iter(re.findall(r"\r\n?|\n", text)), "\n")
    if not strict(text).strip():
        text = f"{text}{newline * bool(text.strip())}{{}}{newline}"
    plain = strict(text)
    step = next(iter(re.findall(r'[\r\n]([ \t]+)"', plain)), "  ")
    at, outer = _opening(plain, keys), newline + step * len(keys)
    member = f"\n{json.dumps(name)}: {json.dumps(value, indent=step)}".replace("\n", outer + step)
    ending = outer if text[at] == "}" else "" if plain[at:].lstrip().startswith("}") else ","
    if remark := re.match(r"[ \t]*//[^\r\n]*", text[at:]):  # it stays beside the brace that it is about
        at += remark.end()
    return f"{text[:at]}{member}{ending}{text[at:]}"
