"""What a repository's ignore files leave out, as git reads them."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from nightdesk.files import tidy

# A pattern also matches all that lies under what it names, which misleads when one file overrules another. So paths
# and patterns end in one more part, and a pattern then matches only the entry itself.
_FOLDER, _FILE, _EITHER = "/\x01d", "/\x01f", "/\x01?"


def _text(file: Path) -> str:
    """Git compares bytes, so these are decoded as file names are."""
    return tidy(os.fsdecode(file.read_bytes()))


def _exact(line: str) -> str:
    negation = "!" * line.startswith("!")
    body = re.sub(r"(?<!\\) +$", "", line.removeprefix(negation))
    if not (name := body.removesuffix("/")) or line.startswith("#"):
        return ""
    anchored = name if "/" in name else f"**/{name}"
    return negation + anchored + "/*" * anchored.endswith("/**") + (_FOLDER if body != name else _EITHER)


def _spec(file: Path) -> GitIgnoreSpec:
    patterns: list[Any] = []
    for line in _text(file).split("\n"):
        with suppress(ValueError, re.error):  # git passes over a pattern that it can't read
            patterns += GitIgnoreSpec.from_lines([_exact(line)]).patterns
    return GitIgnoreSpec(patterns)


def _exclude_file(root: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that names the real folder."""
    folder = root / ".git"
    if folder.is_file():
        folder = root / _text(folder).removeprefix("gitdir:").strip()
    if (common := folder / "commondir").is_file():
        folder /= _text(common).strip()
    return folder / "info" / "exclude"


@dataclass(frozen=True)
class Ignores:
    """Reading an ignore file can raise `OSError`."""

    rules: tuple[tuple[str, GitIgnoreSpec], ...] = ()  # each with its folder; the first that matches decides

    @classmethod
    def above(cls, folder: Path) -> "Ignores":
        """Those of the repository that `folder` lies within."""
        chain = [folder, *folder.parents]
        depth = next((n for n, parent in enumerate(chain) if (parent / ".git").exists()), 0)
        found = cls()
        for parent in reversed(chain[1 : depth + 1]):
            found = found.within(parent)
        return found

    def within(self, folder: Path) -> "Ignores":
        files = [folder / ".gitignore", _exclude_file(folder)]
        prefix = folder.as_posix().removesuffix("/") + "/"
        return Ignores((*((prefix, _spec(file)) for file in files if file.is_file()), *self.rules))

    def covers(self, path: Path, *, is_folder: bool) -> bool:
        name = path.as_posix() + (_FOLDER if is_folder else _FILE)
        verdicts = (spec.check_file(name.removeprefix(prefix)).include for prefix, spec in self.rules)
        return next((verdict for verdict in verdicts if verdict is not None), False)
