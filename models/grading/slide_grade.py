"""Steps 5 to 7 of the method lead from the patches' scores to graded cores, foci and the slide's findings."""

from collections import defaultdict
from collections.abc import Sequence

from models.base.arrays import Rgb
from models.grading.core_findings import CoreFindings, Section, merge_cores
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
from models.slide.cores import CoreLayout
from models.slide.tissue import Segmentation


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
