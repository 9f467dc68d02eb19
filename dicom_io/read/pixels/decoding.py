"""From a DICOM frame's bytes to RGB. On the colour space, the codestream overrules the header."""

import struct
from dataclasses import dataclass

import cv2
import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels.utils import expand_ybr422

from dicom_io.read.faults import unreadable
from dicom_io.read.pixels.colour import from_ycbcr
from dicom_io.read.pixels.tiled import reduce_tile
from dicom_io.read.syntaxes import JPEG_XL_SYNTAXES
from models.base.arrays import Rgb

_JFIF, _ADOBE, _SCAN = 0xE0, 0xEE, 0xDA
_FRAME_HEADERS = (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)  # the last is JPEG-LS's
_J2K_START, _J2K_CODING_STYLE = b"\xff\x4f\xff\x51", b"\xff\x52"
_END_OF_IMAGE = b"\xff\xd9"
_REDUCING = {2: cv2.IMREAD_REDUCED_COLOR_2, 4: cv2.IMREAD_REDUCED_COLOR_4, 8: cv2.IMREAD_REDUCED_COLOR_8}


@dataclass(frozen=True)
class _Codestream:
    size_px: tuple[int, int]
    says_ybr: bool | None  # of the samples, as the decoder gives them without a conversion


@dataclass(frozen=True)
class FrameDecoder:
    syntax: uid.UID
    photometric: str
    tile_px: tuple[int, int]
    is_planar: bool = False  # of uncompressed frames

    def decode(self, frame: bytes) -> Rgb:
        width, height = self.tile_px
        is_ybr = self.photometric.startswith("YBR_FULL")
        if self.syntax in JPEG_XL_SYNTAXES:
            # The decoder refuses a frame of another size than this array, and always gives RGB.
            return np.asarray(imagecodecs.jpegxl_decode(frame, out=np.empty((height, width, 3), np.uint8)))
        if self.syntax == uid.RLELossless:
            frame = bytes(imagecodecs.dicomrle_decode(frame, np.uint8))
        elif self.syntax.is_compressed:
            return self._decode_jpeg_family(frame, self._holds_ybr(frame))
        elif self.photometric == "YBR_FULL_422":
            frame = expand_ybr422(frame, 8)
        samples = np.frombuffer(frame, np.uint8)
        if self.is_planar or self.syntax == uid.RLELossless:
            # RLE may pad each colour to an even length.
            samples = samples.reshape(3, -1)[:, : width * height].T
        pixels = samples.reshape(height, width, 3)
        return from_ycbcr(pixels) if is_ybr else pixels

    def decode_reduced(self, frame: bytes, factor: int) -> Rgb:
        """imagecodecs cannot have libjpeg scale. OpenCV can, but takes no word on the colour space."""
        if self.syntax == uid.JPEGBaseline8Bit and self._holds_ybr(frame):
            pixels = cv2.imdecode(
                np.frombuffer(frame, np.uint8), _REDUCING[factor] | cv2.IMREAD_IGNORE_ORIENTATION
            )
            if pixels is not None:
                return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)
        return reduce_tile(self.decode(frame), factor)

    def _holds_ybr(self, frame: bytes) -> bool:
        """Of a frame in one of the JPEG formats, which must be whole and of the right size."""
        # The decoders would make up the rest of a frame that is cut short.
        if _END_OF_IMAGE not in frame.rstrip(b"\0")[-256:]:
            raise unreadable("a frame is cut short")
        is_j2k = self.syntax in uid.JPEG2000TransferSyntaxes
        stream = _read_j2k_header(frame) if is_j2k else _read_jpeg_header(frame)
        # Before decoding, since a few bytes can claim gigabytes.
        if stream.size_px != self.tile_px:
            raise unreadable("the frames do not have the size that the header gives")
        return self.photometric.startswith("YBR_FULL") if stream.says_ybr is None else stream.says_ybr

    def _decode_jpeg_family(self, frame: bytes, is_ybr: bool) -> Rgb:
        if self.syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit):
            return imagecodecs.jpeg8_decode(
                frame, colorspace="YCbCr" if is_ybr else "RGB", outcolorspace="RGB"
            )
        if self.syntax in uid.JPEG2000TransferSyntaxes:
            pixels = imagecodecs.jpeg2k_decode(frame, planar=False)
        elif self.syntax in uid.JPEGLSTransferSyntaxes:
            pixels = imagecodecs.jpegls_decode(frame)
        else:
            pixels = imagecodecs.jpeg8_decode(frame, colorspace="RGB", outcolorspace="RGB")
        return from_ycbcr(pixels) if is_ybr else pixels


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
