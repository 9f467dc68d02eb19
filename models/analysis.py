"""The method, step by step, on one slide."""

from dataclasses import dataclass

from models.bundle import Bundle
from models.cores import find_cores
from models.ensembles import Ensembles
from models.features import split_into_cores
from models.findings import Findings, slide_findings
from models.grading import grade_core
from models.heat_maps import HeatMaps
from models.quality import require_judged, require_tissue, tissue_warnings
from models.recipe import Recipe
from models.slide import Slide, grading_level, read_overview
from models.tissue import segment
from models.trees import Trees
from models.windows import Progress, extract_windows


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    ensembles: Ensembles
    trees: Trees
    cancer_threshold: float

    @classmethod
    def load(cls, bundle: Bundle) -> "Model":
        manifest = bundle.manifest
        return cls(
            manifest.recipe,
            Ensembles.load(bundle.folder),
            Trees.load(bundle.folder),
            manifest.cancer_threshold,
        )


def analyse(slide: Slide, model: Model, progress: Progress = lambda done: None) -> tuple[Findings, HeatMaps]:
    """Raises NotAssessableError for a slide that cannot be judged."""
    um_per_px = model.recipe.mask_um_per_px
    overview = read_overview(slide, um_per_px)
    masks = segment(overview, um_per_px)
    require_tissue(overview, masks)

    windows, features = extract_windows(
        grading_level(slide), masks, model.ensembles.feature_map, model.recipe, progress
    )
    require_judged(windows, masks)
    scores = model.ensembles.score(features)

    cores = split_into_cores(windows, scores, find_cores(windows.judged, um_per_px), um_per_px)
    graded = [grade_core(core, model.trees, model.cancer_threshold) for core in cores]
    judged_share = masks.area_mm2(windows.judged) / masks.area_mm2(masks.tissue | masks.hidden)
    findings = slide_findings(graded, judged_share).with_warnings(tissue_warnings(masks))
    return findings, HeatMaps.of(windows, scores, um_per_px)
