"""What `trends` is asked about: a name, an address, or a file of the user's own."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from nightdesk.datasets import read_series
from nightdesk.documents.series import snapshot_of
from nightdesk.domain.base import digest
from nightdesk.domain.source import DATA, Source
from nightdesk.domain.words import clean
from nightdesk.errors import InputError
from nightdesk.files import real_path
from nightdesk.store.snapshots import Snapshots

_PREFIXES = {"github": "github", "npm": "npm", "pypi": "pypi", "hiring": "hackernews"}
_FILE = re.compile(r"\.(?:csv|tsv|xlsx?|xlsm|xlsb|ods|jsonl?)$", re.IGNORECASE)
_REPOSITORY = re.compile(r"(?:(?:https?://)?(?:www\.)?github\.com/)?(\w[\w-]*/[\w.-]+?)(?:\.git)?/?", re.IGNORECASE)


def is_file(subject: str) -> bool:
    return subject.partition(":")[0].lower() not in _PREFIXES and bool(
        _FILE.search(subject) or real_path(subject).is_file()
    )


def _connectors(subject: str) -> tuple[list[str], str]:
    prefix, colon, name = subject.partition(":")
    if colon and prefix.lower() in _PREFIXES:
        return [_PREFIXES[prefix.lower()]], name.strip()
    if repository := _REPOSITORY.fullmatch(subject):
        return ["github"], repository[1]
    if colon:
        raise InputError(
            f"{subject}: give a name, owner/repository, a file, or one of {', '.join(f'{p}:NAME' for p in _PREFIXES)}."
        )
    return ["npm"] if subject.startswith("@") else ["hackernews"] if " " in subject else list(
        _PREFIXES.values()
    ), subject


def to_measure(subjects: Sequence[str], configured: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each a connector and a name. A bare name is put to all that are configured."""
    for subject in (clean(subject) for subject in subjects if not is_file(subject)):
        connectors, name = _connectors(subject)
        if not name:
            raise InputError(f"The subject {subject!r} has no name in it.")
        if not (usable := [connector for connector in connectors if connector in configured]):
            raise InputError(
                f"{subject} needs the {' or '.join(connectors)} connector, which NIGHTDESK_SOURCES leaves out."
            )
        yield from ((connector, name) for connector in usable)


def from_files(subjects: Sequence[str], store: Snapshots) -> Iterator[Source]:
    """Snapshotted here, so that workers need none of the user's paths."""
    for path in map(Path, filter(is_file, subjects)):
        url = real_path(path).as_uri()
        for snapshot in map(snapshot_of, read_series(path)):
            store.add([(snapshot, None)])
            yield Source(
                id=digest(url, snapshot.id),
                snapshot=snapshot.id,
                url=url,
                title=clean(f"{path.name}: {snapshot.title}"),
                retrieved_at=datetime.now(UTC),
                publisher=url,
                private=True,
                via=DATA,
            )
