"""Regular expressions that are compiled on first use: a short command imports a hundred, and needs a few."""

import re
from typing import cast


class _Deferred:
    def __init__(self, text: str, flags: int) -> None:
        self.pattern = text
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        setattr(self, name, found := getattr(re.compile(self.pattern, self._flags), name))
        return found


def pattern(text: str, flags: int = 0) -> re.Pattern[str]:
    """It has a compiled pattern's methods, but cannot be passed to the functions of `re`."""
    return cast(re.Pattern[str], _Deferred(text, flags))
