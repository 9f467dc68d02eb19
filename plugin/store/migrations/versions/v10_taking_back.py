"""Adds the patient to the audit trail, and the table of the UIDs of uploads that were taken back."""

import sqlalchemy as sa
from alembic import op

revision = "10"
down_revision = "9"


def upgrade() -> None:
    """Add the table and the columns, and name the patient of each line whose slide or case is still there."""
    op.create_table("retired_uids", sa.Column("uid", sa.String, primary_key=True))
    for name in ("patient_id", "patient_name"):
        op.add_column("audit", sa.Column(name, sa.String, nullable=False, server_default=""))
    for noun in ("slide", "case"):  # a subject begins as "slide NUMBER (" or "case NUMBER ("
        row = f"FROM {noun}s WHERE id = CAST(substr(audit.subject, {len(noun) + 2}) AS INTEGER)"
        op.execute(
            f"UPDATE audit SET (patient_id, patient_name) = (SELECT patient_id, patient_name {row}) "
            f"WHERE subject GLOB '{noun} [0-9]* (*accession *)' AND EXISTS (SELECT 1 {row})"
        )
