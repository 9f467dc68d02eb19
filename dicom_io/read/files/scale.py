"""The size of a pixel, of files that may not give it."""

import math
from pathlib import Path

from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import Spacing

_COARSEST_UM = 50
_UM_PER_INCH = 25400
_PRINTERS_DPI = 600, 720, 1200, 2400


def scale_of(path: Path, stated: Spacing | None, um_per_px: float | None) -> Spacing:
    """The user's, else the file's. A resolution meant for a screen or a printer is no scale."""
    if um_per_px:
        return Spacing(um_per_px, um_per_px)
    if (
        stated
        and all(0 < um <= _COARSEST_UM for um in (stated.x_um, stated.y_um))
        and not any(math.isclose(_UM_PER_INCH / stated.x_um, dpi, rel_tol=1e-4) for dpi in _PRINTERS_DPI)
    ):
        return stated
    raise NotAssessableError(
        ReasonCode.UNKNOWN_SCALE,
        f"{path.name} does not give its pixel size; give it by --um-per-px, or by um_per_px in a table",
    )
