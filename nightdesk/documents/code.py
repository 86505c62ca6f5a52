"""A repository's file, line for line, in blocks that can be searched."""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from nightdesk.documents.secrets import needs_no_quotes, without_secrets
from nightdesk.domain.source import Block, Snapshot
from nightdesk.errors import Unreadable
from nightdesk.files import decode

BLOCK_CHARS = 700
_VERSION = 2  # raise it when the output changes, or what counts as a secret, and stored files are read again
_PROSE = (".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc", ".tex")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
_GENERATED = re.compile(
    r"^\W+(?:@generated|(?:this (?:file|code) (?:is|was|has been) )?(?:auto-?|automatically )generated\b"
    r"|(?:this (?:file|code) (?:is|was|has been) |code )?generated\b.*\bdo not (?:edit|modify))",
    re.IGNORECASE,
)
_MODIFIERS = "export|default|public|private|protected|internal|static|final|abstract|async|unsafe|override|open|data"
_DEFINITION = re.compile(
    rf"[ \t]*(?:(?:{_MODIFIERS}|pub(?:\(\w+\))?) )*"
    r"(?:(?:def|defp|class|function\*?|fn|fun|func(?: \([^)]*\))?|struct|enum|trait|interface|impl|module|type) "
    r"(?:self\.)?([\w$]+)"
    r"(?= ?(?:[^\w\s,.]|$|extends|implements|struct|interface|for|do))"
    r"|(?:const|let|var) ([\w$]+) = (?:async )?(?:function\b|\([^)]*\)[^=]{0,60}=>)"
    r"|(?:[\w:<>\[\],*&]+ ){0,4}\*?(?!(?:if|for|while|switch|catch|function|func)\b)"
    r"(\w+) ?\([^;()]*\)[\w :<>,\[\]]*\{$)"
)
_TITLE = re.compile(r"#{1,6} +(\S.{0,100})")
_LEADS_IN = ("@", "#", "//", "/*", "*")
_CAMEL = re.compile(r"\b\w{0,60}?(?:[a-z\d][A-Z]|[A-Z]{2}[a-z]{2})\w{0,60}\b")
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def extractor(path: Path) -> str:
    """All that a snapshot depends on, besides the file's bytes."""
    return f"code/{_VERSION}/{path.suffix.lower() in _PROSE:d}{needs_no_quotes(path):d}"


def _lines(data: bytes, *, prose: bool) -> list[str]:
    """Raises `Unreadable` for what nobody wrote by hand."""
    if b"\x00" in data[:8000] and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Unreadable("it is binary")
    lines = _CONTROL.sub("", decode(data)).split("\n")
    if any(map(_GENERATED.match, lines[:10])):
        raise Unreadable("it is generated")
    if not prose and 2 * sum(len(line) for line in lines if len(line) > 1000) > sum(map(len, lines)):
        raise Unreadable("it is minified")
    return lines


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs())


def _outline(lines: Sequence[str], *, prose: bool) -> tuple[list[str], set[int]]:
    """The definitions that each line lies within, going by indentation, and the lines on which one begins."""
    names: list[str] = []
    begins: set[int] = set()
    within: list[tuple[int, str]] = []
    fenced = False
    for n, line in enumerate(lines):
        fenced ^= prose and line.startswith("```")
        found = None if fenced else (_TITLE if prose else _DEFINITION).match(line[:300].rstrip())
        if found or not (prose or line.lstrip()[:1] in ("", "{", "}", ")", "]")):
            within = [entry for entry in within if entry[0] < _indent(line)]
        if found:
            within.append((_indent(line), next(filter(None, found.groups()))))
            while n and not prose and lines[n - 1].lstrip().startswith(_LEADS_IN):
                n -= 1  # comments and decorators belong to what follows them
            begins.add(n)
        names[n:] = [" › ".join(name for _, name in within[-3:])] * (len(names) + 1 - n)
    return names, begins


def _ranges(lines: Sequence[str], starts: Sequence[int], begins: set[int]) -> Iterator[tuple[int, int]]:
    """Each block's first line, and the line after its last."""
    first = 0
    while first < len(lines):
        end = first + 1
        if lines[first].strip():
            while end < len(lines) and starts[end + 1] - starts[first] <= BLOCK_CHARS + 1:
                end += 1
            if end < len(lines):
                late = [n for n in range(first + 1, end + 1) if starts[n] - starts[first] > BLOCK_CHARS / 4]
                end = max(late, key=lambda n: (n in begins, not lines[n - 1].strip(), n), default=end)
            yield first, next(n for n in range(end, first, -1) if lines[n - 1].strip())
        first = end


def read(data: bytes, path: Path) -> Snapshot:
    """Raises `Unreadable`, with the cause."""
    prose = path.suffix.lower() in _PROSE
    text = without_secrets("\n".join(_lines(data, prose=prose)), unquoted=needs_no_quotes(path))
    if not re.search(r"\w", text):
        raise Unreadable("it has no text")
    lines = text.split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    names, begins = _outline(lines, prose=prose)
    blocks = []
    for first, end in _ranges(lines, starts, begins):
        heading, start, stop = next(filter(None, names[first:end]), ""), starts[first], starts[end] - 1
        while start < stop:  # more than once only for a very long line
            space = text.rfind(" ", start + BLOCK_CHARS // 2, start + BLOCK_CHARS)
            cut = stop if stop - start <= BLOCK_CHARS else space + 1 or start + BLOCK_CHARS
            if piece := text[start:cut].strip():
                humps = (hump.lower() for name in _CAMEL.findall(f"{heading} {piece}") for hump in _HUMP.findall(name))
                blocks.append(Block(start, cut, "lines", heading, None, first + 1, " ".join(dict.fromkeys(humps))))
            start = cut
    return Snapshot(text, tuple(blocks), extractor(path))
