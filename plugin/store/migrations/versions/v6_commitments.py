"""Adds what the node has committed to, which instances were uploaded, and what a watched study lists."""

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def upgrade() -> None:
    """Add the columns and the table, and mark as uploaded what the audit trail shows to be so."""
    op.add_column("instances", sa.Column("is_uploaded", sa.Boolean, nullable=False, server_default="0"))
    op.execute(  # the audit trail names a slide as "slide NUMBER (...)"
        "UPDATE instances SET is_uploaded = 1 WHERE path > '' AND slide_id IN ("
        "SELECT CAST(substr(subject, 7) AS INTEGER) FROM audit WHERE action LIKE 'uploaded%')"
    )
    # Null for the rows that are there: earlier releases kept no record of what they committed to.
    op.add_column("instances", sa.Column("committed_checksum", sa.String))
    op.create_index("ix_instances_sop_uid", "instances", ["sop_uid"])
    with op.batch_alter_table("deliveries", table_kwargs={"sqlite_autoincrement": True}) as deliveries:
        deliveries.alter_column("result_id", nullable=True)
        deliveries.add_column(sa.Column("instance_id", sa.Integer))
        deliveries.create_foreign_key(
            "fk_deliveries_instance_id", "instances", ["instance_id"], ["id"], ondelete="CASCADE"
        )
    op.create_index("ix_deliveries_instance_id", "deliveries", ["instance_id"])
    op.create_table(
        "commitment_reports",
        sa.Column("ae_title", sa.String, primary_key=True),
        sa.Column("transaction_uid", sa.String, primary_key=True),
        sa.Column("instances", sa.JSON, nullable=False),
        sa.Column("asked_at", sa.Double, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("error", sa.String, nullable=False),
    )
    op.add_column("watched_studies", sa.Column("listing_digest", sa.String))
