"""With no language model: the names that sources list, in tables, in lists, in headings or as their titles."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from nightdesk.analysts.labelled import cells_of
from nightdesk.domain.entities import is_naming, tokens
from nightdesk.domain.source import Block, Snapshot
from nightdesk.domain.words import STOPWORDS, stems, words

_HEAD = re.compile(r"^(?:#?\d{1,3}[.)]? )?(.+?)(?::\s|\s[|–—·-]\s|\s\(|, |$)")
_MOST_WORDS, _LEAST_LISTED = 4, 3
_NO_NAMES = stems(
    "introduction conclusion summary overview abstract background references faq pricing price features pros cons"
    " verdict contents total method methodology resources notes motivation rationale specification copyright"
    " acknowledgements appendix example examples final thoughts related articles comparison best top key"
)


def name_in(text: str) -> str | None:
    """What a title, a heading or an item begins with, if that looks like a name."""
    name = found[1].strip(" .*") if (found := _HEAD.match(text)) else ""
    said = words(name)
    is_name = 0 < len(said) <= _MOST_WORDS and not said[0].islower() and said[0].lower() not in STOPWORDS
    is_title_case = all(word.lower() in STOPWORDS or not word.islower() for word in said)
    return name if is_name and is_title_case and any(map(str.isalpha, name)) and not stems(name) <= _NO_NAMES else None


def _entry(snapshot: Snapshot, block: Block) -> str:
    text = snapshot.text[block.start : block.end]
    if block.kind != "row":
        return text
    header, cells = cells_of(text, block)
    named = [cell for name, cell in zip(header, cells, strict=False) if is_naming(name)]
    return next(iter(named), next((cell for cell in cells if any(map(str.isalpha, cell))), ""))


def _lists(snapshot: Snapshot) -> Iterator[list[str]]:
    """Runs of rows or items, and the headings of one level. In a list of names, most entries are names."""
    levels = defaultdict(list)
    for block in (block for block in snapshot.blocks[1:] if block.kind == "heading"):
        levels[block.heading].append(block)
    runs = [
        list(run)
        for (kind, _), run in groupby(snapshot.blocks, lambda b: (b.kind, b.header))
        if kind in ("row", "item")
    ]
    for blocks in (*runs, *levels.values()):
        entries = [text for block in blocks if not stems(text := _entry(snapshot, block)) <= _NO_NAMES]
        numbered = [text for text in entries if re.match(r"#?\d{1,3}[.)] ", text)]
        entries = numbered if len(numbered) >= _LEAST_LISTED else entries
        names = list(filter(None, map(name_in, entries)))
        if len(names) >= max(_LEAST_LISTED, 0.7 * len(entries)):
            yield names


def listed_names(snapshots: Iterable[Snapshot]) -> list[str]:
    """Those that most sources list come first."""
    found: dict[Sequence[str], list[str]] = defaultdict(list)
    for snapshot in snapshots:
        for key, name in {tokens(name): name for names in _lists(snapshot) for name in names}.items():
            found[key].append(name)
    return [names[0] for names in sorted(found.values(), key=lambda names: -len(names))]
