"""This migration adds signed diagnoses, their discrepancies, and the list for the lab."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "11"
down_revision = "10"


def upgrade() -> None:
    """Add the columns and the tables."""
    for table in ("cases", "slides"):
        for name in ("is_signed_out", "is_unblinded"):
            op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default="0"))
    op.add_column("order_lines", sa.Column("ordered_at", sa.Double))
    op.create_table(
        "diagnoses",
        sa.Column("accession_key", sa.String, primary_key=True),
        sa.Column("patient_key", sa.String, primary_key=True),
        sa.Column("document", sa.String, nullable=False),
    )
    op.create_table(
        "diagnosis_table_entries",
        sa.Column("accession_key", sa.String, primary_key=True),
        sa.Column("digest", sa.String, nullable=False),
    )
    _create_table_of_cases(
        "discrepancies",
        {"kind": sa.String, "is_cancer": sa.Boolean, "suspicion": sa.Double, "evidence": sa.JSON}
        | {"fingerprint": sa.String, "document": sa.String, "is_open": sa.Boolean},
        {"specimen": sa.String, "signed": sa.String},
    )
    _create_table_of_cases(
        "closures",
        {"kind": sa.String, "evidence": sa.JSON, "outcome": sa.String, "closed_at": sa.Double},
        {"specimen": sa.String, "signed": sa.String, "user": sa.String},
    )
    _create_table_of_cases(
        "signed_pairs",
        {"result_id": sa.Integer} | dict.fromkeys(("model_id", "scanner", "signed", "findings"), sa.String),
        {"specimen": sa.String},
    )
    _create_table_of_cases(
        "lab_tasks",
        dict.fromkeys(("kind", "key", "subject", "reason"), sa.String)
        | {"sections": sa.JSON, "is_open": sa.Boolean, "listed_at": sa.Double},
        {"slide_id": sa.Integer},
        needs_case=False,
    )
    for table, column in (
        ("discrepancies", "is_open"),
        ("signed_pairs", "model_id"),
        ("lab_tasks", "is_open"),
    ):
        op.create_index(f"ix_{table}_{column}", table, [column])


def _create_table_of_cases(
    name: str, required: Mapping[str, Any], optional: Mapping[str, Any], needs_case: bool = True
) -> None:
    """Create a table whose rows are deleted with their case, from the types of its other columns."""
    case = sa.ForeignKey("cases.id", name=f"fk_{name}_case_id", ondelete="CASCADE")
    op.create_table(
        name,
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("case_id", sa.Integer, case, nullable=not needs_case),
        *(sa.Column(column, kind, nullable=False) for column, kind in required.items()),
        *(sa.Column(column, kind) for column, kind in optional.items()),
        sqlite_autoincrement=True,
    )
    op.create_index(f"ix_{name}_case_id", name, ["case_id"])
