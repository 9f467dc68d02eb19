"""Step 1b: tell pen marks from tissue by their colour."""

import cv2
import numpy as np

from models.base.arrays import Mask, Rgb
from models.slide.morphology import close, dilate, erode, without_specks

_LEAST_MARK_MM2 = 0.01
_FRINGE_PX = 2


def find_pen(overview: Rgb, um_per_px: float) -> Mask:
    """Green, blue, red and black ink, with the pale fringe around it."""
    hue, saturation, value = np.moveaxis(cv2.cvtColor(overview, cv2.COLOR_RGB2HSV), -1, 0)
    # OpenCV halves the hue's degrees. Haematoxylin starts near 120, and eosin ends near 178.
    green_to_sky_blue = (hue >= 30) & (hue <= 108) & (saturation > 40)
    deep_blue = (hue > 108) & (hue <= 120) & (saturation > 125)
    red = ((hue >= 176) | (hue <= 6)) & (saturation > 200)
    black = value < 55
    ink = close(green_to_sky_blue | deep_blue | red | black, 1)
    # A pen draws broad strokes; nuclei and blood of the same colour are scattered.
    strokes = without_specks(dilate(erode(ink, 2), 2), _LEAST_MARK_MM2 / (um_per_px / 1000) ** 2)
    return dilate(strokes, _FRINGE_PX)
