"""The job store's tables. A change here needs a migration. Times are seconds since 1970."""

import time
from enum import StrEnum
from functools import cached_property

from sqlalchemy import JSON, ForeignKey, Index, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from plugin.store.documents import CaseResult, SlideResult


class State(StrEnum):
    RECEIVING = "receiving"
    INCOMPLETE = "incomplete"
    QUEUED = "queued"
    ANALYSING = "analysing"
    DONE = "done"
    SKIPPED = "skipped"


class CaseStatus(StrEnum):
    """Of a case."""

    CANCER = "cancer"
    NOT_ASSESSED = "not_assessed"
    UNDER_WAY = "under_way"
    BENIGN = "benign"
    SKIPPED = "skipped"


SETTLED = State.DONE, State.SKIPPED
# Or an old link, or a line of the audit trail, could come to mean another patient.
_NUMBERS_ARE_NOT_REUSED = {"sqlite_autoincrement": True}


class Base(DeclarativeBase):
    # SQLite's constraints can only be migrated if they have names.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )


class CaseRow(Base):
    __tablename__ = "cases"
    __table_args__ = (Index(None, "suspicion", "received_at"), _NUMBERS_ARE_NOT_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    study_uid: Mapped[str] = mapped_column(unique=True)
    changes: Mapped[int] = mapped_column(default=0, index=True)  # of its slides, since the last summary
    note: Mapped[str] = mapped_column(default="")  # why there is no summary
    is_urgent: Mapped[bool] = mapped_column(default=False)
    deleted_series: Mapped[list[str]] = mapped_column(JSON, default=list)  # they count as not assessed
    # The rest follows from its slides, and is here for the worklist's speed.
    standing: Mapped[str] = mapped_column(default=CaseStatus.UNDER_WAY)
    suspicion: Mapped[float] = mapped_column(default=0)
    received_at: Mapped[float] = mapped_column(default=0, index=True)
    is_under_way: Mapped[bool] = mapped_column(default=True)
    has_warning: Mapped[bool] = mapped_column(default=False)
    has_conflict: Mapped[bool] = mapped_column(default=False)  # its slides name different patients
    is_reviewed: Mapped[bool] = mapped_column(default=False)
    benign_under: Mapped[str | None]  # the model that found every slide benign beyond doubt
    search_text: Mapped[str] = mapped_column(default="")
    slides: Mapped[list["SlideRow"]] = relationship(order_by="SlideRow.id", lazy="raise")
    results: Mapped[list["ResultRow"]] = relationship(order_by="ResultRow.id", lazy="raise")

    @property
    def slide_results(self) -> list["ResultRow"]:
        return [slide.current for slide in self.slides if slide.current]

    @property
    def summary_key(self) -> str:
        return " ".join(str(row.id) for row in self.slide_results)


class SlideRow(Base):
    __tablename__ = "slides"
    __table_args__ = (
        UniqueConstraint("study_uid", "series_uid"),
        Index(None, "state", "due_at"),
        _NUMBERS_ARE_NOT_REUSED,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), index=True)
    study_uid: Mapped[str]
    series_uid: Mapped[str]
    container_id: Mapped[str]
    accession_number: Mapped[str]
    patient_id: Mapped[str]
    patient_name: Mapped[str]
    state: Mapped[str]
    is_forced: Mapped[bool] = mapped_column(default=False)  # someone has asked for a new analysis
    note: Mapped[str]  # why it waits, or the rule that it was skipped by
    revision: Mapped[int]  # counts arrivals, so that a step begun before one cannot overwrite the state
    attempts: Mapped[int]
    received_at: Mapped[float]
    due_at: Mapped[float]
    # Of its latest result.
    status: Mapped[str | None] = mapped_column(index=True)
    isup: Mapped[int | None]
    cancer_probability: Mapped[float | None]
    unfamiliarity: Mapped[float | None]
    has_warning: Mapped[bool] = mapped_column(default=False)
    is_uncertain: Mapped[bool] = mapped_column(default=False)
    model_id: Mapped[str | None] = mapped_column(index=True)
    reviews: Mapped[list["ReviewRow"]] = relationship(order_by="ReviewRow.created_at", lazy="selectin")
    instances: Mapped[list["InstanceRow"]] = relationship(order_by="InstanceRow.id", lazy="selectin")
    results: Mapped[list["ResultRow"]] = relationship(order_by="ResultRow.id", lazy="selectin")

    @property
    def has_pixels(self) -> bool:
        return any(one.path for one in self.instances)

    @property
    def current(self) -> "ResultRow | None":
        """None while a later arrival or analysis may yet overturn the last result."""
        return self.results[-1] if self.state == State.DONE and self.results else None


class InstanceRow(Base):
    __tablename__ = "instances"
    __table_args__ = (UniqueConstraint("slide_id", "sop_uid"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id"))
    sop_uid: Mapped[str]
    checksum: Mapped[str]
    path: Mapped[str | None] = mapped_column(index=True)  # within the data folder, until retention takes it


class ResultRow(Base):
    """A slide's result, or a case's summary."""

    __tablename__ = "results"
    __table_args__ = (_NUMBERS_ARE_NOT_REUSED,)

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int | None] = mapped_column(ForeignKey("slides.id"), index=True)
    case_id: Mapped[int | None] = mapped_column(ForeignKey("cases.id"), index=True)
    input_key: Mapped[str]
    folder: Mapped[str] = mapped_column(index=True)  # within the data folder
    document: Mapped[str]  # the JSON file in it
    model_id: Mapped[str | None]
    created_at: Mapped[float]
    received_at: Mapped[float | None]  # of the slide's last instance, unless someone asked for the result
    deliveries: Mapped[list["DeliveryRow"]] = relationship(order_by="DeliveryRow.id", lazy="selectin")

    @cached_property
    def result(self) -> SlideResult:
        return SlideResult.model_validate_json(self.document)

    @property
    def summary(self) -> CaseResult:
        return CaseResult.model_validate_json(self.document)


class DeliveryRow(Base):
    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "delivered_at", "destination", "due_at"), _NUMBERS_ARE_NOT_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    result_id: Mapped[int] = mapped_column(ForeignKey("results.id"), index=True)
    destination: Mapped[str]  # its name in the settings, so that a corrected address takes effect
    path: Mapped[str]  # within the data folder
    sop_uid: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=time.time)
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[float] = mapped_column(default=0)
    is_sent: Mapped[bool] = mapped_column(default=False)  # and not delivered, while a commitment is awaited
    delivered_at: Mapped[float | None]
    error: Mapped[str] = mapped_column(default="")


class CommitmentRow(Base):
    """A request for Storage Commitment. A report that answers none is ignored."""

    __tablename__ = "commitments"

    transaction_uid: Mapped[str] = mapped_column(primary_key=True)
    destination: Mapped[str]
    asked_at: Mapped[float]


class ReviewRow(Base):
    """A pathologist's own grade."""

    __tablename__ = "reviews"

    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id"), primary_key=True)
    user: Mapped[str] = mapped_column(primary_key=True)
    isup: Mapped[int]
    gleason_score: Mapped[str | None]
    cancer_length_mm: Mapped[float | None]
    created_at: Mapped[float] = mapped_column(default=time.time)


class UserRow(Base):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    password_hash: Mapped[str]


class AuditRow(Base):
    __tablename__ = "audit"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[float] = mapped_column(default=time.time, index=True)
    user: Mapped[str]
    address: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str]


class SwitchRow(Base):
    """A change of the active model."""

    __tablename__ = "switches"

    id: Mapped[int] = mapped_column(primary_key=True)
    choice: Mapped[str]
    setting: Mapped[str]  # `model` at that time; a change of it overrules the switch
