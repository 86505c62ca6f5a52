"""Which language a text is in, told from its script and its function words."""

import unicodedata
from collections import Counter, defaultdict
from functools import lru_cache

from nightdesk.domain.patterns import pattern
from nightdesk.domain.vocabulary import ALSO_ENGLISH, FUNCTION_WORDS

ENGLISH, UNKNOWN = "en", "und"
# Vowel signs, tones and accents, which `\w` leaves out.
MARKS = "".join(c for c in map(chr, range(0x300, 0x1E00)) if unicodedata.category(c) in ("Mn", "Mc"))

# A script stands for its commonest language.
_SCRIPTS = {
    "el": "\u0370-\u03ff\u1f00-\u1fff",
    "ru": "\u0400-\u052f",
    "he": "\u0590-\u05ff",
    "ar": "\u0600-\u06ff\u0750-\u077f\ufb50-\ufdff\ufe70-\ufefc",
    "hi": "\u0900-\u097f",
    "th": "\u0e00-\u0e7f",
    "ja": "\u3040-\u30ff",
    "zh": "\u3400-\u9fff\uf900-\ufaff",
    "ko": "\uac00-\ud7af",
    UNKNOWN: "\u0530-\u058f\u0980-\u0dff\u0e80-\u10ff\u1200-\u139f\u1780-\u17ff",
}
_RUN = pattern("|".join(f"(?P<{name}>[{letters}]+)" for name, letters in _SCRIPTS.items()))
# Not the parts of an address or an identifier.
_LATIN_WORD = pattern(r"(?<![.@/_A-Za-zÀ-ɏḀ-ỿ])[A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ]++(?![@/_(]|\.\w)")
_OWN_LETTERS = {"vi": pattern("[ơưẠ-ỹ]"), "tr": pattern("[ığ]"), "ro": pattern("[șț]")}
_LETTERS_IN_A_WORD = {"ja": 2, "zh": 2, "th": 5}
_LONGEST_TERM = 10  # words
_SPEAKERS: dict[str, list[str]] = defaultdict(list)
for _language, _listed in FUNCTION_WORDS.items():
    for _word in _listed - ALSO_ENGLISH:
        _SPEAKERS[_word].append(_language)


def _by_script(text: str) -> Counter[str]:
    """Words in each script but the Latin. A lone Greek letter is a symbol."""
    found = Counter[str]()
    for run in _RUN.finditer(text):
        name = run.lastgroup or UNKNOWN
        size = _LETTERS_IN_A_WORD.get(name)
        found[name] += -(-len(run[0]) // size) if size else len(run[0]) > 1
    if found["ja"]:
        found["ja"] += found.pop("zh", 0)
    return +found


def _by_function_words(said: list[str]) -> Counter[str]:
    """Names don't vote, as "Los Angeles" and "Müller" are at home in any language. Nor do single letters."""
    votes: list[str] = []
    for n, word in enumerate(said):
        lower = word.lower()
        if word == lower or (n == 0 and word.istitle()):
            if len(word) > 1 or not word.isascii():
                votes += _SPEAKERS.get(lower, ())
            if not word.isascii() and word == lower:
                votes.append(next((name for name, own in _OWN_LETTERS.items() if own.search(word)), UNKNOWN))
        elif lower in FUNCTION_WORDS[ENGLISH] and len(word) > 2:  # a title, or a later sentence
            votes += _SPEAKERS[lower]
    return Counter(votes)


def _sounds_foreign(said: list[str]) -> bool:
    """For a language with no list here and no accents: few English words end in these vowels."""
    common = [word for word in said if word.islower() and len(word) > 1]
    return len(common) >= 4 and sum(word[-1] in "aiou" for word in common) > len(common) / 2


@lru_cache(maxsize=20_000)
def language_of(text: str) -> str:
    """An ISO 639 code, or UNKNOWN. Text that shows no sign of any other language counts as English."""
    said = _LATIN_WORD.findall(text)
    votes = _by_function_words(said)
    english, accented = votes.pop(ENGLISH, 0), votes.pop(UNKNOWN, 0)
    if not text.isascii() and (scripts := _by_script(text)):
        name, count = scripts.most_common(1)[0]
        # Terms in Latin letters are common in other scripts, but English grammar around them is not.
        if count > 2 * max([english, *votes.values()]) and (count > len(said) / 8 or name == "ja"):
            return name
    name, count = votes.most_common(1)[0] if votes else (UNKNOWN, 0)
    if count + accented > english:
        return name if count > english or count > accented else UNKNOWN
    if count and count == english:
        return _by_weak_words(said, name)
    if english:
        return ENGLISH
    return UNKNOWN if _sounds_foreign(said) else _by_weak_words(said, "")


def _by_weak_words(said: list[str], rival: str) -> str:
    """Where the clear signs are level, as in "Was war die Ursache?", it takes two of those that English shares."""
    weak = {word.lower() for n, word in enumerate(said) if word.islower() or (n == 0 and word.istitle())} & ALSO_ENGLISH
    name = max(FUNCTION_WORDS, key=lambda name: (len(weak & FUNCTION_WORDS[name]), name == rival))
    return name if len(weak & FUNCTION_WORDS[name]) >= 2 else ENGLISH


def strays(text: str, question: str, *, may_be_a_term: bool = False) -> bool:
    """Whether `text` is plainly not in the language of `question`. Doubt counts in its favour.

    Never for a question that counts as English, which a few words of any language may do.
    """
    wanted, found = language_of(question), language_of(text)
    if wanted in (ENGLISH, found):
        return False
    if found == "zh" and wanted == "ja":  # a Japanese heading may have no kana
        return _by_script(text)["zh"] > _LONGEST_TERM
    said, scripts = _LATIN_WORD.findall(text), _by_script(text)
    if wanted in scripts or (wanted == "zh" and "ja" in scripts):
        return found == ENGLISH and _by_function_words(said)[ENGLISH] > scripts.total()
    if found != ENGLISH:  # languages in Latin letters share too many words to be told from each other
        return bool(scripts) or (wanted in _SCRIPTS and wanted != UNKNOWN)
    votes = _by_function_words(said)
    if votes[ENGLISH] > votes[wanted] + (wanted == UNKNOWN):
        return True
    # These can't write a phrase in plain ASCII, whereas "Kosten senken" shows no sign of being German.
    shows = wanted == "vi" or bool(_by_script(question))
    return shows and not may_be_a_term and text.isascii() and len(said) > 1 and any(map(str.islower, said))
