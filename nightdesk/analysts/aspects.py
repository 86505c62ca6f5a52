"""Read a question without a language model: its aspects, its subject, and the kind of answer it wants."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from nightdesk.domain.base import Frozen
from nightdesk.domain.words import STOPWORDS, is_english, keywords, sentences, stems
from nightdesk.files import read_yaml

_WH = r"(?:how|what|why|when|where|which|who)"
_AUX = r"(?:is|are|was|were|does|do|did|can|could|should|will|would|has|have)"
_CLAUSE = re.compile(rf"(?:,? and|,? but|;)\s+(?={_WH}\b|{_AUX} (?:it|they|there|we)\b)|, and (?={_AUX} )", re.I)
_PRONOUN = re.compile(r"\b(its|their)\b|\b(?:it|they|them)\b", re.IGNORECASE)
_ITEM = r"(?:(?!the |and )[\w-]+ ){0,2}?[\w-]+"
_LISTED = re.compile(rf"(.*?\b(?:the|main|key) |)({_ITEM}(?:, {_ITEM})*,? and {_ITEM})( (?:of|to) .+)", re.IGNORECASE)
_WEIGHED = re.compile(
    r"(?:.*\b(?:trade-?offs? (?:of|in|with)|for and against)|should (?:we|i) (?:use|adopt|switch to|move to)) (.+)",
    re.IGNORECASE,
)
_COMPARED = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r".*\bdifferences? between (.+?) and (.+)",
        r"how (?:does|do) (.+?) (?:differ from|compare (?:to|with)) (.+)",
        r"how do (.+?) and (.+?) (?:differ|compare)\b.*",
        r"compare (.+?) (?:and|with|to) (.+)",
        rf"(?!{_WH}\b|{_AUX}\b)(.+?) (?:vs\.?|versus) (.+)",
    )
]
_AMOUNT = re.compile(
    r"\bhow (?:much|many|long|big|large|fast|often|old|far)\b"
    r"|\bwhat (?:\w+ ){0,3}(?:percent\w*|share|price|rate|size)\b",
    re.IGNORECASE,
)
_PAST = re.compile(r"\b(?:rejected|withdrawn|superseded|abandoned|original(?:ly)?)\b", re.IGNORECASE)
_ANOTHER = re.compile(r"\b(the \w+) one\b", re.IGNORECASE)
_ORDINAL = re.compile(r"^(?:first|second|old|original|earlier|new|latest) ", re.IGNORECASE)
_RID_OF = re.compile(r"(?:removing|dropping|abandoning|replacing|leaving|removal) (.+)", re.IGNORECASE)
_PUT = re.compile(
    r"(?:is it (?:true|the case|correct) that|what (?:is the|does the) evidence (?:say )?(?:that|(?:for|on|about) "
    r"(?:th(?:e|is) claim(?: that)?|whether))|(?:fact-?check|verify)(?: whether| that)?|check (?:whether|if|that)"
    r"|(?:true or false|claim)(?=:))\b:?\s+(.+)",
    re.IGNORECASE | re.DOTALL,
)
_ASKS = re.compile(
    rf"(?:{_WH}|{_AUX}|explain|describe|summari[sz]e|compare|tell|give|list|find|show|write|please|i|we|our|my"
    r"|analy[sz]e|assess|evaluate|investigate|identify|outline|look|(?:research|review|survey) (?:the|how|what))\b",
    re.IGNORECASE,
)
# With no full stop, it takes one of these to tell a statement from a subject.
_EFFECT = r"(?:increase|decrease|reduce|cause|prevent|improve|inhibit|promote|require)s"
_VERB = re.compile(rf"(?<=\w )(?:{_AUX}|cannot|{_EFFECT}) (?!of |in )")
_TITLE = re.compile(
    r"(?:the |an? )?(?:(?:risk|benefit|cost|pro|con|(?:dis)?advantage|drawback|trade-?off|difference)s"
    r"|history|overview|comparison|state|future)(?:,| and| of| between) ",
    re.IGNORECASE,
)
_SHORTEST_CLAIM = 3  # words
_LONGEST_SUBJECT = 4  # words
_FILLER = stems(
    "use work main key mean happen get make need exist tell explain describe say know current currently today "
    "really actually differ difference compare comparison between versus vs change time way thing kind like "
    "overview summarise summarize handle evolve long big large take give go come people"
)


class Facet(Frozen):
    broad: bool = False
    pattern: str = ""
    asks: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    headings: tuple[str, ...]
    reworded: str = ""
    shows: tuple[str, ...] = ()
    opposite: str = ""


@cache
def _facets() -> dict[str, Facet]:
    entries = read_yaml(Path(__file__).with_name("facets.yaml"))
    return {name: Facet.model_validate(entry) for name, entry in entries.items()}


@dataclass(frozen=True)
class Aspect:
    text: str

    @cached_property
    def claim(self) -> str:
        """The statement that it puts up for testing, if it is no question but that."""
        if not is_english(self.text):
            return ""
        if put := _PUT.fullmatch(self.text):
            return f"{put[1].rstrip('?. ')}."
        text = self.text
        is_sentence = _VERB.search(text) or (text.rstrip('"”').endswith(".") and not _TITLE.match(text))
        asks = "?" in text or any(_ASKS.match(text, start) for start, _ in sentences(text))
        return text if is_sentence and not asks and len(text.split()) >= _SHORTEST_CLAIM else ""

    @cached_property
    def facets(self) -> list[Facet]:
        if self.claim or not is_english(self.text):
            return []
        text, overview = self.text.lower(), _facets()["overview"]
        said = set(re.findall(r"\w+", text))
        found = [f for f in _facets().values() if (re.search(f.pattern, text) if f.pattern else said & set(f.asks))]
        if not found and len(said) <= _LONGEST_SUBJECT and not said & STOPWORDS:  # a bare subject
            return [overview]
        if _facets()["origin"] in found:
            return [_facets()["origin"]]
        return [facet for facet in found if facet is not overview] or found

    @cached_property
    def topic(self) -> str:
        """The keywords that say what the question is about, as opposed to what it asks of it."""
        asking = {word for facet in self.facets for word in facet.asks}
        said = keywords(self.claim or self.text)
        return " ".join([w for w in said if w.lower() not in asking and not stems(w) <= _FILLER] or said) or self.text

    @property
    def is_broad(self) -> bool:
        """Whether it asks about a subject as a whole. A long topic names something within one."""
        whole = len(self.topic.split()) <= _LONGEST_SUBJECT and not self.wants_amount
        return whole and bool(self.facets) and all(facet.broad for facet in self.facets)

    @property
    def wants_history(self) -> bool:
        return self.wants("history") or bool(_PAST.search(self.text))

    def wants(self, facet: str) -> bool:
        return _facets()[facet] in self.facets

    @property
    def statements(self) -> list[list[str]]:
        """A quote of the kind that is asked for entails the statements of one of these groups."""
        facet = next((facet for facet in self.facets if facet.shows), None)
        if facet is None:
            return []
        own = [[statement.format(self.topic) for statement in facet.shows]]
        if facet.opposite and (gone := _RID_OF.fullmatch(self.topic)):
            own.append([statement.format(gone[1]) for statement in _facets()[facet.opposite].shows])
        return own

    @property
    def wants_amount(self) -> bool:
        return bool(_AMOUNT.search(self.text))

    @property
    def wordings(self) -> list[str]:
        return [
            self.claim or self.text,
            *(facet.reworded.format(self.topic) for facet in self.facets[:1] if facet.reworded),
        ]


def _subject(clause: str) -> str:
    """What "it" means in the next clause: the longest run of topic words, less its verb."""
    topic = set(Aspect(clause).topic.split())
    runs: list[list[str]] = [[]]
    for word in clause.split():
        runs[-1].append(word.strip(",;")) if word.strip(',;()"') in topic else runs.append([])
    run = max(runs, key=len)
    ends_clause = bool(run) and clause.endswith(run[-1])
    has_verb = re.search(r"\b(?:does|do|did|can|will|should)\b", clause, re.IGNORECASE) or clause.endswith("ed")
    return " ".join(run[:-1] if len(run) > 1 and ends_clause and has_verb and run[-1].islower() else run)


def _standalone(clause: str, first: str) -> str:
    """A later clause, made to name its subject."""
    subject = _subject(first)
    if not subject or stems(subject) <= stems(clause):
        return clause
    if _ANOTHER.search(clause):
        return _ANOTHER.sub(lambda found: f"{found[1]} {_ORDINAL.sub('', subject)}", clause, count=1)
    if _PRONOUN.search(clause):
        return _PRONOUN.sub(lambda found: f"{subject}'s" if found[1] else subject, clause, count=1)
    if all(word.lower() in STOPWORDS for word in clause.split()):  # "…, and why?"
        return f"{first}, and {clause}"
    return clause if stems(subject) & stems(clause) else f"{clause} ({subject})"


def _divide(clause: str) -> list[str]:
    if weighed := _WEIGHED.fullmatch(clause):
        return [f"What are the {side} of {weighed[1]}" for side in ("benefits", "drawbacks")]
    for pattern in _COMPARED:
        if compared := pattern.fullmatch(clause):
            sides = [re.split(r" (?:for|in|when|as) ", side)[0] for side in compared.groups()]
            return [clause, *(f"What {'are' if re.search('[a-rt-z]s$', s) else 'is'} {s}" for s in sides)]
    if listed := _LISTED.fullmatch(clause):
        items = re.split(r",? and |, ", listed[2])
        if any(Aspect(f"the {item}").facets for item in items):
            return [f"{listed[1]}{item}{listed[3]}" for item in items]
    return [clause]


def split(question: str, most: int) -> list[str]:
    """Questions that each stand alone, and together cover `question`."""
    if not is_english(question) or Aspect(question).claim:
        return [question]
    said = [question[start:end] for start, end in sentences(question)]
    asked = [sentence for sentence in said if sentence.endswith("?")] or [question]
    clauses = [part.strip(" ?.,") for sentence in asked for part in _CLAUSE.split(sentence)]
    background = " ".join(sentence for sentence in said if sentence not in asked and sentence != question)
    if background and asked != [question] and _PRONOUN.search(clauses[0]):
        return [question]
    clauses[1:] = [_standalone(clause, clauses[0]) for clause in clauses[1:]]
    if len(clauses) > 1 and clauses[1].startswith(f"{clauses[0]}, and"):
        del clauses[0]
    parts = list(dict.fromkeys(part for clause in clauses if clause for part in _divide(clause)))
    if len(parts) < 2 or len(parts) > most:
        return [question]
    return [f"{part[0].upper()}{part[1:]}?" for part in parts]
