"""Decides whose slide an uploaded file is, and whether the node has it already."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydicom.uid import generate_uid

from dicom_io.read.instance import Instance
from models.case.identity.identifiers import Patient, are_different_patients, identifier_key, meant
from plugin.store.case.status import searchable
from plugin.store.schema import SlideRow


class TypedIdentity(NamedTuple):
    """The patient and accession number that were typed beside an upload."""

    patient_id: str
    patient_name: str  # as DICOM writes it
    accession: str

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


class Placement(NamedTuple):
    """The identity and UIDs that an uploaded scanner file gets, with remarks for the uploader."""

    identity: TypedIdentity  # as its case spells it
    study_uid: str
    series_uid: str  # the same for the same file in the same case, whatever its name
    remarks: list[str]


def place(typed: TypedIdentity, sha256: str, of_accession: Sequence[SlideRow]) -> Placement:
    """Return where a scanner file belongs, given the slides that have its accession number.

    A PACS, too, must see one study, so a later slide takes over the spelling and study of the first.
    """
    known = [
        slide
        for slide in of_accession
        if slide.patient_id.casefold() == typed.patient_id.casefold()
        and meant(slide.accession_number)
        and not are_different_patients(
            [Patient(slide.patient_id, name) for name in (slide.patient_name, typed.patient_name)]
        )
    ]
    twin = next((slide for slide in known if slide.series_uid == _uid(sha256, slide.study_uid)), None)
    remarks = []
    if first := twin or next(iter(known), None):
        name = next((slide.patient_name for slide in known if slide.patient_name), typed.patient_name)
        identity, study_uid = TypedIdentity(first.patient_id, name, first.accession_number), first.study_uid
        if not _words(typed.patient_name) <= _words(name):
            remarks.append(f"Its case has the name {name.replace('^', ', ')}, and that was kept.")
    else:
        patient = (
            typed.patient_id.casefold() if meant(typed.patient_id) else [typed.patient_id, typed.patient_name]
        )
        identity, study_uid = typed, _uid(identifier_key(typed.accession), patient)
        if other := next((slide for slide in of_accession if meant(slide.accession_number)), None):
            remarks.append(
                f"Check the patient ID: slide No. {other.id} has this accession number and another patient, "
                "so the two are in different cases."
            )
    return Placement(identity, study_uid, _uid(sha256, study_uid), remarks)


def convert_placed(
    path: Path, folder: Path, file_name: str, identity: TypedIdentity, study_uid: str, series_uid: str
) -> None:
    """Convert a scanner file into DICOM files in `folder`, under the identity and UIDs of its placement."""
    from dicom_io.convert.to_dicom import convert_upload  # noqa: PLC0415 - 8 MB or more, which the listener is spared

    convert_upload(
        path, folder, file_name=file_name, study_uid=study_uid, series_uid=series_uid, **identity._asdict()
    )


def _uid(*parts: object) -> str:
    """Return a UID that is always the same for the same parts."""
    return str(generate_uid(entropy_srcs=[json.dumps(["upload", *parts])]))


def _words(name: str) -> set[str]:
    """Return the words of a name, without letter case and accents."""
    return set(searchable(name.replace("=", " ")).split())
