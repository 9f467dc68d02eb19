"""Labelled patches, cut once into a shard for each sample, for the networks to draw their crops from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from models.base.arrays import Mask, Rgb
from models.networks.recipe import FEATURE_STRIDE_PX, Recipe
from models.networks.regions import read_region
from models.slide.levels import grading_level
from training.data.annotations.label_maps import LabelMap, label_map
from training.data.labels import CANCER_LABELS, Label
from training.data.patch_boxes import NO_PATCH, PatchBoxes, patch_boxes
from training.data.pattern_shares import Shares, pattern_shares
from training.data.sample import Sample
from training.fit.networks.shards import read_patch, read_summary, write_shard


class ShardSummary(BaseModel):
    """How many patches of each label a sample gave, and what was odd about it."""

    counts: dict[Label, int]
    covers: dict[Label, int]  # how many of them cover the tissue once
    doubt: str | None

    @classmethod
    def of(cls, found: LabelMap, by_label: dict[Label, PatchBoxes]) -> "ShardSummary":
        """Count a sample's patches."""
        return cls(
            counts={label: len(patches.boxes) for label, patches in by_label.items()},
            covers={label: patches.cover for label, patches in by_label.items()},
            doubt=found.doubt or (None if by_label else NO_PATCH),
        )

    @classmethod
    def load(cls, shard: Path) -> "ShardSummary":
        """Read the summary from a shard."""
        return cls.model_validate_json(read_summary(shard))


@dataclass(frozen=True)
class PatchSet:
    """One sample's patches with one label: a bag, in the words of multiple-instance learning."""

    shard: Path
    sample: Sample
    label: Label
    count: int
    cover: range  # the patches that cover its tissue once, side by side
    pattern_shares: Shares

    def read(self, number: int) -> tuple[Rgb, Mask]:
        """Return a patch's pixels, and which of them are tissue of this set's kind."""
        pixels, labels = read_patch(self.shard, self.label, number)
        mask = np.isin(labels, CANCER_LABELS) if self.label in CANCER_LABELS else labels == self.label
        return pixels, mask.repeat(FEATURE_STRIDE_PX, 0).repeat(FEATURE_STRIDE_PX, 1)


def patch_sets(sample: Sample, shard: Path, recipe: Recipe) -> list[PatchSet]:
    """Return a patch set for each label in a sample's shard."""
    summary = ShardSummary.load(shard)
    return [
        PatchSet(
            shard,
            sample,
            label,
            count,
            range(summary.covers[label]),
            pattern_shares(sample, label, recipe.pure_cores_only),
        )
        for label, count in summary.counts.items()
    ]


def cut_patches(sample: Sample, recipe: Recipe, shard: Path) -> None:
    """Find a sample's labelled patches, and write them into a shard with room to turn and move a crop."""
    margin = recipe.window_px // FEATURE_STRIDE_PX // 3  # room to turn and move a crop
    with sample.open() as slide:
        level = grading_level(slide.levels)
        found = label_map(sample, slide, recipe.mask_um_per_px)
        by_label = patch_boxes(found, recipe)
        # Whole mask pixels only, so that a small field's patch has no rim of glass.
        width, height = (int(um / recipe.mask_um_per_px) for um in slide.extent_um)
        boxes = {
            int(label): [box.grown(margin).clipped(width, height) for box in patches.boxes]
            for label, patches in by_label.items()
        }
        summary = ShardSummary.of(found, by_label).model_dump_json()
        write_shard(shard, summary, boxes, found.labels, lambda box: read_region(level, box, found.masks))
