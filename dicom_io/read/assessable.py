"""A slide is opened for assessment here, by the node, `analyze`, `evaluate` and training alike."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from dicom_io.read.formats import open_scans
from dicom_io.read.instance import Instance
from dicom_io.read.pyramid import choose_pyramid
from dicom_io.read.scans import OpenedSeries
from dicom_io.read.specimen import origin_of
from models.case.identity.labelling import Labelling


def open_assessable(
    instances: Sequence[Instance], labelling: Labelling
) -> AbstractContextManager[OpenedSeries]:
    """Open all scans of a slide. Raises NotAssessableError if its header or barcode rules it out."""
    source = choose_pyramid(instances).graded.first
    origin_of(source.header, labelling).require_assessable(source.text("AccessionNumber"))
    return open_scans(instances)
