"""Builds the parts that the slide's report, the report of regions and the case summary have in common."""

from collections.abc import Iterable, Sequence
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.codedict import codes as standard
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from dicom_io.read.instance import Instance
from dicom_io.write import codes
from dicom_io.write.provenance import PRODUCT, Provenance, parameters_of
from models.grading.decision import ModelIdentity
from models.grading.findings import Status

DIAGNOSES = {
    Status.BENIGN: codes.NO_ADENOCARCINOMA,
    Status.SUSPICIOUS: codes.SUSPICIOUS,
    Status.CANCER: codes.ADENOCARCINOMA,
    Status.NOT_ASSESSED: codes.NOT_ASSESSED,
}
_ASCII = str.maketrans({"µ": "u", "²": "2"})


def document(
    kind: type[hd.sr.ComprehensiveSR | hd.sr.Comprehensive3DSR],
    groups: Sequence[Any],
    subject: hd.sr.SubjectContext | None,
    evidence: Sequence[Dataset],
    provenance: Provenance,
    series: tuple[int, str],
    predecessors: Sequence[Dataset],
) -> Dataset:
    """Put measurement groups together as an unverified TID 1500 report that names its predecessors."""
    device_uid = generate_uid(entropy_srcs=[PRODUCT, provenance.model.id])
    device = hd.sr.DeviceObserverIdentifyingAttributes(
        device_uid, name=PRODUCT, model_name=provenance.model.name
    )
    context = hd.sr.ObservationContext(
        observer_device_context=hd.sr.ObserverContext(standard.DCM.Device, device), subject_context=subject
    )
    (root,) = hd.sr.MeasurementReport(context, codes.IMAGING_PROCEDURE, groups)
    report = kind(
        evidence=evidence,
        content=root,
        is_complete=True,
        is_verified=False,
        previous_versions=list(predecessors) or None,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(codes.PRIVATE_SCHEME, name=PRODUCT)],
        **provenance.new_series(*series),
    )
    provenance.add_identity(report)
    return report


def group_basics(
    title: str, status: Status, provenance: Provenance, models: Sequence[ModelIdentity] | None = None
) -> dict[str, Any]:
    """Return the arguments that all measurement groups share. A case's groups each name their own models."""
    models = [provenance.model] if models is None else models
    parameters = [
        f"{model.id} " * (len(models) > 1) + f"{name}={value}"
        for model in models
        for name, value in parameters_of(model).items()
    ]
    names, ids = (", ".join(getattr(model, key) for model in models) or "none" for key in ("name", "id"))
    return {
        "tracking_identifier": hd.sr.TrackingIdentifier(
            generate_uid(prefix=None), provenance.writable(title)
        ),
        "finding_type": DIAGNOSES[status],
        "finding_sites": [hd.sr.FindingSite(codes.PROSTATE)],
        "algorithm_id": hd.sr.AlgorithmIdentification(f"{PRODUCT} {names}", ids, parameters or None),
    }


def measurements(*values: tuple[Code, float | None, Code]) -> list[hd.sr.Measurement] | None:
    """Make numeric items of the values that are known. Each comes with its name and its unit."""
    return [hd.sr.Measurement(name, value, unit) for name, value, unit in values if value is not None] or None


def texts(provenance: Provenance, name: Code, values: Iterable[object]) -> list[hd.sr.TextContentItem]:
    """Make a text item of each value that is not empty, in the slide's character set."""
    contains = hd.sr.RelationshipTypeValues.CONTAINS
    return [
        hd.sr.TextContentItem(name, provenance.writable(str(text).translate(_ASCII)), contains)
        for text in values
        if text
    ]


def specimen_subject(source: Instance) -> hd.sr.SubjectContext | None:
    """Return the specimen that a report is about, or only its slide if that holds several."""
    specimens = source.header.get("SpecimenDescriptionSequence") or []
    container = source.text("ContainerIdentifier") or None
    if len(specimens) == 1 and specimens[0].get("SpecimenUID"):
        uid, identifier = specimens[0].SpecimenUID, specimens[0].get("SpecimenIdentifier") or None
        subject = hd.sr.SubjectContextSpecimen(uid, identifier and str(identifier), container)
    elif container:
        # The findings cannot be tied to one specimen, so they name the slide alone.
        subject = hd.sr.SubjectContextSpecimen(generate_uid(), None, container)
        del subject[0]
    else:
        return None
    return hd.sr.SubjectContext(standard.DCM.Specimen, subject)
