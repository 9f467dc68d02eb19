"""This migration adds the queue of cases to upgrade, and the pairs of grades that the Site page counts.

Every stored case is queued, since this release's rules may say something else of it.
"""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    """Create both tables, and queue the cases."""
    op.create_table("cases_to_upgrade", sa.Column("case_id", sa.Integer, primary_key=True))
    op.execute("INSERT INTO cases_to_upgrade SELECT id FROM cases")
    op.create_table(
        "grade_pairs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("case_id", sa.Integer, nullable=False, index=True),
        sa.Column("model_id", sa.String, nullable=False),
        sa.Column("blind_reader", sa.String, nullable=False),
        sa.Column("first_scan_id", sa.Integer, nullable=False),
        sa.Column("result_id", sa.Integer, nullable=False),
        sa.Column("slide", sa.String, nullable=False),
        sa.Column("patient", sa.String, nullable=False),
        sa.Column("is_blind", sa.Boolean, nullable=False),
        sa.Column("isup", sa.Integer, nullable=False),
        sa.Column("cancer_length_mm", sa.Double),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("predicted_isup", sa.Integer),
    )
    counted = ["blind_reader", "model_id", "is_blind", "patient", "isup", "predicted_isup", "status"]
    op.create_index("ix_grade_pairs_blind_reader", "grade_pairs", counted)
