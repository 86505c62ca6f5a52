"""`verify`: the checker over a file of claim and document pairs."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel, ValidationError

from nightdesk.checks.selection import Text
from nightdesk.checks.support import Assessment, Checker
from nightdesk.domain.brief import Brief
from nightdesk.domain.messages import Position
from nightdesk.errors import InputError, Wait
from nightdesk.files import describe, read_text, tidy
from nightdesk.models.local import LocalModels
from nightdesk.research.desk import Desk, Job
from nightdesk.settings import Settings
from nightdesk.store.ledger import Ledger


class Pair(BaseModel):
    """Other keys, such as a label, are ignored."""

    id: str | int
    claim: str
    document: str
    context: str | None = None  # what the claim is about, where it says only "he" or "the company"


def _whole(value: object) -> object:
    """JSON can hold half of a surrogate pair, which no tokenizer takes. One character for one keeps the offsets."""
    return re.sub("[\ud800-\udfff]", "\ufffd", value) if isinstance(value, str) else value


def read_pairs(path: Path) -> list[Pair]:
    """All are read before any is checked, so that a bad line costs no work."""
    pairs = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line, strict=False)
            if not isinstance(row, dict):
                raise InputError(f"{path}, line {number}: give one object on each line, with `claim` and `document`.")
            pairs.append(Pair.model_validate({"id": number} | {key.lower(): _whole(v) for key, v in row.items()}))
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {number}: it is not one JSON object ({error.msg}).") from None
        except ValidationError as error:
            raise InputError(f"{path}, line {number}: {': '.join(describe(error))}.") from None
        if not pairs[-1].claim.strip():
            raise InputError(f"{path}, line {number}: the claim is empty.")
    if not pairs:
        raise InputError(f"{path} holds no pairs.")
    return pairs


def _assess(checker: Checker, key: str, pair: Pair) -> Assessment:
    while True:
        try:
            return checker.assess(
                key, " ".join(tidy(pair.claim).split()), [Text(pair.document)], subject=pair.context or ""
            )
        except Wait as wait:  # there is no workflow here to do the waiting
            time.sleep(max(0.0, wait.seconds))


def verify(pairs: Sequence[Pair], brief: Brief, settings: Settings) -> Iterator[dict[str, Any]]:
    """In this process. A second opinion still passes the gateway and its cap, on a ledger that is then thrown away."""
    with TemporaryDirectory() as folder, closing(Ledger(f"sqlite:///{folder}/ledger.db")) as ledger:
        desk = Desk(settings, ledger, LocalModels(settings.cache))
        checker = Job(desk, Position(ledger=ledger.id, run=ledger.create(brief).id)).checker
        for n, pair in enumerate(pairs):
            found = _assess(checker, f"pair/{n}", pair)
            yield {
                "id": pair.id,
                "support": found.support,
                "score": round(found.score, 4),
                "quote": found.pieces[0].text if found.pieces else "",
                "evidence": [{"start": piece.start, "end": piece.end, "quote": piece.text} for piece in found.pieces],
                "checked": found.ran,
                "reason": found.reason,
                "by": found.by,
            }
