"""This module makes up patients and studies for the demo, `check-pacs` and the tests."""

import highdicom as hd
from pydicom import Dataset, uid


def made_up_accession(study_uid: str) -> str:
    """Return an accession number of the study's own, so that two studies are not one case."""
    return f"TEST-{study_uid[-8:]}"


def made_up_identity(container_id: str) -> Dataset:
    """Return the DICOM attributes of a new study and specimen, of a patient who is plainly nobody."""
    identity = Dataset()
    identity.SpecificCharacterSet = "ISO_IR 192"
    identity.PatientName, identity.PatientID = "Test^Slide", "TEST"
    identity.StudyID = "TEST"
    identity.StudyDate, identity.StudyTime = "20000101", "000000"
    identity.PatientBirthDate = identity.PatientSex = identity.ReferringPhysicianName = None
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"):
        setattr(identity, keyword, uid.generate_uid(prefix=None))
    identity.AccessionNumber = made_up_accession(identity.StudyInstanceUID)
    identity.ContainerIdentifier = container_id
    identity.IssuerOfTheContainerIdentifierSequence, identity.ContainerTypeCodeSequence = [], []
    identity.SpecimenDescriptionSequence = [
        hd.SpecimenDescription(container_id, uid.generate_uid(prefix=None))
    ]
    return identity
