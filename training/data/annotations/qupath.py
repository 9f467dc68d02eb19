"""Annotations that QuPath exports as GeoJSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from models.base.errors import DataError
from training.data.annotations.drawn import Drawn, label_of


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
