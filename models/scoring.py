"""All that the networks say of a slide: its patches' scores, and how familiar its tissue is."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from models.base.arrays import Ints, Rgb
from models.base.deferring import catch_up
from models.base.memory import return_freed_memory
from models.grading.close_calls import LEAST_PATCHES, find_close_calls
from models.grading.findings import Findings
from models.grading.foreign_foci import with_foreign_foci
from models.grading.maps import Maps
from models.model import Model
from models.networks.int8 import BOTH_PRECISIONS, score_again
from models.networks.patches import Patches, Progress
from models.networks.scores import Scores
from models.quality.coverage import require_judged
from models.quality.evidence import Evidence
from models.quality.organ import allowance, require_prostate
from models.quality.patch_sample import PatchSample
from models.slide.cores import CoreLayout, find_cores
from models.slide.levels import Level
from models.slide.tissue import Segmentation


@dataclass(frozen=True)
class ScoredSlide:
    patches: Patches
    scores: Scores
    layout: CoreLayout
    evidence: Evidence
    device: str  # that gave the scores, and in which precision


def score_slide(
    level: Level, overview: Rgb, masks: Segmentation, model: Model, progress: Progress
) -> ScoredSlide:
    """What runs beside the networks is done again if the graded level does not show all the tissue."""
    return_freed_memory()
    planned = Patches.on_all(masks.tissue, model.manifest.recipe)
    if len(planned.cells) < LEAST_PATCHES:  # every section would be a close call
        model = replace(model, int8=None)
    read_sample = partial(PatchSample.read, level, masks, recipe=model.manifest.recipe)
    gather, gathering = partial(_gather_evidence, overview, masks, model), None
    with ThreadPoolExecutor(2) as beside:
        if model.has_room_for_checks:
            reading = beside.submit(read_sample, planned)
            gathering = beside.submit(lambda: gather(planned, reading.result(), Scores.none()))
        # These get a thread after the reading. Their imports would hold it up while no network has work.
        finding = beside.submit(find_cores, masks.tissue, masks.um_per_px, overview)
        finding.add_done_callback(lambda _: return_freed_memory())
        beside.submit(catch_up)
        beside.submit(lambda: model.trees.boosters)
        model.warm_up()
        patches, scores = model.first_ensembles.score(level, masks, progress)
    require_judged(patches, masks)
    is_all_seen = (patches.judged == masks.tissue).all()
    layout = finding.result() if is_all_seen else find_cores(patches.judged, masks.um_per_px, overview)
    evidence = (
        gathering.result() if gathering and is_all_seen else gather(patches, read_sample(patches), scores)
    )
    device = _settle_close_calls(level, masks, patches, scores, layout, model, progress)
    return ScoredSlide(patches, scores, layout, evidence, device)


def _settle_close_calls(
    level: Level,
    masks: Segmentation,
    patches: Patches,
    scores: Scores,
    layout: CoreLayout,
    model: Model,
    progress: Progress,
) -> str:
    """Puts in the scores of float32 wherever int8's might decide the findings. Gives the device."""
    if not model.int8:
        return model.device
    rule, runtime = model.manifest.rule, model.ensembles.runtime
    doubted = find_close_calls(
        patches, scores, layout, masks.um_per_px, model.trees, rule, model.int8.logit_error, runtime.threads
    )
    if not doubted.any():
        return model.device
    return_freed_memory()
    is_exact = score_again(
        doubted, patches, scores, level, masks, model.ensembles, model.manifest.recipe, progress
    )
    return runtime.device if is_exact.all() else BOTH_PRECISIONS


def _gather_evidence(
    overview: Rgb, masks: Segmentation, model: Model, patches: Patches, sample: PatchSample, scores: Scores
) -> Evidence:
    """What is clearly another organ ends here."""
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
    if not (organ_test := model.organ_test):
        return findings

    def unfamiliarity(foci: list[Ints]) -> list[float]:
        recipe = model.manifest.recipe
        sample = PatchSample.of(np.concatenate(foci), level, masks, maps.heat_maps.patches, recipe)
        by_focus = organ_test(sample, recipe).split([len(numbers) for numbers in foci])
        return [found.median / model.organ_limit for found in by_focus]

    return with_foreign_foci(findings, maps, unfamiliarity)
