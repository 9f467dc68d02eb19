"""Reads from the spool what a received slide would be analysed from."""

import hashlib
from dataclasses import dataclass

from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError
from dicom_io.read.pyramid import MissingLevelError, sort_series
from models.base.errors import GleasonError, NotAssessableError
from plugin.store.folder.data_folder import DataFolder
from plugin.store.schema import SlideRow


class ChangedFileError(GleasonError):
    """A file in the spool is no longer the instance that the node stored."""


@dataclass(frozen=True)
class SlideInputs:
    """A slide's instances, with the reason why they cannot be assessed if there is one."""

    instances: list[Instance]
    key: str  # changes when an arrival could change the result
    problem: NotAssessableError | None
    lacks_deleted_files: bool  # a late label, say, has come for a slide whose pixels retention took

    @classmethod
    def of(cls, slide: SlideRow, folder: DataFolder) -> "SlideInputs":
        """Read a slide's headers.

        Raise OSError or ChangedFileError if the machine has lost or spoilt a file.
        """
        try:
            instances = [Instance.read(folder.root / row.path) for row in slide.instances if row.path]
        except (DamagedFileError, NotASlideError) as error:  # the intake has read each of these headers
            raise ChangedFileError from error
        problem, checksums = None, {row.sop_uid: row.checksum for row in slide.instances}
        try:
            series = sort_series(instances)
            levels = (*(pyramid.graded for pyramid in series.pyramids), *series.unpaired)
            deciding = [
                *(checksums[part.sop_uid] for level in levels for part in level.parts),
                *map(str, series.warnings),
            ]
        except NotAssessableError as error:
            problem = error
            deciding = [str(error), *sorted({instance.text("PatientID") for instance in instances})]
        lacks = isinstance(problem, MissingLevelError) and not all(row.path for row in slide.instances)
        return cls(instances, hashlib.sha256("\n".join(deciding).encode()).hexdigest(), problem, lacks)
