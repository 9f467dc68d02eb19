"""The `preview` command draws each sample's tissue, pen marks and labels, as training would see them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from dicom_io.tables.cells import write_csv
from models.base.arrays import Rgb
from models.base.errors import DataError
from models.base.threads import side_by_side
from models.networks.interface import processor_cores
from models.networks.patches import Progress
from models.networks.recipe import Recipe
from models.networks.scores import PATTERNS
from models.slide.levels import grading_level
from models.slide.morphology import erode
from training.data.annotations.label_maps import LabelMap, label_map
from training.data.folds import assign_folds
from training.data.labels import CANCER_LABELS, Label
from training.data.pages import write_page
from training.data.patch_boxes import NO_PATCH, patch_boxes
from training.data.pattern_shares import require_teachable
from training.data.sample import Sample

_COLOURS = {
    "tissue without a label": (150, 150, 150),
    "benign": (0, 158, 115),
    "cancer, pattern unknown": (213, 94, 0),
    "pattern 3": (240, 210, 40),
    "pattern 4": (230, 30, 30),
    "pattern 5": (110, 20, 120),
    "pen": (0, 114, 230),
}
_SIDE_PX = (300, 1600)


@dataclass(frozen=True)
class Entry:
    """One sample in the preview, with its picture and its count of patches by label."""

    sample: Sample
    picture: str | None  # its file's name; None for a sample that cannot be read
    doubt: str | None
    patches: dict[Label, int] = field(default_factory=dict)
    tissue_mm2: float | None = None


def write_preview(samples: Sequence[Sample], recipe: Recipe, out: Path, progress: Progress) -> list[Entry]:
    """Write a picture of each sample, preview.html and preview.csv, and return the entries.

    A sample that cannot be read stops nothing.
    """
    out.mkdir(parents=True, exist_ok=True)

    def draw(number: int) -> Entry:
        """Label one sample, save its picture and return its entry."""
        sample = samples[number]
        try:
            with sample.open() as slide:
                grading_level(slide.levels)
                found = label_map(sample, slide, recipe.mask_um_per_px)
        except DataError as error:
            return Entry(sample, None, str(error))
        Image.fromarray(_picture(found)).save(out / (file := f"preview-{number + 1:05}.png"))
        patches = {label: len(of_label.boxes) for label, of_label in patch_boxes(found, recipe).items()}
        doubt = found.doubt or (None if patches else NO_PATCH)
        return Entry(sample, file, doubt, patches, round(found.masks.area_mm2(found.masks.tissue), 2))

    entries = []
    for entry in side_by_side(draw, range(len(samples)), processor_cores()):
        entries.append(entry)
        progress(len(entries) / len(samples))
    doubts_first = sorted(entries, key=lambda entry: not entry.doubt)
    write_page("preview.html", out / "preview.html", entries=doubts_first, colours=_COLOURS)
    _write_table(entries, out / "preview.csv")
    return entries


def require_trainable(entries: Sequence[Entry], recipe: Recipe, seed: int) -> list[str]:
    """Raise DataError for a cohort that `train` would refuse, and else return its warnings."""
    kept = [entry for entry in entries if not entry.sample.is_test]
    if unread := [entry for entry in kept if not entry.picture]:
        raise DataError(
            f"{len(unread)} of {len(kept)} samples cannot be used. The first is {unread[0].doubt}"
        )
    samples = [entry.sample for entry in kept]
    folds = assign_folds(samples, recipe.folds, seed)
    return require_teachable(samples, [entry.patches for entry in kept], folds, recipe)


def _write_table(entries: Sequence[Entry], path: Path) -> None:
    """Write a CSV file with each sample's grade, area of tissue and counts of patches."""
    rows = [
        {
            "slide": entry.sample.name,
            "patient": entry.sample.patient,
            "source": entry.sample.source,
            "split": "test" if entry.sample.is_test else "train",
            "grade": str(entry.sample.grade or entry.sample.label.name.lower().replace("_", " ")),
            "tissue_mm2": entry.tissue_mm2,
            "cancer_patches": sum(entry.patches.get(label, 0) for label in CANCER_LABELS),
            "benign_patches": entry.patches.get(Label.BENIGN, 0),
            **{f"pattern_{pattern}_patches": entry.patches.get(Label(pattern), 0) for pattern in PATTERNS},
            "doubt": entry.doubt,
            "picture": entry.picture,
        }
        for entry in entries
    ]
    write_csv(path, list(rows[0]), rows)


def _picture(found: LabelMap) -> Rgb:
    """Return the overview as it is, and beside or below it the same with its labels painted on."""
    painted = found.overview.astype(np.float32)
    areas = [found.masks.tissue & (found.labels == label) for label in Label]
    for area, colour in zip([*areas, found.masks.pen], _COLOURS.values(), strict=True):
        painted[area] = 0.4 * painted[area] + 0.6 * np.array(colour)
        painted[area & ~erode(area, 1)] = colour
    is_tall = painted.shape[0] >= painted.shape[1]
    both = np.concatenate([found.overview, painted.astype(np.uint8)], axis=int(is_tall))
    scale = float(np.clip(max(both.shape), *_SIDE_PX)) / max(both.shape)
    return np.asarray(cv2.resize(both, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
