"""Writes a slide's cores and foci as GeoJSON, in the full-resolution pixels that QuPath counts."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dicom_io.read.formats import open_file
from dicom_io.read.instance import Instance
from dicom_io.read.scanner_file import scanned_corner_px
from dicom_io.write.geometry import in_frame_of_reference_mm
from dicom_io.write.kinds import Kind
from dicom_io.write.stored_heat_maps import StoredHeatMap
from models.base.arrays import Floats
from models.grading.core_findings import SectionFindings
from models.grading.findings import Findings, Status
from models.grading.maps import Maps

OUTLINES_FILE = "outlines.geojson"
_CORE, _TUMOUR = {"name": "Core", "color": [0, 140, 120]}, {"name": "Tumor", "color": [200, 0, 0]}
_SUSPICIOUS = {"name": "Suspicious", "color": [224, 138, 0]}
_ToPixels = Callable[[Floats], Floats]


def write_outlines(
    instances: Sequence[Instance], folder: Path, findings: Findings, maps: Maps | None
) -> None:
    """Write the outlines into a slide's folder of results, which must have its heat maps already.

    A slide that was not assessed gets an empty collection.
    """
    features = []
    if maps and findings.status != Status.NOT_ASSESSED:
        first, heat_map = instances[0], folder / Kind.HEAT_MAPS.file_name
        to_pixels = _in_file(first) if first.is_scanner_file else _in_finest_level(instances, heat_map)
        features = list(_features(findings, maps, to_pixels))
    (folder / OUTLINES_FILE).write_text(
        json.dumps({"type": "FeatureCollection", "features": features}), "utf-8"
    )


def _features(findings: Findings, maps: Maps, to_pixels: _ToPixels) -> Iterator[dict[str, Any]]:
    """Yield an annotation for each section of each core, and for each focus."""
    for number, core in enumerate(findings.cores, 1):
        for section in core.sections:
            level = f", level {section.level}" if len(core.sections) > 1 else ""
            name = f"{findings.piece if core.has_length else 'Tissue'} {number}{level}"
            fragments = [to_pixels(np.array(corners)) for corners in section.outline_mm if len(corners) >= 3]
            if fragments:
                yield _feature(f"{name}: {_grade(section)}", _CORE, fragments, _measurements(section))
    for number, outline in enumerate(maps.outlines, 1):
        focus = outline.focus
        measured = {
            "Core": focus.core,
            "Probability of cancer": focus.probability,
            "Area mm^2": focus.area_mm2,
        }
        if len(outline.corners_mm) >= 3:
            kind = _TUMOUR if focus.status == Status.CANCER else _SUSPICIOUS
            yield _feature(f"Focus {number}", kind, [to_pixels(outline.corners_mm)], measured)


def _grade(section: SectionFindings) -> str:
    """Name a section's finding for its annotation."""
    return f"ISUP {section.isup}" if section.isup else section.status


def _measurements(section: SectionFindings) -> dict[str, float]:
    """Return the numbers that QuPath shows for a section."""
    values = {
        "Probability of cancer": section.cancer_probability,
        "ISUP": section.isup,
        "Cancer mm": section.cancer_length_mm if section.is_measured else None,
        "Cancer mm with gaps": section.extent_mm if section.is_measured else None,
        "Tissue mm": section.tissue_length_mm if section.has_length else None,
    }
    return {name: value for name, value in values.items() if value is not None}


def _feature(
    name: str, classification: dict[str, Any], polygons: Sequence[Floats], measurements: dict[str, float]
) -> dict[str, Any]:
    """Make one QuPath annotation of some polygons."""
    closed = [[np.vstack([corners, corners[:1]]).round(1).tolist()] for corners in polygons]
    is_whole = len(closed) == 1
    return {
        "type": "Feature",
        "geometry": {
            "type": "Polygon" if is_whole else "MultiPolygon",
            "coordinates": closed[0] if is_whole else closed,
        },
        "properties": {
            "objectType": "annotation",
            "name": name,
            "classification": classification,
            "measurements": measurements,
        },
    }


def _in_file(instance: Instance) -> _ToPixels:
    """Return the conversion from mm to the pixels of a scanner's file."""
    with open_file(instance.path, instance.um_per_px) as levels:
        spacing = levels[0].spacing
    corner_px = scanned_corner_px(instance.path)
    return lambda points_mm: points_mm * 1000 / (spacing.x_um, spacing.y_um) - corner_px


def _in_finest_level(instances: Sequence[Instance], heat_map: Path) -> _ToPixels:
    """Return the conversion from mm to the pixels of a DICOM series' finest level.

    The heat map says where the assessed picture starts. In a series of regions, each starts elsewhere.
    """
    stored = StoredHeatMap(heat_map) if heat_map.exists() else None
    frame = stored.first.text("FrameOfReferenceUID") if stored else ""
    volumes = [
        (instance, instance.spacing)
        for instance in instances
        if instance.flavour == "VOLUME" and instance.spacing
    ]
    finest, spacing = min(
        volumes,
        key=lambda volume: (
            volume[0].text("FrameOfReferenceUID") != frame,
            round(volume[1].coarser_um, 3),
            -volume[0].size_px[0] * volume[0].size_px[1],
        ),
    )

    def to_pixels(points_mm: Floats) -> Floats:
        if stored and finest.orientation:
            on_slide_mm = in_frame_of_reference_mm(points_mm - stored.first_corner_mm, stored.first)
            from_corner_mm = on_slide_mm[:, :2] - finest.origin_mm
            points_mm = from_corner_mm @ np.reshape(finest.orientation, (2, 3))[:, :2].T
        return points_mm * 1000 / (spacing.x_um, spacing.y_um)

    return to_pixels
