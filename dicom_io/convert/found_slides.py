"""Every slide among some files and folders gets a DICOM header here: its own, or one made up for it."""

import logging
import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dicom_io.convert.to_dicom import as_instance
from dicom_io.read.faults import unreadable
from dicom_io.read.inputs import Inputs, gather
from dicom_io.read.instance import Instance
from models.base.errors import GleasonError, NotAssessableError
from models.base.files import DRAFT_PREFIX
from models.base.reasons import ReasonCode

_logger = logging.getLogger(__name__)


@contextmanager
def find_slides(paths: Sequence[Path], out: Path, um_per_px: float | None = None) -> Iterator[Inputs]:
    """Yield the slides among these files and folders, with the files that are damaged or no slides.

    `um_per_px` is for files without a scale. Archives are unpacked under `out`, where workers reach them, and
    are removed when the context ends.
    """
    if um_per_px is not None and not 0 < um_per_px < math.inf:
        raise GleasonError(f"--um-per-px must be a size above zero, unlike {um_per_px}")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=out) as scratch:
        # A cluster's workers may be other users, and read what they can read in `out`.
        Path(scratch).chmod(out.stat().st_mode)
        inputs = gather(paths, out, Path(scratch))
        for path in inputs.scanner_files:
            try:
                instance = _with_header(path, um_per_px)
            except NotAssessableError as error:
                inputs.damaged[path] = error
            except OSError as error:  # the other slides go on, and this one gets the system's own words
                inputs.damaged[path] = unreadable(str(error.strerror))
            else:
                inputs.slides[instance.key] = [instance]
        yield inputs


def _with_header(path: Path, um_per_px: float | None) -> Instance:
    """Return a scanner's file as an instance. `um_per_px` counts only if the file has no scale."""
    try:
        instance = as_instance(path)
    except NotAssessableError as error:
        if error.code != ReasonCode.UNKNOWN_SCALE or not um_per_px:
            raise
        return as_instance(path, um_per_px)
    if um_per_px:
        _logger.warning("A file gives its own pixel size, which counts instead of --um-per-px")
    return instance
