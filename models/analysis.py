"""The method, step by step, on one slide."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from models.base.warnings import SlideWarning
from models.bundle import REFERENCE_FILE, Bundle, Manifest
from models.grading.core_grade import grade_core
from models.grading.features import split_into_cores
from models.grading.findings import Findings, slide_findings
from models.grading.foci import find_foci, with_gaps
from models.grading.heat_maps import HeatMaps
from models.grading.maps import Maps
from models.grading.trees import Trees
from models.networks.ensembles import Ensembles, load_ensembles
from models.networks.patches import Progress
from models.networks.runtime import Runtime, choose_runtime
from models.quality.checks import patch_warnings, require_judged, require_tissue, tissue_warnings
from models.quality.out_of_distribution import Reference
from models.quality.patch_sample import PatchSample
from models.slide.cores import find_cores
from models.slide.levels import Slide, grading_level
from models.slide.reading import read_overview
from models.slide.tissue import segment


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    ensembles: Ensembles
    trees: Trees
    reference: Reference

    @property
    def device(self) -> str:
        return self.ensembles.runtime.device

    @classmethod
    def load(cls, bundle: Bundle, runtime: Runtime | None = None) -> "Model":
        folder, manifest = bundle.folder, bundle.manifest
        ensembles = load_ensembles(folder, manifest.recipe, runtime or choose_runtime())
        return cls(manifest, ensembles, Trees.load(folder), Reference.load(folder / REFERENCE_FILE))


def analyse(
    slide: Slide, model: Model, progress: Progress = lambda done: None, serial_sections: bool = False
) -> tuple[Findings, Maps]:
    """Raises NotAssessableError for a slide that cannot be judged."""
    recipe, level = model.manifest.recipe, grading_level(slide)
    um_per_px = recipe.mask_um_per_px
    overview = read_overview(slide, um_per_px, model.ensembles.runtime.threads)
    masks = segment(overview, um_per_px)
    require_tissue(overview, masks)

    patches, scores = model.ensembles.score(level, masks, progress)
    require_judged(patches, masks)
    heat_maps = HeatMaps.of(patches, scores, um_per_px)

    def check() -> tuple[float, list[SlideWarning]]:
        sampled = PatchSample.read(level, masks, patches, recipe)
        embeddings = model.ensembles.embedder(sampled.pixels, sampled.tissue)
        unfamiliarity = model.reference.distance(embeddings) / model.manifest.familiar_distance
        return unfamiliarity, tissue_warnings(overview, masks) + patch_warnings(sampled, unfamiliarity)

    with ThreadPoolExecutor(1) as beside:
        checked = beside.submit(check)
        layout = find_cores(patches.judged, um_per_px)
        scored = split_into_cores(patches, scores, layout, um_per_px)
        cores = [grade_core(core, model.trees, model.manifest.rule) for core in scored]
        outlines = find_foci(heat_maps, layout, cores)
    cores = [
        with_gaps(core, number, outlines).model_copy(update={"midline_mm": line})
        for number, (core, line) in enumerate(zip(cores, layout.midlines_mm, strict=True), 1)
    ]

    unfamiliarity, warnings = checked.result()
    judged_share = masks.area_mm2(patches.judged) / masks.area_mm2(masks.tissue | masks.hidden)
    findings = slide_findings(cores, judged_share, unfamiliarity, serial_sections)
    findings = findings.with_warnings(warnings)
    return findings.model_copy(update={"foci": tuple(one.focus for one in outlines)}), Maps(
        overview, heat_maps, outlines
    )
