"""Annotations that QuPath exports as GeoJSON, in pixels of the slide's full resolution."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from dicom_io.read.formats import OpenedSlide
from models.base.arrays import Floats, Ints
from models.slide.tissue import Segmentation
from training.data.labels import Label, TrainingError

_CLASSES = {
    Label.BENIGN: r"(benign|normal|stroma|negative|immune cells|no[nt]?[- ]?(tumou?r|cancer))",
    Label.CANCER: r"(tumou?r|cancer|(adeno)?carcinoma|malignant|positive)(:.*)?"
    r"|(gleason|pattern|gp?|[ _])*[345]( ?\+ ?[345])?",
    Label.UNKNOWN: r".*\*|ignore|other|necrosis|artefact|artifact|(hg)?pin|asap",
}
_SUBPIXEL_BITS = 4


def read_outlines(path: Path, slide: OpenedSlide, masks: Segmentation) -> Ints:
    """Benign or cancer for each pixel of the segmentation. Where outlines overlap, the smaller one counts."""
    try:
        polygons = list(_polygons(json.loads(path.read_bytes()), path))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise TrainingError(f"{path} is not GeoJSON as QuPath exports it: {error!r}") from error
    scale = np.array([slide.full_resolution.x_um, slide.full_resolution.y_um]) / masks.um_per_px
    labels = np.zeros(masks.tissue.shape, np.uint8)
    for label, rings in sorted(polygons, key=lambda polygon: -cv2.contourArea(polygon[1][0])):
        if (rings[0].min(axis=0) * scale > labels.shape[::-1]).any():
            raise TrainingError(f"{path} has an outline outside the slide; was it drawn on another?")
        corners = [np.rint((ring * scale - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32) for ring in rings]
        cv2.fillPoly(labels, corners, (int(label),), shift=_SUBPIXEL_BITS)
    return labels


def _polygons(content: Any, path: Path) -> Iterator[tuple[Label, list[Floats]]]:
    features = content if isinstance(content, list) else content.get("features", [content])
    for feature in features:
        geometry, properties = feature["geometry"], feature.get("properties") or {}
        is_drawn = properties.get("objectType", properties.get("object_type", "annotation")) == "annotation"
        if is_drawn and geometry["type"] in ("Polygon", "MultiPolygon"):
            label = _label(properties.get("classification") or {}, path)
            coordinates = geometry["coordinates"]
            for rings in [coordinates] if geometry["type"] == "Polygon" else coordinates:
                yield label, [np.array(ring, np.float32)[:, :2].copy() for ring in rings]


def _label(classification: Any, path: Path) -> Label:
    name = classification.get("name") or ": ".join(classification.get("names", ()))
    for label, pattern in _CLASSES.items():
        if re.fullmatch(pattern, name.strip().lower()):
            return label
    what = f"the class {name!r}" if name else "no class"
    raise TrainingError(
        f"{path} has an annotation with {what}; use Tumor, Gleason 3 to 5, Benign, Stroma or Ignore*"
    )
