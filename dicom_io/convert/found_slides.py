"""Every slide among some files and folders gets a DICOM header here: its own, or one made up for it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from dicom_io.convert.to_dicom import as_instance
from dicom_io.read.faults import unreadable
from dicom_io.read.given_scale import check_given, rescaled
from dicom_io.read.inputs import Inputs, gather
from models.base.errors import NotAssessableError
from models.base.files import DRAFT_PREFIX


@contextmanager
def find_slides(paths: Sequence[Path], out: Path, um_per_px: float | None = None) -> Iterator[Inputs]:
    """Yield the slides among these files and folders, with the files that are damaged or no slides.

    `um_per_px` overrules every slide's scale. Archives are unpacked under `out`, where workers reach them,
    and are removed when the context ends.
    """
    check_given(um_per_px)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=out) as scratch:
        # A cluster's workers may be other users, and read what they can read in `out`.
        Path(scratch).chmod(out.stat().st_mode)
        inputs = gather(paths, out, Path(scratch))
        if um_per_px:
            for key, instances in inputs.slides.items():
                with suppress(NotAssessableError):  # the damaged header is reported when the slide is opened
                    inputs.slides[key] = rescaled(instances, um_per_px)
        for path in inputs.scanner_files:
            try:
                instance = as_instance(path, um_per_px)
            except NotAssessableError as error:
                inputs.damaged[path] = error
            except OSError as error:  # the other slides go on, and this one gets the system's own words
                inputs.damaged[path] = unreadable(str(error.strerror))
            else:
                inputs.slides[instance.key] = [instance]
        yield inputs
