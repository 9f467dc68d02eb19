"""A scanner's file becomes DICOM here. Its UIDs follow from file and identity, so a copy is no new slide."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import highdicom as hd
from pydicom import Dataset
from pydicom.uid import UID, generate_uid

from dicom_io.convert.slide_writer import level_header, write_slide
from dicom_io.read.formats import open_file, slide_name
from dicom_io.read.given_scale import check_given, note_overruled, overruled_scale
from dicom_io.read.instance import Instance
from models.base.errors import GleasonError, NotAssessableError
from models.base.files import fingerprint, new_folder
from models.base.reasons import SlideWarning
from models.slide.levels import grading_spacing


@dataclass(frozen=True)
class Identity:
    """The patient, case and scale that a user gives for a file to convert.

    What is not given stays empty, except that the slide is named after its file.
    """

    patient_id: str = ""
    patient_name: str = ""
    accession: str = ""
    container: str = ""
    study_uid: str = ""
    um_per_px: float | None = None

    def __post_init__(self) -> None:
        check_given(self.um_per_px)
        for name, most in (("patient_id", 64), ("patient_name", 64), ("accession", 16), ("container", 64)):
            text = getattr(self, name)
            if len(text) > most or "\\" in text or not text.isprintable():
                raise GleasonError(
                    f"DICOM allows {name} up to {most} characters and no backslash, unlike {text!r}"
                )
        if self.study_uid and not UID(self.study_uid).is_valid:
            raise GleasonError(f"{self.study_uid!r} is not a UID")


def convert(
    path: Path, identity: Identity, folder: Path, file_name: str = "", **attributes: object
) -> SlideWarning | None:
    """Write a scanner's file as a DICOM pyramid into a new folder, and return a warning about its scale.

    `file_name` is the name that an uploaded file had, which may show it to be a preview.
    `attributes` are given by their DICOM keywords, and overrule those made from `identity`.
    """
    with open_file(path, identity.um_per_px, file_name) as slide, new_folder(folder) as draft:
        dataset = _dataset(path, identity)
        for keyword, value in attributes.items():
            setattr(dataset, keyword, value)
        write_slide(slide, dataset, draft)
    return overruled_scale(dataset)


def as_instance(path: Path, um_per_px: float | None = None) -> Instance:
    """Return a scanner's file with the header that `convert` would give its graded level.

    Results refer to that header, so they fit the slide if it is converted later.
    """
    with open_file(path, um_per_px) as slide:
        spacings = [level.spacing for level in slide]
        number = spacings.index(grading_spacing(spacings, math.inf))
        header = level_header(slide[number], _dataset(path, Identity(um_per_px=um_per_px)), number)
    return Instance(path, header, is_cut_short=False, is_scanner_file=True, um_per_px=um_per_px)


def _dataset(path: Path, identity: Identity) -> Dataset:
    """Return the attributes of patient, study, series and specimen that all levels of a file share."""
    name = "".join(letter for letter in slide_name(path) if letter.isprintable() and letter != "\\")
    container = identity.container or name[:64]
    slide = [fingerprint([path]), container, *vars(identity).values()]
    # Slides with one accession number and patient make one study.
    study = [identity.accession, identity.patient_id, identity.patient_name] if identity.accession else slide

    def uid(*parts: object) -> UID:
        """Return a UID that is always the same for the same parts."""
        return generate_uid(entropy_srcs=[json.dumps(parts)])

    dataset = Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.PatientID, dataset.PatientName = identity.patient_id, identity.patient_name
    dataset.AccessionNumber = identity.accession
    for keyword in (
        "PatientBirthDate",
        "PatientSex",
        "ReferringPhysicianName",
        "StudyID",
        "StudyDate",
        "StudyTime",
    ):
        setattr(dataset, keyword, None)
    dataset.StudyInstanceUID = identity.study_uid or uid("study", study)
    dataset.SeriesInstanceUID, dataset.FrameOfReferenceUID = uid("series", slide), uid("frame", slide)
    dataset.ContainerIdentifier = container
    dataset.IssuerOfTheContainerIdentifierSequence, dataset.ContainerTypeCodeSequence = [], []
    dataset.SpecimenDescriptionSequence = [hd.SpecimenDescription(container, uid("specimen", slide))]
    if identity.um_per_px:
        with suppress(NotAssessableError), open_file(path) as (full, *_):  # it may state no scale
            note_overruled(dataset, full.spacing, (full.width_px, full.height_px), identity.um_per_px)
    return dataset
