"""What must be said when cores cannot be counted or measured with confidence."""

import itertools
from collections.abc import Sequence

import numpy as np

from models.base.arrays import Ints
from models.base.warnings import SlideWarning, WarningCode
from models.slide.sections.fragments import WIDEST_CORE_MM

_ALIKE_WITHIN = 0.08


def unsure_levels(cores: Sequence[Sequence[Ints]]) -> list[SlideWarning]:
    """Each core is given as the pixels of its sections, and they are in the order of their numbers."""
    levels = max(map(len, cores))
    sizes = [np.array([_size(pixels) for pixels in core]) for core in cores if core]
    doubtful = {number for number, core in enumerate(cores, 1) if 0 < len(core) < levels}
    for (number, size), (other, other_size) in itertools.combinations(enumerate(sizes, 1), 2):
        if (abs(np.log(size[:, None] / other_size)).max(axis=-1) < _ALIKE_WITHIN).any():
            doubtful |= {number, other}
    if not doubtful:
        return []
    names = f"core{'s' * (len(doubtful) > 1)} {', '.join(map(str, sorted(doubtful)))}"
    return [
        WarningCode.UNSURE_LEVELS.saying(
            f"Unsure of the levels: the tissue does not show whether {names} may repeat another core. "
            "Each is counted, so the number of cores and the lengths may be too high."
        )
    ]


def too_wide(area_mm2: float) -> SlideWarning:
    return _no_needle_biopsy(
        f"{area_mm2:.0f} mm² of tissue are wider than {WIDEST_CORE_MM:g} mm, or larger than any core"
    )


def too_fragmented(area_mm2: float, pieces: int) -> SlideWarning:
    return _no_needle_biopsy(f"{area_mm2:.1f} mm² of tissue lie in {pieces} fragments that form no core")


def _no_needle_biopsy(cause: str) -> SlideWarning:
    return WarningCode.NOT_A_NEEDLE_BIOPSY.saying(
        f"Not a needle biopsy: {cause}. That tissue is judged as one piece, and no length is measured."
    )


def _size(pixels: Ints) -> tuple[float, ...]:
    """The area, and the spread along both main axes."""
    return len(pixels), *np.sqrt(np.linalg.eigvalsh(np.cov(pixels.T, bias=True)) + 1)
