"""The method, step by step, on one slide."""

from dataclasses import replace

from models.grading.findings import Findings, Status, untaught_warnings
from models.grading.maps import Maps
from models.grading.slide_grade import grade_slide
from models.model import Model
from models.networks.patches import Progress
from models.quality.checks import quality_warnings, require_gradable
from models.quality.coverage import require_no_blank_tiles, require_no_suspicious_fragment
from models.scoring import name_foreign_foci, score_slide
from models.slide.levels import Slide, grading_level
from models.slide.reading import read_overview
from models.slide.tissue import segment

__all__ = ["Model", "analyse"]


def analyse(
    slide: Slide, model: Model, progress: Progress = lambda done: None, serial_sections: bool = False
) -> tuple[Findings, Maps]:
    """Raises NotAssessableError for a slide that cannot be judged."""
    level, manifest = grading_level(slide), model.manifest

    # Find the tissue and the pen marks. What is no H&E tissue ends here.
    overview = read_overview(slide, manifest.recipe.mask_um_per_px, model.ensembles.runtime.threads)
    masks = segment(overview, manifest.recipe.mask_um_per_px)
    require_gradable(overview, masks)

    # Both ensembles score overlapping patches, and the cores are told apart. Another organ ends here.
    scored = score_slide(level, overview, masks, model, progress)

    # Trees turn each core's scores into cancer, grade and length.
    findings, maps = grade_slide(
        overview,
        masks,
        scored.patches,
        scored.scores,
        scored.layout,
        model.trees,
        manifest.rule,
        serial_sections,
    )
    if findings.status == Status.BENIGN:
        require_no_blank_tiles(scored.patches, masks)
        require_no_suspicious_fragment(scored.patches, scored.scores, masks.um_per_px)

    # What casts doubt on the findings becomes a warning.
    findings = name_foreign_foci(findings, maps, level, masks, model)
    if findings.status != Status.NOT_ASSESSED:
        findings = findings.model_copy(
            update={"unfamiliarity": round(scored.evidence.out_of_distribution, 3)}
        )
    untaught = untaught_warnings(findings, manifest.training.get("untaught_patterns", ()))
    warnings = [*quality_warnings(scored.evidence), *untaught]
    return findings.with_warnings(warnings), replace(maps, device=scored.device)
