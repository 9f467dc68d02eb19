"""Decides whose slide an uploaded file is, and whether the node has it already."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydicom import Dataset, dcmread
from pydicom.errors import InvalidDicomError
from pydicom.uid import generate_uid

from dicom_io.read.instance import Instance
from dicom_io.write.kinds import UPLOAD_MARK, Kind
from models.base.errors import GleasonError
from models.case.identity.identifiers import (
    Patient,
    are_different_patients,
    identifier_key,
    is_same_accession,
    meant,
)
from models.case.identity.labelling import Labelling
from models.case.identity.origin import Origin
from plugin.store.case.status import searchable
from plugin.store.folder.data_folder import DataFolder
from plugin.store.schema import SlideRow

_LONGEST_ACCESSION, _LONGEST_TEXT = 16, 64  # DICOM's SH, and its LO and PN
_FINEST_UM, _COARSEST_UM = 0.05, 100
# Of the modules Patient, General Study and Patient Study.
_PATIENT_AND_STUDY = """
    PatientID IssuerOfPatientID IssuerOfPatientIDQualifiersSequence TypeOfPatientID OtherPatientIDsSequence
    PatientName OtherPatientNames PatientBirthDate PatientBirthTime PatientSex EthnicGroup PatientComments
    AccessionNumber IssuerOfAccessionNumberSequence StudyID StudyDate StudyTime StudyDescription
    ReferringPhysicianName ReferringPhysicianIdentificationSequence PhysiciansOfRecord
    NameOfPhysiciansReadingStudy RequestingServiceCodeSequence ReferencedStudySequence ProcedureCodeSequence
    ReasonForPerformedProcedureCodeSequence PatientAge PatientSize PatientWeight AdditionalPatientHistory
    AdmittingDiagnosesDescription AdmissionID IssuerOfAdmissionIDSequence"""


class TypedIdentity(NamedTuple):
    """The patient and accession number that were typed beside an upload."""

    patient_id: str
    patient_name: str  # as DICOM writes it
    accession: str

    def require_valid(self) -> None:
        """Raise GleasonError for a field that DICOM cannot hold as it was typed."""
        limits = (
            ("patient ID", _LONGEST_TEXT),
            ("name", _LONGEST_TEXT),
            ("accession number", _LONGEST_ACCESSION),
        )
        for text, (field, most) in zip(self, limits, strict=True):
            if len(text) > most:
                raise GleasonError(f"the {field} has {len(text)} characters, and DICOM allows {most}")
            if "\\" in text or not text.isprintable():
                raise GleasonError(f"the {field} has a backslash or a hidden character, which DICOM forbids")

    def contradictions(self, instance: Instance) -> list[str]:
        """Return what a DICOM header says, in words, for each typed field that it contradicts."""
        patient_id, name, accession = map(instance.text, ("PatientID", "PatientName", "AccessionNumber"))
        checks = (
            ("patient ID", self.patient_id, patient_id, self.patient_id.casefold() == patient_id.casefold()),
            ("name", self.patient_name, name, _words(self.patient_name) <= _words(name)),
            (
                "accession number",
                self.accession,
                accession,
                identifier_key(self.accession) == identifier_key(accession),
            ),
        )
        return [
            f"the {field} {stated.replace('^', ', ')}" if stated else f"no {field}"
            for field, typed, stated, agrees in checks
            if typed and not agrees
        ]


def typed_scale_um(text: str) -> float | None:
    """Return the pixel size in a text such as "0.25" or "0,25 µm/px", or None if it is empty."""
    if not text:
        return None
    number = re.fullmatch(r"(\d*[.,]?\d+)\s*([uµμ]m(\s*/\s*(px|pixel))?|mpp)?", text, re.IGNORECASE)
    if not number or not _FINEST_UM <= (um := float(number[1].replace(",", "."))) <= _COARSEST_UM:
        raise GleasonError(
            f"the scale is the size of a pixel, from {_FINEST_UM} to {_COARSEST_UM} µm, unlike “{text[:40]}”"
        )
    return um


def container_name(file_name: str) -> str:
    """Return the Container Identifier of an uploaded scanner file, which is its name without the suffix."""
    from dicom_io.read.formats import slide_name  # noqa: PLC0415 - 8 MB or more, which the listener is spared

    name = "".join(
        letter for letter in slide_name(Path(file_name)) if letter.isprintable() and letter != "\\"
    )
    return name.strip()[:_LONGEST_TEXT] or "unnamed"


def require_fitting_accession(accession: str, barcode: str, labelling: Labelling) -> None:
    """Raise GleasonError if an accession number is too long, or contradicts the slide's barcode."""
    TypedIdentity("", "", accession).require_valid()
    by_barcode = labelling.origin(barcode, Origin()).accession
    if meant(accession) and by_barcode and not is_same_accession(accession, by_barcode):
        raise GleasonError(f"the barcode {barcode} belongs to accession {by_barcode}, and not to {accession}")


class Placement(NamedTuple):
    """The identity and UIDs that an uploaded scanner file gets, with remarks for the uploader."""

    identity: TypedIdentity  # as its study spells it
    study_uid: str
    series_uid: str  # the same for the same file in the same case, whatever its name
    joins: Sequence[SlideRow]  # the slides that its study has
    remarks: list[str]


def place(
    typed: TypedIdentity, sha256: str, of_accession: Sequence[SlideRow], is_retired: Callable[[str], bool]
) -> Placement:
    """Return where a scanner file belongs, given the slides that have its accession number.

    A PACS, too, must see one study, so a later slide takes over the patient and study of the first.
    """

    def uid(*parts: object) -> str:
        """Return a UID that is the same for the same parts, until an upload that has it is taken back."""
        found = str(generate_uid(entropy_srcs=[json.dumps(["upload", *parts])]))
        return uid(found) if is_retired(found) else found

    stated = [
        slide
        for slide in of_accession
        if meant(slide.accession_number)
        and identifier_key(slide.accession_number) == identifier_key(typed.accession)
    ]
    known = [
        slide
        for slide in stated
        if slide.patient_id.casefold() == typed.patient_id.casefold()
        and not are_different_patients(
            [Patient(slide.patient_id, name) for name in (slide.patient_name, typed.patient_name)]
        )
    ]
    twin = next((slide for slide in known if slide.series_uid == uid(sha256, slide.study_uid)), None)
    remarks, joins = [], []
    if first := twin or next(iter(known), None):
        joins = [slide for slide in known if slide.study_uid == first.study_uid]
        name = next((slide.patient_name for slide in joins if slide.patient_name), "")
        identity, study_uid = TypedIdentity(first.patient_id, name, first.accession_number), first.study_uid
        if not _words(typed.patient_name) <= _words(name):
            has = f"the name {name.replace('^', ', ')}" if name else "no name"
            remarks.append(f"Its case has {has}, and that was kept.")
    else:
        patient = (
            typed.patient_id.casefold() if meant(typed.patient_id) else [typed.patient_id, typed.patient_name]
        )
        identity, study_uid = typed, uid(identifier_key(typed.accession), patient)
        if stated:
            remarks.append(
                f"Check the patient ID: slide No. {stated[0].id} has this accession number and another "
                "patient, so the two are in different cases."
            )
    return Placement(identity, study_uid, uid(sha256, study_uid), joins, remarks)


def study_attributes(slides: Sequence[SlideRow], folder: DataFolder) -> Dataset:
    """Return the attributes of patient and study that these slides have, the first that states each.

    A slide's report has them too, and is still there when retention has taken its images.
    """
    attributes = Dataset()
    for slide in slides:
        images = [row.path for row in slide.instances if row.path]
        for name in (*images[:1], *(f"{row.folder}/{Kind.REPORT.file_name}" for row in slide.results[-1:])):
            with suppress(FileNotFoundError, InvalidDicomError):
                header = dcmread(
                    folder.root / name, stop_before_pixels=True, specific_tags=_PATIENT_AND_STUDY.split()
                )
                # By way of JSON, so that no text stays in the character set of the file that it came from.
                for element in Dataset.from_json(header.to_json_dict(suppress_invalid_tags=True)):
                    if element.keyword != "SpecificCharacterSet" and not element.is_empty:
                        attributes.setdefault(element.tag, element)
                break
    return attributes


def convert_placed(
    path: Path,
    folder: Path,
    file_name: str,
    um_per_px: float | None,
    placement: Placement,
    of_study: Dataset,
) -> None:
    """Convert a scanner file into DICOM files in `folder`, marked as an upload and placed in their study."""
    from dicom_io.convert.to_dicom import Identity, convert  # noqa: PLC0415 - 8 MB or more, which the listener is spared

    attributes = {element.keyword: element.value for element in of_study} | {
        "SeriesInstanceUID": placement.series_uid,
        "DerivationDescription": UPLOAD_MARK,
    }
    identity = Identity(*placement.identity, container_name(file_name), placement.study_uid, um_per_px)
    convert(path, identity, folder, file_name, **attributes)


def _words(name: str) -> set[str]:
    """Return the words of a name, without letter case and accents."""
    return set(searchable(name.replace("=", " ")).split())
