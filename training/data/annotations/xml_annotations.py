"""This module reads the XML of Aperio ImageScope and of ASAP. Points, lines and rulers label nothing."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, parse

import numpy as np

from models.base.arrays import Floats
from models.base.errors import DataError
from training.data.annotations.drawn import Drawn, is_class, label_of

_POLYGON, _RECTANGLE, _ELLIPSE = "0", "1", "2"  # ImageScope's types of region
_ASAP_AREAS = "Polygon", "Rectangle", "Spline"
_UNNAMED = re.compile(r"(layer|annotation( group)?) ?\d*|none", re.IGNORECASE)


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
