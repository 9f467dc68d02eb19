"""This migration adds the tables for watching a PACS."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    """Create the tables of watches, watched studies and backfilled slides."""
    op.create_table(
        "watches",
        sa.Column("source", sa.String, primary_key=True),
        sa.Column("started_on", sa.Date, nullable=False),
        sa.Column("polled_on", sa.Date, nullable=False),
        sa.Column("known_since", sa.Date, nullable=False),
        sa.Column("sweep_at", sa.Date),
        sa.Column("backfill_span", sa.String, nullable=False),
        sa.Column("backfill_at", sa.Date),
    )
    op.create_table(
        "watched_studies",
        sa.Column("source", sa.String, primary_key=True),
        sa.Column("study_uid", sa.String, primary_key=True),
        sa.Column("interest", sa.String, nullable=False),
        sa.Column("instance_count", sa.Integer),
        sa.Column("old_series", sa.JSON, nullable=False),
        sa.Column("settled", sa.JSON, nullable=False),
        sa.Column("awaited_series", sa.JSON, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("error", sa.String, nullable=False),
    )
    op.create_index("ix_watched_studies_due_at", "watched_studies", ["due_at"])
    op.create_table(
        "backfilled_slides",
        sa.Column("study_uid", sa.String, primary_key=True),
        sa.Column("series_uid", sa.String, primary_key=True),
    )
