"""What text in any language is matched by, where English stems won't do.

Words are matched by their runs of four letters, which survive endings and compounds without a grammar. Where words
are not marked off, as in Chinese, Thai and Vietnamese, each character or syllable is matched with its neighbours.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import tantivy

from nightdesk.domain.languages import MARKS, language_of
from nightdesk.domain.patterns import pattern
from nightdesk.domain.vocabulary import FUNCTION_WORDS
from nightdesk.domain.words import UNSPACED

_GRAM = 4
_UNSPACED_GRAM = 3  # many Thai words are no longer
_LONGEST_WORD = 60
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_TOKEN = pattern(rf"([{_IDEOGRAPHS}]+)|((?:(?![{_IDEOGRAPHS}])[{UNSPACED}])+)|(?:(?![{UNSPACED}_])[\w{MARKS}])+")
_OPTIONAL_MARKS = pattern("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670\u093c]")
_HINDI_ENDING = pattern("(?<=..)[\u0901\u0902\u093e-\u094c]+$")
_HIRAGANA = pattern("[\u3041-\u309f]+")
_SYLLABLE = pattern("(?:ngh?|[cgknpt]h|tr|[^aeiouyfjwz\\d])?[aeiouy]{1,4}(?:ng|[cn]h|[cmnpt])?")  # Vietnamese
_GRAMMAR = {name: pattern("|".join(sorted(FUNCTION_WORDS[name], key=len, reverse=True))) for name in ("zh", "th")}
# Only where the script tells the language: a question and a passage must never be stemmed by different rules.
_STEMMERS = {
    code: tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(tantivy.Filter.stemmer(name)).build()
    for code, name in {"ru": "russian", "el": "greek", "ar": "arabic"}.items()
}


class Word(NamedTuple):
    """Of a question. A text has it as far as it has its grams."""

    whole: str
    grams: tuple[str, ...]


class Sign(NamedTuple):
    """A character or syllable of a question. A text has it as far as it has the runs that it is part of."""

    alone: str  # empty for a letter, which means nothing alone
    runs: tuple[str, ...]


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text.replace("İ", "i")).lower()


def _unaccented(word: str) -> str:
    return _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word.casefold().replace("ı", "i")))


def _runs(signs: Sequence[str], size: int, gap: str = "") -> list[str]:
    return [gap.join(signs[n : n + size]) for n in range(max(1, len(signs) - size + 1))]


@lru_cache(maxsize=100_000)
def _word(word: str) -> Word:
    if any(map(str.isdigit, word)) or len(word) > _LONGEST_WORD:
        whole = "".join(str(unicodedata.digit(c, c)) for c in word[:_LONGEST_WORD])
        return Word(whole, (whole,))
    stemmer = _STEMMERS.get(language_of(word))
    stem = next(iter(stemmer.analyze(word)), word) if stemmer else word
    folded = _HINDI_ENDING.sub("", _unaccented(stem))
    # Without the end of a longer word, which is where most languages inflect.
    return Word(word, tuple(f"~{run}" for run in _runs(f"_{folded}{'_' * (len(folded) < 3)}", _GRAM)))


def terms(text: str) -> list[str]:
    """With repeats, as an index counts them."""
    found: list[str] = []
    spaced = []
    for token in _TOKEN.finditer(_normal(text)):
        if token[1]:
            found += [*token[1], *(_runs(token[1], 2) if len(token[1]) > 1 else ())]
        elif token[2]:
            found += _runs(token[2], _UNSPACED_GRAM)
        else:
            word = _word(token[0])
            spaced.append(word.whole)
            found += dict.fromkeys([word.whole, *word.grams])
    return found + (_runs(spaced, 2, "+") if len(spaced) > 1 and language_of(text) == "vi" else [])


@lru_cache(maxsize=512)
def distinct_terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def _signs(signs: Sequence[str], size: int, gap: str = "") -> Iterator[Sign]:
    runs = _runs(signs, size, gap)
    for n, sign in enumerate(signs):
        yield Sign(sign if size < _UNSPACED_GRAM else "", tuple(runs[max(0, n - size + 1) : n + 1]))


def _without_grammar(text: str, language: str) -> str:
    if language == "ja":  # hiragana spell its grammar, unless they spell everything
        rest = _HIRAGANA.sub(" ", text).replace("何", " ")
        return rest if _TOKEN.search(rest) else text
    return _GRAMMAR[language].sub(" ", text) if language in _GRAMMAR else text


@lru_cache(maxsize=1024)
def sought(question: str) -> tuple[Word | Sign, ...]:
    """The parts of a question that name its subject."""
    language = language_of(question)
    grammar = FUNCTION_WORDS.get(language, frozenset())
    found: list[Word | Sign] = []
    phrases: list[list[str]] = [[]]
    for token in _TOKEN.finditer(_without_grammar(_normal(question), language)):
        if token[1]:
            found += _signs(token[1], 2)
        elif token[2]:
            found += _signs(token[2], _UNSPACED_GRAM) if len(token[2]) >= _UNSPACED_GRAM else ()
        elif token[0] in grammar:
            phrases.append([])
        elif language == "vi" and _SYLLABLE.fullmatch(_unaccented(token[0])):
            phrases[-1].append(token[0])
        elif len(token[0]) > 1 or token[0].isdigit() or language == "ko":
            found.append(_word(token[0]))
            phrases.append([])
    found += [sign for phrase in phrases for sign in _signs(phrase, 2, "+")]
    return tuple(dict.fromkeys(found))
