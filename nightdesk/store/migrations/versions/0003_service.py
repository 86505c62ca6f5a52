"""Approvals, amendments, batches, schedules, notices and shared limits."""

import time
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _run_id() -> sa.Column[str]:
    return sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id"), nullable=False)


def _add(table: str, name: str, kind: Any, default: str) -> None:
    op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))


def upgrade() -> None:
    for name in ("batch", "schedule", "report"):
        _add("runs", name, sa.Text, "")
    _add("runs", "stage", sa.Text, "started")
    _add("runs", "staged_at", sa.Float, "0")
    _add("runs", "retries", sa.Integer, "0")
    op.add_column("runs", sa.Column("amendments", sa.JSON))
    op.execute("UPDATE runs SET report = 'published.report' WHERE status IN ('done', 'partial')")
    op.create_index("ix_runs_batch", "runs", ["batch"])
    op.create_index("ix_runs_status", "runs", ["status"])
    op.create_index("ix_calls_started_at", "calls", ["started_at"])
    for name in ("retry_at", "ended_at"):
        op.add_column("tasks", sa.Column(name, sa.Float))
    _add("snapshots", "used_at", sa.Float, "0")
    op.execute(sa.text("UPDATE snapshots SET used_at = :now").bindparams(now=time.time()))
    for name in ("plans", "changes"):
        op.create_table(
            name,
            sa.Column("seq", sa.Integer, primary_key=True),
            _run_id(),
            *_required(sa.Text, "id"),
            *_required(sa.JSON, "body"),
            sa.UniqueConstraint("run_id", "id", name=f"uq_{name}"),
        )
    op.create_table(
        "approvals",
        _run_id(),
        *_required(sa.Text, "item", "subject"),
        *_required(sa.JSON, "searches"),
        *_required(sa.Float, "asked_at"),
        *_required(sa.Integer, "reminders"),
        sa.Column("version", sa.Integer),
        sa.Column("decision", sa.JSON),
        sa.Column("decided_at", sa.Float),
        sa.PrimaryKeyConstraint("run_id", "item"),
    )
    op.create_table(
        "batches",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(sa.JSON, "body"),
        *_required(sa.Text, "schedule"),
        *_required(sa.Float, "created_at"),
    )
    op.create_table("schedules", sa.Column("name", sa.Text, primary_key=True), *_required(sa.JSON, "body"))
    op.create_table(
        "notices",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(sa.JSON, "body"),
        *_required(sa.Text, "webhook", "error"),
        sa.Column("state", sa.Text, nullable=False, index=True),
        *_required(sa.Float, "created_at"),
    )
    op.create_table(
        "providers",
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.Text, "reason"),
        *_required(sa.Float, "held_until"),
        *_required(sa.Integer, "answered"),
        sa.Column("down_since", sa.Float),
    )
    op.create_table(
        "turns",
        sa.Column("seq", sa.Integer, primary_key=True),
        *_required(sa.Text, "name"),
        *_required(sa.Float, "at"),
        *_required(sa.Integer, "tokens"),
    )
