"""Labelled patches, cut once and kept on disk, for the networks to draw their crops from."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from pydantic import BaseModel

from models.base.arrays import Mask, Rgb
from models.networks.recipe import FEATURE_STRIDE_PX, Recipe
from models.networks.region_pixels import read_region
from models.slide.levels import Box, grading_level
from models.slide.morphology import cut
from training.data.annotations.label_maps import label_map
from training.data.labels import Label
from training.data.sample import Sample

_SUMMARY_FILE = "summary.json"
_MOST_PATCHES = 150  # of one label from one sample
_WIDEST_STEP = 9  # in mask pixels
_LEAST_TISSUE = 0.5
_LEAST_PURITY = 0.8


class Cutting(BaseModel):
    """What came of one sample."""

    counts: dict[Label, int]
    doubt: str | None

    @classmethod
    def load(cls, folder: Path) -> "Cutting":
        return cls.model_validate_json((folder / _SUMMARY_FILE).read_bytes())


@dataclass(frozen=True)
class PatchSet:
    """One sample's patches with one label."""

    folder: Path
    label: Label
    count: int
    source: str
    is_core: bool

    def read(self, number: int) -> tuple[Rgb, Mask]:
        """The pixels, and which of them are tissue with this label."""
        path = _path(self.folder, self.label, number)
        with Image.open(path) as picture, Image.open(path.with_suffix(".png")) as mask:
            return np.asarray(picture), np.asarray(mask.resize(picture.size, Image.Resampling.NEAREST))


def cut_patches(sample: Sample, recipe: Recipe, folder: Path, rng: np.random.Generator) -> None:
    side = recipe.window_px // FEATURE_STRIDE_PX
    counts = {}
    with sample.open() as slide:
        level = grading_level(slide.levels)
        found = label_map(sample, slide, recipe.mask_um_per_px)
        # Whole mask pixels only, so that a small field's patch has no rim of glass.
        width, height = (int(um / recipe.mask_um_per_px) for um in slide.extent_um)
        for label in map(Label, np.unique(found.labels[found.labels > 0])):
            labelled = found.labels == label
            boxes = _patch_boxes(labelled, found.masks.tissue, side)
            for number, chosen in enumerate(rng.permutation(len(boxes))[:_MOST_PATCHES]):
                box = boxes[chosen].grown(side // 3).clipped(width, height)  # room to turn and move a crop
                path = _path(folder, label, number)
                Image.fromarray(read_region(level, box, found.masks)).save(path, quality=95, subsampling=0)
                Image.fromarray(cut(labelled, box)).save(path.with_suffix(".png"))
                counts[label] = number + 1
    doubt = found.doubt or (
        None if counts else "no patch is half labelled tissue, so the networks do not see it"
    )
    (folder / _SUMMARY_FILE).write_text(Cutting(counts=counts, doubt=doubt).model_dump_json(), "utf-8")


def _path(folder: Path, label: Label, number: int) -> Path:
    return folder / f"{label.name}-{number:03}.jpg"


def _patch_boxes(labelled: Mask, tissue: Mask, side: int) -> list[Box]:
    """Overlapping patches that are at least half tissue, nearly all of it with one label."""
    share, tissue_share = (
        cv2.blur(mask.astype(np.float32), (side, side), borderType=cv2.BORDER_CONSTANT)
        for mask in (labelled, tissue)
    )
    # A field can be smaller than a patch.
    least = _LEAST_TISSUE * np.prod(np.minimum(tissue.shape, side)) / side**2
    good = (share >= least) & (share >= _LEAST_PURITY * tissue_share)
    # A grid half a side wide would miss a thin core between two of its lines.
    half, step = side // 2, min(side // 2, _WIDEST_STEP)
    rows, columns = (range(min(half, size // 2), size - min(half, size) // 2, step) for size in good.shape)
    return [Box(x - half, y - half, side, side) for y in rows for x in columns if good[y, x]]
