"""Hold what a model says of a codebase to the files that are really in it."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from nightdesk.domain.annex import Application
from nightdesk.domain.claim import Claim, Evidence
from nightdesk.domain.figures import invention
from nightdesk.domain.words import clean, keywords, stems

_LONGEST = 500
_LEAST_FIT = 0.33  # of the topic's words
_ANY_TOPIC = stems(
    "code codebase project repository repo app use adopt apply add improve help work make best better way new technique"
)
_KNOWN_SUFFIXES = "py js jsx ts tsx go rs java kt rb php c h cc cpp cs swift sh sql md toml yaml yml json cfg ini txt"
_FILE = re.compile(
    r"[\w./-]*\w\.([A-Za-z]\w{0,5})\b(?![.(]\w)|(?<![\w/])(?:[\w.-]+/)+(?![\w.-])|(?:[\w.-]+/){2,}[\w-]+(?![\w.])"
)


class Match(NamedTuple):
    claim: Claim
    pieces: Sequence[tuple[str, Evidence]]  # each with its file's path


def misfit(question: str, files: Iterable[str]) -> str:
    """A warning, if the code has few of the topic's words. It can't tell a poor fit from other words for a good one."""
    wanted = {word: stems(word) - _ANY_TOPIC for word in keywords(question) if stems(word) - _ANY_TOPIC}
    missing = dict(wanted)
    for text in files:
        if len(missing) <= (1 - _LEAST_FIT) * len(wanted):
            break
        found = stems.__wrapped__(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text) + " " + text)
        missing = {word: parts for word, parts in missing.items() if not parts <= found}
    if len(missing) <= (1 - _LEAST_FIT) * len(wanted):
        return ""
    return f"The topic may not fit the codebase, which never mentions {', '.join(list(missing)[:6])}."


def _missing_file(text: str, paths: Collection[str], known: str) -> str | None:
    """A name such as `os.path` is no file's, and "Node.js" may be the finding's own word."""
    suffixes = {*_KNOWN_SUFFIXES.split(), *(path.rpartition(".")[2] for path in paths)}
    for found in _FILE.finditer(text):
        name = found[0].removeprefix("./")
        is_path = "/" in name or (found[1] in suffixes and name not in known)
        if is_path and not any(f"/{name.strip('/')}/" in f"/{path}/" for path in paths):
            return name
    return None


def held(
    match: Match, paths: Collection[str], files: Sequence[str], is_gap: bool, note: str, experiment: str
) -> tuple[Application, list[str]]:
    """What is left of it, and why the rest was dropped."""
    named = {re.sub(r"^\./|:[\d-]+$", "", name.strip()) for name in files}
    faults = [f"names {name}, which is not in the codebase" for name in sorted(named - set(paths))]
    said = " ".join([match.claim.text, *(entry.quote for entry in match.claim.evidence)])
    evidence, labels = " ".join([said, *(place.quote for _, place in match.pieces)]), " ".join(paths)

    def checked(text: str) -> str:
        missing = _missing_file(text := clean(text), paths, said)
        bare = _FILE.sub(lambda found: "" if found[0].strip("./") in labels else found[0], text)
        fault = f"names {missing}, which is not in the codebase" if missing else invention(bare, evidence)
        faults.extend([fault or "is too long"] * bool(fault or len(text) > _LONGEST))
        return "" if fault or len(text) > _LONGEST else text

    places = [place for path, place in match.pieces if path in named]
    # Words about a file that isn't there are about nothing.
    texts = ("", "") if faults and not places else (checked(note), checked(experiment))
    made = Application(
        claim=match.claim.id, places=places, is_gap=is_gap and any(texts), note=texts[0], experiment=texts[1]
    )
    return made, faults
