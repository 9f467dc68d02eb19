"""Steps 5 to 7: from the patches' scores to the graded cores, their foci and the slide's findings."""

from models.base.arrays import Rgb
from models.grading.core_grade import grade_core
from models.grading.decision import DecisionRule
from models.grading.features import split_into_cores
from models.grading.findings import Findings, slide_findings
from models.grading.foci import find_foci, with_gaps
from models.grading.heat_maps import HeatMaps
from models.grading.maps import Maps
from models.grading.trees import Trees
from models.networks.patches import Patches
from models.networks.scores import Scores
from models.slide.cores import find_cores
from models.slide.tissue import Segmentation


def grade_slide(
    overview: Rgb,
    masks: Segmentation,
    patches: Patches,
    scores: Scores,
    trees: Trees,
    rule: DecisionRule,
    serial_sections: bool,
) -> tuple[Findings, Maps]:
    um_per_px = masks.um_per_px
    heat_maps = HeatMaps.of(patches, scores, um_per_px)
    layout = find_cores(patches.judged, um_per_px)
    cores = [grade_core(core, trees, rule) for core in split_into_cores(patches, scores, layout, um_per_px)]
    outlines = find_foci(heat_maps, layout, cores)
    cores = [
        with_gaps(core, number, outlines).model_copy(update={"midline_mm": line})
        for number, (core, line) in enumerate(zip(cores, layout.midlines_mm, strict=True), 1)
    ]

    judged_share = masks.area_mm2(patches.judged) / masks.area_mm2(masks.tissue | masks.hidden)
    findings = slide_findings(cores, judged_share, serial_sections=serial_sections)
    foci = tuple(outline.focus for outline in outlines)
    return findings.model_copy(update={"foci": foci}), Maps(overview, heat_maps, outlines)
