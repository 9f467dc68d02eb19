"""Steps 5 to 7 of the method lead from the patches' scores to graded cores, foci and the slide's findings."""

from collections import defaultdict
from collections.abc import Sequence

from models.base.arrays import Rgb
from models.grading.core_findings import CoreFindings, Section, merge_cores
from models.grading.decision import DecisionRule, rescaled, without_gaps
from models.grading.features import (
    ScoredCore,
    core_features,
    has_confident_area,
    pattern_areas_mm2,
    split_into_cores,
)
from models.grading.findings import Findings, slide_findings
from models.grading.foci import find_foci, with_gaps
from models.grading.gleason import score_of, score_within, seen_percentages
from models.grading.heat_maps import HeatMaps
from models.grading.maps import Maps
from models.grading.trees import Trees
from models.networks.patches import Patches
from models.networks.scores import PATTERNS, Scores
from models.slide.cores import CoreLayout
from models.slide.tissue import Segmentation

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


def grade_slide(
    overview: Rgb,
    masks: Segmentation,
    patches: Patches,
    scores: Scores,
    layout: CoreLayout,
    trees: Trees,
    rule: DecisionRule,
    serial_sections: bool,
) -> tuple[Findings, Maps]:
    """Grade every section, find the foci, and sum up the slide with each core counted once."""
    um_per_px = masks.um_per_px
    heat_maps = HeatMaps.of(patches, scores, um_per_px)
    if serial_sections:
        layout = layout.as_sections_of_one_core()
    sections = [
        grade_core(core, trees, rule) for core in split_into_cores(patches, scores, layout, um_per_px)
    ]
    outlines = find_foci(heat_maps, layout, sections)
    sections = [with_gaps(section, number, outlines) for number, section in enumerate(sections, 1)]

    judged_share = masks.area_mm2(patches.judged) / masks.area_mm2(masks.tissue | masks.hidden)
    findings = slide_findings(each_core_once(sections, layout), judged_share, serial_sections=serial_sections)
    foci = tuple(outline.focus for outline in outlines)
    findings = findings.with_warnings(layout.warnings).model_copy(update={"foci": foci})
    return findings, Maps(overview, heat_maps, outlines)


def each_core_once(sections: Sequence[CoreFindings], layout: CoreLayout) -> list[CoreFindings]:
    """Merge the findings of the layout's sections into one for each core."""
    by_core = defaultdict(list)
    for found, place in zip(sections, layout.sections, strict=True):
        values = dict(found) | {"midline_mm": place.midline_mm}
        section = Section(**values, level=place.level, outline_mm=place.outline_mm)
        by_core[place.core].append(
            CoreFindings(**values | {"sections": [section], "signature": place.signature})
        )
    return [
        merge_cores(seen).model_copy(update={"sections": tuple(core.sections[0] for core in seen)})
        for seen in by_core.values()
    ]
