"""`verify`: the checker over a file of claim and document pairs."""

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
from nightdesk.clock import CORES, side_by_side
from nightdesk.domain.brief import Brief
from nightdesk.domain.messages import Position
from nightdesk.errors import InputError, Wait
from nightdesk.files import describe, json_items, key_name, read_text, reading, tidy
from nightdesk.files.disk import MB
from nightdesk.models.local import LocalModels
from nightdesk.research.desk import Desk, Job
from nightdesk.settings import Settings
from nightdesk.store.ledger import Ledger

_LARGEST_FILE = 500 * MB  # each pair may hold a whole page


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
    with reading(path):
        items = json_items(read_text(path, _LARGEST_FILE))
    pairs = []
    for unit, number, row in items:
        where = f"{path}, {unit} {number}"
        if not isinstance(row, dict):
            raise InputError(f"{where}: give one object on each line, with `claim` and `document`.")
        try:
            pairs.append(Pair.model_validate({"id": number} | {key_name(key): _whole(v) for key, v in row.items()}))
        except ValidationError as error:
            raise InputError(f"{where}: {': '.join(describe(error))}.") from None
        if not pairs[-1].claim.strip():
            raise InputError(f"{where}: the claim is empty.")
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


def _assessed(checker: Checker, pairs: Sequence[Pair]) -> Iterator[Assessment]:
    """A few for each core at a time, so that results keep coming."""
    for start in range(0, len(pairs), size := 8 * CORES):
        numbers = range(start, min(len(pairs), start + size))
        yield from side_by_side(lambda n: _assess(checker, f"pair/{n}", pairs[n]), numbers, at_once=2 * CORES)


def verify(pairs: Sequence[Pair], brief: Brief, settings: Settings) -> Iterator[dict[str, Any]]:
    """In this process. A second opinion still passes the gateway and its cap, on a ledger that is then thrown away."""
    with TemporaryDirectory() as folder, closing(Ledger(f"sqlite:///{folder}/ledger.db")) as ledger:
        desk = Desk(settings, ledger, LocalModels(settings.cache))
        checker = Job(desk, Position(ledger=ledger.id, run=ledger.create(brief).id)).checker
        for pair, found in zip(pairs, _assessed(checker, pairs), strict=True):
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
