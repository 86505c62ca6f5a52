"""Snapshot the files of the repository given as `--codebase`."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from nightdesk.documents import code, secrets
from nightdesk.documents.ignores import Ignores
from nightdesk.documents.intake import Intake, Reader, snapshot_files, source_of
from nightdesk.domain.base import digest
from nightdesk.domain.source import CODEBASE, Source
from nightdesk.domain.words import clean
from nightdesk.errors import InputError
from nightdesk.files import real_path
from nightdesk.store.snapshots import About, Snapshots

LARGEST_FILE = 1_000_000
MOST_FILES = 50_000
_SKIPPED_FOLDERS = secrets.FOLDERS | frozenset(
    """.git .hg .svn node_modules bower_components vendor vendored _vendor third_party third-party thirdparty Pods
    site-packages dist __pycache__ .venv .tox .nox .yarn .next .nuxt .gradle .terraform .idea .cache .mypy_cache
    .pytest_cache .ruff_cache""".split()
)
_SKIPPED_FILES = re.compile(
    r"\.git|\.gitignore|go\.sum|npm-shrinkwrap\.json|Package\.resolved|.*[.-]lock\.(?:json|ya?ml|hcl)"
    r"|.*[.-]min\.(?:js|css)|.*_pb2(?:_grpc)?\.pyi?|.*\.pb\.\w+|.*\.generated\.\w+"
    r"|.*\.(?:lock|lockb|lockfile|map|snap|svg|pdf|eps|png|jpe?g|gif|ico|webp|woff2?|ttf|zip|gz|jar|pyc|so|o|a|class)",
    re.IGNORECASE,
)


def _find(root: Path, unreadable: dict[Path, str]) -> list[Path]:
    files: list[Path] = []
    pending = [(root, Ignores.above(root))]
    while pending and len(files) <= MOST_FILES:
        folder, outer = pending.pop()
        try:
            ignores = outer.within(folder)  # without its ignore file, a folder is not safe to read
            with os.scandir(folder) as entries:
                for entry in entries:
                    path = Path(entry.path)
                    if entry.is_dir(follow_symlinks=False):
                        skipped = entry.name in _SKIPPED_FOLDERS or os.path.lexists(path / "pyvenv.cfg")
                        if not skipped and not ignores.covers(path, is_folder=True):
                            pending.append((path, ignores))
                    elif entry.is_file(follow_symlinks=False) and entry.stat().st_size <= LARGEST_FILE:
                        skipped = bool(_SKIPPED_FILES.fullmatch(entry.name)) or secrets.is_secret_file(path)
                        if not skipped and not ignores.covers(path, is_folder=False):
                            files.append(path)
        except OSError as error:
            unreadable[folder] = error.strerror or str(error)
    return sorted(files)


def _source(path: Path, root: Path, snapshot: About) -> Source:
    source, title = source_of(path, snapshot), clean(path.relative_to(root).as_posix())
    # The same file has another title under another root.
    return source.model_copy(update={"id": digest(source.id, title), "title": title, "via": CODEBASE})


def take_in_codebase(path: Path, store: Snapshots, progress: Callable[[int, int], None] = lambda *_: None) -> Intake:
    """One private source for each source file under `path`. Raises `InputError` when there is none."""
    root, unlisted = real_path(path), dict[Path, str]()
    try:
        if not root.is_dir():
            raise InputError(f"--codebase {path}: {'it is not a' if root.exists() else 'there is no such'} folder.")
        files = _find(root, unlisted)
    except OSError as error:
        raise InputError(f"--codebase {path}: it, or an ignore file above it, cannot be read ({error}).") from None
    if len(files) > MOST_FILES:
        raise InputError(f"--codebase {path}: it has more than {MOST_FILES:,} files. Name one of its folders.")
    # What the reader turns down is binary, generated or empty, and no loss.
    read, unopened, _ = snapshot_files(files, Reader(code.extractor, code.read), store, progress)
    unreadable = [clean(f"{file}: {cause}") for file, cause in sorted((unlisted | unopened).items())]
    if not read:
        why = unreadable[0] if unreadable else "Ignored, secret, binary, vendored and generated files are left out"
        raise InputError(f"--codebase {path}: there are no source files to read. {why}.")
    return Intake([_source(file, root, read[file]) for file in files if file in read], unreadable)
