"""The method, step by step, on one slide."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from models.base.arrays import Rgb
from models.bundle import REFERENCE_FILE, Bundle, Manifest
from models.grading.findings import Findings, Status
from models.grading.maps import Maps
from models.grading.slide_grade import grade_slide
from models.grading.trees import Trees
from models.networks.ensembles import Ensembles, load_ensembles
from models.networks.patches import Patches, Progress
from models.networks.runtime import Runtime, choose_runtime
from models.quality.checks import quality_warnings, require_gradable
from models.quality.coverage import require_judged, require_no_blank_tiles
from models.quality.evidence import Evidence
from models.quality.out_of_distribution import Reference
from models.quality.patch_sample import PatchSample
from models.slide.levels import Level, Slide, grading_level
from models.slide.reading import read_overview
from models.slide.tissue import Segmentation, segment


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
    level, um_per_px = grading_level(slide), model.manifest.recipe.mask_um_per_px

    # Find the tissue and the pen marks. What is no H&E tissue ends here.
    overview = read_overview(slide, um_per_px, model.ensembles.runtime.threads)
    masks = segment(overview, um_per_px)
    require_gradable(overview, masks)

    # Both ensembles score overlapping patches.
    patches, scores = model.ensembles.score(level, masks, progress)
    require_judged(patches, masks)

    # Trees turn each core's scores into cancer, grade and length. The checks of quality run meanwhile.
    with ThreadPoolExecutor(1) as beside:
        gathering = beside.submit(_gather_evidence, level, overview, masks, patches, model)
        findings, maps = grade_slide(
            overview, masks, patches, scores, model.trees, model.manifest.rule, serial_sections
        )
    if findings.status == Status.BENIGN:
        require_no_blank_tiles(patches, masks)
    evidence = gathering.result()
    if findings.status != Status.NOT_ASSESSED:
        findings = findings.model_copy(update={"unfamiliarity": round(evidence.out_of_distribution, 3)})
    return findings.with_warnings(quality_warnings(evidence)), maps


def _gather_evidence(
    level: Level, overview: Rgb, masks: Segmentation, patches: Patches, model: Model
) -> Evidence:
    sample = PatchSample.read(level, masks, patches, model.manifest.recipe)
    distance = model.reference.distance(model.ensembles.embedder(sample.pixels, sample.tissue))
    return Evidence(overview, masks, sample, distance / model.manifest.familiar_distance)
