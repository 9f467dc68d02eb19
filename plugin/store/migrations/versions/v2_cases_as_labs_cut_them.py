"""Orders of the LIS, pathologists' corrections, and cases that go by accession.

The new columns of an existing case are filled as the node starts, by `Cases.resume`.
"""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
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
