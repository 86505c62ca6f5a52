"""What the names of files mean in a request, a spec or a batch's row. That depends on who asks."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from nightdesk.errors import InputError
from nightdesk.files import real_path
from nightdesk.service import uploads
from nightdesk.settings import Settings

if TYPE_CHECKING:
    from nightdesk.recipes import Shelf


@dataclass(frozen=True, kw_only=True)
class Places:
    """For a user of this machine, names are paths."""

    folder: Path = Path()
    for_workers: bool = False  # documents will be read by a cluster's workers, from their own `folders`

    def beside(self, file: Path) -> Self:
        return replace(self, folder=file.parent)

    def path(self, given: str) -> Path:
        """In `folder`, or failing that in the working folder."""
        if not given.strip() or "\0" in given:  # a Path would take an empty name for the working folder
            raise InputError(f"{given!r} names no file or folder.")
        spellings = (base / name for name in (given, given.replace("\\", "/")) for base in (self.folder, Path()))
        return next((real_path(found) for found in spellings if found.exists()), Path(given))

    def documents(self, given: str) -> Path:
        return Path(given) if self.for_workers else self.path(given)

    def on_shelf(self, shelf: "Shelf", name: str) -> str:
        return str(self.path(name)) if "." in name else name


LOCAL = Places()


@dataclass(frozen=True)
class Confined(Places):
    """For a remote caller, names are uploads and configured folders. No refusal tells what else is on the server."""

    settings: Settings

    def path(self, given: str) -> Path:
        if re.fullmatch(uploads.ID, given):
            return uploads.Uploads(self.settings.home).find(given)
        name, *rest = given.split("/")
        is_plain = given.isprintable() and not any(part.startswith(".") or len(part.encode()) > 255 for part in rest)
        if is_plain and len(given) < 1000 and (folder := self.settings.folders.get(name)):
            if not ((path := real_path(folder.joinpath(*rest))).is_relative_to(folder) and path.exists()):
                raise InputError(f"The folder {name} has no {'/'.join(rest) or 'documents: it is missing'}.")
            return path
        known = ", ".join(self.settings.folders) or "there are none"
        raise InputError(f"{given[:100]!r} is neither an upload's id nor in a configured folder ({known}).")

    def documents(self, given: str) -> Path:
        if self.for_workers and (re.fullmatch(uploads.ID, given) or not re.fullmatch(r"[\w -]+", given)):
            raise InputError("Workers cannot read uploads or paths. Give a name from their `folders` setting.")
        return super().documents(given)

    def on_shelf(self, shelf: "Shelf", name: str) -> str:
        from nightdesk.briefing import library_of

        if name.lower() not in (known := library_of(self.settings).files(shelf)) and name not in known:
            raise InputError(f"There is no {shelf[:-1]} {name[:100]!r}. Choose from {', '.join(sorted(known))}.")
        return name
