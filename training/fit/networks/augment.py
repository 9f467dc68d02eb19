"""Makes training crops look as if another lab and another scanner had made them."""

import cv2
import numpy as np

from models.base.arrays import Floats, Mask, Rgb
from models.networks.recipe import FEATURE_STRIDE_PX
from models.slide.levels import WHITE

# Optical densities of haematoxylin and eosin (Ruifrok and Johnston 2001), and the axis across both.
DYES = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]])
_STAINS = np.vstack([DYES, np.cross(*DYES) / np.linalg.norm(np.cross(*DYES))])
_DENSITY = (-np.log((np.arange(256) + 1) / 256)).astype(np.float32)
_LEAST_DENSITY = 1e-12  # NumPy takes ten times as long for a power of zero
_GREY = np.array([0.299, 0.587, 0.114])  # ITU-R BT.601
_WARP_PX, _WARP_SPACING_PX = 3, 36  # how far tissue is pushed, and how far apart the pushes differ


def random_crop(pixels: Rgb, mask: Mask, side_px: int, rng: np.random.Generator) -> tuple[Rgb, Floats]:
    """Return an augmented crop, and its share of labelled tissue under each of a backbone's features."""
    crop, tissue = _place(pixels, mask, side_px, rng)
    if rng.random() < 0.06:
        crop = _folded(crop, rng)
    return from_another_lab(crop, rng), tissue


def from_another_lab(pixels: Rgb, rng: np.random.Generator) -> Rgb:
    """Restain and rescan a picture at random."""
    return _rescan(_restain(pixels, rng), rng)


def _place(pixels: Rgb, mask: Mask, side_px: int, rng: np.random.Generator) -> tuple[Rgb, Floats]:
    """Cut a crop that is turned, mirrored, scaled, warped and moved at random, with its labelled tissue."""
    angle = rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * [rng.choice([-1, 1]), 1] * np.exp(rng.uniform(-0.3, 0.3))
    centre = np.array(pixels.shape[1::-1]) * (0.5 + rng.uniform(-0.12, 0.12, 2))
    steps = np.arange(side_px, dtype=np.float32) - side_px / 2
    places = cv2.transform(np.dstack(np.meshgrid(steps, steps)), np.column_stack([linear, centre]))
    if rng.random() < 0.5:
        knots = max(side_px // _WARP_SPACING_PX, 1) + 1
        shifts_px = rng.normal(0, _WARP_PX, (knots, knots, 2)).astype(np.float32)
        places = cv2.add(places, cv2.resize(shifts_px, (side_px, side_px), interpolation=cv2.INTER_CUBIC))
    # Past a patch's edge lies either glass or more of the same tissue.
    border = cv2.BORDER_CONSTANT if rng.random() < 0.25 else cv2.BORDER_REFLECT
    columns, rows = cv2.split(places)
    crop = cv2.remap(pixels, columns, rows, cv2.INTER_CUBIC, None, border, (WHITE,) * 3)
    inside = cv2.remap(mask.astype(np.uint8), columns, rows, cv2.INTER_NEAREST, None, border)
    if rng.random() < 0.3:
        glass = _glass(side_px, rng)
        crop[glass], inside[glass] = WHITE, 0
    tissue = inside[::FEATURE_STRIDE_PX, ::FEATURE_STRIDE_PX].astype(np.float32)
    return np.asarray(crop, np.uint8), tissue


def _across(side_px: int, angle: float) -> Floats:
    """Return how far each pixel lies from the crop's centre in one direction, as a share of the side."""
    steps = np.linspace(-0.5, 0.5, side_px, dtype=np.float32)
    return np.asarray(steps * np.float32(np.cos(angle)) + steps[:, None] * np.float32(np.sin(angle)))


def _glass(side_px: int, rng: np.random.Generator) -> Mask:
    """Draw an edge or a corner of background.

    Tissue of every label gets them, so that its outline tells nothing.
    """
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    beyond = _across(side_px, angle) > rng.uniform(0.05, 0.4)
    beside = _across(side_px, angle + np.pi / 2) > rng.uniform(0.05, 0.4)
    return (beyond, beyond | beside, beyond & beside)[int(rng.integers(3))]


def _folded(pixels: Rgb, rng: np.random.Generator) -> Rgb:
    """Add a fold, in which the light passes through more layers of the section."""
    distances = np.abs(_across(len(pixels), rng.uniform(0, np.pi)) - rng.uniform(-0.3, 0.3))
    layers = np.clip((rng.uniform(0.06, 0.25) - distances) * 30, 0, 1) * rng.uniform(0.8, 1.8)
    above = cv2.GaussianBlur(np.roll(pixels, rng.integers(10, 50, 2), (0, 1)), (0, 0), 1)
    return np.asarray(pixels * np.exp(-_DENSITY[np.asarray(above, np.uint8)] * layers[..., None]), np.uint8)


def _restain(pixels: Rgb, rng: np.random.Generator) -> Rgb:
    """Change the dyes' colours and strengths, the contrast and the lamp, which may overexpose."""
    strengths = np.exp(rng.normal(0, [0.37, 0.52, 0.6]) + rng.normal(0, 0.33))
    stains = _STAINS + rng.normal(0, 0.12, (3, 3))
    mixing = np.linalg.inv(_STAINS) @ (strengths[:, None] * stains)
    density = np.maximum(cv2.transform(cv2.LUT(pixels, _DENSITY), mixing.T), _LEAST_DENSITY)
    density **= np.float32(np.exp(rng.normal(0, 0.18)))
    exposure = rng.uniform(1.04, 1.35) if rng.random() < 0.15 else rng.uniform(0.92, 1.04)
    lamp = 255 * (exposure + rng.normal(0, 0.012, 3))
    saturation = rng.uniform(0.25, 1.35)
    colouring = (saturation * np.eye(3) + (1 - saturation) * _GREY) * lamp
    return np.asarray(np.clip(cv2.transform(np.exp(-density), colouring), 0, 255), np.uint8)


def _rescan(pixels: Rgb, rng: np.random.Generator) -> Rgb:
    """Blur, coarsen or sharpen a picture, and perhaps compress it."""
    picture: cv2.typing.MatLike = pixels
    focus = rng.random()
    if focus < 0.28:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.4))
    elif focus < 0.43:  # a coarser scan, enlarged
        shrink = 1 / rng.uniform(1.2, 2.4)
        coarse = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        picture = cv2.resize(coarse, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    elif focus < 0.65:
        amount = rng.uniform(0.3, 1.2)
        picture = cv2.addWeighted(picture, 1 + amount, cv2.GaussianBlur(picture, (0, 0), 1), -amount, 0)
    scanned = np.asarray(picture, np.uint8)
    return as_jpeg(scanned, int(rng.integers(25, 95))) if rng.random() < 0.45 else scanned


def as_jpeg(pixels: Rgb, quality: int) -> Rgb:
    """Return a picture as it looks after JPEG compression of that quality."""
    _, encoded = cv2.imencode(
        ".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality]
    )
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8)[..., ::-1]
