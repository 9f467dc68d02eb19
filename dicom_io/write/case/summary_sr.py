"""A case's summary as a TID 1500 Structured Report: the whole case, then each specimen."""

from collections.abc import Iterator, Sequence

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.coding import Code

from dicom_io.read.instance import Instance
from dicom_io.write import codes
from dicom_io.write.provenance import Provenance, bare_reference
from dicom_io.write.sr_parts import document, group_basics, measurements, texts
from models.case.findings import CaseFindings, Summary
from models.case.report import CaseReport
from models.grading.findings import grade_doubt
from models.grading.gleason import GleasonScore

_SERIES = 9010, "Prostate biopsy case summary"


def build_case_summary(
    report: CaseReport, provenance: Provenance, evidence: Sequence[Instance], predecessors: Sequence[Instance]
) -> Dataset:
    """The evidence is the slides' own reports."""
    case = report.case
    whole = _group("Case", case, case, provenance)
    for name, values in (
        (codes.ACCESSION, [case.accession]),
        (codes.AWAITED, report.awaited),
        (codes.OTHER_STAIN, case.other_stains),
        (codes.CORRECTION, report.corrections),
        (codes.WARNING, case.warnings),
        (codes.COMMENT, report.closing),
    ):
        whole[0].ContentSequence.extend(texts(provenance, name, values))
    specimens = [
        _group(f"Specimen {name}", found, case, provenance) for name, found in case.specimens.items()
    ]
    references = [bare_reference(instance) for instance in evidence]
    earlier = [instance.header for instance in predecessors]
    summary = document(
        hd.sr.ComprehensiveSR, [whole, *specimens], None, references, provenance, _SERIES, earlier
    )
    if case.is_partial:
        summary.CompletionFlag, summary.CompletionFlagDescription = "PARTIAL", "More slides may come"
    return summary


def _group(
    title: str, found: Summary, case: CaseFindings, provenance: Provenance
) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    counts = [
        (codes.CORES_SUBMITTED, found.cores_submitted, codes.COUNT),
        (codes.SLIDES, found.slides, codes.COUNT),
        (codes.SLIDES_NOT_ASSESSED, len(found.not_assessed), codes.COUNT),
    ]
    judged = [
        *((name, found.positive_cores, codes.COUNT) for name in codes.POSITIVE_CORES),
        (codes.CORES_JUDGED, found.total_cores, codes.COUNT),
        (codes.ALL_CORES, case.all_cores(found), codes.COUNT),
        (codes.CANCER_LENGTH, found.cancer_length_mm, codes.MILLIMETRE),
        (codes.TISSUE_LENGTH, found.tissue_length_mm, codes.MILLIMETRE),
        (codes.TISSUE_INVOLVED, found.involved_percent, codes.PERCENT),
        (codes.GREATEST_INVOLVEMENT, found.greatest_involvement_percent, codes.PERCENT),
        (codes.PATTERN_4_SHARE, found.pattern_4_percent, codes.PERCENT),
    ]
    grades = list(_grades(found))
    coded = [
        hd.sr.QualitativeEvaluation(name, codes.GRADE_GROUPS[score]) for name, _, score in grades if score
    ]
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        **group_basics(title, found.status, provenance),
        measurements=measurements(*(judged if found.total_cores or found.highest_isup else ()), *counts),
        qualitative_evaluations=coded or None,
    )
    remarks: tuple[tuple[Code, Sequence[str | None]], ...] = (
        # SNOMED's grade groups all name a score.
        *((name, [f"Grade group {isup}"]) for name, isup, score in grades if not score),
        (codes.UNCERTAINTY, [grade_doubt(found.possible_isup)]),
        (codes.BIOPSY_SITE, [found.site]),
        (
            codes.FINDINGS_OF,
            ["The model, as corrected by a pathologist" if found.is_corrected else "The model"],
        ),
        (codes.REASON, found.not_assessed),
    )
    for name, values in remarks:
        group[0].ContentSequence.extend(texts(provenance, name, values))
    return group


def _grades(found: Summary) -> Iterator[tuple[Code, int | None, GleasonScore | None]]:
    if found.highest_isup:
        yield codes.HIGHEST_GRADE, found.highest_isup, found.highest_gleason_score
        yield codes.OVERALL_GRADE, found.overall_isup, found.overall_gleason_score
