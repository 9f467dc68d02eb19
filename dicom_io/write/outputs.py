"""Builds the DICOM objects of an assessed slide. Another output is a function, and its line in _OUTPUTS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pydicom import Dataset

from dicom_io.read.pyramid import Pyramid
from dicom_io.write.kinds import Kind
from dicom_io.write.pictures.picture import build_picture
from dicom_io.write.provenance import Provenance
from dicom_io.write.regions import build_outlines, build_regions
from dicom_io.write.segmentation import build_segmentations
from dicom_io.write.slide_report import build_report
from models.base.reasons import WarningCode
from models.base.threads import side_by_side
from models.grading.findings import Findings, Status
from models.grading.maps import Maps

_Objects = dict[str, Dataset]  # by their files' names


@dataclass(frozen=True)
class AnalysedSlide:
    """All that the writers need to know of a slide: its findings, its maps and its files."""

    findings: Findings
    maps: Maps
    pyramid: Pyramid
    provenance: Provenance
    predecessors: Callable[[Kind], Sequence[Dataset]]
    wants_picture: bool

    @property
    def is_placed(self) -> bool:
        """Whether its header says where its pixels lie, which heat maps and outlines need."""
        return WarningCode.NO_HEAT_MAPS not in self.findings.warning_codes

    @property
    def has_maps(self) -> bool:
        """Whether it gets heat maps and outlines."""
        return self.is_placed and self.findings.status != Status.NOT_ASSESSED


def build_objects(slide: AnalysedSlide) -> _Objects:
    """Build all of a slide's objects, by their files' names and in the order of delivery."""
    slide = replace(slide, provenance=slide.provenance.of_slide(slide.findings))
    # Pictures are drawn outside Python's lock, while the reports are put together within it.
    built = side_by_side(lambda output: output(slide), _OUTPUTS, 2)
    return {name: dataset for objects in built for name, dataset in objects.items()}


def _heat_maps(slide: AnalysedSlide) -> _Objects:
    """Build the segmentations of cancer and of each pattern."""
    if not slide.has_maps:
        return {}
    return build_segmentations(slide.maps.heat_maps, slide.pyramid.graded, slide.provenance)


def _report(slide: AnalysedSlide) -> _Objects:
    """Build the slide's Structured Report."""
    evidence, predecessors = slide.pyramid.graded.parts, slide.predecessors(Kind.REPORT)
    return {Kind.REPORT.file_name: build_report(slide.findings, slide.provenance, evidence, predecessors)}


def _foci(slide: AnalysedSlide) -> _Objects:
    """Build the foci as a report of regions and as bulk annotations."""
    if not slide.has_maps or not (outlines := slide.maps.outlines):
        return {}
    return {
        Kind.REGIONS.file_name: build_regions(outlines, slide.provenance, slide.predecessors(Kind.REGIONS)),
        Kind.OUTLINES.file_name: build_outlines(outlines, slide.pyramid.graded, slide.provenance),
    }


def _picture(slide: AnalysedSlide) -> _Objects:
    """Build the picture report, if it is wanted or must stand in for heat maps that cannot be placed."""
    if slide.is_placed and not slide.wants_picture:
        return {}
    return {Kind.PICTURE.file_name: build_picture(slide.findings, slide.maps, slide.provenance)}


_OUTPUTS = _heat_maps, _report, _foci, _picture
