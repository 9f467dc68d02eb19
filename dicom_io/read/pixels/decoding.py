"""A DICOM frame's bytes become RGB here. On the colour space, the codestream overrules the header.

wsidicom decodes the JPEG formats but JPEG XL, for which it would allocate whatever size a frame claims. Its
decoders of RLE and of uncompressed frames refuse padded and planar samples.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import expand_ybr422
from wsidicom.codec.decoder import ImageCodecsDecoder

from dicom_io.read.faults import unreadable
from dicom_io.read.pixels.colour import as_rgb, from_ycbcr, white_of
from dicom_io.read.pixels.tiled import reduce_tile
from dicom_io.read.syntaxes import JPEG_XL_SYNTAXES
from models.base.arrays import Ints, Rgb

_JFIF, _ADOBE, _SCAN = 0xE0, 0xEE, 0xDA
_FRAME_HEADERS = (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)  # the last is JPEG-LS's
_J2K_START, _J2K_CODING_STYLE = b"\xff\x4f\xff\x51", b"\xff\x52"
_END_OF_IMAGE = b"\xff\xd9"
_REDUCING = {2: cv2.IMREAD_REDUCED_COLOR_2, 4: cv2.IMREAD_REDUCED_COLOR_4, 8: cv2.IMREAD_REDUCED_COLOR_8}


@dataclass(frozen=True)
class _Codestream:
    """The size and colour space that a compressed frame states in its own header."""

    size_px: tuple[int, int]
    says_ybr: bool | None  # of the samples, as the decoder gives them without a conversion


class FrameDecoder:
    """A decoder for the frames of one level."""

    def __init__(self, syntax: uid.UID, header: Dataset, richest_frame: Callable[[], bytes]) -> None:
        """Make a decoder. `richest_frame` reads the level's largest frame, for when colours are in doubt."""
        self._richest_frame = richest_frame
        self.syntax, self.header, self.tile_px = syntax, header, (header.Columns, header.Rows)
        self.photometric = str(header.PhotometricInterpretation)
        self._shape = header.Rows, header.Columns, header.SamplesPerPixel
        self._dtype = np.dtype(f"<u{header.BitsAllocated // 8}")

    def decode(self, frame: bytes) -> Rgb:
        """Return a frame's pixels as 8-bit RGB."""
        samples, is_ybr = self._samples(frame)
        is_plain = samples.shape[-1] == 3 and samples.dtype == np.uint8
        pixels = np.asarray(samples, np.uint8) if is_plain else self._for_display(samples)
        return from_ycbcr(pixels) if is_ybr else pixels

    def decode_reduced(self, frame: bytes, factor: int) -> Rgb:
        """Return a frame's pixels at a half, a quarter or an eighth of their size.

        Only OpenCV has libjpeg scale while it decodes, and it cannot be told that a JPEG holds RGB.
        """
        if self.syntax == uid.JPEGBaseline8Bit and self._holds_ybr(frame):
            pixels = cv2.imdecode(
                np.frombuffer(frame, np.uint8), _REDUCING[factor] | cv2.IMREAD_IGNORE_ORIENTATION
            )
            if pixels is not None:
                return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)
        return reduce_tile(self.decode(frame), factor)

    def _holds_ybr(self, frame: bytes) -> bool:
        """Tell whether a JPEG, JPEG-LS or JPEG 2000 frame holds YCbCr samples.

        It raises if the frame is cut short or has the wrong size.
        """
        # The decoders would make up the rest of a frame that is cut short.
        if _END_OF_IMAGE not in frame.rstrip(b"\0")[-256:]:
            raise unreadable("a frame is cut short")
        is_j2k = self.syntax in uid.JPEG2000TransferSyntaxes
        stream = _read_j2k_header(frame) if is_j2k else _read_jpeg_header(frame)
        # Before decoding, since a few bytes can claim gigabytes.
        if stream.size_px != self.tile_px:
            raise unreadable("the frames do not have the size that the header gives")
        if stream.says_ybr is not None:
            return stream.says_ybr
        if is_j2k and self.photometric in ("YBR_ICT", "YBR_RCT"):
            return self._looks_like_ybr
        return self.photometric.startswith("YBR_FULL")

    @cached_property
    def _looks_like_ybr(self) -> bool:
        """Tell by its pixels whether a JPEG 2000 level that lacks the transform it is labelled with is YCbCr.

        Converters give that label to both kinds. In stained tissue green varies as much as red or more, and
        blue chroma far less than brightness. In background, green is bright and chroma is neutral.
        """
        frame = self._richest_frame()
        if _read_j2k_header(frame).size_px != self.tile_px:
            raise unreadable("the frames do not have the size that the header gives")
        samples = np.atleast_3d(imagecodecs.jpeg2k_decode(frame))
        if samples.shape[-1] != 3:
            return False
        first, second = samples[..., 0], samples[..., 1]
        return bool(second.std() < 0.6 * first.std() if first.std() > 5 else abs(second.mean() - 128) < 40)

    def _samples(self, frame: bytes) -> tuple[Ints, bool]:
        """Return a frame's samples, with the colours last, and whether they are still YCbCr."""
        height, width, colours = self._shape
        if self.syntax in JPEG_XL_SYNTAXES:
            # The decoder refuses a frame of another size than this array, and always gives RGB.
            samples = np.empty(self._shape, self._dtype)
            imagecodecs.jpegxl_decode(frame, out=samples[..., 0] if colours == 1 else samples)
            return samples, False
        if self.syntax == uid.RLELossless:
            frame = bytes(imagecodecs.dicomrle_decode(frame, self._dtype))
        elif self.syntax.is_compressed:
            is_ybr = self._holds_ybr(frame) and colours == 3
            converts = is_ybr and self.syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
            # Told that the samples are RGB, wsidicom gives them as they are stored.
            decoder = ImageCodecsDecoder(self.syntax, None if converts or colours == 1 else "RGB")
            samples = np.atleast_3d(decoder.decode(frame))
            if samples.shape != self._shape or not np.can_cast(samples.dtype, self._dtype):
                raise unreadable("the frames do not have the colours or bits that the header gives")
            return samples, is_ybr and not converts
        elif self.photometric == "YBR_FULL_422":
            frame = expand_ybr422(frame, 8 * self._dtype.itemsize)
        samples = np.frombuffer(frame, self._dtype)
        if self.header.get("PlanarConfiguration") == 1 or self.syntax == uid.RLELossless:
            # RLE may pad each colour to an even length.
            samples = samples.reshape(colours, -1)[:, : width * height].T
        return samples.reshape(self._shape), self.photometric.startswith("YBR_FULL")

    def _for_display(self, samples: Ints) -> Rgb:
        """Return grey, indexed or deep samples as 8-bit RGB. Such a level is shown, but never graded."""
        if self.photometric == "PALETTE COLOR":
            return as_rgb(colours := apply_color_lut(samples[..., 0], self.header), white_of(colours))
        white = 2**self.header.BitsStored - 1
        if self.photometric == "MONOCHROME1":
            samples = white - samples
        return as_rgb((samples * (255 / white)).clip(0, 255).astype(np.uint8))


def _read_jpeg_header(frame: bytes) -> _Codestream:
    """Return the size and colour space that the markers of a JPEG or JPEG-LS frame state."""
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


def j2k_decodes_to_rgb(frame: bytes) -> bool:
    """Tell whether the decoder itself converts the colours of this JPEG 2000 frame."""
    return _read_j2k_header(frame).says_ybr is False


def _read_j2k_header(frame: bytes) -> _Codestream:
    """Return the size that a JPEG 2000 frame states, and whether its decoder gives RGB anyway."""
    start = frame.index(_J2K_START)
    length, right, bottom, left, top = struct.unpack_from(">H2x4I", frame, start + 4)
    is_subsampled = frame[start + 43 : start + 45] != frame[start + 46 : start + 48]
    start += 4 + length
    while frame[start : start + 2] != _J2K_CODING_STYLE:
        start += 2 + struct.unpack_from(">H", frame, start + 2)[0]
    # The decoder gives RGB by itself after a component transform, and of subsampled chroma.
    return _Codestream((right - left, bottom - top), False if frame[start + 8] or is_subsampled else None)
