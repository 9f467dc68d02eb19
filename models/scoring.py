"""This module gets all that the networks say of a slide: its scores, and how familiar its tissue is."""

from dataclasses import dataclass

import numpy as np

from models.base.arrays import Ints, Rgb
from models.base.memory import return_freed_memory
from models.grading.findings import Findings
from models.grading.foreign_foci import with_foreign_foci
from models.grading.maps import Maps
from models.model import Model
from models.networks.patches import Patches, Progress
from models.networks.scores import Scores
from models.quality.blur import require_focus
from models.quality.coverage import require_judged
from models.quality.evidence import Evidence, PatchSample
from models.quality.organ import allowance, require_prostate
from models.slide.cores import CoreLayout, find_cores
from models.slide.levels import Level
from models.slide.tissue import Segmentation


@dataclass(frozen=True)
class ScoredSlide:
    """A scored slide has its patches, their scores, its cores and the evidence for the checks of quality."""

    patches: Patches
    scores: Scores
    layout: CoreLayout
    evidence: Evidence
    device: str  # that gave the scores, and in which precision


def score_slide(
    level: Level, overview: Rgb, masks: Segmentation, model: Model, progress: Progress
) -> ScoredSlide:
    """Score a slide's patches, tell its cores apart, and gather what the checks of quality need.

    Raise NotAssessableError if too little of the tissue could be read, if most is out of focus, or if it is
    clearly another organ.
    """
    return_freed_memory()
    patches, scores = model.ensembles.score(level, masks, progress)
    require_judged(patches, masks)
    layout = find_cores(patches.judged, masks.um_per_px, overview)
    sample = PatchSample.read(level, masks, patches, recipe=model.manifest.recipe)
    require_focus(sample)  # before the organ test, to which blurred prostate is another organ
    evidence = _gather_evidence(overview, masks, model, patches, sample, scores)
    return ScoredSlide(patches, scores, layout, evidence, model.device)


def _gather_evidence(
    overview: Rgb, masks: Segmentation, model: Model, patches: Patches, sample: PatchSample, scores: Scores
) -> Evidence:
    """Work out the out-of-distribution score, and return it with all else that the checks of quality need.

    Raise NotAssessableError if the tissue is clearly another organ's.
    """
    recipe = model.manifest.recipe
    embeddings = sample.embedded(model.ensembles, scores)
    score = model.reference.distance(embeddings) / model.manifest.familiar_distance
    if model.organ_test:
        organ_scores, area_mm2 = model.organ_test(sample, recipe, embeddings), masks.area_mm2(patches.judged)
        require_prostate(organ_scores, model.organ_limit, score, area_mm2)
        score = max(score, organ_scores.median / model.organ_limit) / allowance(area_mm2)
    return Evidence(overview, masks, sample, score)


def name_foreign_foci(
    findings: Findings, maps: Maps, level: Level, masks: Segmentation, model: Model
) -> Findings:
    """Return the findings with a warning for any of the largest foci that looks like another organ."""
    if not (organ_test := model.organ_test):
        return findings

    def unfamiliarity(foci: list[Ints]) -> list[float]:
        """Return each focus's organ score from its patches, as a share of the limit."""
        recipe = model.manifest.recipe
        sample = PatchSample.of(np.concatenate(foci), level, masks, maps.heat_maps.patches, recipe)
        by_focus = organ_test(sample, recipe).split([len(numbers) for numbers in foci])
        return [found.median / model.organ_limit for found in by_focus]

    return with_foreign_foci(findings, maps, unfamiliarity)
