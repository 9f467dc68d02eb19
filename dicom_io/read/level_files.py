"""A pyramid level is described here by its headers alone, with where it lies beside another."""

import math
from dataclasses import dataclass

import numpy as np

from dicom_io.read.instance import Instance
from dicom_io.read.limits import LARGEST_TILE_PX
from models.slide.levels import Spacing


@dataclass(frozen=True)
class LevelFiles:
    """The files of one level: one instance, or the parts of a concatenation."""

    parts: tuple[Instance, ...]
    spacing: Spacing
    # Of a level that was joined from several. The first part's header is then widened to cover them all.
    regions: tuple["LevelFiles", ...] = ()

    @property
    def is_mosaic(self) -> bool:
        """Tell whether the level was joined from several scanned regions."""
        return bool(self.regions)

    @property
    def first(self) -> Instance:
        """Return the part whose header stands for the level."""
        return self.parts[0]

    @property
    def is_whole(self) -> bool:
        """Tell whether all parts of the level are known to be here."""
        header = self.first.header
        if "ConcatenationUID" not in header:
            return True
        frames = 0
        for part in self.parts:
            if part.header.ConcatenationFrameOffsetNumber != frames:
                return False
            frames += int(part.header.NumberOfFrames)
        total = header.get("InConcatenationTotalNumber")
        if header.get("DimensionOrganizationType") != "TILED_FULL" and total:
            return bool(len(self.parts) == total)
        # Orthanc leaves the total out. Then only a frame for every place shows that none is to come.
        width, height = self.first.size_px
        places = math.ceil(width / header.Columns) * math.ceil(height / header.Rows)
        layers = (header.get("TotalPixelMatrixFocalPlanes") or 1) * (header.get("NumberOfOpticalPaths") or 1)
        return bool(frames == places * layers or (frames == places and len(self.parts) == total))

    @property
    def is_original(self) -> bool:
        """Tell whether the scanner took this level, rather than made it from a finer one."""
        image_type = self.first.header.ImageType
        return image_type[0] == "ORIGINAL" and "RESAMPLED" not in image_type

    @property
    def is_fused(self) -> bool:
        """Tell whether the level was made from the sharp parts of several focal planes."""
        return self.first.text("ExtendedDepthOfField") == "YES"

    @property
    def extent_um(self) -> tuple[float, float]:
        """Return the level's width and height."""
        width, height = self.first.size_px
        return width * self.spacing.x_um, height * self.spacing.y_um

    @property
    def _tile_px(self) -> int:
        """Return the longer side of a tile."""
        return int(max(self.first.header.Rows, self.first.header.Columns))

    def has_spacing_of(self, other: "LevelFiles") -> bool:
        """Tell whether the two levels have the same resolution, to within 1%."""
        return math.isclose(self.spacing.coarser_um, other.spacing.coarser_um, rel_tol=0.01)

    def is_plane_of(self, other: "LevelFiles") -> bool:
        """Tell whether the headers say that this is another focal plane of the other's scan."""
        is_elsewhere = self.first.z_um != other.first.z_um or self.is_fused != other.is_fused
        return is_elsewhere and self.first.acquisition == other.first.acquisition and self.lies_over(other)

    def corner_um(self, other: "LevelFiles") -> tuple[float, float] | None:
        """Return how far right of and below the other's corner this level starts.

        It is None unless both are known to be turned alike.
        """
        if not self.first.orientation or self.first.orientation != other.first.orientation:
            return None
        across_and_down = np.reshape(self.first.orientation, (2, 3))[:, :2]
        right, down = across_and_down @ np.subtract(self.first.origin_mm, other.first.origin_mm) * 1000
        return float(right), float(down)

    def lies_over(self, finer: "LevelFiles") -> bool:
        """Tell whether this level has the finer one's origin, orientation and extent.

        The extents may differ by rounding, or by padding to whole tiles.
        """
        pixel_um, ratio = self.spacing.coarser_um, self.spacing.x_um / finer.spacing.x_um
        slack_px = self._tile_px if abs(ratio - round(ratio)) < 1e-4 * ratio else 2
        excess_px = np.subtract(self.extent_um, finer.extent_um) / pixel_um
        return (
            self._tile_px <= LARGEST_TILE_PX
            and self.first.orientation == finer.first.orientation
            and math.dist(self.first.origin_mm, finer.first.origin_mm) * 1000 <= max(pixel_um, 5)
            and bool(((excess_px >= -2) & (excess_px <= slack_px)).all())
        )

    def lies_within(self, other: "LevelFiles") -> bool:
        """Tell whether the other level covers this one, but for a slight shift or padding."""
        corner, limit = np.array(self.corner_um(other) or (0, 0)), np.array(other.extent_um)
        slack_um, padding_um = 0.02 * limit + self.spacing.coarser_um, self.spacing.coarser_um * self._tile_px
        starts_within = (corner >= -slack_um) & (corner < limit - slack_um)
        return bool((starts_within & (corner + self.extent_um <= limit + slack_um + padding_um)).all())
