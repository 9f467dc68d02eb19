"""Reads the header of one DICOM file of a slide. No pixels are read here."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pydicom import Dataset
from pydicom.errors import InvalidDicomError
from pydicom.filereader import read_file_meta_info, read_partial
from pydicom.tag import Tag
from pydicom.uid import UID, DeflatedExplicitVRLittleEndian, VLWholeSlideMicroscopyImageStorage

from dicom_io.read.faults import raise_machine_fault
from dicom_io.read.syntaxes import READABLE_SYNTAXES
from models.base.errors import GleasonError, NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import Spacing

SIDE_PICTURES = "LABEL", "OVERVIEW", "THUMBNAIL", "LOCALIZER"


class NotASlideError(GleasonError):
    """The file is something other than a whole-slide image."""

    def __init__(self, cause: str, sop_class: str = "") -> None:
        super().__init__(cause)
        self.sop_class, self.is_dicom = sop_class, bool(sop_class)


class DamagedFileError(NotAssessableError):
    """The file may be part of a slide, but its header does not say of which."""


class SlideKey(NamedTuple):
    """The UIDs that a slide is known by, since container identifiers are often junk."""

    study_uid: str
    series_uid: str


@dataclass(frozen=True, eq=False, repr=False)  # Dask logs reprs, and the header names the patient
class Instance:
    """One file of a slide, with its header up to the positions of its frames."""

    path: Path
    header: Dataset
    is_cut_short: bool  # the file ends within its header
    is_scanner_file: bool = False  # the header is then made up for it
    um_per_px: float | None = None  # given by the user, in place of the slide's own scale
    header_bytes: int = 0  # where the frames' positions or the pixel data start

    @classmethod
    def read(cls, path: Path) -> "Instance":
        """Read the header of a whole-slide image.

        Raise NotASlideError for another kind of file, DamagedFileError for a header that is damaged, and
        OSError if the machine cannot read the file.
        """
        try:
            header, header_bytes = _read_header(path, before="PerFrameFunctionalGroupsSequence")
            sop_class = UID(
                header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or ""
            )
            missing = [
                name
                for name in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
                if not header.get(name)
            ]
        except InvalidDicomError as error:
            if path.suffix.lower() == ".dcm":
                raise DamagedFileError(ReasonCode.UNREADABLE, "the file has no DICOM header") from error
            raise NotASlideError("not a DICOM file") from error
        except Exception as error:  # pydicom has no one exception for a damaged file
            if not isinstance(error, MemoryError):  # in a header, that comes from a damaged length
                raise_machine_fault(error)
            raise DamagedFileError(
                ReasonCode.UNREADABLE, f"the DICOM header cannot be read ({error})"
            ) from error
        if sop_class and sop_class != VLWholeSlideMicroscopyImageStorage:
            raise NotASlideError(f"not a whole-slide image but {sop_class.name}", sop_class)
        if missing:
            raise DamagedFileError(ReasonCode.UNREADABLE, f"the DICOM header has no {missing[0]}")
        header.SOPClassUID = VLWholeSlideMicroscopyImageStorage
        return cls(path, header, header_bytes >= path.stat().st_size, header_bytes=header_bytes)

    def text(self, keyword: str) -> str:
        """Return an attribute as stripped text, which is empty if the header lacks it."""
        value = self.header.get(keyword)
        return "" if value is None else str(value).strip()

    @property
    def key(self) -> SlideKey:
        """Return the UIDs of the slide that it belongs to."""
        return SlideKey(self.text("StudyInstanceUID"), self.text("SeriesInstanceUID"))

    @property
    def sop_uid(self) -> str:
        return self.text("SOPInstanceUID")

    @property
    def syntax(self) -> UID:
        """Return its transfer syntax. Raise NotAssessableError for one that cannot be read."""
        syntax = UID(self.header.file_meta.get("TransferSyntaxUID") or "")
        if syntax not in READABLE_SYNTAXES:
            raise NotAssessableError(ReasonCode.UNSUPPORTED, f"the transfer syntax {syntax.name}")
        return syntax

    @property
    def flavour(self) -> str:
        """Return the third value of its Image Type, such as VOLUME or LABEL, or empty text."""
        image_type = self.header.get("ImageType") or []
        return str(image_type[2]) if len(image_type) > 2 else ""

    @property
    def is_urgent(self) -> bool:
        """Tell whether its Requested Procedure Priority is STAT or HIGH."""
        requests = (self.header, *(self.header.get("RequestAttributesSequence") or ()))
        return any(request.get("RequestedProcedurePriority") in ("STAT", "HIGH") for request in requests)

    @property
    def size_px(self) -> tuple[int, int]:
        """Return the width and height of its total pixel matrix."""
        return int(self.header.TotalPixelMatrixColumns), int(self.header.TotalPixelMatrixRows)

    @cached_property
    def spacing(self) -> Spacing | None:
        """Return the size of its pixels, or None if the header gives no usable one."""
        try:
            measures = self.header.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
            # DICOM gives the distance between rows first.
            y_um, x_um = (float(mm) * 1000 for mm in measures.PixelSpacing)
        except (AttributeError, IndexError, TypeError, ValueError):
            return None
        return Spacing(x_um, y_um) if 0 < x_um < math.inf and 0 < y_um < math.inf else None

    @property
    def origin_mm(self) -> tuple[float, float]:
        """Return where its first pixel lies on the slide. A missing origin is zero, as in viewers."""
        origin = (self.header.get("TotalPixelMatrixOriginSequence") or [Dataset()])[0]
        x_mm, y_mm = (float(origin.get(f"{axis}OffsetInSlideCoordinateSystem") or 0) for axis in "XY")
        return x_mm, y_mm

    @property
    def z_um(self) -> float:
        """Return the height of its focal plane, or zero unless it gives one for all its frames."""
        shared = (self.header.get("SharedFunctionalGroupsSequence") or [Dataset()])[0]
        places = (
            *(self.header.get("TotalPixelMatrixOriginSequence") or ()),
            *(shared.get("PlanePositionSlideSequence") or ()),
        )
        return float(next(filter(None, (place.get("ZOffsetInSlideCoordinateSystem") for place in places)), 0))

    @property
    def acquisition(self) -> tuple[str, ...]:
        """Return a key that all levels of one scan share. A later scan sorts later."""
        keywords = "AcquisitionDateTime", "AcquisitionUID", "PyramidUID", "FrameOfReferenceUID"
        return tuple(map(self.text, keywords))

    @property
    def icc_profile(self) -> bytes | None:
        """Return the ICC profile of the first optical path, which is the one that is read."""
        return (self.header.get("OpticalPathSequence") or [Dataset()])[0].get("ICCProfile")  # type: ignore[no-any-return]

    @property
    def orientation(self) -> tuple[float, ...]:
        """Return the rounded direction cosines of its rows and columns on the slide."""
        return tuple(round(float(cosine), 4) for cosine in self.header.get("ImageOrientationSlide") or ())


def peek_slide_key(path: Path) -> SlideKey | None:
    """Return the slide that a file still being written belongs to, once enough has arrived."""
    try:
        header, _ = _read_header(path, before="FrameOfReferenceUID")
        return SlideKey(str(header.StudyInstanceUID), str(header.SeriesInstanceUID))
    except Exception:  # noqa: BLE001 - a header that is cut short can fail in any way
        return None


def _read_header(path: Path, before: str) -> tuple[Dataset, int]:
    """Return a file's header up to the attribute `before`, and how many bytes that was."""
    stop = Tag(before)
    # pydicom would inflate all of it at once.
    if read_file_meta_info(path).get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian:
        raise ValueError("a deflated file is not supported")
    with path.open("rb") as file:
        header = read_partial(file, stop_when=lambda tag, _vr, _length: tag >= stop)
        return header, file.tell()
