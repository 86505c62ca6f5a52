"""Whether a label, or a sentence, speaks of one field of a survey."""

import re
from functools import lru_cache

from nightdesk.domain.patterns import pattern
from nightdesk.domain.survey import Column
from nightdesk.domain.words import plain, stems

_SAME = (
    "price pricing cost fee",
    "headquarters headquartered hq",
    "employees headcount staff workforce",
    "founded established founding foundation",
    "licence license licensing",
    "created creation",
    "published publication",
    "author authorship",
    "website homepage url",
    "status state",
)
_ONE_WORD = {stem: min(stems(group.split()[0])) for group in _SAME for stem in stems(group)}
_EMPTY = stems("current date day year number count total name whether list type kind value amount support offer")
_OF_TYPE = {
    "date": "date day year",
    "number": "number count total year",
    "money": "amount list total year",
    "boolean": "support",
}
_TERMS = stems("per month monthly annual annually yearly user seat starting base usd eur gbp approx estimated")
_HEAD = pattern(r"[,.;:(]| (?:of|for|in|on|at|that|which|as|by|to|if|when) ", re.IGNORECASE)


def words_of(text: str) -> frozenset[str]:
    return frozenset(_ONE_WORD.get(stem, stem) for stem in stems(text))


def _core(text: str) -> frozenset[str]:
    return words_of(text) - _EMPTY or words_of(text)


@lru_cache(maxsize=512)
def wordings(column: Column) -> list[frozenset[str]]:
    """Its name and its labels, and then the first phrase of its description that says anything."""
    phrases = [*_HEAD.split(column.description), column.description]
    described = [words for phrase in phrases if (words := words_of(phrase) - _EMPTY)][:1]
    return [words for words in (*map(_core, (column.words, *column.labels)), *described) if words]


def label_fit(column: Column, label: str, subject: str = "") -> int:
    """From 0, for another thing's label, to 4. "Monthly price" is a price, and "Marital status" is no status."""
    if plain(label) in map(plain, (column.words, *column.labels)):
        return 4
    bare = re.sub(r"\(.*\)", "", label)
    said, own = _core(bare), words_of(subject)
    known = [words - own or words for words in wordings(column)]
    allowed = words_of(f"current {column.words} {column.description} {_OF_TYPE.get(column.type, '')}")
    if not (words_of(bare) & _EMPTY <= allowed or words_of(bare) <= _EMPTY):  # "Price date" is no price
        return 0
    if said in known:
        return 3 if said == known[0] else 2
    spare = allowed | own | (_TERMS if column.type in ("money", "number") else frozenset())
    return int(any(words <= said and said - words <= spare for words in known))


def is_described(column: Column, text: str, subject: str) -> bool:
    """A passage with a field's bare name, such as "color", need not be on its "favourite colour"."""
    wanted = wordings(column)[-1] if column.description and wordings(column) else frozenset()
    labels = (_core(label) for label in column.labels)
    return any(words - words_of(subject) <= words_of(text) for words in (wanted, *labels))


def share_of(column: Column, text: str, subject: str = "") -> float:
    """How much of the field's best wording `text` has."""
    said, own = words_of(text), words_of(subject)
    return max(
        (len(said & (words - own or words)) / len(words - own or words) for words in wordings(column)), default=0
    )
