"""This module finds signs that a section is really two cores that touch. Units are the mask's pixels."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage, spatial

from models.base.arrays import Floats, Mask
from models.slide.sections.chains import end_to_end
from models.slide.sections.fragments import Fragment, as_mask

_LONGEST_NOTCH_MM, _LONGEST_KINKED_MM = 22.0, 15.0
_ARM_MM, _STEP_MM = 2.5, 0.1
_KINK, _FOLD = math.cos(math.radians(60)), math.cos(math.radians(112))
_REACH_MM, _LEAST_STRAND_MM, _LEAST_SPAN_MM = 4.0, 0.3, 0.95
_LEAST_ABREAST_MM = 1.2
_LEAST_BRANCH_MM, _LEAST_BRANCH_MM2 = 0.6, 0.3
_DOUBLE_WIDTH, _LEAST_DOUBLE_MM, _LEAST_SINGLE_MM = 1.85, 2.0, 2.0


def may_be_two_cores(section: Sequence[Fragment], mm_per_px: float) -> bool:
    """Tell whether a section is too long or too sharply bent for one core, forks, or lies in two strands."""
    length_mm = sum(fragment.midline.length for fragment in section) * mm_per_px
    if length_mm > _LONGEST_NOTCH_MM:
        return True
    if not (long := [fragment for fragment in section if fragment.midline.length * mm_per_px >= _ARM_MM]):
        return False
    line_mm = np.vstack([midline.points for _, midline in end_to_end(long)]) * mm_per_px
    if _sharpest_turn(line_mm) < (_KINK if length_mm > _LONGEST_KINKED_MM else _FOLD):
        return True
    return any(_is_double(fragment, mm_per_px) for fragment in section)


def _sharpest_turn(line_mm: Floats) -> float:
    """Return the cosine of the sharpest turn between the stretches before and after any point of a line."""
    points, arm = _evenly(line_mm, _STEP_MM), round(_ARM_MM / _STEP_MM)
    if len(points) <= 2 * arm:
        return 1.0
    chords = points[arm:] - points[:-arm]
    chords /= np.linalg.norm(chords, axis=1, keepdims=True) + 1e-9
    return float((chords[:-arm] * chords[arm:]).sum(axis=1).min())


def _is_double(fragment: Fragment, mm_per_px: float) -> bool:
    """Tell whether a fragment has a branch, two strands abreast, or a stretch of twice its width."""
    if fragment.midline.length * mm_per_px < _LEAST_DOUBLE_MM:
        return False
    strands = [_strands(cut) * mm_per_px for cut in _cuts_across(fragment, mm_per_px)]
    widths_mm = np.array([np.diff(runs).sum() for runs in strands])
    abreast = sum(_are_abreast(runs) for runs in strands)
    ordered_mm = np.sort(widths_mm)
    single, double = round(_LEAST_SINGLE_MM / _STEP_MM), round(_LEAST_DOUBLE_MM / _STEP_MM)
    is_doubled = len(ordered_mm) > single + double and ordered_mm[-double] > max(
        _DOUBLE_WIDTH * ordered_mm[single], _LEAST_SPAN_MM
    )
    return bool(abreast * _STEP_MM >= _LEAST_ABREAST_MM or is_doubled or _has_branch(fragment, mm_per_px))


def _cuts_across(fragment: Fragment, mm_per_px: float) -> Mask:
    """Return a row for every step along the midline, which shows the tissue across it."""
    mask, corner = as_mask(fragment.pixels)
    points = _evenly(fragment.midline.points - corner, _STEP_MM / mm_per_px)
    ahead = ndimage.uniform_filter1d(np.gradient(points, axis=0), 9, axis=0)
    across = ahead[:, ::-1] * (1, -1) / (np.linalg.norm(ahead, axis=1, keepdims=True) + 1e-9)
    offsets = np.arange(-_REACH_MM / 2 / mm_per_px, _REACH_MM / 2 / mm_per_px)
    places = points.T[..., None] + across.T[..., None] * offsets
    return np.asarray(ndimage.map_coordinates(mask.view(np.uint8), places, order=0) > 0)


def _strands(cut: Mask) -> Floats:
    """Return where each run of tissue in a cut starts and ends."""
    return np.flatnonzero(np.diff(cut, prepend=False, append=False)).reshape(-1, 2).astype(float)


def _are_abreast(runs_mm: Floats) -> bool:
    """Tell whether a cut crosses two strands that are each as wide as a thin core."""
    wide = runs_mm[np.diff(runs_mm)[:, 0] >= _LEAST_STRAND_MM]
    return len(wide) > 1 and bool(np.ptp(wide) >= _LEAST_SPAN_MM)


def _has_branch(fragment: Fragment, mm_per_px: float) -> bool:
    """Tell whether much of a fragment lies far outside the strip along its midline."""
    line = _evenly(fragment.midline.points, _STEP_MM / mm_per_px)
    distances_mm = spatial.KDTree(line).query(fragment.pixels[::9])[0] * mm_per_px
    is_far = distances_mm > 2 * np.median(distances_mm) + _LEAST_BRANCH_MM
    return bool(9 * is_far.sum() * mm_per_px**2 >= _LEAST_BRANCH_MM2)


def _evenly(line: Floats, step: float) -> Floats:
    """Return points along a line, about a step apart, from one end to the other."""
    passed = np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
    along = np.linspace(0, passed[-1], max(round(passed[-1] / step), 1) + 1)
    return np.column_stack([np.interp(along, passed, coordinate) for coordinate in line.T])
