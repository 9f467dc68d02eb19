"""Labelled patches, cut once and kept on disk, for the networks to draw their crops from."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from models.arrays import Mask, Rgb
from models.morphology import cut
from models.recipe import FEATURE_STRIDE_PX, Recipe
from models.slide import Box, grading_level, read_overview
from models.tissue import segment
from models.windows import read_region
from training.cohort import Sample
from training.labels import Label

_MARGIN = 4  # around the window, in mask pixels: room to turn, move and scale a crop
_MOST_PATCHES = 150  # of one label from one sample
_LEAST_TISSUE = 0.5
_LEAST_PURITY = 0.8


@dataclass(frozen=True)
class Patch:
    path: Path
    label: Label

    def read(self) -> tuple[Rgb, Mask]:
        """The pixels, and which of them are tissue with this label."""
        with Image.open(self.path) as picture, Image.open(self.path.with_suffix(".png")) as mask:
            return np.asarray(picture), np.asarray(mask.resize(picture.size, Image.Resampling.NEAREST))


def list_patches(folder: Path) -> list[Patch]:
    return [Patch(path, Label[path.stem.split("-")[0]]) for path in sorted(folder.glob("*.jpg"))]


def cut_patches(sample: Sample, recipe: Recipe, folder: Path, rng: np.random.Generator) -> None:
    side = recipe.window_px // FEATURE_STRIDE_PX
    with sample.open() as slide:
        level = grading_level(slide)
        masks = segment(read_overview(slide, recipe.mask_um_per_px), recipe.mask_um_per_px)
        labels = sample.label_map(masks)
        # Whole mask pixels only, so that a small field's patch has no rim of glass.
        width = int(level.width_px * level.spacing.x_um / masks.um_per_px)
        height = int(level.height_px * level.spacing.y_um / masks.um_per_px)
        for label in map(Label, np.unique(labels[labels > 0])):
            labelled = labels == label
            boxes = _window_boxes(labelled, masks.tissue, side)
            for number in rng.permutation(len(boxes))[:_MOST_PATCHES]:
                box = boxes[number].grown(_MARGIN).clipped(width, height)
                path = folder / f"{label.name}-{number:05}.jpg"
                Image.fromarray(read_region(level, box, masks)).save(path, quality=95, subsampling=0)
                Image.fromarray(cut(labelled, box)).save(path.with_suffix(".png"))


def _window_boxes(labelled: Mask, tissue: Mask, side: int) -> list[Box]:
    """Windows half a side apart that are at least half tissue, nearly all of it with one label."""
    share, tissue_share = (
        cv2.blur(mask.astype(np.float32), (side, side), borderType=cv2.BORDER_CONSTANT)
        for mask in (labelled, tissue)
    )
    # A field can be smaller than a window.
    least = _LEAST_TISSUE * min(tissue.size / side**2, 1)
    good = (share >= least) & (share >= _LEAST_PURITY * tissue_share)
    step = side // 2
    centres = (np.argwhere(good[step : -step // 2 : step, step : -step // 2 : step]) + 1) * step
    return [Box(int(column) - step, int(row) - step, side, side) for row, column in centres]
