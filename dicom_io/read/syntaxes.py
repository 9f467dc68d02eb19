"""These are the transfer syntaxes in which slides can be read."""

from pydicom import uid
from wsidicom.uid import JPEGXL, JPEGXLJPEGRecompression, JPEGXLLossless

# pydicom 3.0 lacks these. Importing wsidicom enters them in its dictionary.
JPEG_XL_SYNTAXES = JPEGXLLossless, JPEGXLJPEGRecompression, JPEGXL

READABLE_SYNTAXES = (
    uid.JPEGBaseline8Bit,
    uid.JPEG2000,
    uid.JPEG2000Lossless,
    uid.HTJ2K,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    *JPEG_XL_SYNTAXES,
    uid.JPEGLSLossless,
    uid.JPEGLSNearLossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGExtended12Bit,
    uid.RLELossless,
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
)
