"""Step 5a: each member's patch probabilities, summed up for a core."""

from dataclasses import dataclass, replace

import numpy as np

from models.base.arrays import Floats
from models.networks.patches import Patches
from models.networks.scores import PATTERNS, Scores
from models.slide.cores import CoreLayout

_SLICE_MM = 0.1
_THRESHOLDS = (0.5, 0.9, 0.99, 0.999)

Features = dict[str, Floats]  # by name, one value for each member


@dataclass(frozen=True)
class ScoredCore:
    scores: Scores
    area_mm2: Floats  # of the tissue that each patch stands for
    position_mm: Floats  # of each patch along the midline
    length_mm: float  # 0 for tissue that is no needle core


def split_into_cores(
    patches: Patches, scores: Scores, layout: CoreLayout, um_per_px: float
) -> list[ScoredCore]:
    """One for each section."""
    cores = []
    for number, section in enumerate(layout.sections, 1):
        inside = layout.section_of == number
        pixels = patches.total(inside)
        is_in = pixels > 0
        inner = replace(patches, cells=patches.cells[is_in], judged=inside)
        position_mm = inner.total(layout.position_mm) / pixels[is_in]
        area_mm2 = pixels[is_in] * (um_per_px / 1000) ** 2
        cores.append(ScoredCore(scores[is_in], area_mm2, position_mm, section.length_mm or 0))
    return cores


def core_features(core: ScoredCore) -> Features:
    """A name that starts with `evidence` marks a value that more tissue can only raise."""
    cancer, area = core.scores.cancer, core.area_mm2
    ranked = np.sort(cancer, axis=0)[::-1]
    features = {
        "evidence_maximum": ranked[0],
        **{f"evidence_rank_{n}": ranked[n - 1] if len(ranked) >= n else 0 * ranked[0] for n in (4, 12, 40)},
        **{f"evidence_mm2_above_{threshold}": area @ (cancer > threshold) for threshold in _THRESHOLDS},
        "sum_mm2": area @ cancer,
        "mean": area @ cancer / area.sum(),
        **{f"percentile_{n}": np.percentile(cancer, n, axis=0) for n in (50, 75, 90, 99)},
        **{f"share_above_{threshold}": area @ (cancer > threshold) / area.sum() for threshold in _THRESHOLDS},
        **_extents(core),
    }
    # The power keeps a long stretch of mildly suspicious tissue from outvoting a small cancer.
    weights = area[:, None] * cancer**4 + 1e-12
    for index, pattern in enumerate(PATTERNS):
        probability = core.scores.patterns[..., index]
        features |= {
            f"pattern_{pattern}_share": (weights * probability).sum(axis=0) / weights.sum(axis=0),
            f"pattern_{pattern}_sure_share": (weights * (probability > 0.8)).sum(axis=0)
            / weights.sum(axis=0),
            f"pattern_{pattern}_mm2": (weights * probability).sum(axis=0),
            f"pattern_{pattern}_maximum": (cancer * probability).max(axis=0),
        }
    return features


def pattern_areas_mm2(features: Features) -> Floats:
    return np.array([features[f"pattern_{pattern}_mm2"].mean() for pattern in PATTERNS])


def _extents(core: ScoredCore) -> Features:
    """The share of the midline beside which a good part of the core's width is called cancer."""
    _, slice_of = np.unique(core.position_mm // _SLICE_MM, return_inverse=True)
    slice_area = np.bincount(slice_of, core.area_mm2)[:, None]
    extents = {}
    for threshold in _THRESHOLDS[:2]:
        called = np.zeros((len(slice_area), core.scores.cancer.shape[1]))
        np.add.at(called, slice_of, core.area_mm2[:, None] * (core.scores.cancer > threshold))
        for width_share in (0.2, 0.5):
            extents[f"extent_above_{threshold}_across_{width_share}"] = (
                called > width_share * slice_area
            ).mean(axis=0)
    return extents
