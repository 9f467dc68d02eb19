"""Step 1a of the method finds the tissue, by Laplacian filtering of a coarse overview."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import numpy as np

from models.base.arrays import Floats, Ints, Mask, Rgb
from models.slide.artefacts.debris import find_debris
from models.slide.artefacts.fill import Fill, blank_tissue, find_fills
from models.slide.artefacts.pen import find_pen, find_smears, is_one_dye
from models.slide.background import (
    absorbance,
    background_colour,
    balanced,
    find_background,
    find_shading,
    tint,
)
from models.slide.levels import WHITE
from models.slide.morphology import (
    close,
    dilate,
    erode,
    fill_holes,
    is_even,
    near,
    opened,
    touching,
    without_specks,
)

# Textures are told at about this scale. A far finer overview is reduced to it.
_WORKING_UM, _FINEST_UM = 14.4, 10.0
# Otsu splits any picture in two, be it all background or all tissue, so its threshold is kept in this range.
_LAPLACIAN_RANGE = (3.0, 12.0)
_FAINT_TINT = 3.0
_CLEAR_TINT = 14.0
_LEAST_FRAGMENT_MM2 = 0.002
_LARGEST_LUMEN_MM2 = 0.02
_LEAST_PALE_MM2, _LEAST_PALE_DENSITY = 0.02, 0.06
_WIDEST_STROKE_MM = 2.0
_INKED_TEXTURE = 0.12

_MARGIN_MM = 2.5  # twice this is wider than any gap that the segmentation looks across
_LARGEST_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The masks of tissue and artefacts over a whole slide, and the colour of its background."""

    tissue: Mask
    hidden: Mask  # tissue under ink or in blank tiles; no part of `tissue`
    blank: Mask  # the part of `hidden` in blank tiles
    pen: Mask
    smears: Mask  # the part of `pen` that is told from tissue only by its smoothness
    debris: Mask
    um_per_px: float
    picture: Rgb  # the overview on a clear background, with fills turned white
    background_colour: Floats  # in that picture
    background_tint: float
    shading: Rgb | None  # the background's colour at each pixel, unless it is clear
    fills: tuple[Fill, ...]  # but for white

    def area_mm2(self, mask: Mask) -> float:
        """Return the area that a mask of this resolution covers."""
        return int(np.count_nonzero(mask)) * (self.um_per_px / 1000) ** 2

    def mapped(self, move: Callable[[Rgb], Rgb]) -> "Segmentation":
        """Return a copy in which `move` has cut or resized every mask and picture alike."""

        def moved(mask: Mask) -> Mask:
            return move(np.ascontiguousarray(mask).view(np.uint8)).view(bool)

        return replace(
            self,
            tissue=moved(self.tissue),
            hidden=moved(self.hidden),
            blank=moved(self.blank),
            pen=moved(self.pen),
            smears=moved(self.smears),
            debris=moved(self.debris),
            picture=move(self.picture),
            shading=None if self.shading is None else move(self.shading),
            fills=tuple(Fill(fill.colour, moved(fill.area)) for fill in self.fills),
        )


def segment(overview: Rgb, um_per_px: float) -> Segmentation:
    """Find the tissue, pen marks, debris and blank tiles in an overview of 3 to 50 µm/px."""
    if um_per_px < _FINEST_UM:
        return _segment_reduced(overview, um_per_px)
    if part := ScannedPart.of(overview, um_per_px):
        return _segment(part.cut(overview), um_per_px).mapped(part.spread)
    return _segment(overview, um_per_px)


def _segment(overview: Rgb, um_per_px: float) -> Segmentation:
    """Segment an overview at its own resolution."""
    background = find_background(overview, um_per_px)
    fills = find_fills(overview, background)
    shading = find_shading(overview, background, um_per_px)
    picture = overview.copy() if shading is None else balanced(overview, shading)
    coloured_fills = tuple(fill for fill in fills if not fill.is_white)
    for fill in coloured_fills:
        # A pixel on the fill's edge is a mixture, and only one with dye in it says anything.
        picture[fill.area | (dilate(fill.area, 2) & (tint(picture) <= _FAINT_TINT))] = WHITE

    clear = background_colour(picture, background)
    density = absorbance(picture, clear)
    with ThreadPoolExecutor(1) as beside:
        finding_pen = beside.submit(find_pen, picture, density, um_per_px)
        debris = find_debris(density, um_per_px)
        grey = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8)
        laplacian = np.asarray(cv2.convertScaleAbs(cv2.Laplacian(grey, cv2.CV_16S)), np.uint8)
        stained, background_tint = _stained(picture, grey, laplacian)
        pale = _pale(picture, density, background_tint)
    pen = finding_pen.result()

    px_per_mm2 = (1000 / um_per_px) ** 2
    tissue = fill_holes(close(stained & ~pen & ~debris, 1), _LARGEST_LUMEN_MM2 * px_per_mm2) & ~pen
    pale &= ~tissue & ~pen & ~debris
    pale = touching(without_specks(pale, _LEAST_PALE_MM2 * px_per_mm2), dilate(tissue, 1))
    if pale.any():
        tissue = fill_holes(close(tissue | pale, 1), _LARGEST_LUMEN_MM2 * px_per_mm2) & ~pen
    smears = find_smears(density, tissue, um_per_px)
    pen |= smears
    tissue = without_specks(tissue & ~smears, _LEAST_FRAGMENT_MM2 * px_per_mm2)
    blank = blank_tissue(overview, fills, tissue, pen | debris, um_per_px) & ~pen
    tissue &= ~blank
    hidden = blank | _under_ink(tissue, pen, is_one_dye(density, pen), grey, laplacian, um_per_px)
    return Segmentation(
        tissue,
        hidden,
        blank,
        pen,
        smears,
        debris,
        um_per_px,
        picture,
        clear,
        background_tint,
        shading,
        coloured_fills,
    )


def _stained(picture: Rgb, grey: Rgb, laplacian: Rgb) -> tuple[Mask, float]:
    """Return the mask of what has the tint of H&E, and the background's own tint."""
    otsu, _ = cv2.threshold(laplacian, 0, 1, cv2.THRESH_OTSU)
    textured = close(laplacian > np.clip(otsu, *_LAPLACIAN_RANGE), 2)
    stain = tint(picture)
    background = ~textured & (grey > 215) & (grey < WHITE)
    background_tint = float(np.clip(np.median(stain[background]), -10, 10)) if background.any() else 0.0
    stain -= background_tint
    # Smooth stroma and blurred tissue give no Laplacian response, so a clear stain counts by itself.
    return (textured & (stain > _FAINT_TINT)) | (stain > _CLEAR_TINT), background_tint


def _pale(picture: Rgb, density: Floats, background_tint: float) -> Mask:
    """Mark faintly tinted tissue, such as loose stroma.

    It may show neither texture nor a clear stain, but it is less even than a film on the background.
    """
    smooth = np.asarray(cv2.blur(picture, (3, 3)), np.uint8)
    is_tinted = (tint(smooth) - background_tint > _FAINT_TINT) & (density[..., 1] > _LEAST_PALE_DENSITY)
    return opened(close(is_tinted & ~is_even(picture, 2), 1), 1)


def _under_ink(tissue: Mask, pen: Mask, bare_ink: Mask, grey: Rgb, laplacian: Rgb, um_per_px: float) -> Mask:
    """Mark the ink that hides tissue: it lies between tissue, or the texture of tissue shows through it."""
    if not pen.any():
        return pen
    reach_px = _WIDEST_STROKE_MM * 1000 / um_per_px / 2
    margin = int(reach_px) + 2
    between = ~near(~near(np.pad(tissue, margin), reach_px), reach_px)[margin:-margin, margin:-margin]
    contrast = cv2.blur(laplacian.astype(np.float32) / (grey + np.float32(20)), (5, 5))
    textured = erode(pen, 6) & (contrast > _INKED_TEXTURE) & ~bare_ink
    showing = without_specks(textured, 0.01 * (1000 / um_per_px) ** 2)
    return np.asarray(pen & (between | showing))


def _segment_reduced(overview: Rgb, um_per_px: float) -> Segmentation:
    """Segment a fine overview at the working resolution, and enlarge the result again."""
    height, width = overview.shape[:2]
    size = [max(round(side * um_per_px / _WORKING_UM), 1) for side in (width, height)]
    reduced = segment(np.asarray(cv2.resize(overview, size, interpolation=cv2.INTER_AREA)), _WORKING_UM)

    def enlarged(pixels: Rgb) -> Rgb:
        return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))

    return replace(reduced.mapped(enlarged), um_per_px=um_per_px)


@dataclass(frozen=True)
class ScannedPart:
    """The rows and columns of an overview that show anything, with a margin.

    What a scanner left out is pure white, and skipping it saves time on a sparse slide.
    """

    rows: Ints
    columns: Ints
    shape: tuple[int, int]  # of the whole

    @classmethod
    def of(cls, overview: Rgb, um_per_px: float) -> "ScannedPart | None":
        """Return the scanned part of an overview, or None if that is more than half of it."""
        height, width = overview.shape[:2]
        lines, side_px = overview.reshape(height, -1), 2 * round(_MARGIN_MM * 1000 / um_per_px) + 1
        rows, columns = (
            _places_near((darkest < WHITE) | (np.arange(len(darkest)) == 0), side_px)
            for darkest in (lines.min(axis=1), lines.min(axis=0).reshape(width, 3).min(axis=1))
        )
        is_smaller = len(rows) * len(columns) <= _LARGEST_SHARE * height * width
        return cls(rows, columns, (height, width)) if is_smaller else None

    def cut(self, picture: Rgb) -> Rgb:
        """Return the picture without the rows and columns that show nothing."""
        return picture.take(self.rows, 0).take(self.columns, 1)

    def spread(self, part: Rgb) -> Rgb:
        """Restore a cut picture to its whole size. A line that was left out repeats the margin before it."""
        rows, columns = (
            np.searchsorted(kept, np.arange(size), "right") - 1
            for kept, size in zip((self.rows, self.columns), self.shape, strict=True)
        )
        return part.take(columns, 1).take(rows, 0)


def _places_near(is_shown: Mask, side_px: int) -> Ints:
    """Return the indices within half of `side_px` of a line that shows something."""
    return np.flatnonzero(cv2.dilate(is_shown.view(np.uint8)[None], np.ones((1, side_px), np.uint8)))
