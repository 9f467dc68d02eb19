"""Converts a scanner's file that someone has uploaded. It runs in a process of its own."""

from pathlib import Path

from dicom_io.convert.to_dicom import Identity, convert
from dicom_io.read.formats import slide_name
from dicom_io.write.kinds import UPLOAD_MARK


def convert_upload(
    path: Path,
    folder: Path,
    *,
    file_name: str,
    series_uid: str,
    patient_id: str,
    patient_name: str,
    accession: str,
    study_uid: str,
) -> None:
    name = "".join(
        letter for letter in slide_name(Path(file_name)) if letter.isprintable() and letter != "\\"
    )
    identity = Identity(patient_id, patient_name, accession, name.strip()[:64] or "unnamed", study_uid)
    convert(path, identity, folder, SeriesInstanceUID=series_uid, DerivationDescription=UPLOAD_MARK)
