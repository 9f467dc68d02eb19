"""This migration adds what the worklist filters by and exports, and the reader of each pair of grades.

Every stored case is queued, so that the new columns are worked out.
"""

import sqlalchemy as sa
from alembic import op

revision = "9"
down_revision = "8"


def upgrade() -> None:
    """Add the columns, and queue the cases."""
    for name in ("has_unassessed", "is_partial"):
        op.add_column("cases", sa.Column(name, sa.Boolean, nullable=False, server_default="0"))
    op.add_column("slides", sa.Column("needs_blind_grade", sa.Boolean, nullable=False, server_default="1"))
    for table, name in (("slides", "role"), ("slides", "specimen"), ("grade_pairs", "reader")):
        op.add_column(table, sa.Column(name, sa.String, nullable=False, server_default=""))
    op.add_column("slides", sa.Column("reported_status", sa.String))
    op.add_column("slides", sa.Column("reported_isup", sa.Integer))
    op.execute("INSERT OR IGNORE INTO cases_to_upgrade SELECT id FROM cases")
