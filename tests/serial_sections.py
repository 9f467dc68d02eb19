"""Made-up serial sections of real cores, at the scale of the tissue mask. White is glass."""

from functools import cache

import cv2
import numpy as np
import tifffile
from PIL import Image, ImageOps
from scipy import ndimage

from tests.support import shared

UM_PER_PX = 14.4
MM = 1000 / UM_PER_PX
WHITE = (255, 255, 255)
SINGLE_CORES = {
    "prostate-a": 7.78,
    "prostate-c": 6.82,
    "prostate-d": 3.29,
    "prostate-e": 7.78,
    "prostate-f": 7.95,
    "liver-bent": 8.46,
}


@cache
def overview(name, um_per_px):
    picture = Image.open(shared(f"overviews/{name}.jpg")).convert("RGB")
    return np.asarray(ImageOps.scale(picture, um_per_px / UM_PER_PX, Image.Resampling.LANCZOS))


def is_tissue(pixels):
    return pixels.min(axis=2) < 215


def cropped(pixels):
    left, top, width, height = cv2.boundingRect(ndimage.binary_opening(is_tissue(pixels)).astype(np.uint8))
    return pixels[top : top + height, left : left + width]


@cache
def real_core(name):
    """Lying on its side."""
    pixels = overview(name, SINGLE_CORES[name])
    near = ndimage.binary_dilation(ndimage.binary_opening(is_tissue(pixels)), iterations=3)
    pixels = cropped(np.where(near[..., None], pixels, np.uint8(255)))
    return np.rot90(pixels) if pixels.shape[0] > pixels.shape[1] else pixels


@cache
def panda_core(prefix):
    """Most of these are a row of bits, each under a mm long."""
    (path,) = shared("prostate/panda/train_images").glob(f"{prefix}*.tiff")
    with tifffile.TiffFile(path) as file:
        pixels, (count, cm) = file.pages[-1].asarray(), file.pages[0].tags["XResolution"].value
        scale = 1e4 * cm / count * file.pages[0].shape[0] / len(pixels) / UM_PER_PX
    pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    down, right = np.linalg.eigh(np.cov(np.argwhere(is_tissue(pixels)).T))[1][:, -1]
    return turned(pixels, np.degrees(np.arctan2(down, right)))


def turned(pixels, degrees):
    picture = Image.fromarray(pixels).rotate(degrees, Image.Resampling.BILINEAR, True, fillcolor=WHITE)
    return cropped(np.asarray(picture))


def bent(pixels, rng, by_mm=0.5):
    pixels = np.pad(pixels, ((60, 60), (30, 30), (0, 0)), constant_values=255)
    y, x = np.indices(pixels.shape[:2], np.float32)
    y += by_mm * MM * np.sin(x / rng.uniform(1.5, 3) / MM + rng.uniform(0, 6))
    x += 0.15 * MM * np.sin(x / 2.5 / MM + rng.uniform(0, 6))
    return cropped(cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderValue=WHITE))


def torn(pixels, rng):
    at = round(pixels.shape[1] * rng.uniform(0.25, 0.75))
    gap, slip = round(rng.uniform(0.1, 0.8) * MM), round(rng.uniform(0, 0.3) * MM)
    left = np.pad(pixels[:, :at], ((slip, 0), (0, gap), (0, 0)), constant_values=255)
    return np.hstack([left, np.pad(pixels[:, at:], ((0, slip), (0, 0), (0, 0)), constant_values=255)])


def with_piece_lost(pixels, rng):
    pixels, lost = pixels.copy(), round(pixels.shape[1] * rng.uniform(0.1, 0.3))
    start = rng.integers(pixels.shape[1] - lost)
    pixels[:, start : start + lost] = 255
    return pixels


def restained(pixels, rng):
    """Also with other fine detail, as the next section has other cells."""
    grain = cv2.GaussianBlur(rng.standard_normal(pixels.shape[:2], np.float32), (0, 0), 1.5)[..., None]
    depth = rng.uniform(0.75, 1.3) * rng.uniform(0.93, 1.07, 3) * (1 + 0.6 * grain)
    return (255 * (pixels / 255) ** depth.clip(0.1)).astype(np.uint8)


def next_section(pixels, rng):
    for change, chance in ((bent, 0.7), (torn, 0.5), (with_piece_lost, 0.25), (restained, 1)):
        if rng.random() < chance:
            pixels = change(pixels, rng)
    pixels = pixels[:: rng.choice([1, 1, -1])]
    return turned(pixels, rng.uniform(-12, 12) + rng.choice([0, 0, 180]))


def filling(name, shape, rng):
    """A picture covered with random squares from inside a real core."""
    core, side = real_core(name), 20
    centres = np.argwhere(
        ndimage.minimum_filter(ndimage.binary_closing(is_tissue(core), iterations=3), side + 2)
    )
    centres = centres[(centres >= side // 2).all(axis=1)]
    pixels = np.empty((shape[0] + side, shape[1] + side, 3), np.uint8)
    for top in range(0, shape[0], side):
        for left in range(0, shape[1], side):
            y, x = rng.choice(centres) - side // 2
            pixels[top : top + side, left : left + side] = np.rot90(
                core[y : y + side, x : x + side], rng.integers(4)
            )
    return pixels[: shape[0], : shape[1]]


def look_alike(outline, name, rng):
    return np.where(outline[..., None], filling(name, outline.shape, rng), np.uint8(255))


def laid_out(pictures, columns=1, gap_mm=1.5):
    gap = round(gap_mm * MM)
    height, width = np.max([picture.shape[:2] for picture in pictures], axis=0) + gap
    glass = np.full((-(-len(pictures) // columns) * height + gap, columns * width + gap, 3), 255, np.uint8)
    for index, picture in enumerate(pictures):
        top, left = index // columns * height + gap, index % columns * width + gap
        glass[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return glass


def random_glass(seed):
    """Two to six sections of one to three real cores, in a row, column or grid; and both numbers."""
    rng = np.random.default_rng(seed)
    levels = int(rng.integers(2, 7))
    names = rng.choice(list(SINGLE_CORES), rng.integers(1, 4 if levels < 4 else 3), replace=False)
    sections = [
        laid_out([next_section(real_core(name), rng) for name in names], gap_mm=0.5) for _ in range(levels)
    ]
    glass = laid_out(sections, columns=rng.choice([1, 2, levels]), gap_mm=rng.uniform(0.5, 3))
    return np.ascontiguousarray(np.rot90(glass, rng.integers(4))), len(names), levels


def overlaid(first, second, left_mm, top_mm):
    """Return two cores on one slide, with the second one's corner at this place of the first one."""
    shift = np.rint(np.array([top_mm, left_mm]) * MM).astype(int)
    corners = np.maximum(-shift, 0), np.maximum(shift, 0)
    size = np.maximum(corners[0] + first.shape[:2], corners[1] + second.shape[:2])
    glass = np.full((*size, 3), 255, np.uint8)
    for (top, left), core in zip(corners, (first, second), strict=True):
        place = glass[top : top + core.shape[0], left : left + core.shape[1]]
        np.minimum(place, core, out=place)
    return laid_out([glass])


def pushed_together(first, second, left_mm, overlap_mm):
    """Return a slide on which the second core was pushed against the first from below, and on by so much."""
    left = round(left_mm * MM)
    upper, lower = is_tissue(first)[:, left:], is_tissue(second)[:, : first.shape[1] - left]
    upper = upper[:, : lower.shape[1]]
    gaps = upper[::-1].argmax(axis=0) + lower.argmax(axis=0)
    touch = len(upper) - np.percentile(gaps[upper.any(axis=0) & lower.any(axis=0)], 20)
    return overlaid(first, second, left_mm, touch / MM - overlap_mm)
