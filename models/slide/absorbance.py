"""Optical density measures how much light of each colour a pixel absorbs. The densities of dyes add up."""

import cv2
import numpy as np

from models.base.arrays import Floats, Rgb


def absorbance(pixels: Rgb, background: Floats) -> Floats:
    """Return each pixel's optical density in red, green and blue, against the background's colour."""
    table = np.log((background + 1) / np.arange(1, 257)[:, None]).astype(np.float32)
    return np.asarray(cv2.LUT(pixels, table[None]), np.float32)


def total_of(density: Floats) -> Floats:
    """Return each pixel's optical density, summed over the three colours."""
    return np.asarray(cv2.transform(density, np.ones((1, 3), np.float32)), np.float32)


def tint(pixels: Rgb) -> Floats:
    """Return how much darker each pixel is in green than in red and blue.

    Both dyes of H&E absorb mostly green, and dirt does not.
    """
    red, green, blue = cv2.split(pixels)
    return np.asarray(cv2.addWeighted(red, 0.5, blue, 0.5, 0, dtype=cv2.CV_32F) - green, np.float32)
