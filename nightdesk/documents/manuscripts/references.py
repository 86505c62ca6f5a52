"""Find the entries of a draft's lists of references and notes, and look them up."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nightdesk.documents.manuscripts.addresses import citations_in
from nightdesk.documents.manuscripts.blocks import LINK, RAISED, Block, one_line, unmarked
from nightdesk.domain.manuscript import Citation

NOTE_SIGN = re.compile(rf"[\[(【]?\^?(?:[\d{RAISED}]{{1,3}}|[a-z*†‡]|[ivx]{{2,4}}|note \d+)[\])】]?")
_TITLE = re.compile(
    r"(?:[\dIVX一二三四五六七八九十]{1,4}[.、)]? ?)?(?:(?:key|main|selected|cited|list of|notes and) )?"
    r"(?:references?|sources?|citations?|bibliography|(?:works|literature) cited|(?:foot|end)notes|(?P<notes>notes)"
    r"|further reading|external links|quellen|literatur(?:verzeichnis)?|références|bibliographie|referencias|fuentes"
    r"|(?:主要|关键)?(?:参考|參考|引用)(?:文献|文獻|资料|資料|来源|链接)?|(?:资料|信息)?来源|引用的著作|出典|脚注)"
    r"(?: (?:list|cited|used|consulted|(?:and|&) (?:notes|sources|references|further reading)))? ?[:：]?",
    re.IGNORECASE,
)
_BRACKETED = re.compile(
    r"[\[【［](\^[^\]\s]{1,60}(?=\]:)|\d{1,3}|[^\]]{1,60}(?=\]: .*://))[\]】］][:：.]? ?"
    r"(?![\s,.;]|[\[【]\d{1,3}[\]】]|$)"
)
_NUMBERED = re.compile(rf"\(?(\d{{1,3}})(?:[.)]\s|[、．]|\s(?=http))|([{RAISED}]{{1,3}})")
_MARK = re.compile(rf"\S ?(?:[\[【]\d{{1,3}}[\]】,–-]|[{RAISED}]|\[\^)")
_YEAR = re.compile(r"\b(?:1[6-9]|20)\d\d[a-z]?\b")
_AUTHOR = re.compile(r"[^\W\da-z][^\s\d,.]{0,30}(?: [A-Z][^\s,.]{0,30}){0,4} ?[,.(，]")
_DIGITS = str.maketrans(RAISED, "0123456789")


def _label(line: str, *, listed: bool) -> str:
    """The name that a line gives itself as an entry. A bare number is one only inside a list of references."""
    found = _BRACKETED.match(one_line(line)) or (_NUMBERED.match(one_line(line)) if listed else None)
    return found[found.lastindex or 0].translate(_DIGITS) if found else ""


def _split(blocks: Sequence[Block]) -> Iterator[Block]:
    """A list's title and its entries can be the lines of one paragraph."""
    listed = False
    for block in blocks:
        if block.kind == "row" and _label(block.text, listed=False):
            block = Block("paragraph", [block.text])
        if block.kind not in ("paragraph", "item"):
            listed = bool(_TITLE.fullmatch(one_line(block.text)))
            yield block
            continue
        groups: list[list[str]] = [[]]
        in_entries = after_title = False
        for line in block.text.strip().split("\n"):
            is_title = bool(_TITLE.fullmatch(one_line(line))) and not one_line(line).islower()
            # Wrapping can also bring a mark to the start of a line.
            label = _label(line, listed=listed)
            is_entry = bool(label and (listed or in_entries or not groups[-1] or citations_in(line)))
            if groups[-1] and (is_title or is_entry or after_title):
                groups.append([])
            groups[-1].append(line)
            listed, in_entries, after_title = listed or is_title, in_entries or is_entry, is_title
        texts = ["\n".join(lines) for lines in groups]
        yield replace(block, cells=texts[:1])
        yield from (Block("paragraph", [text]) for text in texts[1:] if text.strip())


def _untitled_list(blocks: Sequence[Block]) -> range:
    """Without a title, the last numbered list is the references if it has addresses and marks stand before it."""
    end = max((n + 1 for n, block in enumerate(blocks) if block.number.isdecimal()), default=0)
    start = end
    while start and blocks[start - 1].number:
        start -= 1
    addressed = sum(bool(citations_in(block.text)) for block in blocks[start:end])
    marked = any(_MARK.search(unmarked(block.text)) for block in blocks[:start] if block.kind != "code")
    titled = any(_TITLE.fullmatch(one_line(block.text)) or _label(block.text, listed=False) for block in blocks)
    return range(start, end) if marked and not titled and 2 * addressed > end - start else range(0)


def _is_listed(block: Block, title: re.Match[str]) -> bool:
    """A section named "Sources" or "Notes" can hold prose too."""
    text = one_line(block.text)
    if title["notes"]:
        return bool(block.number and citations_in(block.text))
    if block.number or block.kind == "item" or _label(block.text, listed=True):
        return bool(block.number and citations_in(block.text)) or not _MARK.search(text)
    like_entry = citations_in(block.text) or (_YEAR.search(text) and _AUTHOR.match(text))
    return bool(like_entry and not _MARK.search(text) and not re.match(r"\S+(?: [a-z]+\b,?){4}", text))


def with_entries(blocks: Sequence[Block]) -> list[Block]:
    """The blocks, with each entry as one of kind `reference` whose `number` is its name."""
    blocks = list(_split(blocks))
    untitled = _untitled_list(blocks)
    found: list[Block] = []
    title, rank = None, 0
    pointed_at: set[str] = set()
    for n, block in enumerate(blocks):
        is_title = _TITLE.fullmatch(one_line(block.text))
        last = found[-1] if found and found[-1].kind == "reference" and found[-1].number else None
        if is_title and block.kind in ("heading", "paragraph"):
            title, rank = is_title, block.level if block.kind == "heading" else 9
        elif block.kind == "heading":
            title = title if block.level > rank else None
        elif block.kind in ("paragraph", "item"):
            label = _label(block.text, listed=bool(title))
            if last and not label and not block.number and _continues(last, block):
                last.cells = [f"{last.text}\n{block.text}"]
                continue
            if label or n in untitled or block.anchors & pointed_at or (title and _is_listed(block, title)):
                shown = "" if label or not block.number else f"{block.number}. "
                block = replace(block, kind="reference", cells=[shown + block.text], number=label or block.number)
            elif rank == 9 and one_line(block.text).endswith((".", "。", "]")):
                title = None  # the prose goes on after a list that had only a label
        elif block.kind == "reference":
            block = replace(block, cells=[f"[{block.number.lstrip('^')}] {block.text}"])
        if block.kind != "reference":
            links = re.finditer(LINK, block.text)
            pointed_at |= {a["url"][1:] for a in links if a["url"][:1] == "#" and NOTE_SIGN.fullmatch(a["shown"])}
        found.append(block)
    return found


def _continues(entry: Block, block: Block) -> bool:
    """An entry's address often stands on a line of its own."""
    addresses = citations_in(block.text)
    return bool(addresses) and not citations_in(entry.text) and len(one_line(block.text).split()) <= 12


def cite(entry: Block, label: str) -> list[Citation]:
    """A note can name several sources. The further addresses of a list's entry are copies of its first."""
    found = citations_in(entry.text)[: None if entry.number.startswith("^") else 1] or [Citation(label="")]
    return [cited.model_copy(update={"label": label, "entry": one_line(entry.text)}) for cited in found]


class References:
    def __init__(self, blocks: Sequence[Block]) -> None:
        entries = [(n, block) for n, block in enumerate(blocks) if block.kind == "reference"]
        self._by_anchor = {anchor: block for _, block in entries for anchor in block.anchors}
        self._by_name: defaultdict[str, list[tuple[int, Block]]] = defaultdict(list)
        self._by_year: defaultdict[str, list[tuple[str, Block]]] = defaultdict(list)
        for n, block in entries:
            self._by_name[block.number].append((n, block))
            text = one_line(block.text)
            for year in set(_YEAR.findall(re.sub(r"\S*/\S*|arXiv:\S*", "", text[:1000]))):
                self._by_year[year].append((text, block))
        self._has_notes = any(name.startswith("^") for name in self._by_name)
        texts = (unmarked(block.text) for block in blocks if block.kind not in ("reference", "code"))
        self.are_marked = any(re.search(r"[\[【]\^?\d", text) for text in texts)

    def at(self, anchor: str) -> Block | None:
        return self._by_anchor.get(anchor)

    def named(self, name: str, position: int) -> Block | None:
        """Where each section has its own list, the next one after `position` counts."""
        other = name.lstrip("^") if not self._has_notes else name if name.startswith("^") else f"^{name}"
        entries = self._by_name.get(name) or self._by_name.get(other)
        return next((block for n, block in entries if n > position), entries[-1][1]) if entries else None

    def written_by(self, authors: str, year: str) -> Block | None:
        """The entry of that year that begins with the first author and names the others, if there is only one."""
        first, *others = re.split(r",? (?:and|&) |, ", re.sub(r",? et al\.?|['’]s$", "", authors))
        begins = re.compile(rf"[^,(]{{0,30}}\b{re.escape(first)}\b", re.IGNORECASE)
        entries = self._by_year.get(year, ())
        found = [block for text, block in entries if begins.match(text) and all(name in text for name in others)]
        return found[0] if len(found) == 1 else None
