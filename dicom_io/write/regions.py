"""Writes the foci's outlines as bulk annotations and as a report of regions, in the order of their ranks."""

from collections.abc import Sequence

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.uid import generate_uid

from dicom_io.read.level_files import LevelFiles
from dicom_io.write import codes
from dicom_io.write.geometry import geometry_of, in_frame_of_reference_mm
from dicom_io.write.provenance import Provenance, bare_reference
from dicom_io.write.sr_parts import DIAGNOSES, document, group_basics, measurements, specimen_subject
from models.grading.maps import Outline

_REGIONS_SERIES, _OUTLINES_SERIES = (9005, "foci"), (9006, "outlines")
_MOST_REGIONS = 50  # a report of hundreds makes viewers crawl; the annotations hold them all


def build_regions(
    outlines: Sequence[Outline], provenance: Provenance, predecessors: Sequence[Dataset]
) -> Dataset:
    """Build a Structured Report with one outlined region for each of the top foci."""
    source, groups = provenance.source, []
    for number, outline in enumerate(outlines[:_MOST_REGIONS], 1):
        closed = in_frame_of_reference_mm(np.vstack([outline.corners_mm, outline.corners_mm[:1]]), source)
        groups.append(
            hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations(
                **group_basics(f"Focus {number}", outline.focus.status, provenance),
                referenced_region=hd.sr.ImageRegion3D("POLYGON", closed, source.header.FrameOfReferenceUID),
                # No area: Slim hides a region that has one.
                measurements=measurements(
                    (codes.PROBABILITY_OF_CANCER, round(100 * outline.focus.probability, 1), codes.PERCENT)
                ),
            )
        )
    subject, evidence = specimen_subject(source), [bare_reference(source)]
    return document(
        hd.sr.Comprehensive3DSR,
        groups,
        subject,
        evidence,
        provenance,
        _series(_REGIONS_SERIES, outlines),
        predecessors,
    )


def build_outlines(outlines: Sequence[Outline], level: LevelFiles, provenance: Provenance) -> Dataset:
    """Build the foci as bulk annotations, with one group for each status.

    They are in the graded level's pixels, or in mm on the slide where they span several regions.
    """
    statuses = list(dict.fromkeys(outline.focus.status for outline in outlines))
    groups = [
        _annotations(number, [one for one in outlines if one.focus.status == status], level, provenance)
        for number, status in enumerate(statuses, 1)
    ]
    annotations = hd.ann.MicroscopyBulkSimpleAnnotations(
        source_images=[geometry_of(level.first, level.spacing)],
        annotation_coordinate_type="3D" if level.is_mosaic else "2D",
        annotation_groups=groups,
        content_label=statuses[0].name,
        content_description="Outlines of foci. Unverified, research use only.",
        **provenance.new_series(*_series(_OUTLINES_SERIES, outlines)),
    )
    provenance.add_identity(annotations)
    provenance.add_specimen(annotations)
    return annotations


def _annotations(
    number: int, outlines: Sequence[Outline], level: LevelFiles, provenance: Provenance
) -> hd.ann.AnnotationGroup:
    """Make one group of polygons from foci that have the same status."""
    status, px_per_mm = outlines[0].focus.status, 1000 / np.array([level.spacing.x_um, level.spacing.y_um])
    polygons = [np.minimum(outline.corners_mm * px_per_mm, level.first.size_px) for outline in outlines]
    if level.is_mosaic:
        polygons = [in_frame_of_reference_mm(polygon / px_per_mm, level.first) for polygon in polygons]
    probabilities = np.array([100 * outline.focus.probability for outline in outlines])
    return hd.ann.AnnotationGroup(
        number=number,
        uid=generate_uid(prefix=None),
        label=status.capitalize(),
        annotated_property_category=codes.ABNORMAL_STRUCTURE,
        annotated_property_type=DIAGNOSES[status],
        graphic_type=hd.ann.GraphicTypeValues.POLYGON,
        graphic_data=[polygon.astype(np.float32) for polygon in polygons],
        algorithm_type=hd.ann.AnnotationGroupGenerationTypeValues.AUTOMATIC,
        algorithm_identification=provenance.algorithm_identification(),
        measurements=[hd.ann.Measurements(codes.PROBABILITY_OF_CANCER, probabilities, codes.PERCENT)],
        anatomic_regions=[codes.PROSTATE],
    )


def _series(series: tuple[int, str], outlines: Sequence[Outline]) -> tuple[int, str]:
    """Name a series after its worst focus, as in "Cancer foci" or "Suspicious foci"."""
    return series[0], f"{outlines[0].focus.status.capitalize()} {series[1]}"
