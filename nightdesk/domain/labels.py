"""The fixed headings and labels of a report, which the writer may put into the question's language.

Tags and verdicts are not among them: no code could tell that "Speculative" had come back as "Verified".
"""

from collections.abc import Mapping

from nightdesk.domain.figures import invention
from nightdesk.domain.patterns import pattern
from nightdesk.domain.tiers import TIER_NAMES
from nightdesk.domain.words import clean

LABELS = (
    "Answer",
    "Findings",
    "Further evidence",
    "What has changed",
    "Disagreements",
    "One side",
    "The other",
    "Pre-registration",
    "For your profile",
    "Open questions",
    "Gaps in the evidence",
    "How it held up",
    "The most attacked claims",
    "Method",
    "Sources",
    *TIER_NAMES.values(),
    "Our analysis",
    "Our view",
    "Weakest point",
    "as above.",
    "all of this rests on one origin. A correction there, or an independent result, could overturn it.",
    "each of these claims rests on one origin. An independent source that found otherwise could overturn it.",
    "its sources could share one that none of them names. Only a stronger source would overturn it.",
)
_MARKUP = pattern(r"[\\`*_\[\]<>#|~&@{}=]")
_SPARE_CHARS = 30


def _is_sound(label: str, translation: str) -> bool:
    fits = any(map(str.isalpha, translation)) and len(translation) <= 2 * len(label) + _SPARE_CHARS
    return fits and not _MARKUP.search(translation) and not invention(translation, label)


def sound_labels(translations: Mapping[str, str]) -> dict[str, str]:
    """Those that add no figure, quotation, address or markup. English stands in for the rest."""
    given = {label: clean(translations.get(label, "")).rstrip(":：") for label in LABELS}
    return {label: translation for label, translation in given.items() if _is_sound(label, translation)}
