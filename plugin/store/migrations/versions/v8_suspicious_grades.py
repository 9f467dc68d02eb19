"""Lets a reader's own grade be ASAP, which has no grade group."""

import sqlalchemy as sa
from alembic import op

revision = "8"
down_revision = "7"


def upgrade() -> None:
    """Allow a grade without a grade group."""
    with op.batch_alter_table("reviews") as reviews:
        reviews.alter_column("isup", existing_type=sa.Integer, nullable=True)
