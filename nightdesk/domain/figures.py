"""The parts of a sentence that may never be invented: figures, quotations, addresses and names."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

from nightdesk.domain.patterns import pattern
from nightdesk.domain.words import STOPWORDS, UNSPACED, addresses, plain, stems

_SMALL = "zero one two three four five six seven eight nine ten".split()
_TEENS = "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_SPELLED = {word: n for n, word in enumerate(_SMALL + _TEENS)} | {w: 20 + 10 * n for n, w in enumerate(_TENS)}
_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SHORT_SCALES = {"k": 3, "K": 3, "m": 6, "M": 6, "mn": 6, "B": 9, "bn": 9, "T": 12}
_MULTIPLES = {"twice": "2", "doubl": "2", "tripl": "3", "thrice": "3", "quadrupl": "4", "halv": "0.5"}

_SPELLED_NUMBER = pattern(
    rf"\b(?:({'|'.join(_TENS)})[- ]({'|'.join(_SMALL[1:10])})|({'|'.join(_SPELLED)}|a(?= (?:{'|'.join(_SCALES)}))))"
    r"(?=\b|fold\b)",
    re.IGNORECASE,
)
_MEASURE = pattern(
    rf"[- ]?(?:per ?cent|times\b|fold\b|{'|'.join(_SCALES)}|(?:second|minute|hour|dollar|euro|third|quarter|fifth)s?\b"
    r"|(?:in|out of) (?:\d|two|three|four|five|ten))",
    re.IGNORECASE,
)
# "Two options" and "of the three" count the writer's own points.
_OWN_POINTS = pattern(
    r" (?:\w+ )?(?:options|choices|alternatives|approaches|paths|routes|reasons|ways|things|points|steps|risks|caveats"
    r"|questions|factors|conditions|findings|sources|figures|differences|costs|benefits|trade-?offs|considerations)\b"
)
_POINTS_BACK = pattern(r"\b(?:the|these|those|all|other) $", re.IGNORECASE)
_FRACTIONS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
_FRACTION = pattern(
    r"(?<!first )(?<!second )(?<!other )\b(half)\b(?!-)"
    r"|\ba (third|quarter|fifth|tenth)(?= (?:of|more|less|as|\w+er than|slower|faster|cheaper)\b|[.,;]|$)",
    re.IGNORECASE,
)
_HOST = pattern(
    r"\b[\w-]{1,63}(?:\.[\w-]{1,63}){0,5}\.(?:com|org|net|edu|gov|int|info|io|ai|app|dev|co|xyz|uk|de|fr|cn|jp|ru|eu|us)\b",
    re.IGNORECASE,
)
_DIGITS = r"\d+(?:[.,]\d+)*"
_SUFFIX = (
    rf"(?P<scale>(?i:[- ]?(?:{'|'.join(_SCALES)}))\b|(?:{'|'.join(_SHORT_SCALES)})\b)?"
    r"(?P<unit> ?%|(?i: ?per ?cent\b| ?(?:x\b|×)| times\b|-?fold\b))?"
)
_FIGURE = pattern(
    rf"(?P<currency>[$€£¥] ?)?(?P<first>{_DIGITS})(?:%?(?: ?[-–—] ?| to | and )(?P<second>{_DIGITS}))?{_SUFFIX}"
)
_MULTIPLE = pattern(r"\b(twice|thrice|(?:doubl|tripl|quadrupl|halv)(?=e[sd]?\b(?!-)|ing\b))", re.IGNORECASE)
_VAGUE = pattern(rf"\b(?:dozens|{'|'.join(f'{scale}s' for scale in _SCALES)})\b", re.IGNORECASE)
_QUOTATION = pattern(
    r"\"([^\"]+)\"|[“„]([^“”]+)[”“]|«([^»]+)»|[「『]([^」』]+)[」』]|(?<!\w)['‘](\S.*?)['’](?!\w)|[\"“]([^\"”]+)$"
)
_LABEL = pattern(rf"\b[A-Z][A-Za-z]*[- ]?{_DIGITS}(?![\w%×]|[.,]\d| ?(?:%|per ?cent|times\b|{'|'.join(_SCALES)}))")
_NAME = pattern(r"\b[^\W\d_]\w*")
_SPEAKS = pattern(
    r"(?:['’]s\b| (?:says|said|reports|reported|found|finds|estimates|estimated|claims|announced|confirms"
    r"|confirmed|recommends|predicts|ranks|ranked|rated|praised|warns|warned|believes|considers|et al)\b"
    r"| [A-Z][a-z])"
)


class Figure(NamedTuple):
    value: str
    unit: str  # "%", "x", a currency sign, or nothing


def _in_digits(text: str, every: bool) -> str:
    def digits(found: re.Match[str]) -> str:
        value = sum(_SPELLED.get(word.lower(), 1) for word in found.groups() if word)
        own = _OWN_POINTS.match(text, found.end()) or (value < 5 and _POINTS_BACK.search(text[: found.start()][-8:]))
        counts = value > 10 or (value > 1 and not own) or _MEASURE.match(text, found.end())
        return str(value) if every or counts else found[0]

    return _SPELLED_NUMBER.sub(digits, text)


def _value(digits: str, scale: str) -> str:
    digits = "".join(str(unicodedata.digit(c)) if c.isdigit() else c for c in digits)
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits):
        digits = digits.replace(",", "")
    digits = digits.replace(",", ".")
    power = _SHORT_SCALES.get(scale) or _SCALES.get(scale.strip("- ").lower(), 0)
    if digits.count(".") > 1 or not power:
        # Trailing zeros stay: version 3.10 is not version 3.1.
        return re.sub(r"^0+(?=\d)|\.0+$", "", digits)
    return format(Decimal(digits).scaleb(power).normalize(), "f")


def figures(text: str, *, every: bool = False) -> set[Figure]:
    """With `every`, also the readings that evidence may lend: all spelled numbers, and a sum without its sign."""
    text = unicodedata.normalize("NFKC", text)
    found = {Figure(_MULTIPLES[word.lower()], "x") for word in _MULTIPLE.findall(text)}
    found |= {Figure(word.lower(), "") for word in _VAGUE.findall(text)}
    found |= {Figure(f"{1 / _FRACTIONS[(a or b).lower()]:.2g}", "x") for a, b in _FRACTION.findall(text)}
    for match in _FIGURE.finditer(_in_digits(text, every)):
        suffix = (match["unit"] or "").lower()
        unit = "%" if "%" in suffix or "cent" in suffix else "x" if suffix else (match["currency"] or "").strip()
        first, second, scale = match["first"], match["second"], match["scale"] or ""
        if second and re.fullmatch(r"(19|20)\d\d", first):  # "in 2024 to 15%" is not a range
            found |= {Figure(first, ""), Figure(_value(second, scale), unit)}
        else:
            found |= {Figure(_value(digits, scale), unit) for digits in (first, second) if digits}
    return found | {Figure(figure.value, "") for figure in found if figure.unit != "%"} if every else found


def has_measurement(text: str) -> bool:
    """Whether `text` gives an amount, as opposed to a label such as "RFC 9110" or a year."""
    return any(
        figure.unit or not re.fullmatch(r"(19|20)\d\d|\D+|\d\.\d+(\.\d+)?", figure.value)
        for figure in figures(_LABEL.sub("", text))
    )


def names(text: str, is_word: Callable[[str], bool] = lambda _: True) -> list[str]:
    """Capitalised words. One that opens a sentence counts only if it speaks, or is no ordinary word."""
    found = []
    for match in _NAME.finditer(text):
        word = match[0]
        opens = not text[: match.start()].rstrip(' "“(') or text[: match.start()].rstrip()[-1] in ".:!?"
        if word.lower() in STOPWORDS or word.islower() or not any(c.isupper() for c in word):
            continue
        ordinary = word[1:].islower() and (word.endswith(("ing", "ly", "ed")) or is_word(word.lower()))
        if not opens or not ordinary or _SPEAKS.match(text, match.end()):
            found.append(word)
    return found


def invention(text: str, evidence: str, labels: str = "") -> str | None:
    """Say what `text` holds that `evidence` does not.

    `labels` are titles, headings and the question: a sentence may name "RFC 9110" after them.
    """
    if found := addresses(text):
        return f"gives an address ({found[0]}); only code writes links"
    # Without a path it may be a name, such as Socket.IO.
    if host := next((h for h in _HOST.findall(text) if h.lower() not in f"{evidence} {labels}".lower()), None):
        return f"gives an address ({host}) that is not in its evidence"
    quotable = f" {plain(evidence)} \n {plain(labels)} "
    for match in _QUOTATION.finditer(text):
        quotation = next(filter(None, match.groups()))
        gap = "" if re.search(f"[{UNSPACED}]", quotation) else " "  # whole words: "safe" is not in "unsafe"
        if f"{gap}{plain(quotation)}{gap}" not in quotable:
            return f"quotes “{quotation}”, which is not in its evidence"
    unlabelled = _LABEL.sub(lambda label: "" if f" {plain(label[0])} " in quotable else label[0], text)
    if extra := figures(unlabelled) - figures(evidence, every=True):
        return f"gives a figure ({''.join(min(extra))}) that is not in its evidence"
    return None


def names_another_version(text: str, question: str) -> bool:
    """Whether the question is about "Python 4.0" and `text` only about "Python 3.0"."""
    said = {plain(label) for label in _LABEL.findall(text)}
    return any(
        any(label.split()[0] == asked.split()[0] for label in said)
        and not any(f"{s} ".startswith(f"{asked} ") for s in said)
        for asked in map(plain, _LABEL.findall(question))
    )


def new_name(text: str, known: frozenset[str], is_word: Callable[[str], bool]) -> str | None:
    """Say which name in `text` is not among the `known` stems."""
    name = next((name for name in names(text, is_word) if not stems(name) <= known), None)
    return name and f"names {name}, which its sources do not"
