"""Words, stems and sentences, in spaced and unspaced scripts."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import sentencex
import tantivy

from nightdesk.domain.languages import ENGLISH, MARKS, language_of
from nightdesk.domain.patterns import pattern
from nightdesk.domain.vocabulary import FUNCTION_WORDS

Span = tuple[int, int]

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_UNSPACED_RUN = pattern(f"[{UNSPACED}]+")
_LETTERS = pattern(rf"\w[\w{MARKS}]*")
_WORD = pattern(rf"{_LETTERS.pattern}(?:[-.'’]{_LETTERS.pattern})*")
# The dot of an ordinal ("im 19. Jahrhundert", "II. Mehmet") or of an initial.
_ORDINAL = pattern(r"(?:^|[\s(])(?:\d{1,2}|[IVX]{1,4}|[^\W\d])\.$")
_THAI_PAUSE = pattern("(?<=[\u0e01-\u0e45\u0e47-\u0e4e]) (?=[\u0e01-\u0e44])")
_THAI_SENTENCE = 80  # characters
_INVISIBLE = pattern(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
_ADDRESS = pattern(
    rf"(?:\b|(?<=[{UNSPACED}]))"
    r"(?:[a-z][a-z0-9+.-]{0,20}://|(?:mailto|javascript):(?=\S)|www\.|10\.\d{4,9}/"
    r"|[a-z0-9-]{1,63}\.(?:[a-z0-9-]{1,63}\.){0,5}[a-z]{2,12}/(?=\w))[^\s<>\"”。、，]*[^\s<>\"”。、，.,;:!?)\]]",
    re.IGNORECASE,
)
_AMOUNT = pattern(
    r"(?:\b(?:[Ii]n|by|about|around|roughly|nearly|up to|over|under|(?:more|less) than|at (?:least|most)) ){0,2}"
    r"(?<![\w.-])[$€£¥]?\d(?:[\w.,]*[\w%]|%)?"
    r"(?: (?:percent|times|million|billion))?,? ?"
)

STOPWORDS = FUNCTION_WORDS[ENGLISH]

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
    return pattern(rf"\b(?:{words})\b", re.IGNORECASE)


def clean(text: str) -> str:
    """One line of composed text, without the characters that break stores and terminals."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def plain(text: str) -> str:
    """Its words alone, in one case."""
    return " ".join(_LETTERS.findall(unicodedata.normalize("NFKC", text).casefold()))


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
    grammar = FUNCTION_WORDS.get(language_of(text), STOPWORDS)
    return [word for word in words(text) if word.lower() not in STOPWORDS and word.lower() not in grammar]


def count_words(text: str) -> int:
    """Two characters of Chinese or Japanese count as a word, and five of an unspaced alphabet such as Thai."""
    unspaced = sum(len(run) / (2 if run[0] >= "\u3040" else 5) for run in _UNSPACED_RUN.findall(text))
    return len(words(_UNSPACED_RUN.sub(" ", text))) + int(unspaced)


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
    return language_of(text) == ENGLISH


def addresses(text: str) -> list[str]:
    """URLs and DOIs, with or without a scheme."""
    return _ADDRESS.findall(text)


def without_addresses(text: str, replacement: str) -> str:
    return _ADDRESS.sub(replacement, text)


def _at_pauses(text: str, start: int, end: int) -> Iterator[Span]:
    """Thai ends a sentence with a space, and a phrase too. A long stretch is more likely to be a sentence."""
    for pause in _THAI_PAUSE.finditer(text, start, end):
        if min(pause.start() - start, end - pause.end()) >= _THAI_SENTENCE:
            yield start, pause.start()
            start = pause.end()
    yield start, end


def sentences(text: str) -> list[Span]:
    spans: list[Span] = []
    language = language_of(text)
    for found in sentencex.get_sentence_boundaries(language, text):
        piece = text[found["start_index"] : found["end_index"]]
        if piece.strip():
            start = found["start_index"] + len(piece) - len(piece.lstrip())
            end = start + len(piece.strip())
            # The splitter also cuts at the dot of "typing.TypedDict".
            in_word = spans and spans[-1][1] == start and text[start - 1] in ".?!"
            runs_on = spans and language != ENGLISH and _runs_on(text[slice(*spans[-1])], text[start], language)
            spans.append((spans.pop()[0] if in_word or runs_on else start, end))
    return [part for span in spans for part in _at_pauses(text, *span)] if language == "th" else spans


def _runs_on(before: str, first: str, language: str) -> bool:
    """Whether the dot that ends `before` belongs to an abbreviation or an ordinal."""
    dotted_ordinals = language in ("de", "tr", "da", "fi", "pl", "cs", "hu")
    return before.endswith(".") and (first.islower() or (dotted_ordinals and bool(_ORDINAL.search(before))))
