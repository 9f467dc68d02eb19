"""A slide's scale and size are checked here against what scanners make, before any pixel is read."""

import math
from pathlib import Path

from dicom_io.read.faults import unreadable
from dicom_io.read.instance import Instance
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import Spacing

FINEST_UM = 0.05
LONGEST_SIDE_MM = 200
LARGEST_AREA_MM2 = 8000
LARGEST_TILE_PX = 8192
MOST_FRAMES = 5_000_000
LARGEST_PICTURE_PX = 170_000_000  # of what is decoded at once: a plain picture, or a strip of a TIFF
_LEAST_FRAME_BYTES = 8
_COARSEST_UM = 50
_UM_PER_INCH = 25400
_PRINTERS_DPI = 600, 720, 1200, 2400


def check_extent(size_px: tuple[int, int], spacing: Spacing) -> None:
    """Raise if a picture of this size and spacing is empty, too fine or too large to be a slide."""
    width_mm, height_mm = size_px[0] * spacing.x_um / 1000, size_px[1] * spacing.y_um / 1000
    extent = f"{width_mm:,.1f} x {height_mm:,.1f} mm at {spacing.x_um:.3g} µm per pixel"
    if min(size_px) <= 0:
        raise NotAssessableError(ReasonCode.IMPLAUSIBLE_SCALE, extent)
    if min(spacing.x_um, spacing.y_um) < FINEST_UM:
        raise NotAssessableError(
            ReasonCode.IMPLAUSIBLE_SCALE, f"{extent}; the limit is {FINEST_UM} µm per pixel"
        )
    if max(width_mm, height_mm) > LONGEST_SIDE_MM:
        raise NotAssessableError(ReasonCode.TOO_LARGE, f"{extent}; the limit is {LONGEST_SIDE_MM} mm a side")
    if width_mm * height_mm > LARGEST_AREA_MM2:
        raise NotAssessableError(ReasonCode.TOO_LARGE, f"{extent}; the limit is {LARGEST_AREA_MM2:,} mm²")


def check_limits(instance: Instance, spacing: Spacing) -> None:
    """Raise if an instance's header claims more than a slide can have, or than its file can hold."""
    header, (width_px, height_px) = instance.header, instance.size_px
    check_extent(instance.size_px, spacing)
    if not 0 < min(header.Rows, header.Columns) <= max(header.Rows, header.Columns) <= LARGEST_TILE_PX:
        raise NotAssessableError(
            ReasonCode.TOO_LARGE,
            f"tiles of {header.Columns} x {header.Rows} pixels; the limit is {LARGEST_TILE_PX}",
        )
    frames = int(header.get("NumberOfFrames") or 1)
    if (
        most := max(frames, math.ceil(width_px / header.Columns) * math.ceil(height_px / header.Rows))
    ) > MOST_FRAMES:
        raise NotAssessableError(
            ReasonCode.TOO_LARGE, f"a level of {most:,} frames; the limit is {MOST_FRAMES:,}"
        )
    if header.BitsAllocated != 8:
        raise NotAssessableError(
            ReasonCode.UNSUPPORTED, f"{header.BitsAllocated} bits for each colour, not 8"
        )
    if not instance.is_scanner_file and frames * _LEAST_FRAME_BYTES > instance.path.stat().st_size:
        raise unreadable(f"the file is too short for its {frames:,} frames")


def is_scale(stated: Spacing) -> bool:
    """Tell whether a stated spacing can be a slide's. One meant for a screen or a printer cannot."""
    return all(0 < um <= _COARSEST_UM for um in (stated.x_um, stated.y_um)) and not any(
        math.isclose(_UM_PER_INCH / stated.x_um, dpi, rel_tol=1e-4) for dpi in _PRINTERS_DPI
    )


def scale_of(path: Path, stated: Spacing | None, um_per_px: float | None) -> Spacing:
    """Return the spacing that the user gave, or else the one that the file states. Raise without either."""
    if um_per_px:
        return Spacing(um_per_px, um_per_px)
    if stated and is_scale(stated):
        return stated
    raise NotAssessableError(
        ReasonCode.UNKNOWN_SCALE,
        f"{path.name} does not give its pixel size; give it by --um-per-px, or by um_per_px in a table",
    )
