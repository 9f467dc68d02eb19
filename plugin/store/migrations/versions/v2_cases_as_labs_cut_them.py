"""This migration adds orders, corrections and blind grades, and cases that go by accession.

The new columns of an existing case are filled once the node starts, by `plugin.store.case.upgrade`.
"""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    """Add the columns and tables for accessions, barcodes, orders and corrections."""
    for name in ("accession", "accession_key", "patient_id", "patient_name", "summary_key"):
        op.add_column("cases", sa.Column(name, sa.String, nullable=False, server_default=""))
    op.add_column("cases", sa.Column("awaited_series", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("cases", sa.Column("closes_at", sa.Double))
    op.add_column("cases", sa.Column("highest_isup", sa.Integer))
    op.create_index("ix_cases_accession_key", "cases", ["accession_key"])
    op.create_index("ix_cases_closes_at", "cases", ["closes_at"])

    for name in ("barcode", "barcode_key", "accession_key", "flavour"):
        op.add_column("slides", sa.Column(name, sa.String, nullable=False, server_default=""))
    op.add_column("slides", sa.Column("header_origin", sa.String))
    op.add_column("slides", sa.Column("label_of", sa.Integer))
    op.create_index("ix_slides_barcode_key", "slides", ["barcode_key"])
    op.create_index("ix_slides_accession_key", "slides", ["accession_key"])
    op.execute("UPDATE slides SET barcode = container_id")

    op.create_table(
        "order_lines",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("accession_key", sa.String, nullable=False, index=True),
        sa.Column("barcode_key", sa.String, nullable=False, index=True),
        sa.Column("document", sa.String, nullable=False),
    )
    op.create_table(
        "corrections",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("slide_id", sa.Integer, nullable=False, index=True),
        sa.Column("result_id", sa.Integer, nullable=False),
        sa.Column("document", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("withdrawn_at", sa.Double),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_corrections_slide_id"),
        sqlite_autoincrement=True,
    )
    _add_reading()


def _add_reading() -> None:
    """Add the columns for reading and for hospital accounts, and let a reader keep a blind grade."""
    flags = {
        "cases": ("is_begun", "readers_disagree", "readers_differ"),
        "slides": ("is_to_read",),
        "users": ("is_blind",),
    }
    for table, names in flags.items():
        for name in names:
            op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default="0"))
    op.add_column("cases", sa.Column("readers_isup", sa.Integer))
    op.add_column("users", sa.Column("directory_dn", sa.String))
    for name in ("patient", "accession"):
        op.add_column("audit", sa.Column(name, sa.String, nullable=False, server_default=""))

    op.rename_table("reviews", "first_reviews")  # SQLite cannot widen a primary key
    op.create_table(
        "reviews",
        sa.Column("slide_id", sa.Integer, primary_key=True),
        sa.Column("user", sa.String, primary_key=True, index=True),
        sa.Column("is_blind", sa.Boolean, primary_key=True, server_default="0"),
        sa.Column("isup", sa.Integer, nullable=False),
        sa.Column("gleason_score", sa.String),
        sa.Column("cancer_length_mm", sa.Double),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_reviews_slide_id"),
    )
    kept = "slide_id, user, isup, gleason_score, cancer_length_mm, created_at"
    op.execute(f"INSERT INTO reviews ({kept}) SELECT {kept} FROM first_reviews")
    op.drop_table("first_reviews")
