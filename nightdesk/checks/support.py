"""The checker: whether texts support a statement.

Four layers: select the evidence; compare figures and qualifiers by code; ask the local entailment model; and,
where that leaves doubt and one is configured, ask a language model. Nothing overrules an objection by code.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from nightdesk.checks.selection import Piece, Relevance, Selection, Text, premise, select
from nightdesk.domain.brief import Brief
from nightdesk.domain.claim import Support
from nightdesk.domain.conflicts import has_rival_figure, same_subject
from nightdesk.domain.figures import names
from nightdesk.domain.hedges import is_disowned, other_speaker
from nightdesk.domain.qualifiers import mismatch, missing_figures
from nightdesk.domain.words import coverage, is_english, plain, sentences, stems, without_digits
from nightdesk.models.local import LocalModels

LONGEST_SENTENCE = 700  # characters; the model would read only the start of a longer statement

# These, and the weights in `_local` and `_against`, were fitted on the benchmark's tuning half: see docs/checker.md.
_SUPPORTS, _CONTRADICTS = 0.76, 2.0  # what each weighted sum must pass
_PARTLY = -1.2  # from here to the bar, the evidence bears out part of the statement
_DOUBT = 0.8  # this near a bar, a second opinion is worth its price
_LEAST_ENTAILED = -4.0  # log-odds: below this, no likeness of words makes up for it
_STRICT_ENTAILED = 0.4  # log-odds: a probability of 0.6
_STRICTER = 1.0  # on top of `_CONTRADICTS`
_BESIDE_THE_POINT = -3.0  # log-odds, both of following and of being denied: no further reading would decide it
_LEAST_SHARED = 0.3  # of a statement's words; the model also "entails" some statements on other subjects


class Opinion(NamedTuple):
    support: Support
    quote: str
    by: str


@dataclass(frozen=True)
class Assessment:
    support: Support
    score: float  # from 0 to 1; one half is the bar
    reason: str = ""
    pieces: tuple[Piece, ...] = ()  # that the verdict rests on, the best first
    by: str = "code"
    ran: bool = True
    lacks_second_opinion: bool = False
    nearest: Piece | None = None  # the sentence most like the statement, for where there is no support


SecondOpinion = Callable[[str, str, str], Opinion | None]  # given a key, a statement and evidence; None on failure
_REASONS: dict[Support, str] = {
    "supported": "",
    "partial": "is only partly borne out by its evidence",
    "contradicted": "is contradicted by its evidence",
    "unsupported": "does not follow from its evidence",
}


@dataclass(frozen=True)
class Checker:
    name: str
    infer: Callable[[Sequence[tuple[str, str]]], list[tuple[float, float]]]  # entailed, and contradicted
    relevance: Relevance
    is_word: Callable[[str], bool]
    second_opinion: SecondOpinion | None = None

    def assess(
        self,
        key: str,
        statement: str,
        texts: Sequence[Text],
        *,
        subject: str = "",
        strict: bool = False,
        decisive: bool = False,
    ) -> Assessment:
        """`key` is the position of a call for a second opinion. `subject` is what the statement may leave unsaid.

        `strict` is for our own reports, where a sound sentence lost costs less than an unsound one kept.
        `decisive` is for a caller that wants only what supports or contradicts, and not how near the rest comes.
        """
        english = is_english(statement)
        chosen = select(statement, texts, self.relevance if english else None)
        whole = "\n".join(f"{entry.context}\n{entry.text}" for entry in texts)
        if chosen is None or not stems(statement):
            return Assessment("unsupported", 0.0, "has no evidence to be checked against")
        if same := next(
            (p for p in chosen.shown if p.text.rstrip(".。").split() == statement.rstrip(".。").split()), None
        ):
            return _unless_disowned(Assessment("supported", 1.0, pieces=(same,)), statement, texts)
        evidence = premise(chosen.shown, texts)
        objection = _objection(statement, chosen, whole, f"{whole}\n{subject}" if english else None)
        if len(statement) > LONGEST_SENTENCE:
            return Assessment("unsupported", 0.0, "is too long to check", ran=False)
        if not (english and is_english(evidence)):
            reason = "is in a language that the checker doesn't know"
            unread = Assessment(
                "unsupported", 0.0, reason, (), self.name, False, bool(self.second_opinion), chosen.best
            )
            return self._second(key, statement, chosen, evidence, unread, objection) or unread
        if coverage(without_digits(statement) or statement, f"{whole} {subject}") < _LEAST_SHARED:
            return Assessment("unsupported", 0.0, "has too little in common with its evidence")
        source, context = f"{whole} {subject}", texts[chosen.best.of].context
        if decisive and objection and not same_subject(statement, chosen.best.text, context, source, strict=strict):
            return Assessment("unsupported", 0.0, objection)  # whatever the models would say
        if decisive and max(self.infer([(evidence, statement)])[0]) < _BESIDE_THE_POINT:
            return Assessment("unsupported", 0.0, _REASONS["unsupported"], by=self.name)
        local, doubtful = self._local(statement, chosen, texts, source, strict)
        if objection and local.support in ("supported", "partial"):
            return replace(local, support="partial", score=min(local.score, 0.49), reason=objection, by="code")
        if objection and local.support == "unsupported":
            return replace(local, reason=objection)
        if doubtful and self.second_opinion:
            reason = "is in doubt, and the second check failed to run"
            failed = Assessment("unsupported", min(local.score, 0.49), reason, ran=False, lacks_second_opinion=True)
            local = self._second(key, statement, chosen, evidence, local, objection) or failed
        return _unless_disowned(local, statement, texts)

    def _local(
        self, statement: str, chosen: Selection, texts: Sequence[Text], source: str, strict: bool
    ) -> tuple[Assessment, bool]:
        """The local models' verdict, and whether it is in doubt."""
        evidence, nearest = premise(chosen.shown, texts), premise([chosen.best], texts)
        (entailed, _), (entailed_alone, opposed_alone) = self.infer([(evidence, statement), (nearest, statement)])
        (relevant,) = self.relevance([(statement, evidence)])
        weighed = (
            0.27 * entailed - 0.14 * opposed_alone + 0.15 * relevant - _has_stranger(statement, source) - _SUPPORTS
        )
        odds = min(weighed, max(entailed, entailed_alone) - (_STRICT_ENTAILED if strict else _LEAST_ENTAILED))
        against = self._against(statement, chosen, texts, source, strict) if odds < 0 else -math.inf
        support: Support
        if odds >= 0 or against > 0:
            support = "supported" if odds >= 0 else "contradicted"
        else:
            support = "partial" if weighed > _PARTLY and coverage(statement, evidence) >= 0.5 else "unsupported"
        enough = entailed_alone > _STRICT_ENTAILED and not missing_figures(statement, nearest)
        pieces = () if support == "unsupported" else (chosen.best,) if enough else tuple(chosen.needed)
        verdict = Assessment(
            support, 1 / (1 + math.exp(-odds)), _REASONS[support], pieces, self.name, nearest=chosen.best
        )
        return verdict, abs(odds) < _DOUBT or abs(against) < _DOUBT

    def _against(self, statement: str, chosen: Selection, texts: Sequence[Text], source: str, strict: bool) -> float:
        """Above zero, the evidence contradicts the statement."""
        nearest, wording = chosen.best.text, statement
        if not same_subject(statement, nearest, texts[chosen.best.of].context, source, strict=strict):
            return -math.inf
        # The model takes a figure that it doesn't find for a denial. So, with no rival figure, the rest must be denied.
        if missing_figures(statement, source) and not has_rival_figure(statement, nearest):
            wording = without_digits(statement)
            if missing_figures(wording, source) or coverage(wording, nearest) < 0.4:
                return -math.inf
        premises = [premise(pieces, texts) for pieces in (chosen.shown, [chosen.best], [chosen.runner_up])]
        (_, together), (_, alone) = self.infer([(text, wording) for text in premises[:2]])
        if max(together, alone) <= 0:
            return -math.inf
        ((_, second),) = self.infer([(premises[2], wording)])
        # Names provoke false alarms too, and most of all those that the source lacks.
        named = _has_stranger(statement, source) + 0.5 * min(len(names(statement)), 2)
        return (
            0.5 * together
            + 0.25 * (alone + second)
            + 0.3 * chosen.relevance()
            - named
            - _CONTRADICTS
            - _STRICTER * strict
        )

    def _second(
        self, key: str, statement: str, chosen: Selection, evidence: str, local: Assessment, objection: str | None
    ) -> Assessment | None:
        """A language model's word counts only with a quote that code can find."""
        if not self.second_opinion or not (opinion := self.second_opinion(key, statement, evidence)):
            return None
        quote = plain(opinion.quote)
        quoted = [p for p in chosen.shown if len(quote) >= 8 and (quote in plain(p.text) or plain(p.text) in quote)]
        support = opinion.support if quoted else "unsupported"
        if support == "supported" and objection:
            return Assessment("partial", min(local.score, 0.49), objection, tuple(quoted))
        score = max(local.score, 0.5) if support == "supported" else min(local.score, 0.49)
        pieces = () if support == "unsupported" else tuple(dict.fromkeys([*quoted, *chosen.needed]))
        return Assessment(support, score, _REASONS[support], pieces, opinion.by)


def _unless_disowned(found: Assessment, statement: str, texts: Sequence[Text]) -> Assessment:
    """A source that gives a sentence only to deny it contradicts that sentence."""
    if found.support != "supported" or any(is_disowned("", statement[start:]) for start, _ in sentences(statement)):
        return found
    piece = found.pieces[0]
    text, context = texts[piece.of]
    if not is_disowned(text[: piece.start].strip() or context, after := text[piece.end :]):
        return found
    end = piece.end + (sentences(after[:400])[0][1] if is_disowned("", after) else 0)
    denial = piece._replace(end=end, text=text[piece.start : end])
    return Assessment("contradicted", 0.0, "is given by its source only to be denied", (denial,))


def _has_stranger(statement: str, source: str) -> bool:
    return any(not stems(name) <= stems(source) for name in names(statement))


def _objection(statement: str, chosen: Selection, whole: str, known: str | None) -> str | None:
    """What code holds against the statement. `known` is None where code can read only its figures."""
    if missing := missing_figures(statement, whole):
        return f"gives a figure ({''.join(missing[0])}) that is not in its evidence"
    if known is None:
        return None
    return mismatch(statement, [piece.text for piece in chosen.shown]) or other_speaker(statement, known)


def local_checker(brief: Brief, models: LocalModels) -> Checker:
    """With no second opinion."""
    name = brief.checker
    return Checker(
        name, partial(models.inferences, name), partial(models.relevance, brief.ranker), partial(models.is_word, name)
    )
