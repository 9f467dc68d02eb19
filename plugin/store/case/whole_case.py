"""Loads all that is known of a case from the job store, and has the method assemble it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.base.reasons import ReasonCode
from models.case.identity.identifiers import Patient, identifier_key
from models.case.identity.labelling import Labelling
from models.case.identity.origin import Origin, Scan
from models.case.report import CaseReport
from models.case.slides import CaseSlide, case_accession
from models.case.strays import Neighbour
from models.case.summary import Case, case_report
from plugin.config.containers import Containers
from plugin.store.schema import CaseRow, OrderLineRow, SlideRow, State

_DELETED = ReasonCode.INCOMPLETE.because("it was deleted from the node")


@dataclass(frozen=True)
class CaseRules:
    """The site's settings, which every session of the job store carries."""

    containers: Containers = field(default_factory=Containers)
    quiet_s: float = 0

    @classmethod
    def of(cls, session: Session) -> "CaseRules":
        """Return the settings that a session carries."""
        rules: CaseRules = session.info.get(cls, cls())
        return rules


@dataclass(frozen=True)
class WholeCase:
    """A case's slides and its report as they stand now."""

    slides: Sequence[SlideRow]
    report: CaseReport
    key: str  # changes when a new summary is needed; the part before the colon only by people's doing
    case: Case  # what the report was assembled from


def read_whole_case(session: Session, row: CaseRow) -> WholeCase:
    """Load a case's slides, orders and neighbours, and assemble its report."""
    rows, labelling = _slide_rows(session, row.id)
    slides = [case_slide(slide, labelling) for slide in rows]
    accession = case_accession(slides) or row.accession
    absent = [("a slide", _DELETED)] * len(row.deleted_series)
    outdated = [
        f"{slide.name}: it was analysed again, so this no longer applies: {correction.correction}"
        for slide in rows
        for correction in slide.outdated_corrections
    ]
    awaited = ["a slide that is still to be fetched from the PACS"] * len(row.awaited_series)
    neighbours, is_open = _neighbours(session, row, accession, rows), row.closes_at is not None
    case = Case(slides, labelling, neighbours, absent, is_open, outdated, accession, awaited)
    report = case_report(case)
    changes = [(change.id, change.withdrawn_at) for slide in rows for change in slide.corrections]
    results = [slide.current.id for slide in rows if slide.current]
    said = report.case.model_dump_json(exclude={"slide_list"})
    return WholeCase(rows, report, f"{_digest(changes, row.deleted_series)}:{_digest(results, said)}", case)


def read_case_slides(session: Session, case_id: int) -> list[CaseSlide]:
    """Load a case's slides as the case sees them."""
    rows, labelling = _slide_rows(session, case_id)
    return [case_slide(row, labelling) for row in rows]


def _slide_rows(session: Session, case_id: int) -> tuple[Sequence[SlideRow], Labelling]:
    """Load a case's slides without their labels, and the site's labelling of them."""
    query = select(SlideRow).filter_by(case_id=case_id, label_of=None).order_by(SlideRow.id)
    rows = session.scalars(query.execution_options(populate_existing=True)).all()
    return rows, labelling_for(session, [(slide.barcode, slide.accession_number) for slide in rows])


def case_slide(row: SlideRow, labelling: Labelling) -> CaseSlide:
    """Return a slide's row as its case sees it."""
    result = row.current.result if row.current else None
    first_release = result.origin if result else Origin()
    header = Origin.model_validate_json(row.header_origin) if row.header_origin else first_release
    return CaseSlide(
        row.name,
        result,
        labelling.origin(row.barcode, header),
        result.scan if result else Scan(),
        Patient(row.patient_id, row.patient_name),
        row.accession_number,
        row.barcode,
        tuple(change.correction for change in row.standing_corrections),
        row.state == State.SKIPPED,
        bool(result and result.origin.is_other_stain),
        row.id,
        result.model if result else None,
        row.study_uid,
    )


def labelling_for(session: Session, barcodes_and_accessions: Iterable[tuple[str, str]]) -> Labelling:
    """Return the site's labelling, with the LIS's lines on these slides and on the rest of their cases."""
    containers, slides = CaseRules.of(session).containers, list(barcodes_and_accessions)
    barcodes = Labelling(containers.pattern)
    keys = {identifier_key(barcode) for barcode, _ in slides} - {""}
    of_slides = session.scalars(select(OrderLineRow).where(OrderLineRow.barcode_key.in_(keys))).all()
    accessions = {line.accession_key for line in of_slides}
    for barcode, accession in slides:
        accessions |= {
            identifier_key(accession),
            identifier_key(barcodes.origin(barcode, Origin()).accession),
        }
    of_cases = session.scalars(select(OrderLineRow).where(OrderLineRow.accession_key.in_(accessions - {""})))
    lines = [row.line for row in sorted({*of_slides, *of_cases}, key=lambda row: row.id)]
    return Labelling(containers.pattern, containers.he_names, lines)


def _neighbours(
    session: Session, case: CaseRow, accession: str, at_home: Sequence[SlideRow]
) -> list[Neighbour]:
    """Load the slides of other cases that `strays_of` could take for this one's."""
    if not (key := identifier_key(accession)):
        return []
    studies = {slide.study_uid for slide in at_home}
    is_near = SlideRow.study_uid.in_(studies) | SlideRow.barcode_key.contains(key, autoescape=True)
    query = select(SlideRow, CaseRow.accession).join(CaseRow).order_by(SlideRow.id)
    query = query.where(SlideRow.accession_key.in_([key, ""]), (SlideRow.accession_key == key) | is_near)
    found = session.execute(query.where(CaseRow.id != case.id, SlideRow.label_of.is_(None))).all()
    if not found:
        return []
    labelling = labelling_for(session, [(slide.barcode, "") for slide, _ in found])
    return [Neighbour(case_slide(slide, labelling), filed_under) for slide, filed_under in found]


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
