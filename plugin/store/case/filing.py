"""A received slide is put into its case here."""

import time
import uuid
from contextlib import suppress
from typing import Any

from sqlalchemy import Row, func, select
from sqlalchemy.orm import Session, lazyload

from dicom_io.read.instance import Instance
from dicom_io.read.specimen import barcode_of, origin_of
from models.case.identity.filing import Filing, choose_case
from models.case.identity.identifiers import Patient, are_different_patients, identifier_key
from models.case.identity.labelling import Labelling
from models.case.identity.origin import Origin
from plugin.store.case.whole_case import CaseRules, labelling_for
from plugin.store.schema import CaseRow, SlideRow

VOLUME = "VOLUME"


def file_slide(session: Session, slide: SlideRow, instance: Instance) -> CaseRow:
    """Take over what a new instance says of its slide, and return the slide's case.

    A new slide reopens its case.
    """
    slide.container_id = instance.text("ContainerIdentifier") or slide.container_id or ""
    slide.accession_number = instance.text("AccessionNumber") or slide.accession_number or ""
    slide.patient_id = instance.text("PatientID") or slide.patient_id or ""
    slide.patient_name = instance.text("PatientName") or slide.patient_name or ""
    slide.barcode, slide.label_of = slide.barcode or slide.container_id, None
    with suppress(Exception):  # a damaged header can fail in any way; the slide's result will say so
        if instance.flavour == VOLUME or not slide.flavour:
            barcodes = [(instance.text(name), "") for name in ("ContainerIdentifier", "BarcodeValue")]
            slide.barcode = barcode_of(instance.header, labelling_for(session, barcodes)) or slide.barcode
            slide.header_origin = origin_of(instance.header, Labelling()).model_dump_json()
            slide.flavour = instance.flavour
    filing = note_accession(session, slide)
    is_new = slide.id is None
    case = find_or_create_case(session, slide, filing) if is_new else session.get_one(CaseRow, slide.case_id)
    if (quiet_s := CaseRules.of(session).quiet_s) and (is_new or case.closes_at):
        case.closes_at = time.time() + quiet_s
    slide.case_id = case.id
    return case


def note_accession(session: Session, slide: SlideRow) -> Filing:
    """Set a slide's barcode and accession keys, and return what decides its case.

    It goes by the barcode pattern and the LIS's orders as they are now.
    """
    labelling = labelling_for(session, [(slide.barcode, "")])
    by_barcode = labelling.origin(slide.barcode, Origin()).accession
    filing = _filing(slide)._replace(barcode_accession=by_barcode)
    slide.barcode_key = identifier_key(slide.barcode)
    slide.accession_key = slide_accession_key(filing)
    return filing


def slide_accession_key(filing: Filing) -> str:
    """Return the key of the header's accession, or of the barcode's if that is another or the only one."""
    return filing.accession_key if filing.agrees else identifier_key(filing.barcode_accession)


def find_or_create_case(session: Session, slide: SlideRow, filing: Filing) -> CaseRow:
    """Return the case that this slide belongs to, making one if there is none."""
    is_near = SlideRow.study_uid == filing.study_uid
    if filing.accession_key:
        is_near |= SlideRow.accession_key == filing.accession_key
    is_in_near_case = SlideRow.case_id.in_(select(SlideRow.case_id).where(is_near))
    # Slides that say the same come as one row, so that a large case takes no longer than a small one.
    said = SlideRow.case_id, SlideRow.study_uid, SlideRow.accession_number, SlideRow.accession_key
    query = select(*said, SlideRow.patient_id, SlideRow.patient_name)
    query = query.where(is_in_near_case, SlideRow.id != slide.id).group_by(*query.selected_columns)
    cases: dict[int, list[Filing]] = {}
    for other in session.execute(query.order_by(func.min(SlideRow.id))):
        cases.setdefault(other.case_id, []).append(_filing(other))
    if number := choose_case(filing, cases):
        return session.get_one(CaseRow, number)
    if slide.id and not session.scalar(select(SlideRow.id).filter_by(case_id=slide.case_id).offset(1)):
        return session.get_one(CaseRow, slide.case_id)  # which it has to itself
    # The column is unique, and a study can hold several cases or outlast its emptied one.
    is_taken = session.scalar(select(CaseRow.id).filter_by(study_uid=filing.study_uid))
    session.add(case := CaseRow(study_uid=filing.study_uid + (f" {uuid.uuid4().hex}" if is_taken else "")))
    session.flush()
    return case


def owner_of_label(session: Session, label: SlideRow) -> SlideRow | None:
    """Return the slide whose label or overview this series is, or None.

    Where identifiers do not tell slides apart, each slide takes one label, so a spare one still shows.
    """
    owners = select(SlideRow.label_of).filter_by(study_uid=label.study_uid, flavour=label.flavour)
    taken = set(session.scalars(owners))
    of_study = select(SlideRow).filter_by(study_uid=label.study_uid).options(lazyload("*"))
    if label.container_id:
        of_study = of_study.where(SlideRow.container_id.in_([label.container_id, ""]))
    names_its_slide = label.header_origin and Origin.model_validate_json(label.header_origin).glass
    for slide in session.scalars(of_study.filter_by(flavour=VOLUME).order_by(SlideRow.id)).all():
        if not are_different_patients(_filing(row).patient for row in (label, slide)) and (
            names_its_slide or slide.id not in taken
        ):
            return slide
    return None


def _filing(slide: SlideRow | Row[*tuple[Any, ...]]) -> Filing:
    """Return the study, accession and patient by which a stored slide is filed."""
    patient = Patient(slide.patient_id, slide.patient_name)
    return Filing(slide.study_uid, slide.accession_number, slide.accession_key, patient)
