"""The method, step by step, on one slide."""

from dataclasses import dataclass

from models.bundle import REFERENCE_FILE, Bundle, Manifest
from models.cores import find_cores
from models.ensembles import Ensembles, load_ensembles
from models.familiarity import Description, Reference
from models.features import split_into_cores
from models.findings import Findings, slide_findings
from models.grading import grade_core
from models.heat_maps import HeatMaps
from models.quality import require_judged, require_tissue, spot_warnings, tissue_warnings
from models.slide import Slide, grading_level, read_overview
from models.spot_checks import Spots
from models.tissue import segment
from models.trees import Trees
from models.windows import Progress


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    ensembles: Ensembles
    trees: Trees
    reference: Reference

    @classmethod
    def load(cls, bundle: Bundle) -> "Model":
        folder, manifest = bundle.folder, bundle.manifest
        ensembles = load_ensembles(folder, manifest.recipe)
        return cls(manifest, ensembles, Trees.load(folder), Reference.load(folder / REFERENCE_FILE))


def analyse(slide: Slide, model: Model, progress: Progress = lambda done: None) -> tuple[Findings, HeatMaps]:
    """Raises NotAssessableError for a slide that cannot be judged."""
    recipe, level = model.manifest.recipe, grading_level(slide)
    um_per_px = recipe.mask_um_per_px
    overview = read_overview(slide, um_per_px)
    masks = segment(overview, um_per_px)
    require_tissue(overview, masks)

    windows, scores = model.ensembles.score(level, masks, progress)
    require_judged(windows, masks)

    cores = split_into_cores(windows, scores, find_cores(windows.judged, um_per_px), um_per_px)
    graded = [grade_core(core, model.trees, model.manifest.rule) for core in cores]
    judged_share = masks.area_mm2(windows.judged) / masks.area_mm2(masks.tissue | masks.hidden)

    spots = Spots.read(level, masks, windows, recipe)
    distance = model.reference.distance(
        Description.of(model.ensembles.describer(), spots.pixels, spots.tissue)
    )
    unfamiliarity = distance / model.manifest.familiar_distance
    warnings = tissue_warnings(overview, masks) + spot_warnings(spots, unfamiliarity)
    findings = slide_findings(graded, judged_share, unfamiliarity).with_warnings(warnings)
    return findings, HeatMaps.of(windows, scores, um_per_px)
