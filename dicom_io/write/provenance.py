"""Gives each result the identity of its slide, and says which software and model made it."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import highdicom as hd
from highdicom.base import SOPClass
from pydicom import Dataset
from pydicom.charset import convert_encodings, encode_string
from pydicom.uid import ExplicitVRLittleEndian, generate_uid

from dicom_io.read.instance import Instance
from dicom_io.services import IMPLEMENTATION_CLASS_UID, IMPLEMENTATION_VERSION_NAME
from dicom_io.write import codes
from dicom_io.write.time_zone import set_times
from models.base.reasons import ReasonCode
from models.base.release import VERSION
from models.bundle import ModelIdentity
from models.case.report import Caption
from models.grading.findings import Findings
from models.grading.wording import short_finding

PRODUCT = "gleason-node"
_LONGEST_DESCRIPTION_BYTES = 64
_NOTICES = " (research use only)", " (research)", ""
_PATIENT_AND_STUDY_TYPE_2 = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "ReferringPhysicianName",
)


def credited(models: Sequence[ModelIdentity]) -> ModelIdentity:
    """Return the model that a document's header names: the only one, or a stand-in for none or several."""
    if len(models) == 1:
        return models[0]
    word = "several" if models else "none"
    return ModelIdentity(name=word, id=word, recipe=word, calibration=word, cancer_threshold=0)


def parameters_of(model: ModelIdentity) -> dict[str, str]:
    """Return the settings of a model that decide its findings."""
    limits = {f"{name}_limit": f"{value:g}" for name, value in model.limits or ()}
    threshold = f"{model.cancer_threshold:g}"
    return {"recipe": model.recipe, "calibration": model.calibration, "cancer_threshold": threshold} | limits


@dataclass(frozen=True)
class Provenance:
    """The slide that a result is about, the model that made it, and the caption of its series."""

    source: Instance
    model: ModelIdentity
    caption: Caption = Caption("", "")

    def of_slide(self, findings: Findings) -> "Provenance":
        """Return a copy whose caption names the slide and its finding."""
        is_other_stain = findings.reason_code == ReasonCode.OTHER_STAIN
        finding = "not H&E" if is_other_stain else short_finding(findings.status, findings.isup)
        return replace(self, caption=Caption(self.source.text("ContainerIdentifier"), finding))

    def algorithm_identification(self) -> hd.AlgorithmIdentificationSequence:
        """Return the model's description for a segment or an annotation group."""
        return hd.AlgorithmIdentificationSequence(
            name=f"{PRODUCT} {self.model.name}",
            version=self.model.id,
            family=codes.ARTIFICIAL_INTELLIGENCE,
            parameters=parameters_of(self.model),
        )

    @cached_property
    def _encodings(self) -> list[str]:
        """Return Python's names for the slide's character sets."""
        declared = self.source.header.get("SpecificCharacterSet")
        return convert_encodings(declared) if declared else ["ascii"]

    def writable(self, text: str) -> str:
        """Return the text with a question mark for each character that the slide's character set lacks."""
        return "".join(
            letter if any(letter.encode(name, "ignore") for name in self._encodings) else "?"
            for letter in text
        )

    def new_series(self, number: int, description: str) -> dict[str, Any]:
        """Return the arguments that all of highdicom's constructors share, with new UIDs."""
        return {
            "series_instance_uid": generate_uid(prefix=None),
            "series_number": number,
            "series_description": self._described(description),
            "sop_instance_uid": generate_uid(prefix=None),
            "instance_number": 1,
            "manufacturer": PRODUCT,
            "manufacturer_model_name": PRODUCT,
            "software_versions": [VERSION, f"{self.model.name} {self.model.id}"],
            "device_serial_number": self.model.id,
            "transfer_syntax_uid": ExplicitVRLittleEndian,
        }

    def _described(self, kind: str) -> str:
        """Return a Series Description of at most 64 bytes: the kind, the caption and a notice.

        What does not fit gives way: first the notice, then the start of the name, which slides share.
        """
        name, finding = self.writable(self.caption.subject).replace("\\", "/"), self.caption.finding
        for start in range(len(name) + 1):
            shown = f"...{name[start:]}" if start else name
            text = ", ".join(filter(None, (kind, shown))) + (f": {finding}" if finding else "")
            for notice in ("",) if start else _NOTICES:
                if len(encode_string(text + notice, self._encodings)) <= _LONGEST_DESCRIPTION_BYTES:
                    return text + notice
        return kind

    def add_identity(self, result: SOPClass) -> None:
        """Copy patient and study as they are, in the slide's own character set and time zone."""
        header = self.source.header
        if character_set := header.get("SpecificCharacterSet"):
            result.SpecificCharacterSet = character_set
        result.file_meta.ImplementationClassUID = IMPLEMENTATION_CLASS_UID
        result.file_meta.ImplementationVersionName = IMPLEMENTATION_VERSION_NAME
        result.copy_patient_and_study_information(header)
        _stop_sharing(result, header)
        set_times(result, header)

    def add_specimen(self, result: SOPClass) -> None:
        """Copy the slide's container and specimens, with the empty attributes that DICOM requires."""
        result.copy_specimen_information(self.source.header)
        _stop_sharing(result, self.source.header)
        if "ContainerIdentifier" in result:
            for keyword in ("IssuerOfTheContainerIdentifierSequence", "ContainerTypeCodeSequence"):
                result.setdefault(keyword, [])
        for specimen in result.get("SpecimenDescriptionSequence") or ():
            for keyword in ("IssuerOfTheSpecimenIdentifierSequence", "SpecimenPreparationSequence"):
                specimen.setdefault(keyword, [])


def _stop_sharing(result: Dataset, header: Dataset) -> None:
    """Copy the elements that highdicom has taken over from the header, since later steps change some."""
    for element in list(result.values()):
        if element is header.get_item(element.tag):
            result[element.tag] = copy.deepcopy(element)


def bare_reference(instance: Instance) -> Dataset:
    """Return only what highdicom needs to refer to an object. It would refuse an odd patient attribute."""
    reference = Dataset()
    for keyword in ("SOPClassUID", "SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID"):
        reference.add(instance.header[keyword])
    for keyword in _PATIENT_AND_STUDY_TYPE_2:
        setattr(reference, keyword, None)
    reference.Modality = "SM"
    return reference
