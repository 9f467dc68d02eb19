"""A slide's findings as a TID 1500 Structured Report."""

from collections.abc import Sequence

import highdicom as hd
from pydicom import Dataset

from dicom_io.read.instance import Instance
from dicom_io.write import codes
from dicom_io.write.provenance import Provenance, bare_reference
from dicom_io.write.sr_parts import document, group_basics, measurements, specimen_subject, texts
from models.grading.findings import (
    NOT_LOOKED_FOR,
    RESEARCH_USE_ONLY,
    CoreFindings,
    Findings,
    Status,
    doubts,
)
from models.grading.gleason import GleasonScore

_SERIES = 9000, "Prostate biopsy findings"


def build_report(
    findings: Findings,
    provenance: Provenance,
    evidence: Sequence[Instance],
    predecessors: Sequence[Dataset] = (),
) -> Dataset:
    """The first group is the slide's. A group for each core follows."""
    slide = _group("Slide", findings.status, findings, provenance)
    items = slide[0].ContentSequence
    items.extend(texts(provenance, codes.REASON, [findings.reason]))
    items.extend(texts(provenance, codes.WARNING, findings.warnings))
    items.extend(
        texts(provenance, codes.COMMENT, [NOT_LOOKED_FOR if findings.cores else None, RESEARCH_USE_ONLY])
    )
    cores = [
        _group(findings.title_of(number), Status.CANCER if core.isup else Status.BENIGN, core, provenance)
        for number, core in enumerate(findings.cores, 1)
    ]
    references = [bare_reference(instance) for instance in evidence]
    subject = specimen_subject(provenance.source)
    # Not Comprehensive 3D: slide viewers expect a region in every group of those.
    return document(
        hd.sr.ComprehensiveSR, [slide, *cores], subject, references, provenance, _SERIES, predecessors
    )


def _group(
    title: str, status: Status, found: Findings | CoreFindings, provenance: Provenance
) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    source = provenance.source.header
    values = [
        (codes.PROBABILITY_OF_CANCER, _percent(found.cancer_probability), codes.PERCENT),
    ]
    has_length = isinstance(found, Findings) or found.has_length
    if has_length:
        values += [
            (codes.CANCER_LENGTH, found.cancer_length_mm, codes.MILLIMETRE),
            (codes.TISSUE_LENGTH, found.tissue_length_mm, codes.MILLIMETRE),
        ]
    if isinstance(found, Findings):
        values.append((codes.TISSUE_JUDGED, _percent(found.judged_share), codes.PERCENT))
    sections = found.levels if isinstance(found, Findings) else len(found.sections)
    if sections and sections > 1:
        values.append((codes.SECTIONS, sections, codes.COUNT))
    if isinstance(found, CoreFindings) and (shares := found.pattern_percentages):
        if has_length:
            values += [
                (codes.INVOLVED, found.involved_percent, codes.PERCENT),
                (codes.CANCER_LENGTH_WITH_GAPS, found.cancer_length_with_gaps_mm, codes.MILLIMETRE),
                (codes.INVOLVED_WITH_GAPS, found.involved_with_gaps_percent, codes.PERCENT),
            ]
        values += [
            (codes.PATTERN_4_SHARE, shares[4], codes.PERCENT),
            (codes.PATTERN_4_AND_5_SHARE, shares[4] + shares[5], codes.PERCENT),
        ]
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        **group_basics(title, status, provenance),
        measurements=measurements(*values),
        qualitative_evaluations=_grade(found.gleason_score) if found.gleason_score else None,
        source_images=[hd.sr.SourceImageForMeasurementGroup(source.SOPClassUID, source.SOPInstanceUID)],
    )
    if score := found.gleason_score:
        group[0].ContentSequence.extend(texts(provenance, codes.GLEASON_SCORE, [f"{score}={score.total}"]))
    elif found.isup:  # each of SNOMED's codes for a grade group names a score
        group[0].ContentSequence.extend(texts(provenance, codes.GRADE_GROUP, [f"Grade group {found.isup}"]))
    group[0].ContentSequence.extend(texts(provenance, codes.UNCERTAINTY, [doubts(found)]))
    return group


def _percent(share: float | None) -> float | None:
    return share and round(100 * share, 2)


def _grade(score: GleasonScore) -> list[hd.sr.QualitativeEvaluation]:
    primary, secondary = codes.PATTERNS[score.primary], codes.PATTERNS[score.secondary]
    return [
        hd.sr.QualitativeEvaluation(codes.GRADE_GROUP, codes.GRADE_GROUPS[score]),
        hd.sr.QualitativeEvaluation(codes.PRIMARY_PATTERN, primary),
        hd.sr.QualitativeEvaluation(codes.SECONDARY_PATTERN, secondary),
    ]
