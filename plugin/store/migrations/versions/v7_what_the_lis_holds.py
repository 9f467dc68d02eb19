"""Adds the tables for what each LIS holds of a case, and for the summaries of emptied cases."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.create_table(
        "lis_records",
        sa.Column("case_id", sa.Integer, primary_key=True),
        sa.Column("destination", sa.String, primary_key=True),
        sa.Column("filler_number", sa.String, nullable=False),
        sa.Column("result_id", sa.Integer, nullable=False),
        sa.Column("reports", sa.JSON, nullable=False),
    )
    op.create_index("ix_lis_records_filler_number", "lis_records", ["filler_number"])
    op.create_table(
        "last_summaries",
        sa.Column("case_key", sa.String, primary_key=True),
        sa.Column("references", sa.JSON, nullable=False),
    )
