"""Grades one core from its patches' scores: features, trees, decision rule and Gleason score."""

from models.grading.decision import DecisionRule, rescaled, without_gaps
from models.grading.features import ScoredCore, core_features, has_confident_area, pattern_areas_mm2
from models.grading.findings import CoreFindings
from models.grading.gleason import score_of, score_within, seen_percentages
from models.grading.trees import Trees
from models.networks.scores import PATTERNS

_LEAST_CANCER_MM = 0.1


def grade_core(core: ScoredCore, trees: Trees, rule: DecisionRule) -> CoreFindings:
    """Decide a section's status from its patches' scores and, for cancer, its grade, shares and length."""
    features = core_features(core)
    prediction = trees.predict(features)
    # Rounded first, so that the reported probabilities give the reported grade when a site calibrates.
    cancer_probability = round(prediction.cancer_probability, 4)
    grade_probabilities = rescaled(prediction.grade_probabilities, rule.grade_scalars).round(6)
    isup, possible_isup = rule.decide(cancer_probability, grade_probabilities, has_confident_area(core))
    score, score_by_area, percentages, cancer_length_mm, cancer_area_mm2 = None, None, None, 0.0, 0.0
    if isup:
        seen = seen_percentages(pattern_areas_mm2(core))
        score, score_by_area = score_within(isup, seen), score_of(seen)
        percentages = dict(zip(PATTERNS, seen, strict=True)) if score == score_by_area else None
        possible_isup = without_gaps({*possible_isup, score_by_area.isup})
        cancer_area_mm2 = float(features["evidence_mm2_above_0.5"].mean())
        cancer_length_mm = min(
            max(prediction.involved_share * core.length_mm, _LEAST_CANCER_MM), core.length_mm
        )
    return CoreFindings(
        cancer_probability=cancer_probability,
        grade_probabilities=tuple(grade_probabilities.tolist()),
        isup=isup,
        possible_isup=possible_isup,
        gleason_score=score,
        score_by_area=score_by_area,
        pattern_percentages=percentages,
        cancer_area_mm2=None if isup is None else round(cancer_area_mm2, 3),
        tissue_area_mm2=round(float(core.area_mm2.sum()), 3),
        has_length=core.length_mm > 0,
        cancer_length_mm=round(cancer_length_mm, 2),
        tissue_length_mm=round(core.length_mm, 2),
    )
