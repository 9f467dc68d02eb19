"""The first release's tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "cases",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("study_uid", sa.String, nullable=False),
        sa.Column("changes", sa.Integer, nullable=False),
        sa.Column("note", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("study_uid", name="uq_cases_study_uid"),
    )
    op.create_index("ix_cases_changes", "cases", ["changes"])
    op.create_table(
        "commitments",
        sa.Column("transaction_uid", sa.String, nullable=False),
        sa.Column("destination", sa.String, nullable=False),
        sa.Column("asked_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("transaction_uid"),
    )
    op.create_table(
        "slides",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("case_id", sa.Integer, nullable=False),
        sa.Column("study_uid", sa.String, nullable=False),
        sa.Column("series_uid", sa.String, nullable=False),
        sa.Column("container_id", sa.String, nullable=False),
        sa.Column("accession_number", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("status", sa.String),
        sa.Column("note", sa.String, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name="fk_slides_case_id"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("study_uid", "series_uid", name="uq_slides_study_uid"),
    )
    op.create_index("ix_slides_case_id", "slides", ["case_id"])
    op.create_index("ix_slides_state", "slides", ["state", "due_at"])
    op.create_index("ix_slides_status", "slides", ["status"])
    op.create_table(
        "instances",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("slide_id", sa.Integer, nullable=False),
        sa.Column("sop_uid", sa.String, nullable=False),
        sa.Column("checksum", sa.String, nullable=False),
        sa.Column("path", sa.String),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_instances_slide_id"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("slide_id", "sop_uid", name="uq_instances_slide_id"),
    )
    op.create_index("ix_instances_path", "instances", ["path"])
    op.create_table(
        "results",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("slide_id", sa.Integer),
        sa.Column("case_id", sa.Integer),
        sa.Column("input_key", sa.String, nullable=False),
        sa.Column("folder", sa.String, nullable=False),
        sa.Column("document", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name="fk_results_case_id"),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_results_slide_id"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_results_case_id", "results", ["case_id"])
    op.create_index("ix_results_folder", "results", ["folder"])
    op.create_index("ix_results_slide_id", "results", ["slide_id"])
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("result_id", sa.Integer, nullable=False),
        sa.Column("destination", sa.String, nullable=False),
        sa.Column("path", sa.String, nullable=False),
        sa.Column("sop_uid", sa.String, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("is_sent", sa.Boolean, nullable=False),
        sa.Column("delivered_at", sa.Double),
        sa.Column("error", sa.String, nullable=False),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name="fk_deliveries_result_id"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_deliveries_delivered_at", "deliveries", ["delivered_at", "destination", "due_at"])
    op.create_index("ix_deliveries_result_id", "deliveries", ["result_id"])
