"""A result's heat map is read back here as one picture, also if each scanned region has a file of its own."""

from pathlib import Path

import highdicom as hd
import numpy as np
from PIL import Image
from pydicom import dcmread

from dicom_io.read.instance import Instance
from models.base.arrays import Floats, Ints
from models.slide.levels import Box, Spacing


def region_file_name(name: str, region: int | str) -> str:
    """Return the name of a heat map's file for one scanned region. The first is numbered 1."""
    return f"{name}.dcm" if region == 1 else f"{name}-region-{region}.dcm"


class StoredHeatMap:
    """One heat map of a result, which starts at the top left corner of the assessed picture."""

    def __init__(self, path: Path) -> None:
        """Read the headers of the first region's Segmentation at `path`, and of the others beside it."""
        paths = path, *path.parent.glob(region_file_name(path.stem, "*"))
        self._regions = [Instance(file, dcmread(file, stop_before_pixels=True), False) for file in paths]
        self.first = self._regions[0]
        assert self.first.spacing
        self.spacing: Spacing = self.first.spacing
        across_and_down = np.reshape(self.first.orientation, (2, 3))[:, :2]
        origins_mm = np.array([region.origin_mm for region in self._regions]) - self.first.origin_mm
        corners_mm = origins_mm @ across_and_down.T
        self.first_corner_mm: Floats = -corners_mm.min(axis=0)  # where the first region lies in the picture
        self._boxes = list(map(self._box, self._regions, corners_mm + self.first_corner_mm))
        self._width_px = max(box.left + box.width for box in self._boxes)
        self._height_px = max(box.top + box.height for box in self._boxes)

    @property
    def extent_mm(self) -> tuple[float, float]:
        """Return the width and height that the map covers on the slide."""
        return self._width_px * self.spacing.x_um / 1000, self._height_px * self.spacing.y_um / 1000

    def values(self) -> Ints:
        """Return the map's pixels, which are 0 where nothing was assessed."""
        values = np.zeros((self._height_px, self._width_px), np.uint8)
        for region, box in zip(self._regions, self._boxes, strict=True):
            stored = hd.seg.segread(region.path).get_total_pixel_matrix(rescale_fractional=False)[..., 0]
            fitted = Image.fromarray(stored).resize((box.width, box.height), Image.Resampling.NEAREST)
            values[box.slices] = np.maximum(values[box.slices], np.asarray(fitted))
        return values

    def _box(self, region: Instance, corner_mm: Floats) -> Box:
        """Return the pixels of the whole map that a region with this corner covers."""
        assert region.spacing
        extent_um = np.multiply(region.size_px, (region.spacing.x_um, region.spacing.y_um))
        edges_px = np.append(corner_mm * 1000, extent_um) / ((self.spacing.x_um, self.spacing.y_um) * 2)
        left, top, width, height = np.rint(edges_px).astype(int).tolist()
        return Box(left, top, max(width, 1), max(height, 1))
