"""The transfer syntaxes in which slides can be read."""

from pydicom import uid

READABLE_SYNTAXES = (
    uid.JPEGBaseline8Bit,
    uid.JPEG2000,
    uid.JPEG2000Lossless,
    uid.HTJ2K,
    uid.HTJ2KLossless,
    uid.JPEGLSLossless,
    uid.JPEGLSNearLossless,
    uid.JPEGLosslessSV1,
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
)
