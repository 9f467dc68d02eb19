"""Declares the tables of the second read. A change here needs a migration."""

import time
from enum import StrEnum
from functools import cached_property

from pydantic import TypeAdapter
from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from models.case.cores import CaseCore
from models.case.diagnoses import SignOut
from plugin.store.schema import Base

SIGN_OUT = TypeAdapter(SignOut)
CORES = TypeAdapter(list[CaseCore])


class Outcome(StrEnum):
    """The ways in which a discrepancy is closed."""

    STANDS = "stands"
    STAINS_ORDERED = "stains_ordered"
    AMENDED = "amended"


class _OfACase(Base):
    """The base of the tables whose rows are deleted with their case."""

    __abstract__ = True
    __table_args__ = ({"sqlite_autoincrement": True},)  # or an old page could act on another's row

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), index=True)


class DiagnosisRow(Base):
    """The latest sign-out of an accession and patient. Like an order, it needs no case and outlasts one."""

    __tablename__ = "diagnoses"

    accession_key: Mapped[str] = mapped_column(primary_key=True)
    patient_key: Mapped[str] = mapped_column(primary_key=True)  # empty if it names no patient
    document: Mapped[str]

    @cached_property
    def sign_out(self) -> SignOut:
        """The stored diagnosis."""
        return SIGN_OUT.validate_json(self.document)


class TableEntryRow(Base):
    """A digest of what the LIS's table last said of an accession, so that only its changes are applied."""

    __tablename__ = "diagnosis_table_entries"

    accession_key: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str]


class DiscrepancyRow(_OfACase):
    """A discrepancy as its case and its diagnosis give it now, whether it is open or closed."""

    __tablename__ = "discrepancies"

    kind: Mapped[str]
    specimen: Mapped[str | None]
    signed: Mapped[str | None]  # in words; None if the sign-out leaves the specimen out
    is_cancer: Mapped[bool]
    suspicion: Mapped[float]
    evidence: Mapped[dict[str, int]] = mapped_column(JSON)  # each flagged core's grade group, or 0
    fingerprint: Mapped[str]  # changes with what a reader would be shown
    document: Mapped[str]
    is_open: Mapped[bool] = mapped_column(index=True)

    @cached_property
    def cores(self) -> list[CaseCore]:
        """The cores that raise it, the worst first."""
        return CORES.validate_json(self.document)


class ClosureRow(_OfACase):
    """The outcome of a discrepancy, with the evidence that had been seen by then."""

    __tablename__ = "closures"

    kind: Mapped[str]
    specimen: Mapped[str | None]
    signed: Mapped[str | None]
    evidence: Mapped[dict[str, int]] = mapped_column(JSON)
    outcome: Mapped[str]
    user: Mapped[str | None]  # None where an amended diagnosis closed it
    closed_at: Mapped[float] = mapped_column(default=time.time)


class SignedPairRow(_OfACase):
    """The signed diagnosis of a specimen or a case, beside one model's findings for it."""

    __tablename__ = "signed_pairs"

    model_id: Mapped[str] = mapped_column(index=True)
    result_id: Mapped[int]  # of its worst slide
    specimen: Mapped[str | None]
    scanner: Mapped[str]
    signed: Mapped[str]  # in words
    findings: Mapped[str]  # as JSON, without cores


class LabTaskRow(Base):
    """An entry of the list for the lab. One that is done or dismissed stays, so that it does not return."""

    __tablename__ = "lab_tasks"
    __table_args__ = _OfACase.__table_args__

    id: Mapped[int] = mapped_column(primary_key=True)
    # None for an order of which no slide has come.
    case_id: Mapped[int | None] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), index=True)
    kind: Mapped[str]
    key: Mapped[str]
    subject: Mapped[str]
    reason: Mapped[str]
    slide_id: Mapped[int | None]
    sections: Mapped[list[str]] = mapped_column(JSON)  # of its block, when it was listed
    is_open: Mapped[bool] = mapped_column(default=True, index=True)
    listed_at: Mapped[float] = mapped_column(default=time.time)
