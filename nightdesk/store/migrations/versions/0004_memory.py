"""Memory across runs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "memories",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("run", sa.Text, nullable=False, index=True),
        sa.Column("level", sa.Text, nullable=False),
        sa.Column("snapshot", sa.Text, nullable=False),
        sa.Column("stored_at", sa.Float, nullable=False, index=True),
        sa.Column("uses", sa.Integer, nullable=False),
        sa.Column("rests_on", sa.Text, nullable=False),
        sa.Column("words", sa.Text, nullable=False),
        sa.Column("body", sa.JSON, nullable=False),
        sa.UniqueConstraint("id", name="uq_memories"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "withdrawals",
        sa.Column("mark", sa.Text, primary_key=True),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("stored_at", sa.Float, nullable=False),
    )
