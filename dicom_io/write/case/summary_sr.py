"""Writes a case's summary as a TID 1500 Structured Report: the whole case, then each specimen."""

from collections.abc import Iterator, Sequence

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.coding import Code

from dicom_io.read.instance import Instance
from dicom_io.write import codes
from dicom_io.write.provenance import Provenance, bare_reference
from dicom_io.write.sr_parts import document, group_basics, measurements, texts
from models.case.features import feature_words
from models.case.findings import CaseFindings, Summary
from models.case.report import CaseReport
from models.grading.findings import Status
from models.grading.gleason import GleasonScore
from models.grading.wording import grade_doubt

_SERIES = 9010, "Prostate biopsy case summary"


def build_case_summary(
    report: CaseReport, provenance: Provenance, evidence: Sequence[Instance], predecessors: Sequence[Instance]
) -> Dataset:
    """Build the summary of a case. Its evidence is the slides' own reports."""
    case = report.case
    whole = _group("Case", case, report, provenance)
    for name, values in (
        (codes.ACCESSION, [case.accession]),
        (
            codes.FLAGGED_CORE,
            [line for found in case.without_specimen.values() for line in report.core_lines(found)],
        ),
        (codes.AWAITED, report.awaited),
        (codes.OTHER_STAIN, case.other_stains),
        (codes.CORRECTION, report.corrections),
        (codes.WARNING, case.warnings),
        (codes.COMMENT, report.closing),
    ):
        whole[0].ContentSequence.extend(texts(provenance, name, values))
    specimens = [
        _group(f"Specimen {name}", found, report, provenance) for name, found in case.specimens.items()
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
    title: str, found: Summary, report: CaseReport, provenance: Provenance
) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    """Make the measurement group of the case or of one specimen."""
    grades = list(_grades(found))
    coded = [
        hd.sr.QualitativeEvaluation(name, codes.GRADE_GROUPS[score]) for name, _, score in grades if score
    ]
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        **group_basics(title, found.status, provenance, found.models),
        measurements=measurements(*summary_numbers(found, report.case)),
        qualitative_evaluations=coded or None,
    )
    remarks: tuple[tuple[Code, Sequence[str | None]], ...] = (
        # SNOMED's grade groups all name a score.
        *((name, [f"Grade group {isup}"]) for name, isup, score in grades if not score),
        *((name, [text]) for name, text in summary_remarks(found)),
        (codes.FLAGGED_CORE, [] if found is report.case else report.core_lines(found)),
        (codes.REASON, found.not_assessed),
    )
    for name, values in remarks:
        group[0].ContentSequence.extend(texts(provenance, name, values))
    return group


def summary_numbers(found: Summary, case: CaseFindings) -> list[tuple[Code, float | None, Code]]:
    """List the numbers of a case or specimen with their codes and units, for the SR and for HL7."""
    counts: list[tuple[Code, float | None, Code]] = [
        (codes.CORES_SUBMITTED, found.cores_submitted, codes.COUNT),
        (codes.SLIDES, found.slides, codes.COUNT),
        (codes.SLIDES_NOT_ASSESSED, len(found.not_assessed), codes.COUNT),
    ]
    if not (found.total_cores or found.status.is_flagged):
        return counts
    # A reader would take the plain share for that of the highest score, so it stands only where it is.
    is_one_score = found.highest_gleason_score == found.overall_gleason_score
    share = codes.PATTERN_4_SHARE if is_one_score else codes.OVERALL_PATTERN_4_SHARE
    with_gaps = [
        (codes.CANCER_LENGTH_WITH_GAPS, found.cancer_length_with_gaps_mm, codes.MILLIMETRE),
        (codes.TISSUE_INVOLVED_WITH_GAPS, found.involved_with_gaps_percent, codes.PERCENT),
        (codes.GREATEST_WITH_GAPS, found.greatest_involvement_with_gaps_percent, codes.PERCENT),
    ]
    return [
        *((name, found.positive_cores, codes.COUNT) for name in codes.POSITIVE_CORES),
        (codes.SUSPICIOUS_CORES, found.suspicious_cores or None, codes.COUNT),
        (codes.CORES_JUDGED, found.total_cores, codes.COUNT),
        (codes.ALL_CORES, case.all_cores(found), codes.COUNT),
        (codes.CANCER_LENGTH, found.cancer_length_mm, codes.MILLIMETRE),
        (codes.TISSUE_LENGTH, found.tissue_length_mm, codes.MILLIMETRE),
        (codes.TISSUE_INVOLVED, found.involved_percent, codes.PERCENT),
        (codes.GREATEST_INVOLVEMENT, found.greatest_involvement_percent, codes.PERCENT),
        *(with_gaps if found.status == Status.CANCER else ()),
        (share, found.reported_pattern_4_percent, codes.PERCENT),
        *counts,
    ]


def summary_remarks(found: Summary) -> list[tuple[Code, str | None]]:
    """List the texts of a case or specimen with their codes, for the SR and for HL7."""
    whose = "The model, as corrected by a pathologist" if found.is_corrected else "The model"
    return [
        (codes.DISTRIBUTION, "Discontinuous" if found.is_discontinuous else None),
        (codes.UNCERTAINTY, grade_doubt(found.highest_isup, found.possible_isup)),
        *((codes.FEATURES[name], words) for name, words in feature_words(found.pathologist_findings).items()),
        (codes.BIOPSY_SITE, found.site),
        (codes.FINDINGS_OF, whose),
    ]


def _grades(found: Summary) -> Iterator[tuple[Code, int | None, GleasonScore | None]]:
    """Yield the highest and the overall grade of a cancer, each with its code."""
    if found.highest_isup:
        yield codes.HIGHEST_GRADE, found.highest_isup, found.highest_gleason_score
        yield codes.OVERALL_GRADE, found.overall_isup, found.overall_gleason_score
