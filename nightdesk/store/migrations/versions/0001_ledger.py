"""The first ledger."""

import uuid
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _run_id() -> sa.Column[str]:
    return sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id"), nullable=False)


def upgrade() -> None:
    identity = op.create_table("identity", sa.Column("id", sa.Text, primary_key=True))
    op.bulk_insert(identity, [{"id": uuid.uuid4().hex}])
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(sa.Text, "status", "reason"),
        *_required(sa.JSON, "brief"),
        sa.Column("created_at", sa.Float, nullable=False, index=True),
        sa.Column("ended_at", sa.Float),
    )
    op.create_table(
        "controls",
        _run_id(),
        *_required(sa.Integer, "version"),
        *_required(sa.Text, "action", "text"),
        *_required(sa.Float, "at"),
        sa.PrimaryKeyConstraint("run_id", "version"),
    )
    for name in ("tasks", "queries", "rounds", "sources", "claims", "checks", "reports"):
        op.create_table(
            name,
            sa.Column("seq", sa.Integer, primary_key=True),
            _run_id(),
            *_required(sa.Text, "id"),
            *_required(sa.JSON, "body"),
            sa.UniqueConstraint("run_id", "id", name=f"uq_{name}"),
        )
    for name, default in (("status", "pending"), ("error", ""), ("doing", ""), ("waiting", "")):
        op.add_column("tasks", sa.Column(name, sa.Text, nullable=False, server_default=default))
    op.create_table(
        "steps",
        _run_id(),
        *_required(sa.Text, "key"),
        *_required(sa.JSON, "result"),
        *_required(sa.Float, "seconds", "ended_at"),
        sa.PrimaryKeyConstraint("run_id", "key"),
    )
    op.create_table(
        "calls",
        _run_id(),
        *_required(sa.Text, "key", "kind", "service", "state"),
        *_required(sa.Integer, "attempt", "input_tokens", "output_tokens", "estimated"),
        *_required(sa.Float, "started_at", "held_until"),
        sa.Column("result", sa.JSON),
        sa.Column("cost_usd", sa.Float),
        sa.PrimaryKeyConstraint("run_id", "key", "attempt"),
    )
    op.create_table(
        "events",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id"), nullable=False, index=True),
        *_required(sa.Float, "at"),
        *_required(sa.Text, "kind", "key", "text"),
    )
    op.create_table(
        "snapshots",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(sa.JSON, "about"),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "files",
        sa.Column("fingerprint", sa.Text, primary_key=True),
        sa.Column("snapshot_id", sa.Text, sa.ForeignKey("snapshots.id"), nullable=False),
    )
