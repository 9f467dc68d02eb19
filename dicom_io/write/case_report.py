"""A case's summary as a TID 1500 Structured Report: the whole case, then each specimen."""

from collections.abc import Sequence

import highdicom as hd
from pydicom import Dataset

from dicom_io.read.instance import Instance
from dicom_io.write import codes
from dicom_io.write.provenance import Provenance, bare_reference
from dicom_io.write.sr_parts import document, group_basics, measurements, texts
from models.case.summary import CaseFindings, Summary
from models.grading.findings import NOT_LOOKED_FOR, RESEARCH_USE_ONLY

_SERIES = 9010, "Prostate biopsy case summary"


def build_case_report(
    case: CaseFindings, provenance: Provenance, reports: Sequence[Instance], predecessor: Dataset | None
) -> Dataset:
    """`reports` are the slides' own, which the summary gives as its evidence."""
    whole = _group("Case", case, provenance)
    whole[0].ContentSequence.extend(texts(provenance, codes.WARNING, case.warnings))
    whole[0].ContentSequence.extend(texts(provenance, codes.COMMENT, [NOT_LOOKED_FOR, RESEARCH_USE_ONLY]))
    specimens = [_group(f"Specimen {name}", own, provenance) for name, own in case.specimens.items()]
    evidence = [bare_reference(report) for report in reports]
    return document(
        hd.sr.ComprehensiveSR, [whole, *specimens], None, evidence, provenance, _SERIES, predecessor
    )


def _group(title: str, found: Summary, provenance: Provenance) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    counts = [
        (codes.SLIDES, found.slides, codes.COUNT),
        (codes.SLIDES_NOT_ASSESSED, len(found.not_assessed), codes.COUNT),
    ]
    judged = [
        (codes.POSITIVE_CORES, found.positive_cores, codes.COUNT),
        (codes.TOTAL_CORES, found.total_cores, codes.COUNT),
        (codes.CANCER_LENGTH, found.cancer_length_mm, codes.MILLIMETRE),
        (codes.TISSUE_LENGTH, found.tissue_length_mm, codes.MILLIMETRE),
        (codes.GREATEST_INVOLVEMENT, found.greatest_involvement_percent, codes.PERCENT),
    ]
    scores = {
        codes.HIGHEST_GRADE: found.highest_gleason_score,
        codes.OVERALL_GRADE: found.overall_gleason_score,
    }
    grades = [
        hd.sr.QualitativeEvaluation(name, codes.GRADE_GROUPS[score])
        for name, score in scores.items()
        if score
    ]
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        **group_basics(title, found.status, provenance),
        measurements=measurements(*(judged if found.total_cores else ()), *counts),
        qualitative_evaluations=grades or None,
    )
    group[0].ContentSequence.extend(texts(provenance, codes.REASON, found.not_assessed))
    return group
