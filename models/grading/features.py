"""Step 5a of the method sums up each member's patch probabilities for a core."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from models.base.arrays import Floats
from models.networks.patches import Patches
from models.networks.scores import PATTERNS, Scores
from models.slide.cores import CoreLayout

_SLICE_MM = 0.1
_THRESHOLDS = (0.5, 0.9, 0.99, 0.999)
_PERCENTILES = (50, 75, 90, 99)
_SIZEABLE_MM2, _STRETCH_MM = 0.15, 2
CONFIDENT = 0.7  # a probability of cancer on the heat map

Features = dict[str, Floats]  # by name, one value for each member


@dataclass(frozen=True)
class ScoredCore:
    """The patches of one section of a core, with their scores and their places along it."""

    scores: Scores
    area_mm2: Floats  # of the tissue that each patch stands for
    position_mm: Floats  # of each patch along the midline
    length_mm: float  # 0 for tissue that is no needle core


def split_into_cores(
    patches: Patches, scores: Scores, layout: CoreLayout, um_per_px: float
) -> Iterator[ScoredCore]:
    """Yield the scored patches of each section. They come one by one, since each copies its scores."""
    boxes, side = ndimage.find_objects(layout.section_of), patches.cell_side
    for number, (section, (rows, columns)) in enumerate(zip(layout.sections, boxes, strict=True), 1):
        first, last = np.array([(rows.start, columns.start), (rows.stop, columns.stop)]) // side
        near = np.flatnonzero(((patches.cells >= first) & (patches.cells <= last)).all(axis=1))
        box = np.s_[first[0] * side : rows.stop, first[1] * side : columns.stop]
        inside = (layout.section_of[box] == number) & patches.judged[box]
        within = Patches(patches.cells[near] - first, inside, side)
        pixels, position_mm = within.total(inside), within.total(layout.position_mm[box])
        own, position_mm, pixels = near[pixels > 0], position_mm[pixels > 0], pixels[pixels > 0]
        area_mm2 = pixels * (um_per_px / 1000) ** 2
        yield ScoredCore(scores[own], area_mm2, position_mm / pixels, section.length_mm or 0)


def core_features(core: ScoredCore) -> Features:
    """Compute what the trees get to see of a core, for each member.

    A name that starts with `evidence` marks a value that more tissue can only raise.
    """
    cancer, area = core.scores.cancer, core.area_mm2
    by_member = np.sort(np.ascontiguousarray(cancer.T))
    ranked = by_member.T[::-1]
    above_mm2 = {threshold: area @ (cancer > threshold) for threshold in _THRESHOLDS}
    features = {
        "evidence_maximum": ranked[0],
        **{f"evidence_rank_{n}": ranked[n - 1] if len(ranked) >= n else 0 * ranked[0] for n in (4, 12, 40)},
        **{f"evidence_mm2_above_{threshold}": mm2 for threshold, mm2 in above_mm2.items()},
        "sum_mm2": area @ cancer,
        "mean": area @ cancer / area.sum(),
        **{f"percentile_{n}": np.percentile(by_member, n, axis=1) for n in _PERCENTILES},
        **{f"share_above_{threshold}": mm2 / area.sum() for threshold, mm2 in above_mm2.items()},
        **_extents(core),
    }
    # The power keeps a long stretch of mildly suspicious tissue from outvoting a small cancer.
    weights = area[:, None] * cancer**4 + 1e-12
    total = weights.sum(axis=0)
    for index, pattern in enumerate(PATTERNS):
        probability = np.ascontiguousarray(core.scores.patterns[..., index])
        pattern_mm2 = (weights * probability).sum(axis=0)
        features |= {
            f"pattern_{pattern}_share": pattern_mm2 / total,
            f"pattern_{pattern}_sure_share": (weights * (probability > 0.8)).sum(axis=0) / total,
            f"pattern_{pattern}_mm2": pattern_mm2,
            f"pattern_{pattern}_maximum": (cancer * probability).max(axis=0),
        }
    return features


def pattern_areas_mm2(core: ScoredCore) -> Floats:
    """Return the area of each pattern in a core's cancer.

    A patch counts wholly for its likeliest pattern. Adding up probabilities would give every core a few per
    cent of each.
    """
    weights = core.area_mm2 * core.scores.cancer.mean(axis=1) ** 4 + 1e-12
    likeliest = core.scores.patterns.mean(axis=1).argmax(axis=1)
    return np.asarray(weights @ np.eye(len(PATTERNS))[likeliest])


def has_confident_area(core: ScoredCore) -> bool:
    """Tell whether the heat map is confident of cancer in 0.15 mm² within 2 mm, or leans to it overall.

    The stretch keeps scattered specks from adding up along a long core. The mean is for a small fragment,
    which has little cancer even if it is all cancer.
    """
    heat = core.scores.cancer.mean(axis=1)
    slices_mm2 = np.bincount((core.position_mm // _SLICE_MM).astype(int), core.area_mm2 * (heat > CONFIDENT))
    stretches_mm2 = np.convolve(slices_mm2, np.ones(round(_STRETCH_MM / _SLICE_MM)))
    return bool(stretches_mm2.max() >= _SIZEABLE_MM2 or np.average(heat, weights=core.area_mm2) > 0.5)


def _extents(core: ScoredCore) -> Features:
    """Return the share of the midline beside which a good part of the core's width is called cancer."""
    _, slice_of = np.unique(core.position_mm // _SLICE_MM, return_inverse=True)
    slice_area = np.bincount(slice_of, core.area_mm2)[:, None]
    areas = sparse.csr_array((core.area_mm2, (slice_of, np.arange(len(slice_of)))))
    # A core's tip may reach into a slice by a sliver, which must not count as the slice's whole length.
    lengths, ends = np.ones(len(slice_area)), [0, -1]
    lengths[ends] = np.minimum(2 * slice_area[ends, 0] / np.median(slice_area), 1)
    extents = {}
    for threshold in _THRESHOLDS[:2]:
        called = areas @ (core.scores.cancer > threshold)
        for width_share in (0.2, 0.5):
            is_cancer = called > width_share * slice_area
            extents[f"extent_above_{threshold}_across_{width_share}"] = lengths @ is_cancer / lengths.sum()
    return extents
