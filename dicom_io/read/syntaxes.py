"""These are the transfer syntaxes in which slides can be read."""

from pydicom import uid
from pydicom._uid_dict import UID_dictionary


def _made_known(value: str, name: str, keyword: str) -> uid.UID:
    """Enter a transfer syntax that pydicom 3.0 lacks in its dictionary, and return it.

    wsidicom does the same, but the listener has no room for it.
    """
    UID_dictionary.setdefault(value, (name, "Transfer Syntax", "", "", keyword))
    return uid.UID(value)


JPEG_XL_SYNTAXES = (
    _made_known("1.2.840.10008.1.2.4.110", "JPEG XL Lossless", "JPEGXLLossless"),
    _made_known("1.2.840.10008.1.2.4.111", "JPEG XL JPEG Recompression", "JPEGXLJPEGRecompression"),
    _made_known("1.2.840.10008.1.2.4.112", "JPEG XL", "JPEGXL"),
)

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
