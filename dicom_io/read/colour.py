"""From a frame's bytes to sRGB. On the colour space, the codestream overrules the header."""

import io
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import imagecodecs
import numpy as np
from PIL import Image, ImageCms
from pydicom import uid

from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode

_JFIF, _ADOBE, _SCAN = 0xE0, 0xEE, 0xDA
_FRAME_HEADERS = (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)  # the last is JPEG-LS's
_J2K_START, _J2K_CODING_STYLE = b"\xff\x4f\xff\x51", b"\xff\x52"


@dataclass(frozen=True)
class _Codestream:
    size_px: tuple[int, int]
    says_ybr: bool | None  # of the samples, as the decoder gives them without a conversion


@dataclass(frozen=True)
class FrameDecoder:
    """Takes the place of wsidicom's decoder for compressed frames."""

    syntax: uid.UID
    photometric: str
    tile_px: tuple[int, int]

    def decode(self, frame: bytes) -> Any:
        is_j2k = self.syntax in uid.JPEG2000TransferSyntaxes
        stream = _read_j2k_header(frame) if is_j2k else _read_jpeg_header(frame)
        # Before decoding, since a few bytes can claim gigabytes.
        if stream.size_px != self.tile_px:
            raise NotAssessableError(
                ReasonCode.UNREADABLE, "the frames do not have the size that the header gives"
            )
        is_ybr = self.photometric.startswith("YBR_FULL") if stream.says_ybr is None else stream.says_ybr
        if self.syntax == uid.JPEGBaseline8Bit:
            return imagecodecs.jpeg8_decode(
                frame, colorspace="YCbCr" if is_ybr else "RGB", outcolorspace="RGB"
            )
        if is_j2k:
            pixels = imagecodecs.jpeg2k_decode(frame, planar=False)
        elif self.syntax in uid.JPEGLSTransferSyntaxes:
            pixels = imagecodecs.jpegls_decode(frame)
        else:
            pixels = imagecodecs.jpeg8_decode(frame, colorspace="RGB", outcolorspace="RGB")
        return cv2.cvtColor(pixels[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB) if is_ybr else pixels


def _read_jpeg_header(frame: bytes) -> _Codestream:
    segments, start = {}, 2
    while True:
        while frame[start + 1] == 0xFF:  # fill bytes
            start += 1
        marker, length = struct.unpack_from(">xBH", frame, start)
        if marker == _SCAN:
            break
        segments[marker] = frame[start + 4 : start + 2 + length]
        start += 2 + length
    (header,) = (segments[marker] for marker in _FRAME_HEADERS if marker in segments)
    height, width = struct.unpack_from(">xHH", header)
    names, sampling = header[6::3], header[7::3]
    says_ybr = None
    if segments.get(_ADOBE, b"").startswith(b"Adobe"):
        says_ybr = segments[_ADOBE][11] == 1
    elif names == b"RGB":
        says_ybr = False
    elif len(set(sampling)) > 1 or segments.get(_JFIF, b"").startswith(b"JFIF"):
        says_ybr = True
    return _Codestream((width, height), says_ybr)


def _read_j2k_header(frame: bytes) -> _Codestream:
    start = frame.index(_J2K_START)
    length, right, bottom, left, top = struct.unpack_from(">H2x4I", frame, start + 4)
    is_subsampled = frame[start + 43 : start + 45] != frame[start + 46 : start + 48]
    start += 4 + length
    while frame[start : start + 2] != _J2K_CODING_STYLE:
        start += 2 + struct.unpack_from(">H", frame, start + 2)[0]
    # The decoder gives RGB by itself after a component transform, and of subsampled chroma.
    return _Codestream((right - left, bottom - top), False if frame[start + 8] or is_subsampled else None)


def to_srgb(profile: bytes | None) -> Callable[[Rgb], Rgb]:
    """Without a usable profile the pixels are taken as sRGB, as viewers take them."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile or b""))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), "RGB", "RGB")
    except (OSError, ImageCms.PyCMSError):
        return lambda pixels: pixels

    def convert(pixels: Rgb) -> Rgb:
        return np.asarray(transform.apply(Image.fromarray(pixels)))

    probe = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    return convert if np.abs(convert(probe).astype(int) - probe).max() > 2 else lambda pixels: pixels
