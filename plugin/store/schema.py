"""The job store's tables. A change here needs a migration. Times are seconds since 1970."""

from enum import StrEnum

from sqlalchemy import ForeignKey, Index, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from plugin.result import CaseResult, SlideResult


class State(StrEnum):
    RECEIVING = "receiving"
    INCOMPLETE = "incomplete"
    QUEUED = "queued"
    ANALYSING = "analysing"
    DONE = "done"
    SKIPPED = "skipped"


SETTLED = State.DONE, State.SKIPPED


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

    id: Mapped[int] = mapped_column(primary_key=True)
    study_uid: Mapped[str] = mapped_column(unique=True)
    changes: Mapped[int] = mapped_column(default=0, index=True)  # of its slides, since the last summary
    note: Mapped[str] = mapped_column(default="")  # why there is no summary
    slides: Mapped[list["SlideRow"]] = relationship(order_by="SlideRow.id", lazy="raise")
    results: Mapped[list["ResultRow"]] = relationship(order_by="ResultRow.id", lazy="raise")


class SlideRow(Base):
    __tablename__ = "slides"
    __table_args__ = (UniqueConstraint("study_uid", "series_uid"), Index(None, "state", "due_at"))

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), index=True)
    study_uid: Mapped[str]
    series_uid: Mapped[str]
    container_id: Mapped[str]
    accession_number: Mapped[str]
    state: Mapped[str]
    status: Mapped[str | None] = mapped_column(index=True)  # of its latest result
    note: Mapped[str]  # why it waits, or the rule that it was skipped by
    revision: Mapped[int]  # counts arrivals, so that a step begun before one cannot overwrite the state
    attempts: Mapped[int]
    received_at: Mapped[float]
    due_at: Mapped[float]
    instances: Mapped[list["InstanceRow"]] = relationship(order_by="InstanceRow.id", lazy="selectin")
    results: Mapped[list["ResultRow"]] = relationship(order_by="ResultRow.id", lazy="selectin")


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

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int | None] = mapped_column(ForeignKey("slides.id"), index=True)
    case_id: Mapped[int | None] = mapped_column(ForeignKey("cases.id"), index=True)
    input_key: Mapped[str]
    folder: Mapped[str] = mapped_column(index=True)  # within the data folder
    document: Mapped[str]  # the JSON file in it
    created_at: Mapped[float]
    deliveries: Mapped[list["DeliveryRow"]] = relationship(order_by="DeliveryRow.id", lazy="selectin")

    @property
    def result(self) -> SlideResult:
        return SlideResult.model_validate_json(self.document)

    @property
    def summary(self) -> CaseResult:
        return CaseResult.model_validate_json(self.document)


class DeliveryRow(Base):
    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "delivered_at", "destination", "due_at"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    result_id: Mapped[int] = mapped_column(ForeignKey("results.id"), index=True)
    destination: Mapped[str]  # its name in the settings, so that a corrected address takes effect
    path: Mapped[str]  # within the data folder
    sop_uid: Mapped[str]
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
