"""A pixel size that a user gives takes the place of a slide's own here, and a conflict of the two is noted.

The size is that of the finest level's pixels. The note stands in the header, so it outlasts a conversion.
"""

import copy
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from pydicom import Dataset
from pydicom.valuerep import DSfloat

from dicom_io.read.faults import unreadable_on_failure
from dicom_io.read.instance import Instance
from dicom_io.read.limits import check_extent, is_scale
from models.base.errors import GleasonError, NotAssessableError
from models.base.reasons import SlideWarning, WarningCode
from models.slide.levels import Spacing

_GROUP, _CREATOR, _OVERRULED = 0x0009, "gleason-node", 0x01  # the private element that holds the note
_SAME_ORIGIN_MM = 0.05


def check_given(um_per_px: float | None) -> None:
    """Raise unless a given pixel size is a number above zero."""
    if um_per_px is not None and not 0 < um_per_px < math.inf:
        raise GleasonError(f"--um-per-px must be a size above zero, unlike {um_per_px}")


def note_overruled(header: Dataset, stated: Spacing, size_px: tuple[int, int], um_per_px: float) -> None:
    """Note in a header that `um_per_px` overruled a finest level's spacing, if that is plausible too."""
    agrees = all(math.isclose(um, um_per_px, rel_tol=0.01) for um in (stated.x_um, stated.y_um))
    if is_scale(stated) and not agrees:
        with suppress(NotAssessableError):
            check_extent(size_px, stated)
            own = " x ".join(dict.fromkeys(f"{um:.3g}" for um in (stated.x_um, stated.y_um)))
            note = f"{um_per_px:.3g} in place of the file's {own}"
            header.private_block(_GROUP, _CREATOR, create=True).add_new(_OVERRULED, "LO", note)


def overruled_scale(header: Dataset) -> SlideWarning | None:
    """Return the warning for a header whose scale was given in place of a plausible one."""
    try:
        note = header.get_private_item(_GROUP, _OVERRULED, _CREATOR).value
    except KeyError:
        return None
    text = note.decode("ascii", "replace") if isinstance(note, bytes) else str(note)  # after implicit VR
    return WarningCode.OVERRULED_SCALE.saying(
        f"Scale overruled: the size of a pixel in µm was given as {text.strip()}. "
        "If the file is right, the findings are wrong."
    )


def rescaled(instances: Sequence[Instance], um_per_px: float) -> list[Instance]:
    """Return a DICOM series whose finest level has this pixel size. Only the headers in memory change."""
    with unreadable_on_failure("the header is incomplete or damaged"):
        volumes = [image for image in instances if image.flavour == "VOLUME" and not image.is_cut_short]
        volumes = [image for image in volumes if min(image.size_px) > 0]
        if not volumes:
            return list(instances)
        bases = {image: _base_of(image, volumes) for image in volumes}
        largest = max(volumes, key=lambda image: math.prod(image.size_px))
        stated = [(base.spacing.coarser_um, base) for base in bases.values() if base.spacing]
        finest = min(stated, key=lambda pair: pair[0])[1] if largest.spacing and stated else largest
        changed = {}
        for image, base in bases.items():
            if base.spacing and finest.spacing:
                ratios = _ratios(base.spacing, finest.spacing)
            elif base is finest or "RESAMPLED" not in base.header.ImageType:
                ratios = 1, 1
            else:  # nothing says how coarse it is
                changed[image] = _with_spacing(image, None)
                continue
            x_um, y_um = (um_per_px * np.multiply(ratios, _downsample(image, base))).tolist()
            changed[image] = _with_spacing(image, Spacing(x_um, y_um))
            if finest.spacing:
                note_overruled(changed[image].header, finest.spacing, finest.size_px, um_per_px)
        return [replace(changed.get(instance, instance), um_per_px=um_per_px) for instance in instances]


def _base_of(image: Instance, volumes: Sequence[Instance]) -> Instance:
    """Return the largest image that has this one's corner and shape, which may be the image itself."""
    width, height = image.size_px
    alike = (
        other
        for other in volumes
        if math.dist(other.origin_mm, image.origin_mm) <= _SAME_ORIGIN_MM
        and other.size_px[0] >= 1.4 * width
        and abs(height - other.size_px[1] * width / other.size_px[0]) <= 2 * max(1, height / width)
    )
    return max((image, *alike), key=lambda other: other.size_px[0])


def _downsample(image: Instance, base: Instance) -> tuple[float, float]:
    """Return how many of the base's pixels one of this image's spans, across and down.

    The stated spacings tell it if they fit the sizes, which may be rounded or padded. Else the sizes do.
    """
    if image.spacing and base.spacing:
        ratios = _ratios(image.spacing, base.spacing)
        excess_px = np.subtract(image.size_px, np.divide(base.size_px, ratios))
        if ((excess_px >= -2) & (excess_px <= (image.header.Columns, image.header.Rows))).all():
            return ratios
    factor = round(max(base.size_px) / max(image.size_px))
    if np.abs(np.divide(base.size_px, factor) - image.size_px).max() <= 1:
        return factor, factor
    return base.size_px[0] / image.size_px[0], base.size_px[1] / image.size_px[1]


def _ratios(spacing: Spacing, other: Spacing) -> tuple[float, float]:
    """Return how many times as wide and as high the first pixel is as the other."""
    return spacing.x_um / other.x_um, spacing.y_um / other.y_um


def _with_spacing(image: Instance, spacing: Spacing | None) -> Instance:
    """Return an image whose header states this spacing, or none."""
    header, measures = copy.deepcopy(image.header), Dataset()
    sizes_um = (spacing.y_um, spacing.x_um) if spacing else ()
    measures.PixelSpacing = [DSfloat(um / 1000, auto_format=True) for um in sizes_um]
    if not header.get("SharedFunctionalGroupsSequence"):
        header.SharedFunctionalGroupsSequence = [Dataset()]
    header.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence = [measures]
    return replace(image, header=header)
