"""`preview`: a picture of each sample's tissue, pen marks and labels, as training would see them."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from models.base.arrays import Rgb
from models.networks.patches import Progress
from models.networks.recipe import FAST
from models.slide.morphology import erode
from training.data.annotations.label_maps import LabelMap, label_map
from training.data.labels import Label, TrainingError
from training.data.pages import write_page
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


def write_preview(samples: Sequence[Sample], out: Path, progress: Progress) -> list[str]:
    """Returns the doubts. A sample that cannot be read is one of them, and stops nothing."""
    out.mkdir(parents=True, exist_ok=True)
    entries: list[tuple[Sample, str | None, str | None]] = []
    for number, sample in enumerate(samples, 1):
        try:
            with sample.open() as slide:
                found = label_map(sample, slide, FAST.mask_um_per_px)
        except TrainingError as error:
            entries.append((sample, None, str(error)))
        else:
            Image.fromarray(_picture(found)).save(out / (file := f"preview-{number:05}.png"))
            entries.append((sample, file, found.doubt))
        progress(number / len(samples))
    entries.sort(key=lambda entry: not entry[2])
    write_page("preview.html", out / "preview.html", entries=entries, colours=_COLOURS)
    return [f"{sample.name}: {doubt}" for sample, _, doubt in entries if doubt]


def _picture(found: LabelMap) -> Rgb:
    """The slide as it is, and beside or below it the labels."""
    painted = found.overview.astype(np.float32)
    areas = [found.masks.tissue & (found.labels == label) for label in Label]
    for area, colour in zip([*areas, found.masks.pen], _COLOURS.values(), strict=True):
        painted[area] = 0.4 * painted[area] + 0.6 * np.array(colour)
        painted[area & ~erode(area, 1)] = colour
    is_tall = painted.shape[0] >= painted.shape[1]
    both = np.concatenate([found.overview, painted.astype(np.uint8)], axis=int(is_tall))
    scale = float(np.clip(max(both.shape), *_SIDE_PX)) / max(both.shape)
    return np.asarray(cv2.resize(both, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
