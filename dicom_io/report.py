"""A slide's findings as a TID 1500 Structured Report."""

from collections.abc import Sequence

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.codedict import codes as standard
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from dicom_io import codes
from dicom_io.instance import Instance
from dicom_io.provenance import PRODUCT, Provenance, bare_reference
from models.findings import RESEARCH_USE_ONLY, CoreFindings, Findings, Status, grade_doubt

_SERIES_NUMBER = 9000
_DIAGNOSES = {
    Status.BENIGN: codes.NO_MALIGNANCY,
    Status.CANCER: codes.ADENOCARCINOMA,
    Status.NOT_ASSESSED: codes.NOT_ASSESSED,
}
_CONTAINS = hd.sr.RelationshipTypeValues.CONTAINS
_ASCII = str.maketrans({"µ": "u", "²": "2"})


def build_report(
    findings: Findings,
    provenance: Provenance,
    evidence: Sequence[Instance],
    predecessor: Dataset | None = None,
) -> Dataset:
    """The first group is the slide's. Where there are several cores, a group for each follows."""
    slide = _group("Slide", findings.status, findings if findings.cores else None, provenance)
    items = slide[0].ContentSequence
    if findings.judged_share is not None:
        items.extend(
            hd.sr.Measurement(codes.TISSUE_JUDGED, round(100 * findings.judged_share, 1), codes.PERCENT)
        )
    if findings.reason:
        items.append(_text(codes.REASON, findings.reason))
    items.extend(_text(codes.WARNING, warning) for warning in findings.warnings)
    items.append(_text(codes.COMMENT, RESEARCH_USE_ONLY))
    cores = [
        _group(f"Core {number}", Status.CANCER if core.isup else Status.BENIGN, core, provenance)
        for number, core in enumerate(findings.cores if len(findings.cores) > 1 else (), 1)
    ]
    # Not Comprehensive 3D: slide viewers expect a region in every group of those.
    report = hd.sr.ComprehensiveSR(
        evidence=[bare_reference(instance) for instance in evidence],
        content=hd.sr.MeasurementReport(_context(provenance), codes.IMAGING_PROCEDURE, [slide, *cores]),
        is_complete=True,
        is_verified=False,
        previous_versions=[predecessor] if predecessor else None,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(codes.PRIVATE_SCHEME, name=PRODUCT)],
        **provenance.new_series(_SERIES_NUMBER, "Prostate biopsy findings"),
    )
    provenance.add_identity(report)
    return report


def _group(
    title: str, status: Status, numbers: Findings | CoreFindings | None, provenance: Provenance
) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    source = provenance.source.header
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(generate_uid(prefix=None), title),
        finding_type=_DIAGNOSES[status],
        finding_sites=[hd.sr.FindingSite(codes.PROSTATE)],
        algorithm_id=hd.sr.AlgorithmIdentification(
            provenance.algorithm["name"],
            provenance.algorithm["version"],
            [f"{name}={value}" for name, value in provenance.parameters.items()],
        ),
        measurements=_measurements(numbers) if numbers else None,
        qualitative_evaluations=_grade(numbers.gleason_score) if numbers and numbers.gleason_score else None,
        source_images=[hd.sr.SourceImageForMeasurementGroup(source.SOPClassUID, source.SOPInstanceUID)],
    )
    if numbers and numbers.gleason_score:
        total = sum(map(int, numbers.gleason_score.split("+")))
        group[0].ContentSequence.append(_text(codes.GLEASON_SCORE, f"{numbers.gleason_score}={total}"))
    if numbers and (doubt := grade_doubt(numbers.possible_isup)):
        group[0].ContentSequence.append(_text(codes.UNCERTAINTY, doubt))
    return group


def _measurements(numbers: Findings | CoreFindings) -> list[hd.sr.Measurement]:
    probability = numbers.cancer_probability
    values = (
        (codes.PROBABILITY_OF_CANCER, probability and round(100 * probability, 2), codes.PERCENT),
        (codes.CANCER_LENGTH, numbers.cancer_length_mm, codes.MILLIMETRE),
        (codes.TISSUE_LENGTH, numbers.tissue_length_mm, codes.MILLIMETRE),
    )
    return [hd.sr.Measurement(name, value, unit) for name, value, unit in values if value is not None]


def _grade(score: str) -> list[hd.sr.QualitativeEvaluation]:
    primary, secondary = (codes.PATTERNS[int(pattern)] for pattern in score.split("+"))
    return [
        hd.sr.QualitativeEvaluation(codes.GRADE_GROUP, codes.GRADE_GROUPS[score]),
        hd.sr.QualitativeEvaluation(codes.PRIMARY_PATTERN, primary),
        hd.sr.QualitativeEvaluation(codes.SECONDARY_PATTERN, secondary),
    ]


def _context(provenance: Provenance) -> hd.sr.ObservationContext:
    device_uid = generate_uid(entropy_srcs=[PRODUCT, provenance.model.id])
    device = hd.sr.DeviceObserverIdentifyingAttributes(
        device_uid, name=PRODUCT, model_name=provenance.model.name
    )
    return hd.sr.ObservationContext(
        observer_device_context=hd.sr.ObserverContext(standard.DCM.Device, device),
        subject_context=_specimen(provenance.source),
    )


def _specimen(source: Instance) -> hd.sr.SubjectContext | None:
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


def _text(name: Code, text: str) -> hd.sr.TextContentItem:
    return hd.sr.TextContentItem(name, text.translate(_ASCII).encode("ascii", "replace").decode(), _CONTAINS)
