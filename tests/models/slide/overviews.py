"""Real overviews at the segmentation's scale, and ways to spoil them."""

import csv

import cv2
import numpy as np

from tests.support import shared

UM_PER_PX = 14.4
HAEMATOXYLIN, EOSIN, DAB = np.array([(0.65, 0.70, 0.29), (0.07, 0.99, 0.11), (0.27, 0.57, 0.78)])
FAST_RED, ANILINE_BLUE, AZURE = np.array([(0.21, 0.85, 0.48), (0.8, 0.55, 0.15), (0.8, 0.7, 0.15)])


def listed(table):
    """The rows of a table of pictures, each with its `path`."""
    with shared(table).open() as file:
        return [row | {"path": shared(table).parent / row["image"]} for row in csv.DictReader(file)]


def overview_of(row, um_per_px=UM_PER_PX):
    pixels, scale = cv2.imread(str(row["path"]))[..., ::-1], float(row["um_per_px"]) / um_per_px
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def overview(name, um_per_px=UM_PER_PX):
    folder, image = name.split("/")
    row = next(row for row in listed(f"{folder}/pictures.csv") if row["image"] == f"{image}.jpg")
    return overview_of(row, um_per_px)


def as_pixels(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def as_scanned(pixels, noise=1, quality=85):
    """Return the pixels with a camera's noise and the loss of JPEG."""
    grain = noise * np.random.default_rng(0).standard_normal((*pixels.shape[:2], 1), np.float32)
    _, encoded = cv2.imencode(
        ".jpg", as_pixels(pixels + grain)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality]
    )
    return np.ascontiguousarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR)[..., ::-1])


def dye_amounts(pixels):
    """Of haematoxylin and of eosin."""
    amounts = np.maximum(-np.log((pixels + 1.0) / 256) @ np.linalg.pinv([HAEMATOXYLIN, EOSIN]), 0)
    return amounts[..., :1], amounts[..., 1:]


def stained(density):
    return as_pixels(256 * np.exp(-density) - 1)


def stronger(pixels, factors):
    """With the density against glass multiplied, as a whole or by channel."""
    return as_pixels(244 * (pixels / 244) ** np.array(factors))


def with_stroke(pixels, start, end, width_px, colour, seed=0):
    """Ink that the picture shows through, of streaky thickness."""
    stroke = cv2.line(np.zeros(pixels.shape[:2], np.float32), start, end, 1, width_px)
    streaks = np.random.default_rng(seed).standard_normal(stroke.shape, np.float32)
    streaks = cv2.GaussianBlur(streaks, (0, 0), 3, sigmaY=8)
    thickness = cv2.GaussianBlur(stroke, (0, 0), 1) * (1 + 0.15 * streaks / streaks.std())
    return as_pixels(pixels * (np.array(colour) / 255) ** thickness[..., None])
