"""Paths, and the bytes of files."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nightdesk.errors import InputError, Unreadable

MB = 1_000_000
LARGEST_TEXT = 50 * MB


def real_path(given: str | Path) -> Path:
    """Unlike Path's own methods, these raise nothing for an unknown ~user or a loop of links."""
    return Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """For a file that a command cannot do without."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except Unreadable as error:
        gap = ", " if str(error).startswith(("line ", "row ", "item ")) else ": "
        raise InputError(f"{path}{gap}{error}.") from None


def read_bytes(path: Path, most: int = LARGEST_TEXT) -> bytes:
    """Raises `OSError` or `Unreadable`. A pipe does not tell its size, so it is read up to the limit."""
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size > most or len(data := file.read(most + 1)) > most:
            raise Unreadable(f"it is too large (over {most // MB} MB)")
    return data


def write_whole(path: Path, text: str) -> None:
    """Replace `path` in one step, readable by its owner only, so that no reader sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
            file.write(text)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)  # a full disk would otherwise fill further with each try
