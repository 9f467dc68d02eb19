"""Declares the job store's main tables. A change here needs a migration. Times are seconds since 1970."""

import math
import time
from enum import StrEnum
from functools import cached_property

from sqlalchemy import JSON, ColumnElement, ForeignKey, Index, MetaData, UniqueConstraint
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from models.case.corrections import Correction
from models.case.identity.labelling import OrderLine
from plugin.store.documents import CaseResult, SlideResult


class State(StrEnum):
    """How far the node has come with a slide."""

    RECEIVING = "receiving"
    INCOMPLETE = "incomplete"
    QUEUED = "queued"
    ANALYSING = "analysing"
    DONE = "done"
    SKIPPED = "skipped"


class CaseStatus(StrEnum):
    """A case's status in the worklist, which tells two more kinds of not_assessed apart."""

    CANCER = "cancer"
    SUSPICIOUS = "suspicious"
    NOT_ASSESSED = "not_assessed"
    UNDER_WAY = "under_way"
    BENIGN = "benign"
    SKIPPED = "skipped"


SETTLED = State.DONE, State.SKIPPED
# Or an old link, or a line of the audit trail, could come to mean another patient.
_NUMBERS_ARE_NOT_REUSED = {"sqlite_autoincrement": True}


class Base(DeclarativeBase):
    """The base of all tables."""

    # SQLite's constraints can only be migrated if they have names.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )


def _text(index: bool = False) -> Mapped[str]:
    """Declare a column of text that is empty by default."""
    return mapped_column(default="", server_default="", index=index)


def _flag() -> Mapped[bool]:
    """Declare a column that is false by default."""
    return mapped_column(default=False, server_default="0")


class CaseRow(Base):
    """A case: the slides of one accession and patient, with copies of its findings for the worklist."""

    __tablename__ = "cases"
    __table_args__ = (Index(None, "suspicion", "received_at"), _NUMBERS_ARE_NOT_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    study_uid: Mapped[str] = mapped_column(unique=True)  # of its first slide; see `file_slide`
    changes: Mapped[int] = mapped_column(default=0, index=True)  # of its slides, since the last summary
    note: Mapped[str] = mapped_column(default="")  # why there is no summary
    is_urgent: Mapped[bool] = mapped_column(default=False)
    deleted_series: Mapped[list[str]] = mapped_column(JSON, default=list)  # they count as not assessed
    awaited_series: Mapped[list[str]] = mapped_column(JSON, default=list, server_default="[]")  # in the PACS
    closes_at: Mapped[float | None] = mapped_column(index=True)  # until then, more slides may come
    # The rest follows from its slides, and is here for the worklist's speed.
    status: Mapped[str] = mapped_column("standing", default=CaseStatus.UNDER_WAY)
    highest_isup: Mapped[int | None]
    accession: Mapped[str] = _text()
    accession_key: Mapped[str] = _text(index=True)
    patient_id: Mapped[str] = _text()
    patient_name: Mapped[str] = _text()
    summary_key: Mapped[str] = _text()  # the `input_key` that an up-to-date summary has
    suspicion: Mapped[float] = mapped_column(default=0)
    received_at: Mapped[float] = mapped_column(default=0, index=True)
    is_under_way: Mapped[bool] = mapped_column(default=True)
    has_warning: Mapped[bool] = mapped_column(default=False)
    has_conflict: Mapped[bool] = mapped_column(default=False)  # its slides name different patients
    has_unassessed: Mapped[bool] = _flag()  # a slide or specimen, whatever the rest shows
    is_partial: Mapped[bool] = _flag()  # it waits for more slides
    is_begun: Mapped[bool] = _flag()  # a pathologist has graded or corrected one of its slides
    is_reviewed: Mapped[bool] = mapped_column(default=False)  # all is read, and it has a conclusion
    readers_isup: Mapped[int | None]  # the highest that a pathologist has given
    readers_disagree: Mapped[bool] = _flag()  # with each other, on one slide
    readers_differ: Mapped[bool] = _flag()  # from the report, on one slide
    is_signed_out: Mapped[bool] = _flag()  # the LIS has sent the whole of its diagnosis
    is_unblinded: Mapped[bool] = _flag()  # and that leaves out none of its specimens
    benign_under: Mapped[str | None]  # the model that found every slide benign beyond doubt
    search_text: Mapped[str] = mapped_column(default="")
    slides: Mapped[list["SlideRow"]] = relationship(
        primaryjoin="and_(CaseRow.id == SlideRow.case_id, SlideRow.label_of.is_(None))",
        order_by="SlideRow.id",
        lazy="raise",
    )
    results: Mapped[list["ResultRow"]] = relationship(order_by="ResultRow.id", lazy="raise")

    @property
    def slide_results(self) -> list["ResultRow"]:
        """The current result of each of its slides that has one."""
        return [slide.current for slide in self.slides if slide.current]

    @property
    def current(self) -> "ResultRow | None":
        """Its last summary, unless that is outdated."""
        return self.results[-1] if self.results and self.results[-1].input_key == self.summary_key else None


class SlideRow(Base):
    """One received series: its identity, its state in the queue, and its files, results and corrections."""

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
    barcode: Mapped[str] = _text()
    barcode_key: Mapped[str] = _text(index=True)
    accession_key: Mapped[str] = _text(index=True)  # by its barcode, or else by its header
    flavour: Mapped[str] = _text()  # VOLUME, once it has an image of the tissue
    header_origin: Mapped[str | None]  # as JSON
    label_of: Mapped[int | None]  # the slide whose label or overview this series is
    state: Mapped[str]
    is_forced: Mapped[bool] = mapped_column(default=False)  # someone has asked for a new analysis
    is_to_read: Mapped[bool] = _flag()  # its case needs a pathologist's grade of it
    # A blind reader must grade it before seeing its case. It holds until the case is worked out.
    needs_blind_grade: Mapped[bool] = mapped_column(default=True, server_default="1")
    # As its case reports it, for the worklist's speed.
    role: Mapped[str] = _text()
    specimen: Mapped[str] = _text()
    reported_status: Mapped[str | None]
    reported_isup: Mapped[int | None]
    is_signed_out: Mapped[bool] = _flag()  # its case is, and it names no other accession or patient
    is_unblinded: Mapped[bool] = _flag()  # likewise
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
    corrections: Mapped[list["CorrectionRow"]] = relationship(order_by="CorrectionRow.id", lazy="selectin")
    instances: Mapped[list["InstanceRow"]] = relationship(order_by="InstanceRow.id", lazy="selectin")
    results: Mapped[list["ResultRow"]] = relationship(order_by="ResultRow.id", lazy="selectin")

    @property
    def name(self) -> str:
        """Its container identifier, or its number if it has none."""
        return self.container_id or f"slide No. {self.id}"

    @property
    def has_pixels(self) -> bool:
        """Whether any of its files is still in the spool."""
        return any(instance.path for instance in self.instances)

    @property
    def is_uploaded(self) -> bool:
        """Whether all of its files came from a browser, so that it can be taken back."""
        return bool(self.instances) and all(instance.is_uploaded for instance in self.instances)

    @property
    def outdated_corrections(self) -> list["CorrectionRow"]:
        """The corrections of single cores that an earlier analysis numbered. They no longer apply."""
        return [
            row
            for row in self.corrections
            if not row.withdrawn_at and row.correction.core and row.result_id != self.results[-1].id
        ]

    @property
    def standing_corrections(self) -> list["CorrectionRow"]:
        """The corrections that apply: those that are neither withdrawn nor outdated."""
        return [
            row for row in self.corrections if not row.withdrawn_at and row not in self.outdated_corrections
        ]

    @property
    def current(self) -> "ResultRow | None":
        """Its latest result, or None while a later arrival or analysis may yet overturn it."""
        return self.results[-1] if self.state == State.DONE and self.results else None


class InstanceRow(Base):
    """One received file of a slide."""

    __tablename__ = "instances"
    __table_args__ = (UniqueConstraint("slide_id", "sop_uid"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id"))
    sop_uid: Mapped[str] = mapped_column(index=True)
    checksum: Mapped[str]
    is_uploaded: Mapped[bool] = _flag()  # it came from a browser, so no PACS is known to have it
    # Of the copy that the node has committed to keep. Empty if there is none, and null if that is not known.
    committed_checksum: Mapped[str | None] = mapped_column(default="")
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
        """The document, read as a slide's result."""
        return SlideResult.model_validate_json(self.document)

    @property
    def summary(self) -> CaseResult:
        """The document, read as a case's summary."""
        return CaseResult.model_validate_json(self.document)


class DeliveryRow(Base):
    """One object that is to go to one destination, and how far it has come."""

    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "delivered_at", "destination", "due_at"), _NUMBERS_ARE_NOT_REUSED)

    id: Mapped[int] = mapped_column(primary_key=True)
    result_id: Mapped[int | None] = mapped_column(ForeignKey("results.id"), index=True)
    # In place of a result, for an image that is forwarded by itself.
    instance_id: Mapped[int | None] = mapped_column(
        ForeignKey("instances.id", ondelete="CASCADE"), index=True
    )
    destination: Mapped[str]  # its name in the settings, so that a corrected address takes effect
    path: Mapped[str]  # within the data folder
    sop_uid: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=time.time)
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[float] = mapped_column(default=0)
    is_sent: Mapped[bool] = mapped_column(default=False)  # and not delivered, while a commitment is awaited
    delivered_at: Mapped[float | None]
    error: Mapped[str] = mapped_column(default="")

    @property
    def is_parked(self) -> bool:
        """Whether its content was refused, so that it waits for a resend or a restart."""
        return self.due_at == math.inf

    @hybrid_property
    def is_image(self) -> bool:
        """Whether it is a slide's own image, which no later result replaces."""
        return self.path.startswith("spool/")

    @is_image.inplace.expression
    @classmethod
    def _is_image(cls) -> ColumnElement[bool]:
        return cls.path.startswith("spool/")


class CommitmentRow(Base):
    """A request for Storage Commitment. A report that answers none is ignored."""

    __tablename__ = "commitments"

    transaction_uid: Mapped[str] = mapped_column(primary_key=True)
    destination: Mapped[str]
    asked_at: Mapped[float]


class ReviewRow(Base):
    """A pathologist's own grade. A blind one is never replaced: a second thought is a second row."""

    __tablename__ = "reviews"

    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id"), primary_key=True)
    user: Mapped[str] = mapped_column(primary_key=True, index=True)
    is_blind: Mapped[bool] = mapped_column(primary_key=True, default=False, server_default="0")
    isup: Mapped[int | None]  # 0 if benign, and None if suspicious (ASAP)
    gleason_score: Mapped[str | None]
    cancer_length_mm: Mapped[float | None]
    created_at: Mapped[float] = mapped_column(default=time.time)


class CorrectionRow(Base):
    """A pathologist's change to what the case reports of a slide."""

    __tablename__ = "corrections"
    __table_args__ = (_NUMBERS_ARE_NOT_REUSED,)

    id: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[int] = mapped_column(ForeignKey("slides.id"), index=True)
    result_id: Mapped[int]  # that was corrected
    document: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=time.time)
    withdrawn_at: Mapped[float | None]

    @cached_property
    def correction(self) -> Correction:
        """The stored change."""
        return Correction.model_validate_json(self.document).model_copy(update={"number": self.id})


class OrderLineRow(Base):
    """One line of the LIS's orders. It is kept here, since an LIS's table may hold only the latest cases."""

    __tablename__ = "order_lines"

    id: Mapped[int] = mapped_column(primary_key=True)
    accession_key: Mapped[str] = mapped_column(index=True)
    barcode_key: Mapped[str] = mapped_column(index=True)
    document: Mapped[str]
    ordered_at: Mapped[float | None] = mapped_column(default=time.time)  # null from earlier releases

    @property
    def line(self) -> OrderLine:
        """The stored line."""
        return OrderLine.model_validate_json(self.document)


class UserRow(Base):
    """Someone who may log in to the pages."""

    __tablename__ = "users"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    password_hash: Mapped[str]
    is_blind: Mapped[bool] = _flag()  # sees nothing of the model before having graded
    directory_dn: Mapped[str | None]  # of a user who logs in through LDAP


class SwitchRow(Base):
    """A change of the active model."""

    __tablename__ = "switches"

    id: Mapped[int] = mapped_column(primary_key=True)
    choice: Mapped[str]
    setting: Mapped[str]  # `model` at that time; a change of it overrules the switch
