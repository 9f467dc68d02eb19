"""This migration makes the first release's tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    """Create the tables and their indexes."""
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("user", sa.String, nullable=False),
        sa.Column("address", sa.String, nullable=False),
        sa.Column("action", sa.String, nullable=False),
        sa.Column("subject", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_audit_at", "audit", ["at"])
    op.create_table(
        "cases",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("study_uid", sa.String, nullable=False),
        sa.Column("changes", sa.Integer, nullable=False),
        sa.Column("note", sa.String, nullable=False),
        sa.Column("is_urgent", sa.Boolean, nullable=False),
        sa.Column("deleted_series", sa.JSON, nullable=False),
        sa.Column("standing", sa.String, nullable=False),
        sa.Column("suspicion", sa.Double, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
        sa.Column("is_under_way", sa.Boolean, nullable=False),
        sa.Column("has_warning", sa.Boolean, nullable=False),
        sa.Column("has_conflict", sa.Boolean, nullable=False),
        sa.Column("is_reviewed", sa.Boolean, nullable=False),
        sa.Column("benign_under", sa.String),
        sa.Column("search_text", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("study_uid", name="uq_cases_study_uid"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_cases_changes", "cases", ["changes"])
    op.create_index("ix_cases_received_at", "cases", ["received_at"])
    op.create_index("ix_cases_suspicion", "cases", ["suspicion", "received_at"])
    op.create_table(
        "commitments",
        sa.Column("transaction_uid", sa.String, nullable=False),
        sa.Column("destination", sa.String, nullable=False),
        sa.Column("asked_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("transaction_uid"),
    )
    op.create_table(
        "switches",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("choice", sa.String, nullable=False),
        sa.Column("setting", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "users",
        sa.Column("name", sa.String, nullable=False),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("password_hash", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "slides",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("case_id", sa.Integer, nullable=False),
        sa.Column("study_uid", sa.String, nullable=False),
        sa.Column("series_uid", sa.String, nullable=False),
        sa.Column("container_id", sa.String, nullable=False),
        sa.Column("accession_number", sa.String, nullable=False),
        sa.Column("patient_id", sa.String, nullable=False),
        sa.Column("patient_name", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("is_forced", sa.Boolean, nullable=False),
        sa.Column("note", sa.String, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("status", sa.String),
        sa.Column("isup", sa.Integer),
        sa.Column("cancer_probability", sa.Double),
        sa.Column("unfamiliarity", sa.Double),
        sa.Column("has_warning", sa.Boolean, nullable=False),
        sa.Column("is_uncertain", sa.Boolean, nullable=False),
        sa.Column("model_id", sa.String),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name="fk_slides_case_id"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("study_uid", "series_uid", name="uq_slides_study_uid"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_slides_case_id", "slides", ["case_id"])
    op.create_index("ix_slides_model_id", "slides", ["model_id"])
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
        sa.Column("model_id", sa.String),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("received_at", sa.Double),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name="fk_results_case_id"),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_results_slide_id"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_results_case_id", "results", ["case_id"])
    op.create_index("ix_results_folder", "results", ["folder"])
    op.create_index("ix_results_slide_id", "results", ["slide_id"])
    op.create_table(
        "reviews",
        sa.Column("slide_id", sa.Integer, nullable=False),
        sa.Column("user", sa.String, nullable=False),
        sa.Column("isup", sa.Integer, nullable=False),
        sa.Column("gleason_score", sa.String),
        sa.Column("cancer_length_mm", sa.Double),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_reviews_slide_id"),
        sa.PrimaryKeyConstraint("slide_id", "user"),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("result_id", sa.Integer, nullable=False),
        sa.Column("destination", sa.String, nullable=False),
        sa.Column("path", sa.String, nullable=False),
        sa.Column("sop_uid", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("is_sent", sa.Boolean, nullable=False),
        sa.Column("delivered_at", sa.Double),
        sa.Column("error", sa.String, nullable=False),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name="fk_deliveries_result_id"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_deliveries_delivered_at", "deliveries", ["delivered_at", "destination", "due_at"])
    op.create_index("ix_deliveries_result_id", "deliveries", ["result_id"])
