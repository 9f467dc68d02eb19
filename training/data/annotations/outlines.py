"""This module reads the outlines that people draw in QuPath, Aperio ImageScope and ASAP as labels.

Points, lines and rulers label nothing. Another program's format is a function, and a branch in
`read_outlines`.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, parse

import cv2
import numpy as np

from dicom_io.read.formats import OpenedSlide
from dicom_io.read.scanner_file import scanned_corner_px
from models.base.arrays import Floats, Ints
from models.base.errors import DataError
from models.slide.tissue import Segmentation
from training.data.labels import Label

_CLASSES = {
    Label.BENIGN: r"benign|normal|healthy|stroma|negative|immune cells|no[nt]?[- _]?(tumou?r|cancer)",
    Label.CANCER: r"(tumou?r|cancer|(adeno)?carcinoma|malignant|positive)(:.*)?"
    r"|(gleason|pattern|gp?|[ _])*[345]( ?\+ ?[345])?",
    Label.UNKNOWN: r".*\*|ignore|other|necrosis|artefact|artifact|(hg)?pin|asap|exclu(de|sion)|core",
}

OUTLINE_SUFFIXES = ".geojson", ".json", ".xml"
_SUBPIXEL_BITS = 4
_POLYGON, _RECTANGLE, _ELLIPSE = "0", "1", "2"  # ImageScope's types of region
_ASAP_AREAS = "Polygon", "Rectangle", "Spline"
_UNNAMED = re.compile(r"(layer|annotation( group)?) ?\d*|none", re.IGNORECASE)


@dataclass(frozen=True)
class Drawn:
    """A polygon that someone drew on a slide, with its label and any holes."""

    label: Label
    corners_px: Floats  # x and y at full resolution
    holes_px: list[Floats] = field(default_factory=list)


def label_of(path: Path, *names: str | None) -> Label:
    """Return the label that the first name which is not blank means, or raise DataError.

    No later name stands in for it, since that may say the opposite.
    """
    name = next((name.strip() for name in names if name and name.strip()), "")
    for label, pattern in _CLASSES.items():
        if re.fullmatch(pattern, name.lower()):
            digits = set(re.findall(r"(?<!\d)[345](?!\d)", name))
            return Label(int(digits.pop())) if label == Label.CANCER and len(digits) == 1 else label
    what = f"the class {name!r}" if name else "no class"
    raise DataError(
        f"{path} has an annotation with {what}; use Tumor, Gleason 3 to 5, Benign, Stroma or Ignore*"
    )


def is_class(name: str | None) -> bool:
    """Tell whether a name is that of a known class, such as Tumor or Gleason 4."""
    return any(re.fullmatch(pattern, (name or "").strip().lower()) for pattern in _CLASSES.values())


def read_outlines(path: Path, slide_file: Path, slide: OpenedSlide, masks: Segmentation) -> Ints:
    """Read a file of outlines as a label for each pixel of the segmentation.

    Where outlines overlap, the smaller one counts.
    """
    is_xml = path.suffix.lower() == ".xml"
    outlines = read_xml(path) if is_xml else read_geojson(path, scanned_corner_px(slide_file))
    scale = np.array([slide.full_resolution.x_um, slide.full_resolution.y_um]) / masks.um_per_px
    labels = np.zeros(masks.tissue.shape, np.uint8)
    for drawn in sorted(outlines, key=lambda drawn: -cv2.contourArea(drawn.corners_px.astype(np.float32))):
        corners = drawn.corners_px * scale
        if not np.isfinite(corners).all() or (corners.min(axis=0) > labels.shape[::-1]).any():
            raise DataError(f"{path} has an outline outside the slide; was it drawn on another?")
        left, top = np.floor(corners.min(axis=0)).astype(int).clip(0)
        right, bottom = np.ceil(corners.max(axis=0)).astype(int).clip(0) + 1
        if not (around := labels[top:bottom, left:right]).size:
            continue
        inside = np.zeros(around.shape, np.uint8)
        _fill(inside, corners - (left, top), 1)
        for hole in drawn.holes_px:
            _fill(inside, hole * scale - (left, top), 0)
        around[inside > 0] = drawn.label
    return labels


def _fill(mask: Ints, corners: Floats, value: int) -> None:
    """Paint a polygon into the mask, keeping the corners' fractions of a pixel."""
    fixed_point = np.rint((corners - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(mask, [fixed_point], (value,), shift=_SUBPIXEL_BITS)


def read_geojson(path: Path, corner_px: tuple[int, int]) -> list[Drawn]:
    """Read the polygons that QuPath exported as GeoJSON. `corner_px` is where QuPath's picture starts."""
    try:
        return list(_polygons(json.loads(path.read_bytes()), path, corner_px))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DataError(f"{path} is not GeoJSON as QuPath exports it: {error!r}") from error


def _polygons(content: Any, path: Path, corner_px: tuple[int, int]) -> Iterator[Drawn]:
    """Yield the polygons of the annotations in parsed GeoJSON, skipping detections, points and lines."""
    features = content if isinstance(content, list) else content.get("features", [content])
    for feature in features:
        geometry, properties = feature["geometry"], feature.get("properties") or {}
        is_drawn = properties.get("objectType", properties.get("object_type", "annotation")) == "annotation"
        if is_drawn and geometry["type"] in ("Polygon", "MultiPolygon"):
            classification = properties.get("classification") or {}
            label = label_of(path, classification.get("name"), ": ".join(classification.get("names", ())))
            coordinates = geometry["coordinates"]
            for rings in [coordinates] if geometry["type"] == "Polygon" else coordinates:
                outer, *holes = (np.array(ring, float)[:, :2] + corner_px for ring in rings)
                yield Drawn(label, outer, holes)


def read_xml(path: Path) -> list[Drawn]:
    """Read the outlines in an XML file of ImageScope or ASAP, or raise DataError."""
    try:
        root = parse(path).getroot()
        if root.tag == "ASAP_Annotations":
            return list(_asap(root, path))
        if root.tag == "Annotations":
            return list(_image_scope(root, path))
        raise ValueError(f"it starts with <{root.tag}>")
    except (ParseError, ValueError, LookupError) as error:
        raise DataError(f"{path} is not XML as ImageScope or ASAP writes it: {error}") from error


def _image_scope(root: Element, path: Path) -> Iterator[Drawn]:
    """Yield the outlines in ImageScope's XML.

    A region's class is its own text if that names one, and else its layer's name or description.
    """
    for layer in root.iterfind("Annotation"):
        areas = [
            (region, corners)
            for region in layer.iterfind("Regions/Region")
            if len(corners := _region_corners(region)) >= 3
        ]
        holes = [corners for region, corners in areas if region.get("NegativeROA") == "1"]
        layer_names = _named([layer.get("Name"), *_attributes(layer)])
        for region, corners in areas:
            if region.get("NegativeROA") != "1":
                texts = _named([region.get("Text"), *_attributes(region)])
                label = label_of(path, *filter(is_class, texts), *layer_names, *texts)
                # What is drawn inside a hole is an island.
                yield Drawn(label, corners, [hole for hole in holes if not _spans(hole, corners)])


def _region_corners(region: Element) -> Floats:
    """Return an ImageScope region as a polygon, which is empty if the region encloses no area."""
    corners, kind = _corners(region.iterfind("Vertices/Vertex")), region.get("Type", _POLYGON)
    if kind not in (_POLYGON, _RECTANGLE, _ELLIPSE) or len(corners) < 2:
        return corners[:0]
    low, high = corners.min(axis=0), corners.max(axis=0)
    if kind == _ELLIPSE:  # by the corners of its box
        angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
        return np.asarray((low + high + (high - low) * np.column_stack([np.cos(angles), np.sin(angles)])) / 2)
    if kind == _RECTANGLE and len(corners) == 2:
        return np.array([low, (high[0], low[1]), high, (low[0], high[1])])
    return corners


def _asap(root: Element, path: Path) -> Iterator[Drawn]:
    """Yield the outlines in ASAP's XML.

    An annotation's class is its group's name, or its own. A spline is taken as its control points.
    """
    for annotation in root.iterfind("Annotations/Annotation"):
        points = annotation.iterfind("Coordinates/Coordinate")
        corners = _corners(sorted(points, key=lambda point: int(point.get("Order", 0))))
        if annotation.get("Type", "Polygon") in _ASAP_AREAS and len(corners) >= 3:
            names = _named([annotation.get("PartOfGroup"), annotation.get("Name")])
            yield Drawn(label_of(path, *names), corners)


def _corners(points: Iterable[Element]) -> Floats:
    """Return the points' x and y. Both programs write the decimal mark of the computer's language."""
    corners = np.array([[float(point.attrib[axis].replace(",", ".")) for axis in "XY"] for point in points])
    return corners.reshape(-1, 2)


def _attributes(element: Element) -> list[str | None]:
    """Return the texts of the attributes that ImageScope keeps for a layer or region."""
    attributes = element.iterfind("Attributes/Attribute")
    return [
        attribute.get("Value") or attribute.get("Name", "").replace("Description", "")
        for attribute in attributes
    ]


def _named(names: Iterable[str | None]) -> list[str]:
    """Return the names that a person gave, without those that the programs give by themselves."""
    return [name for name in names if name and name.strip() and not _UNNAMED.fullmatch(name.strip())]


def _spans(outer: Floats, inner: Floats) -> bool:
    """Tell whether one polygon's bounding box holds that of the other."""
    return bool(
        (outer.min(axis=0) <= inner.min(axis=0)).all() and (outer.max(axis=0) >= inner.max(axis=0)).all()
    )
