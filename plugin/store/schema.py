"""The job store's tables. A change here needs a migration. Times are seconds since 1970."""

from enum import StrEnum

from sqlalchemy import ForeignKey, Index, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from plugin.result import SlideResult


class State(StrEnum):
    RECEIVING = "receiving"
    INCOMPLETE = "incomplete"
    QUEUED = "queued"
    ANALYSING = "analysing"
    DONE = "done"


class Base(DeclarativeBase):
    # SQLite's constraints can only be migrated if they have names.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )


class SlideRow(Base):
    __tablename__ = "slides"
    __table_args__ = (UniqueConstraint("study_uid", "series_uid"), Index(None, "state", "due_at"))

    id: Mapped[int] = mapped_column(primary_key=True)
    study_uid: Mapped[str]
    series_uid: Mapped[str]
    container_id: Mapped[str]
    accession_number: Mapped[str]
    state: Mapped[str]
    note: Mapped[str]  # why it waits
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
    path: Mapped[str]  # within the data folder


class ResultRow(Base):
    __tablename__ = "results"

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id"), index=True)
    input_key: Mapped[str]
    folder: Mapped[str]  # within the data folder
    document: Mapped[str]  # result.json
    created_at: Mapped[float]
    deliveries: Mapped[list["DeliveryRow"]] = relationship(order_by="DeliveryRow.id", lazy="selectin")

    @property
    def result(self) -> SlideResult:
        return SlideResult.model_validate_json(self.document)


class DeliveryRow(Base):
    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "delivered_at", "due_at"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    result_id: Mapped[int] = mapped_column(ForeignKey("results.id"), index=True)
    destination: Mapped[str]  # the name of the setting, so that a corrected address takes effect
    path: Mapped[str]  # within the data folder
    attempts: Mapped[int]
    due_at: Mapped[float]
    delivered_at: Mapped[float | None]
    error: Mapped[str]
