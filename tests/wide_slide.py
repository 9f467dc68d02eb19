"""A slide whose scanner left out nearly all of a wide glass."""

from pathlib import Path

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.encaps import encapsulate, generate_frames

from conformance.identity import made_up_identity
from conformance.phantom import draw_tissue
from dicom_io.convert.slide_writer import write_slide
from models.base.files import new_folder
from models.slide.levels import ArrayLevel, Spacing, tiles

WIDE_GLASS_MM = 87
_FRAME_PX = 256


def wide_slide(work: Path, glass_mm: float = WIDE_GLASS_MM) -> Path:
    """Sixteen frames of tissue at 20x, in the middle of a square of glass."""
    if not (folder := work / f"wide-{glass_mm:g}").exists():
        side_px, um_per_px = 4 * _FRAME_PX, 0.5
        drawing = (
            draw_tissue(4, side_px // 2, side_px // 2, np.random.default_rng(0)).repeat(2, 0).repeat(2, 1)
        )
        with new_folder(folder) as draft:
            level = ArrayLevel(drawing, Spacing(um_per_px, um_per_px))
            image = dcmread(write_slide([level], made_up_identity("wide"), draft)[0])
            frames = generate_frames(image.PixelData, number_of_frames=image.NumberOfFrames)
            image.TotalPixelMatrixColumns = image.TotalPixelMatrixRows = round(glass_mm * 1000 / um_per_px)
            image.ImagedVolumeWidth = image.ImagedVolumeHeight = glass_mm
            start_px = image.TotalPixelMatrixRows // 2 // _FRAME_PX * _FRAME_PX
            corners = (
                (start_px + box.left, start_px + box.top) for box in tiles(side_px, side_px, _FRAME_PX)
            )
            _save_sparse(image, dict(zip(corners, frames, strict=True)), draft)
    return folder


def _save_sparse(image: Dataset, frames: dict[tuple[int, int], bytes], folder: Path) -> None:
    """The frames are given by their left and top."""
    image.PerFrameFunctionalGroupsSequence = [_placed_at(*corner) for corner in frames]
    image.DimensionOrganizationType, image.NumberOfFrames = "TILED_SPARSE", len(frames)
    image.PixelData = encapsulate(list(frames.values()), has_bot=False)
    image.save_as(folder / "level-0.dcm")


def _placed_at(left_px: int, top_px: int) -> Dataset:
    position, groups = Dataset(), Dataset()
    position.ColumnPositionInTotalImagePixelMatrix = left_px + 1
    position.RowPositionInTotalImagePixelMatrix = top_px + 1
    groups.PlanePositionSlideSequence = [position]
    return groups
