"""Tell a page from the wall in front of it."""

import re

from nightdesk.domain.source import Snapshot
from nightdesk.domain.words import count_words, sentences

_LONGEST_WALL = 400  # words
_SIGNS = {
    "a bot check": (
        r"checking (?:if|your) (?:the site|browser|connection)|verify(?:ing)? (?:that )?you(?: are|'re) (?:a |not a )?"
        r"(?:human|robot)|are you a (?:human|robot)|just a moment|unusual traffic|(?:complete|solve) the "
        r"(?:captcha|security check)|enable javascript|javascript is (?:disabled|required)|^access denied\b(?! [a-z])"
        r"|attention required|ray id|review the security of your connection|you have been blocked"
    ),
    "a cookie wall": (
        r"\b(?:we|(?:this|our) (?:web)?site|our partners) uses? (?:\w+ ){0,2}cookies|accept (?:all )?cookies"
        r"|(?:accept|reject) all\b|value your privacy|cookie (?:settings|preferences|consent)|before you continue"
        r"|consent to (?:our|the use of) cookies|manage (?:your )?(?:preferences|consent)|alle akzeptieren"
        r"|wir verwenden cookies|nous utilisons des cookies|utilizamos cookies"
    ),
    "a login page or paywall": (
        r"(?:sign|log) ?in to (?:continue|read|view|see|access|your account)|please (?:sign|log) ?in"
        r"|forgot(?:ten)? (?:your )?password|subscribe (?:now )?to (?:continue|read|unlock)|subscribers only"
        r"|already a subscriber|create (?:a free|an) account to|must be (?:logged|signed) in|login required"
        r"|(?:sign up|register|subscribe) or (?:sign|log) ?in|(?:available|exclusive) (?:only )?to (?:\w+ )?(?:members"
        r"|subscribers)|members.only|passwort vergessen|melden sie sich an|mot de passe oublié|inicia sesión para"
    ),
}
_WALLS = {kind: re.compile(signs, re.IGNORECASE) for kind, signs in _SIGNS.items()}
_CONSENT = re.compile(r"cookie|consent|vendor|partner|personali[sz]ed|legitimate interest|privacy|advertis", re.I)


def wall(snapshot: Snapshot) -> str | None:
    """The kind of wall that a page is. An article with a banner, or about cookies, is none."""
    if (length := count_words(snapshot.text)) > _LONGEST_WALL:
        # Only a consent form runs this long, with its lists of purposes and vendors.
        asks = len(_WALLS["a cookie wall"].findall(f"{snapshot.title} {snapshot.text[:600]}")) >= 2
        return "a cookie wall" if asks and len(_CONSENT.findall(snapshot.text)) > length / 25 else None
    said = [snapshot.text[start:end] for start, end in sentences(snapshot.text)]
    for kind, signs in _WALLS.items():
        walling = [sentence for sentence in said if signs.search(sentence)]
        rest = sum(count_words(sentence) for sentence in said if sentence not in walling)
        if (walling or signs.search(snapshot.title)) and (rest < 60 or len(walling) >= max(2, len(said) / 3)):
            return kind
    return None


def is_shell(snapshot: Snapshot) -> bool:
    """Whether it is only the frame of a page that scripts fill in."""
    length = count_words(snapshot.text)
    return length < 5 or (length < 40 and bool(re.search(r"javascript|^loading\b", snapshot.text, re.IGNORECASE)))
