"""This is the list of the checks of quality. Another check is a module beside this one and a line here."""

from collections.abc import Callable

from models.base.arrays import Rgb
from models.base.reasons import SlideWarning
from models.quality import blur, coverage, out_of_distribution, stain
from models.quality.evidence import Evidence
from models.slide.tissue import Segmentation

# Before the networks run. The first that raises NotAssessableError gives the reason.
REQUIREMENTS: list[Callable[[Rgb, Segmentation], None]] = [
    stain.require_colour,
    stain.require_colour_space,
    stain.require_h_and_e,
    coverage.require_tissue,
]
# After the networks have run. The findings keep their numbers.
WARNINGS: list[Callable[[Evidence], SlideWarning | None]] = [
    coverage.warn_of_scant_tissue,
    coverage.warn_of_ink,
    coverage.warn_of_opaque_ink,
    stain.warn_of_stain,
    blur.warn_of_blur,
    out_of_distribution.warn_of_unfamiliar_tissue,
]


def require_gradable(overview: Rgb, masks: Segmentation) -> None:
    """Raise NotAssessableError if the overview shows wrong colours, another stain or no tissue."""
    for requirement in REQUIREMENTS:
        requirement(overview, masks)


def quality_warnings(evidence: Evidence) -> list[SlideWarning]:
    """Run every check that can warn, and return the warnings."""
    return [warning for check in WARNINGS if (warning := check(evidence))]
