"""Plain text, and the lines of a PDF."""

import re
from collections.abc import Sequence

from nightdesk.documents.lines import ends_sentence, pieces
from nightdesk.documents.manuscripts import markdown
from nightdesk.documents.manuscripts.blocks import RAISED, Block, unmarked

_MARKDOWN = re.compile(r"\]\((?:http|file:)|^#{1,6} \S|^```|^\| ?:?---|\*\*\w[^*\n]{0,80}\*\*", re.MULTILINE)
_BULLET = re.compile(r"\s*(?:[-*+•◦▪‣–]|\(?(\d{1,2})[.)])\s+")
_RULE = re.compile(r"\s*([-=~*_#])\1{2,}\s*")
_CITES = re.compile(f"[{RAISED}\\[【]|://")


def _is_wrapped(above: Block, last_line: str, number: str) -> bool:
    """Whether a line begins with a number only because a sentence was wrapped there."""
    mid_sentence = re.search(r"(?:,| [a-z]+)$", last_line) and len(last_line) > 40
    return bool(number and mid_sentence and above.kind == "paragraph" and number != "1")


def from_lines(lines: Sequence[str]) -> list[Block]:
    found = list(pieces([unmarked(line) for line in lines]))
    blocks: list[Block] = []
    for n, piece in enumerate(found):
        end = found[n + 1].line - 1 if n + 1 < len(found) else len(lines)
        text = "\n".join(line.strip() for line in lines[piece.line - 1 : end] if not _RULE.fullmatch(line)).strip()
        is_title = n == 0 and len(found) > 1 and "\n" not in text and len(text) < 200 and not ends_sentence(text)
        bullet = _BULLET.match(text)
        if bullet and blocks and _is_wrapped(blocks[-1], lines[piece.line - 2], bullet[1] or ""):
            blocks[-1].cells[0] += f"\n{text}"
        elif bullet:
            blocks.append(Block("item", [text[bullet.end() :]], number=bullet[1] or ""))
        elif (piece.kind == "heading" or is_title) and not _CITES.search(text):
            blocks.append(Block("heading", [text], 1 if n == 0 else 2))
        else:
            blocks.append(Block("paragraph", [text]))
    return blocks


def read(text: str) -> list[Block]:
    """What is pasted from a chat into a text file is often Markdown."""
    return markdown.read(text) if _MARKDOWN.search(text) else from_lines(text.split("\n"))
