"""Words, stems and sentences, in spaced and unspaced scripts."""

import re
import unicodedata
from functools import lru_cache

import sentencex
import tantivy

Span = tuple[int, int]

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_WORD = re.compile(r"\w+(?:[-.'’]\w+)*")
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
_ADDRESS = re.compile(
    r"(?:\b[a-z][a-z0-9+.-]{0,20}://|\b(?:mailto|javascript):(?=\S)|\bwww\.|\b10\.\d{4,9}/"
    r"|\b[a-z0-9-]{1,63}\.(?:[a-z0-9-]{1,63}\.){0,5}[a-z]{2,12}/(?=\w))[^\s<>\"”]*[^\s<>\"”.,;:!?)\]]",
    re.IGNORECASE,
)
_AMOUNT = re.compile(
    r"(?:\b(?:[Ii]n|by|about|around|roughly|nearly|up to|over|under|(?:more|less) than|at (?:least|most)) ){0,2}"
    r"(?<![\w.-])[$€£¥]?\d(?:[\w.,]*[\w%]|%)?"
    r"(?: (?:percent|times|million|billion))?,? ?"
)

STOPWORDS = frozenset(
    """a about above after again all also am an and any are as at be because been before being between both
    but by can could did do does doing during each either else for from further had has have having he her
    here him his how however i if in into is it its itself just let many may me might more most much must my
    no nor not of off on once only or other our out over own s same shall she should so some such t than that
    the their them then there these they this those through to too under until up upon us very was we were
    what when where whether which while who whom whose why will with would you your""".split()
)
# Frequent in German, French, Spanish, Portuguese, Italian, Dutch, Nordic and Indonesian text; rare in English.
_FOREIGN = frozenset(
    """der die das und ist nicht ein eine wie wer wann welche welcher welches wurde wurden von mit für den dem
    auf sind hat im zu viele le la les des est une du dans que qui quel quelle quels pour sont el los las del
    una por qué cuál cómo cuántos y en de não um uma os da são il di che è della sono het een van wat hoe och
    är og er ikke yang dan apa""".split()
)

ANALYZER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(tantivy.Filter.remove_long(60))
    .filter(tantivy.Filter.lowercase())
    .filter(tantivy.Filter.custom_stopword(sorted(STOPWORDS)))
    .filter(tantivy.Filter.ascii_fold())
    .filter(tantivy.Filter.stemmer("english"))
    .build()
)


def any_of(words: str) -> re.Pattern[str]:
    """Whole words, in any case."""
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


def clean(text: str) -> str:
    """One line of composed text, without the characters that break stores and terminals."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def plain(text: str) -> str:
    """Its words alone, in one case."""
    return " ".join(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))


def with_bigrams(text: str) -> str:
    """Spell runs of an unspaced script as overlapping pairs, which search like words."""

    def pairs(run: re.Match[str]) -> str:
        return f" {' '.join(run[0][i : i + 2] for i in range(max(1, len(run[0]) - 1)))} "

    return text if text.isascii() else _UNSPACED_RUN.sub(pairs, text)


@lru_cache(maxsize=20_000)
def stems(text: str) -> frozenset[str]:
    return frozenset(ANALYZER.analyze(with_bigrams(text)))


def without_digits(text: str) -> str:
    """Without its amounts. A name such as "S1" stays."""
    return _AMOUNT.sub("", text).lstrip()


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def keywords(text: str) -> list[str]:
    return [word for word in words(text) if word.lower() not in STOPWORDS]


def count_words(text: str) -> int:
    """Two characters of an unspaced script count as a word."""
    return len(words(_UNSPACED_RUN.sub(" ", text))) + sum(map(len, _UNSPACED_RUN.findall(text))) // 2


def overlap(first: str, second: str) -> float:
    """Shared stems as a share of all their stems."""
    a, b = stems(first), stems(second)
    return len(a & b) / len(a | b) if a or b else float(first == second)


def coverage(text: str, by: str) -> float:
    """The share of the stems of `text` that `by` has too."""
    wanted = stems(text)
    return len(wanted & stems(by)) / len(wanted) if wanted else 0.0


def is_english(text: str) -> bool:
    """Whether the English-only local models can be trusted with `text`."""
    letters = [c for c in text if c.isalpha()]
    if sum(not c.isascii() for c in letters) > 0.12 * len(letters):
        return False
    found = [word.lower() for word in words(text)]
    return sum(word in _FOREIGN for word in found) <= sum(word in STOPWORDS for word in found)


def addresses(text: str) -> list[str]:
    """URLs and DOIs, with or without a scheme."""
    return _ADDRESS.findall(text)


def without_addresses(text: str, replacement: str) -> str:
    return _ADDRESS.sub(replacement, text)


def sentences(text: str) -> list[Span]:
    spans: list[Span] = []
    for found in sentencex.get_sentence_boundaries("en", text):
        piece = text[found["start_index"] : found["end_index"]]
        if piece.strip():
            start = found["start_index"] + len(piece) - len(piece.lstrip())
            end = start + len(piece.strip())
            # The splitter also cuts at the dot of "typing.TypedDict".
            in_word = spans and spans[-1][1] == start and text[start - 1] in ".?!"
            spans.append((spans.pop()[0] if in_word else start, end))
    return spans
