"""Text from users, sources and models, made inert for Markdown."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from nightdesk.domain.words import addresses, clean, without_addresses

_ACTIVE = re.compile(r"[\\`*\[\]<~]|(?<![^\W_])_|_(?![^\W_])|&#?\w+;|\w@\w")
_TOKEN = re.compile(r"([(\"“']*)(.*?)((?:['’]s)?[.,;:!?\"”']*)", re.DOTALL)
_STARTS_BLOCK = re.compile(r"^(\d*)((?<!\d)[#>+=|-]|(?<=\d)[.)](?!\S))")
_CLOSES_HEADING = re.compile(r"(?<= )#+$")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def code(text: str) -> str:
    text = _CONTROL.sub("", text).replace("\n", " ")
    if "`" not in text:
        return f"`{text}`"
    fence = "`" * (1 + max(map(len, re.findall("`+", text))))
    return f"{fence} {text} {fence}"


def _word(match: re.Match[str]) -> str:
    """A word like `__init__` or `list[int]` reads better as code than with backslashes."""
    if not _ACTIVE.search(match[0]) and not addresses(match[0]):
        return match[0]
    parts = _TOKEN.fullmatch(match[0])
    assert parts
    before, core, after = parts.groups()
    if core.endswith(")") and "(" not in core:
        core, after = core[:-1], f"){after}"
    if core.count("[") != core.count("]") or "]:" in core or re.fullmatch(r"\[[\w,–-]*\]|~[\d.,%]+|[<*]", core):
        return re.sub(r"[\\`*\[\]<~_&@]", r"\\\g<0>", match[0])
    return f"{before}{code(core)}{after}"


def inert(text: str, *, keep_addresses: bool = False) -> str:
    """Addresses are left out: a report's only links are to sources that were read."""
    text = clean(" ".join(text.split()))
    text = re.sub(r"\S+", _word, text if keep_addresses else without_addresses(text, "(link)"))
    return _CLOSES_HEADING.sub(r"\\\g<0>", _STARTS_BLOCK.sub(r"\1\\\2", text))


def address(url: str) -> str:
    return quote(url, safe=":/?#@!$&*+,;=%~")


def link(text: str, url: str) -> str:
    return f"[{inert(text)}]({address(url)})"


def fenced(text: str) -> str:
    text = _CONTROL.sub("", text)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"


def bullets(lines: Iterable[str]) -> str:
    """Of lines that are Markdown already."""
    return "\n".join(f"- {line}" for line in lines)


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that are Markdown already."""
    head, *body = ("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (header, *rows))
    return "\n".join([head, "|" + "---|" * len(header), *body])


def counted(number: int, noun: str) -> str:
    plural = re.sub(r"(?<=ch)s$", "es", re.sub(r"(?<=[^aeiou])ys$", "ies", f"{noun}s"))
    return f"{number:,} {noun if number == 1 else plural}"


def shortfalls(noun: str, lines: Sequence[str]) -> list[str]:
    """What stands at the top of anything that is partial."""
    return [f"**This {noun} is partial.**", bullets(map(inert, lines))] if lines else []
