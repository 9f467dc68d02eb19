"""A preview, thumbnail, label or macro picture is recognised here, so that none is graded as the slide."""

import re
from pathlib import Path

from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import COARSEST_GRADED_UM, Spacing

SIDE_PICTURE = re.compile(r"label|macro|overview|thumb|preview", re.IGNORECASE)
# A name that ends in one of those words, perhaps with a number.
_SIDE_PICTURES_NAME = re.compile(
    r"(label|macro|overview|thumb(nail)?|preview)([-_. ]?(image|picture))?[-_. (\d)]*$", re.IGNORECASE
)
# The slide of such a file is never a plain picture.
_SCANNERS_SUFFIX = re.compile(
    r"\.(svs|svslide|ndpi|vm[su]|mrxs|scn|bif|czi|i2?syntax|ets|kfb|sdpc|mdsx?|tmap)$", re.IGNORECASE
)
_VSI_START = b"\x18\0IS"  # of Olympus's own header, which follows that of the TIFF


def only_a_preview() -> NotAssessableError:
    """Return the error for a file that shows the slide only from afar."""
    return NotAssessableError(
        ReasonCode.LABEL_ONLY, "it is a preview, thumbnail, label or macro picture, and no scan of the tissue"
    )


def is_vsi(path: Path, name: str) -> bool:
    """Tell whether a file is an Olympus VSI, by the name that it had or by its start."""
    with path.open("rb") as file:
        return name.lower().endswith(".vsi") or file.read(12).startswith(_VSI_START, 8)


def vsi_companions(path: Path) -> list[Path]:
    """Return the folder in which an Olympus VSI keeps the scan itself."""
    return [path.with_name(f"_{path.stem}_")]


def unread_vsi() -> NotAssessableError:
    """Return the error for an Olympus VSI, which says what to do instead."""
    return NotAssessableError(
        ReasonCode.UNSUPPORTED,
        "an Olympus VSI holds only a preview, and its ETS files are not read; export it as OME-TIFF or DICOM",
    )


def is_named_as_preview(name: str) -> bool:
    """Tell whether a file's name, without its suffixes, ends as that of a preview or the like does."""
    return bool(_SIDE_PICTURES_NAME.search(Path(name).stem.removesuffix(".ome")))


def is_named_as_scanners_file(name: str) -> bool:
    """Tell whether a file's suffix is that of a scanner's own format."""
    return bool(_SCANNERS_SUFFIX.search(name))


def is_fine(spacing: Spacing | None) -> bool:
    """Tell whether a spacing is known, and fine enough to be graded."""
    return spacing is not None and spacing.coarser_um <= COARSEST_GRADED_UM


def refuse_preview(stated: Spacing | None, um_per_px: float | None) -> None:
    """Raise for a picture that is called a preview, unless its own scale shows it to be a scan.

    With a scale too coarse to be graded it may pass, since `inspect` finds the cores in such pictures.
    """
    um_per_px = um_per_px or (stated.coarser_um if stated else 0)
    if not is_fine(stated) and um_per_px <= COARSEST_GRADED_UM:
        raise only_a_preview()
