"""From a core's patch scores to its findings: features, trees, decision rule, Gleason score."""

from models.grading.decision import DecisionRule, rescaled
from models.grading.features import ScoredCore, core_features, pattern_areas_mm2
from models.grading.findings import CoreFindings
from models.grading.gleason import percentages_for, score_of
from models.grading.trees import Trees
from models.networks.scores import PATTERNS

_LEAST_CANCER_MM = 0.1


def grade_core(core: ScoredCore, trees: Trees, rule: DecisionRule) -> CoreFindings:
    features = core_features(core)
    prediction = trees.predict(features)
    # Rounded first, so that the reported probabilities give the reported grade when a site calibrates.
    cancer_probability = round(prediction.cancer_probability, 4)
    grade_probabilities = rescaled(prediction.grade_probabilities, rule.grade_scalars).round(6)
    isup, possible_isup = rule.decide(cancer_probability, grade_probabilities)
    score, percentages, cancer_length_mm = None, None, 0.0
    if isup:
        shares = percentages_for(isup, pattern_areas_mm2(features))
        score, percentages = score_of(shares), dict(zip(PATTERNS, shares, strict=True))
        cancer_length_mm = min(
            max(prediction.involved_share * core.length_mm, _LEAST_CANCER_MM), core.length_mm
        )
    return CoreFindings(
        cancer_probability=cancer_probability,
        grade_probabilities=tuple(grade_probabilities.tolist()),
        isup=isup,
        possible_isup=possible_isup,
        gleason_score=score,
        pattern_percentages=percentages,
        cancer_length_mm=round(cancer_length_mm, 2),
        tissue_length_mm=round(core.length_mm, 2),
    )
