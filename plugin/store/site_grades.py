"""Pathologists' grades beside the model's findings, with each glass slide once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session, lazyload

from models.base.reasons import ReasonCode
from models.bundle import ModelIdentity
from models.case.identity.identifiers import meant
from models.case.slides import Role, placed, role_of
from models.grading.findings import Status
from plugin.store.case.whole_case import case_slide, labelling_for
from plugin.store.database import Transactions
from plugin.store.documents import SlideResult
from plugin.store.schema import ResultRow, ReviewRow, SlideRow

_NOT_FOR_THE_MODEL = ReasonCode.OTHER_STAIN, ReasonCode.LABEL_ONLY


class Graded(NamedTuple):
    glass: int  # the number of its first scan
    slide: str
    patient: str
    review: ReviewRow
    result: SlideResult


@dataclass(frozen=True)
class SiteGrades:
    _do: Transactions

    def models(self) -> dict[str, ModelIdentity]:
        """Those that have analysed a slide with a pathologist's grade, by their IDs."""
        latest = select(func.max(ResultRow.id)).where(ResultRow.slide_id.in_(select(ReviewRow.slide_id)))
        query = select(ResultRow).where(ResultRow.id.in_(latest.group_by(ResultRow.model_id)))
        with self._do.read() as session:
            return {row.result.model.id: row.result.model for row in session.scalars(query)}

    def beside(self, model_id: str, blind_reader: str | None = None) -> list[Graded]:
        """For each glass, its latest blind grade and its latest other one, beside that model's result.

        A blind reader gets only the results of scans that they have graded.
        """
        graded_cases = select(SlideRow.case_id).join(ReviewRow)
        query = select(SlideRow).where(SlideRow.case_id.in_(graded_cases)).filter_by(label_of=None)
        query = query.options(lazyload(SlideRow.instances)).order_by(SlideRow.case_id, SlideRow.id)
        with self._do.read() as session:
            slides = session.scalars(query.execution_options(yield_per=500))
            return [
                graded
                for _, of_case in groupby(slides, lambda slide: slide.case_id)
                for scans in _glasses(session, list(of_case))
                for graded in _paired(scans, model_id, blind_reader)
            ]


def _glasses(session: Session, rows: Sequence[SlideRow]) -> list[list[SlideRow]]:
    """The scans of each, as the case's report groups them, without what is excluded or no H&E."""
    labelling = labelling_for(session, [(row.barcode, row.accession_number) for row in rows])
    slides = placed([case_slide(row, labelling) for row in rows])
    glasses = defaultdict(list)
    for row, slide in zip(rows, slides, strict=True):
        part = role_of(slide, slides, labelling.names_one_slide(slide.barcode))
        if part in (Role.COUNTED, Role.NOT_ASSESSED, Role.REPLACED) and not slide.origin.is_other_stain:
            glasses[slide.glass or row.id].append(row)
    return list(glasses.values())


def _paired(scans: Sequence[SlideRow], model_id: str, blind_reader: str | None) -> Iterator[Graded]:
    results = {
        scan: row.result
        for scan in scans
        if not blind_reader or any(review.user == blind_reader for review in scan.reviews)
        for row in scan.results
        if row.model_id == model_id
    }
    results = {
        scan: result for scan, result in results.items() if result.reason_code not in _NOT_FOR_THE_MODEL
    }
    for is_blind in (True, False):
        reviews = [review for scan in scans for review in scan.reviews if review.is_blind == is_blind]
        if results and reviews:
            review = max(reviews, key=lambda review: review.created_at)
            # A scan that was judged; of those, the one that was graded, or else the latest.
            scan = max(
                results,
                key=lambda scan: (
                    results[scan].status != Status.NOT_ASSESSED,
                    scan.id == review.slide_id,
                    scan.id,
                ),
            )
            name = f"{scan.container_id} (No. {scan.id})".strip()
            yield Graded(
                scans[0].id, name, meant(scan.patient_id) or f"case {scan.case_id}", review, results[scan]
            )
