"""Slides, their instances and results, and the results' deliveries."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, String, UniqueConstraint

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "slides",
        Column("id", Integer, primary_key=True),
        *_texts("study_uid", "series_uid", "container_id", "accession_number", "state", "note"),
        Column("revision", Integer, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("received_at", Double, nullable=False),
        Column("due_at", Double, nullable=False),
        UniqueConstraint("study_uid", "series_uid", name="uq_slides_study_uid"),
    )
    op.create_index("ix_slides_state", "slides", ["state", "due_at"])
    op.create_table(
        "instances",
        Column("id", Integer, primary_key=True),
        Column("slide_id", Integer, ForeignKey("slides.id", name="fk_instances_slide_id"), nullable=False),
        *_texts("sop_uid", "path"),
        UniqueConstraint("slide_id", "sop_uid", name="uq_instances_slide_id"),
    )
    op.create_table(
        "results",
        Column("id", Integer, primary_key=True),
        Column("slide_id", Integer, ForeignKey("slides.id", name="fk_results_slide_id"), nullable=False),
        *_texts("input_key", "folder", "document"),
        Column("created_at", Double, nullable=False),
    )
    op.create_index("ix_results_slide_id", "results", ["slide_id"])
    op.create_table(
        "deliveries",
        Column("id", Integer, primary_key=True),
        Column(
            "result_id", Integer, ForeignKey("results.id", name="fk_deliveries_result_id"), nullable=False
        ),
        *_texts("destination", "path", "error"),
        Column("attempts", Integer, nullable=False),
        Column("due_at", Double, nullable=False),
        Column("delivered_at", Double),
    )
    op.create_index("ix_deliveries_result_id", "deliveries", ["result_id"])
    op.create_index("ix_deliveries_delivered_at", "deliveries", ["delivered_at", "due_at"])


def _texts(*names: str) -> list[Column[str]]:
    return [Column(name, String, nullable=False) for name in names]
