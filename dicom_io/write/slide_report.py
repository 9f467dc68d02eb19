"""Writes a slide's findings as a TID 1500 Structured Report."""

from collections.abc import Sequence

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.coding import Code

from dicom_io.read.instance import Instance
from dicom_io.write import codes
from dicom_io.write.provenance import Provenance, bare_reference
from dicom_io.write.sr_parts import document, group_basics, measurements, specimen_subject, texts
from models.grading.findings import (
    NOT_LOOKED_FOR,
    RESEARCH_USE_ONLY,
    CoreFindings,
    Findings,
)
from models.grading.gleason import GleasonScore
from models.grading.wording import doubts, focus_words

_SERIES = 9000, "Prostate biopsy findings"
_MOST_FOCI = 12  # the report of regions has the others


def build_report(
    findings: Findings,
    provenance: Provenance,
    evidence: Sequence[Instance],
    predecessors: Sequence[Dataset] = (),
) -> Dataset:
    """Build a slide's report. The first group is the slide's, and a group for each core follows."""
    slide = _group("Slide", findings, provenance)
    items = slide[0].ContentSequence
    items.extend(texts(provenance, codes.REASON, [findings.reason]))
    items.extend(texts(provenance, codes.WARNING, findings.warnings))
    items.extend(
        texts(provenance, codes.COMMENT, [NOT_LOOKED_FOR if findings.cores else None, RESEARCH_USE_ONLY])
    )
    cores = [
        _group(findings.title_of(number), core, provenance) for number, core in enumerate(findings.cores, 1)
    ]
    for focus in findings.foci[:_MOST_FOCI]:
        text = f"{focus.rank}: {focus.status}, core {focus.core}, at {focus_words(focus)}"
        items.extend(texts(provenance, codes.FOCUS, [text]))
    references = [bare_reference(instance) for instance in evidence]
    subject = specimen_subject(provenance.source)
    # Not Comprehensive 3D: slide viewers expect a region in every group of those.
    return document(
        hd.sr.ComprehensiveSR, [slide, *cores], subject, references, provenance, _SERIES, predecessors
    )


def _group(
    title: str, found: Findings | CoreFindings, provenance: Provenance
) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    """Make the measurement group of the slide or of one core."""
    source = provenance.source.header
    values = [
        (codes.PROBABILITY_OF_CANCER, _percent(found.cancer_probability), codes.PERCENT),
    ]
    if isinstance(found, Findings):
        values += [
            (codes.CANCER_LENGTH, found.cancer_length_mm, codes.MILLIMETRE),
            (codes.TISSUE_LENGTH, found.tissue_length_mm, codes.MILLIMETRE),
            (codes.CANCER_LENGTH_WITH_GAPS, found.cancer_length_with_gaps_mm or None, codes.MILLIMETRE),
            (codes.TISSUE_JUDGED, _percent(found.judged_share), codes.PERCENT),
        ]
    else:
        values += _of_core(found)
    sections = found.levels if isinstance(found, Findings) else len(found.sections)
    if sections and sections > 1:
        values.append((codes.SECTIONS, sections, codes.COUNT))
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        **group_basics(title, found.status, provenance),
        measurements=measurements(*values),
        qualitative_evaluations=_grade(found.gleason_score) if found.gleason_score else None,
        source_images=[hd.sr.SourceImageForMeasurementGroup(source.SOPClassUID, source.SOPInstanceUID)],
    )
    if score := found.gleason_score:
        group[0].ContentSequence.extend(texts(provenance, codes.GLEASON_SCORE, [f"{score}={score.total}"]))
    elif found.isup:  # each of SNOMED's codes for a grade group names a score
        group[0].ContentSequence.extend(texts(provenance, codes.GRADE_GROUP, [f"Grade group {found.isup}"]))
    group[0].ContentSequence.extend(texts(provenance, codes.UNCERTAINTY, [doubts(found)]))
    if any(core.is_discontinuous for core in (found.cores if isinstance(found, Findings) else [found])):
        group[0].ContentSequence.extend(texts(provenance, codes.DISTRIBUTION, ["Discontinuous"]))
    return group


def _of_core(core: CoreFindings) -> list[tuple[Code, float | None, Code]]:
    """Return a core's lengths, and the shares of its patterns if they give its score."""
    values: list[tuple[Code, float | None, Code]] = [
        (codes.CANCER_LENGTH, core.cancer_length_mm if core.is_measured else None, codes.MILLIMETRE),
        (codes.TISSUE_LENGTH, core.tissue_length_mm if core.has_length else None, codes.MILLIMETRE),
    ]
    if core.isup and core.is_measured:
        values += [
            (codes.INVOLVED, core.involved_percent, codes.PERCENT),
            (codes.CANCER_LENGTH_WITH_GAPS, core.extent_mm, codes.MILLIMETRE),
            (codes.INVOLVED_WITH_GAPS, core.involved_with_gaps_percent, codes.PERCENT),
        ]
    if (shares := core.shares) and core.isup != 1:
        values += [
            (codes.PATTERN_4_SHARE, core.pattern_4_percent, codes.PERCENT),
            (codes.PATTERN_4_AND_5_SHARE, shares[4] + shares[5], codes.PERCENT),
        ]
    return values


def _percent(share: float | None) -> float | None:
    """Turn a fraction into per cent."""
    return share and round(100 * share, 2)


def _grade(score: GleasonScore) -> list[hd.sr.QualitativeEvaluation]:
    """Return a score as coded grade group, primary pattern and secondary pattern."""
    primary, secondary = codes.PATTERNS[score.primary], codes.PATTERNS[score.secondary]
    return [
        hd.sr.QualitativeEvaluation(codes.GRADE_GROUP, codes.GRADE_GROUPS[score]),
        hd.sr.QualitativeEvaluation(codes.PRIMARY_PATTERN, primary),
        hd.sr.QualitativeEvaluation(codes.SECONDARY_PATTERN, secondary),
    ]
