"""This migration adds the tables for the API's list of changes, and for rejection notes."""

import time

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    """Create both tables, and count every stored case as changed now."""
    op.create_table(
        "case_changes",
        sa.Column("case_id", sa.Integer, primary_key=True),
        sa.Column("changed_at_us", sa.Integer, nullable=False),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.Column("accession", sa.String, nullable=False),
        sa.Column("is_deleted", sa.Boolean, nullable=False),
    )
    op.create_index("ix_case_changes_changed_at_us", "case_changes", ["changed_at_us"])
    # When they last changed is not known, so they count as changed now.
    known = sa.text(
        "INSERT INTO case_changes SELECT id, :now + id, '', accession, received_at = 0 FROM cases"
    )
    op.execute(known.bindparams(now=time.time_ns() // 1000))
    op.create_table(
        "sent_objects",
        sa.Column("destination", sa.String, primary_key=True),
        sa.Column("sop_uid", sa.String, primary_key=True),
        sa.Column("result_id", sa.Integer, nullable=False),
        sa.Column("header", sa.LargeBinary),
        sa.Column("outdated_at", sa.Double),
        sa.Column("due_at", sa.Double),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("error", sa.String, nullable=False),
    )
    op.create_index("ix_sent_objects_result_id", "sent_objects", ["result_id"])
    op.create_index("ix_sent_objects_due_at", "sent_objects", ["due_at"])
