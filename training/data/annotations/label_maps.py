"""Step 2 of training decides which of a sample's tissue carries which label."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from dicom_io.read.formats import OpenedSlide
from models.base.arrays import Ints, Mask, Rgb
from models.networks.scores import PATTERNS
from models.slide.cores import find_cores
from models.slide.reading import read_overview
from models.slide.tissue import Segmentation, segment
from training.data.annotations.mask_files import read_mask
from training.data.annotations.outlines import OUTLINE_SUFFIXES, read_outlines
from training.data.labels import CANCER_LABELS, Label
from training.data.pattern_shares import pattern_shares
from training.data.sample import PEN, Sample

_SLICE_MM = 0.1
_FARTHEST_MM = 2.0  # from the midline; ink beyond is writing
_WIDEST_SKIP_SLICES = 8


@dataclass(frozen=True)
class LabelMap:
    """A sample's overview and segmentation, with a label for each pixel."""

    overview: Rgb
    masks: Segmentation
    labels: Ints  # for each pixel of the segmentation
    doubt: str | None = None
    is_located: bool = False  # else all tissue has the sample's label


def label_map(sample: Sample, slide: OpenedSlide, um_per_px: float) -> LabelMap:
    """Segment a sample's slide, and label its tissue from its annotation and its grade.

    The annotation says where the cancer is. The grade overrules a pattern that the annotation names, and the
    whole annotation if they disagree on whether there is cancer.
    A slide with several scans gets no labels unless it is benign.
    """
    overview = read_overview(slide.levels, um_per_px)
    masks = segment(overview, um_per_px)
    everywhere = np.where(masks.tissue, sample.label, Label.UNKNOWN).astype(np.uint8)
    if slide.earlier_scans and sample.label != Label.BENIGN:
        doubt = "it has several scans, and nothing says which shows the cancer; its patches are left out"
        return LabelMap(overview, masks, np.zeros_like(everywhere), doubt)
    if not masks.tissue.any():
        return LabelMap(overview, masks, everywhere, "no tissue was found, so it is left out")
    if sample.annotation is None or (sample.annotation == PEN and sample.label == Label.BENIGN):
        return LabelMap(overview, masks, everywhere)
    if sample.annotation == PEN:
        marked = np.where(beside_pen(masks), Label.CANCER, Label.UNKNOWN)
    elif sample.annotation.suffix.lower() in OUTLINE_SUFFIXES:
        marked = read_outlines(sample.annotation, sample.files[0], slide, masks)
    else:
        marked = read_mask(sample.annotation, slide, masks, sample.is_core and sample.source == "radboud")
    marked = marked * masks.tissue
    has_cancer = np.isin(marked, CANCER_LABELS).any()
    if sample.grade and has_cancer != bool(sample.grade.isup):
        what = "the pen" if sample.annotation == PEN else sample.annotation.name
        found = "cancer" if has_cancer else "no cancer"
        doubt = f"it is {sample.grade}, but {what} marks {found}; the grade alone is used"
        return LabelMap(overview, masks, everywhere, doubt)
    if sample.label == Label.BENIGN:
        return LabelMap(overview, masks, everywhere)
    overruled = np.isin(marked, [label for label in CANCER_LABELS if label not in _mixed_patterns(sample)])
    labels = np.where(overruled, sample.label, marked).astype(np.uint8)
    return LabelMap(overview, masks, labels, None if labels.any() else "its mask labels no tissue", True)


def _mixed_patterns(sample: Sample) -> list[int]:
    """Return the patterns that a sample's cancer may hold, or none if it is of one pattern."""
    if sample.label != Label.CANCER:
        return []
    shares = pattern_shares(sample, Label.CANCER)
    return [pattern for pattern, share in zip(PATTERNS, shares, strict=True) if share or not sample.grade]


def beside_pen(masks: Segmentation) -> Mask:
    """Mark the stretches of each core that have a pen line beside them.

    A stroke between two cores belongs to the one that most of it is nearer to.
    """
    layout = find_cores(masks.tissue, masks.um_per_px)
    pixels = np.argwhere(masks.tissue)
    places = np.column_stack([layout.core_of[masks.tissue], layout.position_mm[masks.tissue] // _SLICE_MM])
    slices, slice_of = np.unique(places, axis=0, return_inverse=True)
    centres = (
        np.column_stack([np.bincount(slice_of, axis) for axis in pixels.T]) / np.bincount(slice_of)[:, None]
    )
    midlines = KDTree(centres)

    marked = np.zeros(len(slices), bool)
    strokes, _ = ndimage.label(masks.pen, np.ones((3, 3)))
    for stroke in ndimage.value_indices(strokes, ignore_value=0).values():
        distances, nearest = midlines.query(np.column_stack(stroke))
        if len(nearest := nearest[distances * masks.um_per_px / 1000 <= _FARTHEST_MM]):
            cores = slices[nearest, 0].astype(int)
            touched = np.unique(nearest[cores == np.bincount(cores).argmax()])
            # On the inside of a bend, the nearest slice leaps ahead.
            for start, step in zip(touched, np.diff(touched, append=touched[-1] + 1), strict=True):
                marked[start : start + (step if step <= _WIDEST_SKIP_SLICES else 1)] = True
    beside = np.zeros_like(masks.tissue)
    beside[masks.tissue] = marked[slice_of]
    return beside
