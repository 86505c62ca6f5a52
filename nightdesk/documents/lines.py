"""Join hard-wrapped lines into paragraphs, for formats that don't mark them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nightdesk.domain.source import BlockKind
from nightdesk.domain.words import UNSPACED

_BULLET = re.compile(r"\s*(?:[-*+•◦▪‣–]|\(?\d{1,2}[.)])\s+")
_UNDERLINE = re.compile(r"\s*([-=~*_#])\1{2,}\s*$")
_ENDS = re.compile(r"[.!?:。！？][\"”’)\]]*$")
_JOINS_UNSPACED = re.compile(f"(?<=[{UNSPACED}，。、])\n(?=[{UNSPACED}])")
_LABELLED = re.compile(r"[A-Z][\w-]*(?: [\w-]+){0,2}: ")
_NARROWEST_WRAP, _WIDEST_WRAP = 18, 160


class Piece(NamedTuple):
    kind: BlockKind
    text: str
    line: int


def ends_sentence(text: str) -> bool:
    return bool(_ENDS.search(text.rstrip()))


def is_labelled(line: str) -> bool:
    return bool(_LABELLED.match(line))


def unwrap(text: str) -> str:
    return _JOINS_UNSPACED.sub("", text)


def _piece(lines: list[str], number: int) -> Piece:
    text = unwrap("\n".join(line.strip() for line in lines))
    if bullet := _BULLET.match(text):
        return Piece("item", text[bullet.end() :], number)
    plain_title = re.fullmatch(r"(\d+(\.\d+)*\.? +)?[^\W\d_][^=:|\t]*[\w)]", text) and not text[0].islower()
    is_heading = len(lines) == 1 and len(text) < 70 and plain_title and not re.search(r"[,.] \w.* \w|\d.* \d", text)
    return Piece("heading" if is_heading else "paragraph", text, number)


def pieces(lines: Sequence[str]) -> Iterator[Piece]:
    """A line runs on to the next when it is about as long as the wrap width, or stops mid-sentence."""
    lengths = sorted(len(line.rstrip()) for line in lines if line.strip())
    width = lengths[len(lengths) * 3 // 4] if lengths else 0
    held: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        if held and _UNDERLINE.match(line) and len(held) == 1:
            yield Piece("heading", held.pop(), number - 1)
            continue
        blank = not line.strip() or _UNDERLINE.match(line)
        if held:
            last = held[-1].rstrip()
            room = width - len(last) > len(line.split()[0]) + 0.15 * width if line.strip() else True
            mid_sentence = line.lstrip()[:1].islower() and not ends_sentence(last)
            unwrapped = room or not _NARROWEST_WRAP <= width <= _WIDEST_WRAP
            labelled = is_labelled(line) and is_labelled(held[0])
            if blank or _BULLET.match(line) or labelled or (unwrapped and not mid_sentence):
                yield _piece(held, number - len(held))
                held = []
        if not blank:
            held.append(line)
