"""Pathologists' grades are kept here beside the model's findings, with each reader of a slide once.

The pairs are stored whenever their case changes, so that the Site page counts them without reading a result.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Index, Row, delete, func, insert, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from models.base.reasons import ReasonCode
from models.bundle import ModelIdentity
from models.case.identity.identifiers import meant
from models.case.slides import Role, placed
from models.grading.findings import Status
from plugin.store.case.grades import latest_reviews
from plugin.store.case.whole_case import WholeCase, case_slide, labelling_for
from plugin.store.database import Transactions
from plugin.store.documents import SlideResult
from plugin.store.schema import Base, ResultRow, SlideRow
from training.data.predictions import Declined, Prediction, prediction_of

_NOT_FOR_THE_MODEL = ReasonCode.OTHER_STAIN, ReasonCode.LABEL_ONLY
_COMPARED_ROLES = Role.COUNTED, Role.NOT_ASSESSED, Role.REPLACED


class GradePairRow(Base):
    """A reader's latest blind grade of a slide, or latest other one, stands here beside a model's result."""

    __tablename__ = "grade_pairs"
    __table_args__ = (
        Index(None, "blind_reader", "model_id", "is_blind", "patient", "isup", "predicted_isup", "status"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[int] = mapped_column(index=True)
    model_id: Mapped[str]
    blind_reader: Mapped[str]  # who sees this pair while reading blind; empty for those who do not read blind
    first_scan_id: Mapped[int]
    result_id: Mapped[int]
    slide: Mapped[str]
    patient: Mapped[str]
    # Of the pathologist's grade.
    reader: Mapped[str] = mapped_column(server_default="")
    is_blind: Mapped[bool]
    isup: Mapped[int]
    cancer_length_mm: Mapped[float | None]
    # Of the result.
    status: Mapped[str]
    predicted_isup: Mapped[int | None]  # none if it is suspicious or not assessed


class PairCount(NamedTuple):
    """This many grades of a patient's slides are the same, and stand beside the same finding."""

    is_blind: bool
    patient: str
    isup: int
    predicted_isup: int | None
    status: str
    slides: int  # a slide counts once for each of its readers


class GradedSlide(NamedTuple):
    """This is a slide's grades and result, as a row of the table that `evaluate` reads."""

    first_scan_id: int
    is_blind: bool
    prediction: Prediction | Declined


@dataclass(frozen=True)
class SiteGrades:
    """This part of the job store compares grades with results.

    A blind reader gets only the results of scans that they have graded.
    """

    _do: Transactions

    def models(self) -> dict[str, ModelIdentity]:
        """Return the models that have analysed a slide with a pathologist's grade, by their IDs."""
        pairs = select(func.max(GradePairRow.id)).filter_by(blind_reader="").group_by(GradePairRow.model_id)
        results = select(GradePairRow.result_id).where(GradePairRow.id.in_(pairs))
        with self._do.read() as session:
            rows = session.scalars(select(ResultRow).where(ResultRow.id.in_(results)))
            return {row.result.model.id: row.result.model for row in rows}

    def counts(self, model_id: str, blind_reader: str = "") -> list[PairCount]:
        """Count every reader's grades of each patient's slides, by grade and by this model's finding."""
        columns = [getattr(GradePairRow, name) for name in PairCount._fields[:-1]]
        query = select(*columns, func.count()).filter_by(model_id=model_id, blind_reader=blind_reader)
        with self._do.read() as session:
            return list(map(PairCount._make, session.execute(query.group_by(*columns))))

    def graded_slides(self, model_id: str, blind_reader: str = "") -> list[GradedSlide]:
        """Return each slide beside this model's result: once with its blind grades, once with the others."""
        query = select(GradePairRow, ResultRow.document).join(
            ResultRow, ResultRow.id == GradePairRow.result_id
        )
        query = query.where(GradePairRow.model_id == model_id, GradePairRow.blind_reader == blind_reader)
        query = query.order_by(GradePairRow.case_id, GradePairRow.id).execution_options(yield_per=500)
        with self._do.read() as session:
            slides = groupby(session.execute(query), lambda row: (row[0].first_scan_id, row[0].is_blind))
            return [_graded_slide(list(rows)) for _, rows in slides]


def _graded_slide(rows: Sequence[Row[GradePairRow, str]]) -> GradedSlide:
    """Make one row of a slide's pairs and their results' documents.

    Its grade is the readers' median, of two the higher. Several readers also get a column each.
    """
    pair, document = sorted(rows, key=lambda row: row[0].isup)[len(rows) // 2]
    result = SlideResult.model_validate_json(document)
    prediction = prediction_of(
        pair.slide, pair.patient, pair.isup, pair.cancer_length_mm, result, result.model.cancer_threshold
    )
    if isinstance(prediction, Prediction) and len(rows) > 1:
        raters = {re.sub(r"\W", "_", f"rater_{other.reader}"): other.isup for other, _ in rows}
        prediction = replace(prediction, raters=raters)
    return GradedSlide(pair.first_scan_id, pair.is_blind, prediction)


def store_grade_pairs(session: Session, case_id: int, whole: WholeCase) -> None:
    """Replace the stored pairs of a case with those that its slides give now."""
    session.execute(delete(GradePairRow).filter_by(case_id=case_id))
    if not any(slide.reviews for slide in whole.slides):
        return
    pairs = [
        pair | {"case_id": case_id}
        for scans in _scans_by_slide(session, whole)
        for model_id in {row.model_id for scan in scans for row in scan.results}
        for blind_reader in {"", *(review.user for scan in scans for review in scan.reviews)}
        for pair in _pairs(scans, model_id or "", blind_reader)
    ]
    if pairs:
        session.execute(insert(GradePairRow).execution_options(render_nulls=True), pairs)


def _scans_by_slide(session: Session, whole: WholeCase) -> list[list[SlideRow]]:
    """Group the scans as the case's report does, leaving out what is excluded or is no H&E."""
    labelling = labelling_for(session, [(row.barcode, row.accession_number) for row in whole.slides])
    slides = placed([case_slide(row, labelling) for row in whole.slides])
    roles = {slide.number: slide.part for slide in whole.report.case.slide_list}
    scans = defaultdict(list)
    for row, slide in zip(whole.slides, slides, strict=True):
        if roles[row.id] in _COMPARED_ROLES and not slide.origin.is_other_stain:
            scans[slide.slide_key or row.id].append(row)
    return list(scans.values())


def _pairs(scans: Sequence[SlideRow], model_id: str, blind_reader: str) -> Iterator[dict[str, object]]:
    """Yield the columns of one slide's pairs: for each reader's latest blind and latest other grade."""
    seen = [scan for scan in scans if not blind_reader or blind_reader in latest_reviews(scan)]
    latest = {scan: row for scan in seen for row in scan.results if row.model_id == model_id}
    results = {scan: row for scan, row in latest.items() if row.result.reason_code not in _NOT_FOR_THE_MODEL}
    given = (review for scan in seen for review in scan.reviews if results)
    in_order = sorted(given, key=lambda review: (not review.is_blind, review.created_at))
    for review in {(review.is_blind, review.user): review for review in in_order}.values():
        if review.isup is None:  # a reader's doubt is nothing to measure the model by
            continue
        # A scan that was assessed; of those, the one that was graded, or else the latest.
        scan = max(
            results,
            key=lambda scan: (
                results[scan].result.status != Status.NOT_ASSESSED,
                scan.id == review.slide_id,
                scan.id,
            ),
        )
        yield {
            "model_id": model_id,
            "blind_reader": blind_reader,
            "first_scan_id": scans[0].id,
            "result_id": results[scan].id,
            "slide": f"{scan.container_id} (No. {scan.id})".strip(),
            "patient": meant(scan.patient_id) or f"case {scan.case_id}",
            "reader": review.user,
            "is_blind": review.is_blind,
            "isup": review.isup,
            "cancer_length_mm": review.cancer_length_mm,
            "status": results[scan].result.status,
            "predicted_isup": results[scan].result.isup,
        }
