"""List, compare and revert the versions of roles. Starts nothing."""

from datetime import UTC, datetime
from typing import NamedTuple

from nightdesk.briefing import library_of
from nightdesk.domain import versions
from nightdesk.domain.versions import Version, Wording
from nightdesk.errors import Conflict, NotFound
from nightdesk.service.site import Site
from nightdesk.store.versions import Versions


class Lineage(NamedTuple):
    """One role's file, which is version 0, and its other versions."""

    role: str
    base: Wording
    versions: list[Version]

    @property
    def current(self) -> int:
        found = versions.current(self.base, self.versions)
        return found.number if found else 0

    def version(self, number: int) -> Version | None:
        if not 0 <= number <= len(self.versions):
            raise NotFound(f"The role {self.role} has no version {number}. `nightdesk versions list` shows them.")
        return self.versions[number - 1] if number else None

    def wording(self, number: int) -> Wording:
        found = self.version(number)
        return found.wording if found else self.base

    def before(self, number: int) -> int:
        self.version(number)
        if (found := versions.before(number, self.versions)) is None:
            raise Conflict(f"Version {number} of {self.role} is as its file has it, and has none before it.")
        return found


class Versioning:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._store = Versions(site.ledger.database)
        self._library = library_of(site.settings)

    def named(self, role: str) -> str:
        known = self._library.files("roles")
        if (name := role if role in known else role.strip().lower()) not in known:
            raise NotFound(f"There is no role {role!r}. Choose from {', '.join(sorted(known))}.")
        return name

    def lineage(self, role: str) -> Lineage:
        name = self.named(role)
        return Lineage(name, Wording.of(self._library.role(name)), self._store.all(name))

    def lineages(self) -> list[Lineage]:
        """Of the roles that have versions. One whose file cannot be found from here is as it last was."""
        files, bases = self._library.files("roles"), {version.role: version.base for version in self._store.all()}
        return [
            self.lineage(name) if name in files else Lineage(name, base, self._store.all(name))
            for name, base in bases.items()
        ]

    def revert(self, role: str, number: int | None) -> Version:
        """By default, to the one that the current one was made from. It adds a version, so nothing is lost."""
        with self._store.changing() as connection:
            lineage = self.lineage(role)
            number = lineage.before(lineage.current) if number is None else number
            if lineage.wording(number) == lineage.wording(lineage.current):
                raise Conflict(f"The role {lineage.role} has the instructions of version {number} already.")
            made = Version(
                role=lineage.role,
                parent=lineage.current,
                state="restored",
                restores=number,
                wording=lineage.wording(number),
                base=lineage.base,
                by=self._site.user,
                created_at=datetime.now(UTC),
            )
            return self._store.put(connection, made)
