"""The pages of a TIFF become levels here. tifffile parses the file, and decodes each tile or strip."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFrame, TiffPage

from dicom_io.read.faults import unreadable
from dicom_io.read.limits import LARGEST_PICTURE_PX
from dicom_io.read.pixels.colour import as_rgb, from_ycbcr, to_srgb, white_of
from dicom_io.read.pixels.decoding import j2k_decodes_to_rgb
from dicom_io.read.pixels.tiled import SharedFile, TiledLevel, Tiles, grid_corners, sharpest_of, upright
from models.base.arrays import Ints, Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import Spacing

Page = TiffPage | TiffFrame
_DECODED_TO_RGB = 6, 7, 34892, 33007, 33003  # the kinds of JPEG, and Aperio's JPEG 2000 in YCbCr
_COLOURS = PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.PALETTE
_STRIP_CACHE_BYTES = 512 * 2**20  # a strip is as wide as the slide, so every box beside another shares it
_TILES_FOR_WHITE = 32
_DOWNSAMPLES = [2**n for n in range(1, 13)]


@dataclass(frozen=True)
class TiffImage:
    """One resolution of a TIFF. Each focal plane has a page, or one each for red, green and blue."""

    planes: Sequence[Sequence[Page]]
    closer: ExitStack

    @property
    def first(self) -> TiffPage:
        """Return the page whose tags describe all pages of this image."""
        return _tags(self.planes[0][0])

    @property
    def size_px(self) -> tuple[int, int]:
        """Return the image's width and height."""
        return self.first.imagewidth, self.first.imagelength

    @property
    def tile_px(self) -> tuple[int, int]:
        """Return the width and height of a tile, or of a strip."""
        page = self.first
        if page.is_tiled:
            return page.tilewidth, page.tilelength
        return page.imagewidth, min(page.rowsperstrip or page.imagelength, page.imagelength)

    @cached_property
    def corners_px(self) -> Ints:
        """Return the left and top of each tile or strip, row by row."""
        return grid_corners(self.size_px, self.tile_px)

    @cached_property
    def white(self) -> int:
        """Return the sample value that stands for white. For 16 bits, some tiles are read to find it."""
        if self.first.dtype == np.uint8:
            return 255
        numbers = np.unique(np.linspace(0, len(self.corners_px) - 1, _TILES_FOR_WHITE).astype(int))
        samples = (self._samples(self.planes[0], number) for number in numbers.tolist())
        return max((white_of(tile) for tile in samples if tile is not None), default=2**16 - 1)

    def check(self) -> None:
        """Raise if the image is of an unsupported kind, too large, or not whole in its file."""
        page, (width, height) = self.first, self.tile_px
        if (
            page.dtype not in (np.uint8, np.uint16)
            or page.photometric not in _COLOURS
            or (page.imagedepth > 1 and (not page.is_tiled or page.tiledepth > 1))
        ):
            raise NotAssessableError(
                ReasonCode.UNSUPPORTED,
                f"a TIFF of {page.dtype} with {PHOTOMETRIC(page.photometric).name} colours",
            )
        if width * height > LARGEST_PICTURE_PX:
            raise NotAssessableError(
                ReasonCode.TOO_LARGE,
                f"strips of {width} x {height} pixels; the limit is {LARGEST_PICTURE_PX:,}",
            )
        for channel in (channel for plane in self.planes for channel in plane):
            if len(channel.dataoffsets) != len(self.corners_px) * page.imagedepth * page.shaped[0]:
                raise unreadable("the tiles do not match the picture's size")
            if np.add(channel.dataoffsets, channel.databytecounts).max() > channel.parent.filehandle.size:
                raise unreadable("the file is cut short")

    def level(self, spacing: Spacing, full: "TiffImage", corners_px: Ints | None = None) -> TiledLevel:
        """Return this image as a level, whose colours are read as those of the `full` resolution.

        `corners_px` gives the tiles' places if they do not lie on the grid.
        """
        self.check()
        # tifffile gives an NDPI's runs of eight rows as tiles.
        if len(self.planes) > 1 and (self.first.is_ndpi or not self.first.is_tiled):
            return sharpest_of([replace(self, planes=[plane]).level(spacing, full) for plane in self.planes])
        depth = self.first.imagedepth  # focal planes may also be the layers of one page
        corners, white = self.corners_px if corners_px is None else corners_px, full.white

        def decode(number: int) -> Rgb | None:
            """Return a tile's pixels, or None if it has no bytes."""
            plane, place = divmod(number, depth * len(corners))
            samples = self._samples(self.planes[plane], place)
            return None if samples is None else self._rgb(samples, white)

        def find_tiles() -> Tiles:
            """Return the tiles of all focal planes."""
            byte_counts = [plane[0].databytecounts[: depth * len(corners)] for plane in self.planes]
            all_corners = np.tile(corners, (depth * len(self.planes), 1))
            return Tiles(self.tile_px, all_corners, np.concatenate(byte_counts), decode)

        options = {} if self.first.is_tiled else {"cache_bytes": _STRIP_CACHE_BYTES}
        colours = to_srgb(full.first.iccprofile)
        return TiledLevel(spacing, *self.size_px, find_tiles, colours, self.closer, **options)  # type: ignore[arg-type]

    @cached_property
    def _files(self) -> dict[str, SharedFile]:
        """Open the files that hold this image's pages, and return them by their paths."""
        paths = {channel.parent.filehandle.path for plane in self.planes for channel in plane}
        return {path: SharedFile(Path(path), self.closer) for path in paths}

    def _samples(self, channels: Sequence[Page], place: int) -> Ints | None:
        """Return the samples of one tile of a focal plane, or None if the tile has no bytes."""
        parts = []
        for page in channels:
            # With its samples in planes, a page has all the red tiles first.
            for number in range(place, len(page.dataoffsets), len(self.corners_px) * self.first.imagedepth):
                file = self._files[page.parent.filehandle.path]
                if data := file.read(page.dataoffsets[number], page.databytecounts[number]):
                    tables = {"jpegtables": page.jpegtables, "jpegheader": _tags(page).jpegheader}
                    segment = _tags(page).decode(data, number, **tables)[0]
                    assert segment is not None
                    is_ybr = page.compression == COMPRESSION.APERIO_JP2000_YCBC and not j2k_decodes_to_rgb(
                        data
                    )
                    parts.append(from_ycbcr(segment[0]) if is_ybr else segment[0])
        if parts and len(parts) != len(channels) * self.first.shaped[0]:
            raise unreadable("a tile lacks one of its colours")
        return np.concatenate(parts, axis=-1) if parts else None

    def _rgb(self, samples: Ints, white: int) -> Rgb:
        """Return a tile's samples as 8-bit RGB."""
        page = self.first
        if page.photometric == PHOTOMETRIC.PALETTE and samples.shape[-1] == 1 and page.colormap is not None:
            return as_rgb(page.colormap.T[samples[..., 0]], white_of(page.colormap.T))
        if samples.shape[-1] == 4 and not any(page.extrasamples):
            samples = samples[..., :3]  # the fourth is not declared to be alpha
        pixels = as_rgb(samples, white)
        is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _DECODED_TO_RGB
        return from_ycbcr(pixels) if is_ycbcr else pixels


def _tags(page: Page) -> TiffPage:
    """Return the page that holds this one's tags. A tifffile frame shares those of an earlier page."""
    assert page.keyframe
    return page.keyframe


def levels_of(images: Sequence[TiffImage], spacing: Spacing) -> list[TiledLevel]:
    """Return the images as upright levels. The first has `spacing`, and the others are reduced copies.

    A copy is left out if the file does not tell by how much it is reduced.
    """
    full, levels = images[0], []
    orientation = orientation_of(full.first)
    for image in images:
        if factors := (1, 1) if image is full else downsample_of(image, full):
            level = image.level(Spacing(spacing.x_um * factors[0], spacing.y_um * factors[1]), full)
            # Padding would make a level seem to cover more than the finest does.
            width, height = map(int, np.minimum(np.ceil(np.divide(full.size_px, factors)), image.size_px))
            level = replace(level, width_px=width, height_px=height)
            levels.append(upright(level, orientation) if orientation > 1 else level)
    return levels


def orientation_of(page: TiffPage) -> int:
    """Return a page's orientation tag. It is 1 for an upright picture, and for an invalid tag."""
    orientation = page.tags.valueof("Orientation", 1)
    return int(orientation) if orientation in range(1, 9) else 1


def is_reduced_copy(image: TiffImage, full: TiffImage) -> bool:
    """Tell whether an image is a smaller one of the full one's shape, but for padding to whole tiles."""
    return _has_shape_of(image, full) or bool(
        _tagged_downsample(image, full) or _padded_downsamples(image, full)
    )


def downsample_of(image: TiffImage, full: TiffImage) -> tuple[float, float] | None:
    """Return by how much a copy is reduced across and down, or None if its padding hides that."""
    if tagged := _tagged_downsample(image, full):
        return tagged, tagged
    factors, whole = set(_padded_downsamples(image, full)), round(max(full.size_px) / max(image.size_px))
    if np.abs(np.divide(full.size_px, whole) - image.size_px).max() <= 1:  # but for rounding
        factors.add(whole)
    if factors:
        return (min(factors), min(factors)) if len(factors) == 1 else None
    return full.size_px[0] / image.size_px[0], full.size_px[1] / image.size_px[1]


def _has_shape_of(image: TiffImage, full: TiffImage) -> bool:
    """Tell whether an image is smaller than the full one, and has the same ratio of its sides."""
    (width, height), (full_width, full_height) = image.size_px, full.size_px
    slack_px = 2 * max(1, full_height / full_width)
    return width < full_width and abs(height - full_height * width / full_width) <= slack_px


def _tagged_downsample(image: TiffImage, full: TiffImage) -> float | None:
    """Return the factor that the resolution tags give for a padded copy, if it fits the copy's size."""
    if image.first.resolutionunit != full.first.resolutionunit or not image.first.resolution[0]:
        return None
    factor = full.first.resolution[0] / image.first.resolution[0]
    factor = round(factor) if math.isclose(factor, round(factor), rel_tol=1e-3) else factor
    return factor if factor > 1.1 and _is_padded_copy(image, full, factor) else None


def _padded_downsamples(image: TiffImage, full: TiffImage) -> list[int]:
    """Return the powers of two by which an image that is marked as reduced can be a padded copy."""
    return [n for n in _DOWNSAMPLES if image.first.is_reduced and _is_padded_copy(image, full, n)]


def _is_padded_copy(image: TiffImage, full: TiffImage, factor: float) -> bool:
    """Tell whether the full image, reduced by `factor` and padded to whole tiles, has this one's size."""
    if not image.first.is_tiled or np.mod(image.size_px, image.tile_px).any():
        return False
    # The full image may be padded too, by up to a tile.
    least_px = (
        np.subtract(full.size_px, np.where(np.mod(full.size_px, full.tile_px), 0, full.tile_px)) / factor
    )
    most_px = np.divide(full.size_px, factor) + image.tile_px
    return bool(((least_px - 1 <= image.size_px) & (image.size_px < most_px)).all())
