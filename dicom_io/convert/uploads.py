"""A scanner's file that someone has uploaded is converted here, in a process of its own."""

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
    """Convert an uploaded file into a DICOM series that is marked as an upload.

    The slide is named after `file_name`, the name that the file had on the user's computer.
    """
    name = "".join(
        letter for letter in slide_name(Path(file_name)) if letter.isprintable() and letter != "\\"
    )
    identity = Identity(patient_id, patient_name, accession, name.strip()[:64] or "unnamed", study_uid)
    convert(path, identity, folder, SeriesInstanceUID=series_uid, DerivationDescription=UPLOAD_MARK)
