"""The values of a recipe's inputs, and their use in its questions and conditions."""

import itertools
import re
from collections.abc import Mapping

from nightdesk.domain.patterns import pattern
from nightdesk.domain.recipe import Given, Input, When
from nightdesk.domain.words import clean

PLACEHOLDER = pattern(r"\{(\w*)\}")
_YES, _NO = ("true", "yes", "y", "1", "x", "on"), ("false", "no", "n", "0", "off")
TRUTHS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
_MOST_ITEMS, _LONGEST = 20, 1000


def listed(value: object) -> object:
    """The comma of "Acme, Inc." divides nothing."""
    parts = re.split(r"[;,](?! ?(?:Inc|LLC|Ltd|L\.?P)\b)", value) if isinstance(value, str) else None
    return value if parts is None else tuple(dict.fromkeys(filter(None, map(clean, parts))))


def _chosen(entry: Input, value: object) -> str:
    text = ("yes" if value else "no") if isinstance(value, bool) else clean(str(value))  # as YAML read them
    if len(text) > _LONGEST:
        raise ValueError(f"it is over {_LONGEST:,} characters")
    if not (text and entry.choices):
        return text
    if choice := next((choice for choice in entry.choices if choice.lower() == text.lower()), None):
        return choice
    raise ValueError(f"choose from {', '.join(entry.choices)}")


def given(entry: Input, value: object) -> Given:
    """`value` as the input's type. Raises ValueError."""
    if entry.type == "boolean":
        if (truth := TRUTHS.get(str(value or False).strip().lower())) is None:
            raise ValueError("give yes or no")
        return truth
    if entry.type == "text":
        if isinstance(value, list | tuple):
            raise ValueError("give one value")
        return _chosen(entry, "" if value is None else value)
    items = listed(value or ())
    items = items if isinstance(items, list | tuple) else (items,)
    if len(items) > _MOST_ITEMS:
        raise ValueError(f"give at most {_MOST_ITEMS}")
    return tuple(_chosen(entry, item) for item in items)


def holds(when: When, entry: Input, value: Given) -> bool:
    if when.equals is None:
        return bool(value)
    wanted = given(entry, when.equals)
    if isinstance(value, tuple) and isinstance(wanted, tuple):
        return {item.lower() for item in wanted} <= {item.lower() for item in value}
    return str(wanted).lower() == str(value).lower()


def filled(question: str, values: Mapping[str, Given]) -> list[str]:
    """One question for each item of a list, and none where an input that it names is empty."""
    names = list(dict.fromkeys(PLACEHOLDER.findall(question)))
    found = (values.get(name, "") for name in names)
    options = [value if isinstance(value, tuple) else (str(value),) * bool(value) for value in found]

    def one(chosen: tuple[str, ...]) -> str:
        def word(place: re.Match[str]) -> str:
            text = chosen[names.index(place[1])]
            return text if place[0] == question else text.rstrip("?")

        return PLACEHOLDER.sub(word, question)

    return list(map(one, itertools.islice(itertools.product(*options), _MOST_ITEMS)))
