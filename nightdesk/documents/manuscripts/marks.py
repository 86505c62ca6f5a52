"""Take the citations out of a block's text, and remember where each stood."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nightdesk.documents.manuscripts.addresses import ADDRESS, citation
from nightdesk.documents.manuscripts.blocks import CODE, LINK, RAISED, one_line, unmarked
from nightdesk.documents.manuscripts.references import NOTE_SIGN, References, cite
from nightdesk.domain.manuscript import Citation
from nightdesk.domain.words import STOPWORDS, UNSPACED

_SLOT = "\ufdd4"  # stands for a mark until its surroundings have shown whether it is part of the prose
_YEAR = r"(?:1[6-9]|20)\d\d[a-z]?"
_NAME = r"[A-ZÀ-Þ][\w'’-]{1,30}"
_MARK = re.compile(
    rf"{LINK}|{CODE}|{ADDRESS}|\[(?P<note>\^[^\]\s]{{1,60}})\]"
    r"|[\[【［](?:(?:cite|citation|web|ref)[:.]? ?)?(?P<numbers>\d{1,3}(?: ?[,，、;–—-] ?\d{1,3}){0,40})"
    r"(?:(?::\d+)?†[^\]】]{0,80}|, pp?\. ?[\d–-]{1,12})?[\]】］]"
    rf"|(?P<raised>[{RAISED}]+(?:(?:, ?|[⁻–˒])[{RAISED}]+){{0,40}})"
    r"|(?:(?<=[a-z)”%]\.|.。)|(?<= \d{4}\.))(?P<glued>\d{1,3})(?=$| [A-Z]|\n)"
    rf"|\b(?P<authors>{_NAME}(?: (?:and|&) {_NAME}| et al\.?)?) \((?P<year>{_YEAR})\)"
)
_IN_PARENTHESES = rf"[(\[](?P<works>[^()\[\]\ufdd0-\ufdd3]{{2,300}}? {_YEAR}(?:[,:] ?[p.\d –-]{{1,16}})?)[)\]]"
_ANY = re.compile(f"{_MARK.pattern}|{_IN_PARENTHESES}")
_WORK = re.compile(rf" ?(?:(?:see also|see|e\.g\.|cf\.),? )?(.+?),? ({_YEAR})\b")
_GROUP = re.compile(
    r"(?P<open>[(（\[【] ?)?"
    r"(?P<cue>(?:\b(?:sources?|references?|citations?|see also|see|via|cf\.|e\.g\.,?)[:：]?"
    r"|(?:资料)?来源[:：]|出典[:：]) ?)?"
    rf"(?P<slots>{_SLOT}(?:(?:[ ,;，、；|–-]{{0,3}}|,? and ){_SLOT})*)(?(open)(?P<close> ?[)）\]】])?)",
    re.IGNORECASE,
)
# “A quotation” — Source (2024), the place in it
_ATTRIBUTION = re.compile(
    rf"(?<=[”\"]) [—–] {_SLOT}(?:(?: \(|, )[^{_SLOT}“\n]{{0,400}}?(?=; “|(?<!\d)\. [A-Z“]|\n|$))?;?"
)
_NAMES_A_SOURCE = re.compile(
    r"(?i)(?:source|ref|link|citation|pdf|来源|链接) ?\d*|[\w.-]{1,80}\.[a-z]{2,12}(?:/\S*| ?\+\d+)?"
)
_EXPONENT_BASE = re.compile(r"(?:(?<![\d,.])\d{1,3}|\d[.,]\d+|(?<![A-Za-z])(?:[A-Za-zα-ω]|[kcmμn]m|ft|mi)|⁻)$")
_SUBSCRIPTED = re.compile(r"(?:(?<![\w'’.-])[a-z]|[a-z]_\w+|\b(?:interval|range|array|shape) |[=∈] ?)$")
_ENDED = re.compile(r"[.!?。！？][\"”’)]* ?$")
_LOWERED = str.maketrans(f"{RAISED}⁻", "0123456789-")


class _Mark(NamedTuple):
    citations: Sequence[Citation]
    shown: str = ""  # its words, if they could be part of the prose
    is_address: bool = False  # those words only say where the source is


class Placed(NamedTuple):
    offset: int  # just past the words that it belongs to
    citations: Sequence[Citation]
    in_prose: bool


def _numbers(text: str) -> list[int]:
    """Empty where they cannot be the numbers of references."""
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?: ?[–—-] ?(\d+))?", text.translate(_LOWERED)):
        if max(len(first), len(last)) > 3 or not 0 < int(first) <= int(last or first) <= int(first) + 40:
            return []
        numbers += range(int(first), int(last or first) + 1)
    return numbers


def _is_prose(mark: _Mark, before: str, after: str) -> bool:
    """For a mark that no parentheses set apart."""
    if not mark.is_address:
        return bool(mark.shown)
    word = re.search(r"([A-Za-z]+) $", before)
    follows_on = bool(re.match(r" [a-z]", after))
    opens = not before.strip() or bool(_ENDED.search(before)) or (mark.shown.isdecimal() and before.endswith(" "))
    return bool(word and word[1].lower() in STOPWORDS) or (opens and follows_on)


def _stands_apart(group: re.Match[str], before: str, after: str) -> bool:
    """Whether links, whatever their words, are only there to cite."""
    if group["close"]:
        return True
    ends_line = bool(re.match(r"[ .。]*(?:\n|$)", after))
    if group["cue"] and group["cue"].rstrip().endswith((":", "：")):
        return not before.strip() or bool(_ENDED.search(before))
    next_word = re.match(r" ([A-Z][a-z]*)\b", after)
    new_sentence = next_word and (next_word[1].lower() in STOPWORDS or group[0].count(_SLOT) > 1)
    return bool(_ENDED.search(before) and (ends_line or new_sentence))


class Marks:
    """For the block at `position`."""

    def __init__(self, references: References, position: int) -> None:
        self._references = references
        self._position = position

    def _named(self, name: str) -> list[Citation]:
        label = f"[{name.lstrip('^')}]"
        entry = self._references.named(name, self._position)
        return cite(entry, label) if entry else [Citation(label=label)]

    def _numbered(self, found: re.Match[str]) -> _Mark | None:
        before = found.string[max(0, found.start() - 30) : found.start()]
        numbers = _numbers(found["numbers"] or found["raised"] or found["glued"])
        cited = [one for number in numbers for one in self._named(str(number))]
        listed = any(one.entry for one in cited)
        if found["numbers"]:
            is_mark = not _SUBSCRIPTED.search(before)
        elif found["raised"]:
            is_mark = not _EXPONENT_BASE.search(before) and (listed or before.endswith((".", ",", "。", "”")))
        else:  # a superscript that an export has flattened
            is_mark = listed and not self._references.are_marked
        return _Mark(cited) if cited and is_mark else None

    def _linked(self, found: re.Match[str]) -> _Mark | None:
        shown = one_line(found[0])
        is_sign = NOTE_SIGN.fullmatch(shown)
        if cited := citation(found):
            is_address = found["address"] or re.match(ADDRESS, shown) or _NAMES_A_SOURCE.fullmatch(shown) or is_sign
            could_be_prose = not is_sign or (shown.isascii() and shown.isalnum())
            return _Mark([cited], shown if could_be_prose else "", bool(is_address))
        if not found["url"].startswith("#"):
            return None
        if entry := self._references.at(found["url"][1:]):
            return _Mark(cite(entry, shown), "" if is_sign else shown)
        is_note = is_sign and (shown[0] in "[【" or re.search("fn|note|ref|cite", found["url"]))
        return _Mark([one for n in _numbers(shown) for one in self._named(str(n))]) if is_note else None

    def _authored(self, found: re.Match[str]) -> _Mark | None:
        works = [f"{found['authors']}, {found['year']}"] if found["authors"] else found["works"].split(";")
        cited: list[Citation] = []
        matched = 0
        for work in works:
            if (named := _WORK.match(work)) and (entry := self._references.written_by(named[1], named[2])):
                cited += cite(entry, work.strip())
                matched += 1
        return _Mark(cited, found[0] if found["authors"] or matched < len(works) else "") if cited else None

    def _mark(self, found: re.Match[str]) -> _Mark | None:
        if found["url"] or found["address"]:
            return self._linked(found)
        if found["note"]:
            cited = self._named(found["note"])
            # `[^a-z]` is a character class.
            return _Mark(cited) if cited[0].entry or re.fullmatch(r"\^\w+", found["note"]) else None
        if found["numbers"] or found["raised"] or found["glued"]:
            return self._numbered(found)
        return self._authored(found) if found["authors"] or found["works"] else None

    def take(self, text: str) -> tuple[str, list[Placed]]:
        """The prose, and the citations in it."""
        marks: list[_Mark] = []

        def slot(found: re.Match[str]) -> str:
            if mark := self._mark(found):
                marks.append(mark)
                return _SLOT
            # Parentheses that name no listed work can still hold an address.
            return _MARK.sub(slot, found[0]) if found.lastgroup == "works" else unmarked(found[0])

        slotted = _ATTRIBUTION.sub(f" ({_SLOT})", _ANY.sub(slot, text.replace(_SLOT, "")))
        return _placed(slotted, marks)


def _placed(text: str, marks: Sequence[_Mark]) -> tuple[str, list[Placed]]:
    prose, done = "", 0
    placed: list[Placed] = []
    for group in _GROUP.finditer(text):
        prose += unmarked(text[done : group.start()])
        done = group.end()
        own = marks[len(placed) : len(placed) + group[0].count(_SLOT)]
        after = text[done : done + 30]
        apart = _stands_apart(group, prose[-30:], after)
        prose += "" if apart else text[group.start() : group.start("slots")]
        kept = False
        for mark, gap in zip(own, group["slots"].split(_SLOT), strict=False):
            if in_prose := not apart and _is_prose(mark, (prose[-30:] + gap), after):
                prose += gap + mark.shown
            else:
                prose = prose.rstrip(" ")
            kept |= in_prose
            placed.append(Placed(len(prose), mark.citations, in_prose))
        if not kept and re.match(f"[^\\W{UNSPACED}]", after) and re.search(r"[!-~]$", prose[-1:]):
            prose += " "
        elif not kept and re.match(r" ?[.。]", after) and (not prose or _ENDED.search(prose[-4:])):
            done += 1 + after.startswith(" ")  # the sentence already has its full stop
    return prose + unmarked(text[done:]), placed
