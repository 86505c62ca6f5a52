"""All that commands print passes here, so that no text can move the cursor, set a title or reorder a line."""

import re
import sys
from typing import TextIO

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def harmless(text: str) -> str:
    """Control characters are spelled as JSON spells them, so JSON keeps its meaning."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def put(*parts: str, sep: str = "\n", end: str = "\n", file: TextIO | None = None) -> None:
    print(harmless(sep.join(parts)), end=end, file=file, flush=True)


def say(text: str, end: str = "\n") -> None:
    put(text, end=end, file=sys.stderr)
