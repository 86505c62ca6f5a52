"""Cut a block's text into sentences, each with its citations."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nightdesk.documents.lines import unwrap
from nightdesk.documents.manuscripts.blocks import one_line
from nightdesk.documents.manuscripts.marks import Marks
from nightdesk.domain.base import has_words
from nightdesk.domain.manuscript import Citation
from nightdesk.domain.words import UNSPACED, Span, clean, sentences

_BULLET = re.compile(r"[-*•▪◦] ")
_FLATTENED_BULLET = re.compile(r"(?<=[.。])- (?=\S)")
_NOT_AN_END = re.compile(r"(?:^\(?\d{1,2}|\b(?:Dr|Mrs?|Ms|Prof|vs|e\.g|i\.e|cf))\.$")
_UNSPACED_STOP = re.compile(r"[。！？](?=\w)")
_SHORTEST_WRAPPED = 35


class Sentence(NamedTuple):
    text: str
    citations: tuple[Citation, ...]
    only_link: bool = False  # it has no words but those of a link
    ends_with_mark: bool = False


def distinct(citations: Sequence[Citation]) -> tuple[Citation, ...]:
    return tuple(dict.fromkeys(citations))


def _width(line: str) -> int:
    return len(line) + len(re.findall(f"[{UNSPACED}]", line))


def _lines(text: str) -> str:
    """With wrapped lines joined, so that each newline that is left ends a sentence."""
    lines: list[str] = []
    last = ""
    for line in map(clean, _FLATTENED_BULLET.sub("\n\n", text).split("\n")):
        shown = one_line(line)
        was_full = _width(last) >= _SHORTEST_WRAPPED and not last.endswith((":", "："))
        if last and line and not _BULLET.match(line) and (was_full or shown[:1].islower() or shown[:1] in "[("):
            lines[-1] = lines[-1][:-1] + unwrap(f"{lines[-1][-1]}\n{line}").replace("\n", " ")
        elif line:
            lines.append(line[2:] if _BULLET.match(line) else line)
        last = shown
    return "\n".join(lines)


def _sentences(line: str) -> Iterator[Span]:
    """The splitter misses a Chinese or Japanese full stop that a figure or a Latin letter follows."""
    for start, end in sentences(line):
        for stop in _UNSPACED_STOP.finditer(line, start, end):
            before = line[start : stop.end()]
            if sum(map(before.count, '“”"「」『』（）')) % 2 == 0:
                yield start, stop.end()
                start = stop.end()
        yield start, end


def _spans(prose: str) -> Iterator[Span]:
    for line in re.finditer(r".+", prose):
        spans: list[Span] = []
        for start, end in _sentences(line[0]):
            is_scrap = not has_words(line[0][start:end])
            goes_on = spans and (is_scrap or _NOT_AN_END.search(line[0][slice(*spans[-1])][-12:]))
            spans.append((spans.pop()[0] if goes_on else start, end))
        yield from ((line.start() + start, line.start() + end) for start, end in spans)


def split(text: str, marks: Marks) -> list[Sentence]:
    """Text that is nothing but citations gives one sentence with no words."""
    prose, placed = marks.take(_lines(text))
    spans = list(_spans(prose)) or [(0, 0)] * bool(placed)
    starts = [start for start, _ in spans]
    owned: list[list[int]] = [[] for _ in spans]
    for n, mark in enumerate(placed):
        owned[max(0, bisect_left(starts, mark.offset) - 1)].append(n)
    found = []
    for (start, end), numbers in zip(spans, owned, strict=True):
        words, own = clean(prose[start:end]), [placed[n] for n in numbers]
        citations = distinct([cited for mark in own for cited in mark.citations])
        only_link = any(mark.in_prose and mark.citations[0].label == words for mark in own)
        at_end = any(not mark.in_prose and not re.search(r"\w", prose[mark.offset : end]) for mark in own)
        found.append(Sentence(words, citations, only_link, at_end))
    return found
