"""What must be said when cores cannot be counted or measured with confidence."""

import itertools
from collections.abc import Sequence

import numpy as np

from models.base.arrays import Ints
from models.base.warnings import SlideWarning, WarningCode
from models.slide.sections.fragments import WIDEST_CORE_MM

_ALIKE_WITHIN = 0.08
UNSURE_LEVELS = WarningCode.UNSURE_LEVELS.saying(
    "Unsure of the levels: the tissue does not show which pieces are of one core. "
    "The number of cores may be wrong, and the lengths too high."
)


def may_repeat(cores: Sequence[Sequence[Ints]]) -> bool:
    """Tell whether a core lacks a level, or two cores have one size and shape.

    Each core is given as its sections' pixels.
    """
    sizes = [np.log([_size(pixels) for pixels in core]).mean(axis=0) for core in cores]
    return len(set(map(len, cores))) > 1 or any(
        abs(size - other).max() < _ALIKE_WITHIN for size, other in itertools.combinations(sizes, 2)
    )


def too_wide(area_mm2: float) -> SlideWarning:
    """Return the warning for tissue that is too wide or too large for a needle."""
    return _no_needle_biopsy(
        f"{area_mm2:.0f} mm² of tissue are wider than {WIDEST_CORE_MM:g} mm, or larger than any core"
    )


def too_fragmented(area_mm2: float, pieces: int) -> SlideWarning:
    """Return the warning for tissue in many fragments that form no core."""
    return _no_needle_biopsy(f"{area_mm2:.1f} mm² of tissue lie in {pieces} fragments that form no core")


def _no_needle_biopsy(cause: str) -> SlideWarning:
    """Return the warning that some tissue is no needle biopsy, for this cause."""
    return WarningCode.NOT_A_NEEDLE_BIOPSY.saying(
        f"Not a needle biopsy: {cause}. That tissue is judged as one piece, and no length is measured."
    )


def _size(pixels: Ints) -> tuple[float, ...]:
    """Return the pixels' area, and their spread along both principal axes."""
    return len(pixels), *np.sqrt(np.linalg.eigvalsh(np.cov(pixels.T, bias=True)) + 1)
