"""Writes the Key Object Selection with which IHE's Imaging Object Change Management rejects objects."""

import io
import uuid
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import highdicom as hd
from pydicom import Dataset, dcmread

from dicom_io.read.instance import Instance
from dicom_io.services import IMPLEMENTATION_CLASS_UID, IMPLEMENTATION_VERSION_NAME
from dicom_io.write import codes
from dicom_io.write.provenance import PRODUCT, bare_reference
from dicom_io.write.time_zone import set_times
from models.base.release import VERSION

_SERIES_NUMBER = 9020
_KEYWORDS = """
    SpecificCharacterSet SOPClassUID SOPInstanceUID SeriesInstanceUID Rows Columns
    PatientID IssuerOfPatientID IssuerOfPatientIDQualifiersSequence PatientName PatientBirthDate PatientSex
    StudyInstanceUID StudyID StudyDate StudyTime StudyDescription ReferringPhysicianName
    AccessionNumber IssuerOfAccessionNumberSequence TimezoneOffsetFromUTC"""


def header_for_note(path: Path) -> bytes:
    """Return all that a rejection note needs of an object, to keep for when its file is gone."""
    dcmread(path, stop_before_pixels=True, specific_tags=_KEYWORDS.split()).save_as(kept := io.BytesIO())
    return kept.getvalue()


def rejection_note(headers: Sequence[bytes], at: datetime) -> Dataset:
    """Build the note that rejects these objects of one study.

    The same objects give the same UIDs, so a retry makes no second note.
    """
    objects = [dcmread(io.BytesIO(header)) for header in headers]
    references = [bare_reference(Instance(Path(), header, False)) for header in objects]
    for reference, header in zip(references, objects, strict=True):
        if "Rows" in header:  # so that it is referred to as an image
            reference.Rows, reference.Columns = header.Rows, header.Columns
    subject = " ".join(sorted(header.SOPInstanceUID for header in objects))
    note = hd.ko.KeyObjectSelectionDocument(
        references,
        hd.ko.KeyObjectSelection(codes.REJECTED, references, description="Replaced or withdrawn"),
        series_instance_uid=_uid(f"series {subject}"),
        series_number=_SERIES_NUMBER,
        series_description="Rejection note for outdated results",
        sop_instance_uid=_uid(subject),
        instance_number=1,
        manufacturer=PRODUCT,
        software_versions=VERSION,
    )
    set_times(note, objects[0], at)
    if character_set := objects[0].get("SpecificCharacterSet"):
        note.SpecificCharacterSet = character_set
    note.copy_patient_and_study_information(objects[0])
    note.file_meta.ImplementationClassUID = IMPLEMENTATION_CLASS_UID
    note.file_meta.ImplementationVersionName = IMPLEMENTATION_VERSION_NAME
    return note


def _uid(name: str) -> str:
    """Return a UID that is always the same for this name."""
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, name).int}"
