"""The red team's objections, and those among them that code can count."""

import re
from collections.abc import Iterator
from typing import Literal

from nightdesk.domain.claim import Check
from nightdesk.domain.figures import has_measurement
from nightdesk.domain.patterns import pattern
from nightdesk.domain.submission import Line, Submission

Flaw = Literal[
    "unsupported claim",
    "unsourced number",
    "missing counter-evidence",
    "framing",
    "leap of logic",
    "wrong citation",
    "wrong confidence",
    "hidden assumption",
    "quote does not fit",
]
_CERTAIN = pattern(
    r"\b(?:prove[sn]? that|proven to|undoubtedly|undeniabl\w+|unquestionabl\w+"
    r"|certainly|definitive(?:ly)?|definitely|conclusive(?:ly)?"
    r"|guaranteed|beyond (?:any )?doubt|without (?:a )?doubt|obviously)\b",
    re.IGNORECASE,
)
_AMOUNT = pattern(r"(?:[A-Z]{2,} )?(?<![\w.-])[$€£¥]?\d[\d,.]*(?:%|[x×kKMB]\b|\b(?!-))")  # not the digits of a name
_DOUBTED = pattern(r"\b(?:not|never|disput\w+|contradict\w+|refut\w+|conflict\w*|disagree\w*|however|claims?)\b", re.I)


def _of_line(submission: Submission, line: Line) -> Iterator[Check]:
    def flaw(topic: Flaw, serious: bool, reason: str) -> Check:
        return submission.check("red_team", topic, "failed" if serious and line.is_own else "warned", reason, line)

    verdicts = {appraisal.verdict for appraisal in line.appraisals}
    if not line.cited and not any(appraisal.support for appraisal in line.appraisals):
        if any(map(has_measurement, _AMOUNT.findall(line.text))):
            yield flaw("unsourced number", True, "It gives a figure and cites no source.")
    elif "unverifiable" in verdicts:
        yield flaw("unsupported claim", True, "What it cites could not be shown to say this.")
    if "refuted" in verdicts and not (line.is_own and _DOUBTED.search(line.text)):
        yield flaw("missing counter-evidence", True, "It rests on a claim that stronger evidence contradicts.")
    sure = bool(line.appraisals) and all(appraisal.tag == "Verified" for appraisal in line.appraisals)
    if line.is_own and not sure and (word := _CERTAIN.search(line.text)) and not _DOUBTED.search(line.text):
        yield flaw("wrong confidence", False, f"It says “{word[0]}” of something that is not Verified.")


def counted_flaws(submission: Submission) -> list[Check]:
    """With one check on the whole, so that finding nothing is on record too."""
    found = [check for line in submission.lines for check in _of_line(submission, line)]
    failed = any(check.outcome == "failed" for check in found)
    return [*found, submission.check("red_team", "", "failed" if failed else "warned" if found else "passed", "")]
