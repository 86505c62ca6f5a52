"""Tell sentences that a source could bear out from labels, questions and talk about the work itself."""

import re

from nightdesk.documents.lines import ends_sentence
from nightdesk.domain.words import count_words, keywords, without_addresses

_CHATTER = re.compile(
    r"(?:[^,\"“]{1,70}, |(?:now|next|first|finally|then|okay) )?"
    r"(?:let(?: me| us|['’]s)|I(?:['’]ll| will| need| should| am going to|['’]m going to| now| can now| hope)"
    r"|I(?:['’]ve| have)(?: now| gathered| compiled| enough| researched)|we(?:['’]ll| will) now"
    r"|(?:this|the following) (?:\w+ ){0,2}?(?:report|analysis|section|comparison|table|overview|document)"
    r" (?:will|aims|(?:examin|analy[sz]|explor|compar|provid|summari[sz]|outlin|describ|synthesi[sz])es"
    r"|presents|covers)"
    r"|below,? (?:we|is|are)|here(?: is| are|['’]s) (?:a|an|the|my)|feel free|if you(?:['’]d| would) like)\b"
    r"|(?:[^，“\"：]{1,30}，)?(?:现在|接下来|下面|首先|最后)?"
    r"(?:让我|我将|我会|我需要|我来|我已经?[收搜]集|再搜索|本(?:报告|文|节)(?:将|旨在))"
    r"|.{0,60}(?:調べ|検索し)(?:てみ)?ます",
    re.IGNORECASE,
)
_POINTER = re.compile(r"(?:see|read more|learn more|click|for (?:more|further|details))\b|详见|参见", re.IGNORECASE)
_NOTHING = re.compile(r"n/?a|tb[dc]|unknown|not (?:available|applicable|stated|found)|未知|不详", re.IGNORECASE)
_FIGURE = re.compile(r"(?<![A-Za-z\d.-])\d")
_NUMBERING = re.compile(r"(?:(?:Table|Figure|Fig\.|Step|Part) )?\(?\d{1,2}(?:\.\d{1,2})*[.):、] ?(?!\d)")
_QUESTION = re.compile(r"[?？]$")


def is_label(text: str, *, longest: int) -> bool:
    """A name for what follows, of at most `longest` words unless it is in title case."""
    if text.endswith((":", "：")):
        return True
    text = text[found.end() :] if (found := _NUMBERING.match(text)) else text
    if ends_sentence(text) or re.search(r"[:：] ?\S", text):
        return False
    named = [word for word in keywords(text) if not word.isdecimal()]
    in_title_case = len(named) > 1 and all(word[0].isupper() for word in named)
    return in_title_case or (count_words(text) <= longest and not _FIGURE.search(text))


def is_claim(text: str, *, cited: bool, in_item: bool) -> bool:
    length = count_words(without_addresses(text, ""))
    if _QUESTION.search(text) or (_POINTER.match(text) and not (cited and _FIGURE.search(text))):
        return False
    if cited:
        return length > 1
    if _CHATTER.match(text) or is_label(text, longest=3 if in_item else 7):
        return False
    return length > 2 or (length == 2 and bool(_FIGURE.search(text) or ": " in text) and not _NUMBERING.match(text))


def is_value(text: str) -> bool:
    """A table's cell needs no more than a word, since its row and column say the rest."""
    return bool(re.search(r"[^\W_]|[✓✔✗✘✅❌]", text)) and not (_NOTHING.fullmatch(text) or _QUESTION.search(text))
