"""The versions of roles. They outlive runs, and none is ever removed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import sqlalchemy as sa

from nightdesk.domain.recipe import Role
from nightdesk.domain.versions import Version, up_to_date
from nightdesk.store import schema
from nightdesk.store.database import Database

_V = schema.role_versions.c


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, role: str = "") -> list[Version]:
        """Of one role or of every one, the oldest first."""
        query = sa.select(_V.body).order_by(_V.role, _V.version)
        rows = self._database.read(query.where(_V.role == role) if role else query)
        return [Version.model_validate(row.body) for row in rows]

    def up_to_date(self, roles: Mapping[str, Role]) -> dict[str, Role]:
        versions = self.all()
        return {name: up_to_date(role, [v for v in versions if v.role == name]) for name, role in roles.items()}

    @contextmanager
    def changing(self) -> Iterator[sa.Connection]:
        with self._database.write() as connection:
            self._database.lock(connection, "role versions")
            yield connection

    def put(self, connection: sa.Connection, version: Version) -> Version:
        """One with no number gets the next."""
        if not version.number:
            last = connection.execute(sa.select(sa.func.max(_V.version)).where(_V.role == version.role)).scalar()
            version = version.model_copy(update={"number": (last or 0) + 1})
        row = {"role": version.role, "version": version.number, "created_at": version.created_at.timestamp()}
        connection.execute(sa.delete(schema.role_versions).where(_V.role == version.role, _V.version == version.number))
        connection.execute(sa.insert(schema.role_versions).values(**row, body=version.model_dump(mode="json")))
        return version
