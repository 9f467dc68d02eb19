"""A file's samples become 8-bit sRGB here."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageCms

from models.base.arrays import Ints, Rgb
from models.slide.levels import WHITE


def from_ycbcr(samples: Rgb) -> Rgb:
    """Convert full-range YCbCr samples to RGB."""
    picture = Image.frombytes("YCbCr", samples.shape[1::-1], samples.tobytes())
    return np.asarray(picture.convert("RGB"))


def as_rgb(samples: Ints, white: int = 255) -> Rgb:
    """Return grey or colour samples, with or without alpha, as 8-bit RGB.

    The last axis holds the channels, and `white` is their largest value. What is transparent becomes white.
    """
    colours = samples[..., :3] if samples.shape[-1] > 2 else samples[..., [0, 0, 0]]
    if white != 255 or colours.dtype != np.uint8:
        colours = np.rint(np.minimum(colours, white) * np.float32(255 / white)).astype(np.uint8)
    if samples.shape[-1] in (2, 4):
        opacity = np.minimum(samples[..., -1:] / np.float32(white), 1)
        colours = np.rint(colours * opacity + WHITE * (1 - opacity)).astype(np.uint8)
    return np.asarray(colours, np.uint8)


def white_of(samples: Ints) -> int:
    """Return the value that stands for white, going by the bits that the brightest sample uses.

    Cameras put 10, 12 or 14 bits into 16.
    """
    return int(2 ** max(int(samples[..., :3].max()).bit_length(), 8) - 1)


def to_srgb(profile: bytes | None) -> Callable[[Rgb], Rgb]:
    """Return a function that converts pixels from this ICC profile to sRGB.

    Without a usable profile the pixels are taken as sRGB, as viewers take them.
    """
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile or b""))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), "RGB", "RGB")
    except (OSError, ImageCms.PyCMSError):
        return lambda pixels: pixels

    def convert(pixels: Rgb) -> Rgb:
        """Return the pixels in sRGB."""
        return np.asarray(transform.apply(Image.fromarray(pixels)))

    probe = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    return convert if np.abs(convert(probe).astype(int) - probe).max() > 2 else lambda pixels: pixels
