"""The ensembles of the `paper` recipe: an Inception V3 for each member.

Regions are read once, in lots, and one member after another runs over a lot. A member's last layer is
linear, so a window's logits are the mean of a map of logits, and windows share what they overlap in.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from scipy.special import softmax

from models.arrays import Floats, Rgb
from models.familiarity import Describer
from models.recipe import ENSEMBLE_CLASSES, Recipe
from models.regions import Region, RegionSize, plan_regions, side_by_side
from models.runtime import Network, Runtime
from models.scores import Scores
from models.slide import Box, Level
from models.tissue import Segmentation
from models.windows import Progress, Windows, cell_sums, read_windows, shows_tissue

DEEP_LAYER = "mixed10"
_LOT_PX = 120_000_000
_FEATURE_STRIDE_PX, _LEAST_INPUT_PX = 32, 75  # Inception V3's


@dataclass
class SeparateNetworks:
    folder: Path
    recipe: Recipe
    runtime: Runtime
    region: RegionSize = field(default_factory=RegionSize)
    _networks: dict[tuple[str, int], Network] = field(default_factory=dict)

    def score(self, level: Level, masks: Segmentation, progress: Progress) -> tuple[Windows, Scores]:
        return self.region.fitted(partial(self._score, level, masks, progress))

    @cached_property
    def describer(self) -> Describer:
        """The first member that looks for cancer stands for all."""
        first = self.folder / self.recipe.member_files("detection")[0]
        return Describer.load(first, self.recipe, self.runtime, DEEP_LAYER)

    def _score(
        self, level: Level, masks: Segmentation, progress: Progress, region_px: int
    ) -> tuple[Windows, Scores]:
        recipe, threads = self.recipe, self.runtime.threads
        every, side = Windows.on_all(masks.tissue, recipe), region_px // recipe.stride_px
        has_tissue = cell_sums(masks.tissue, recipe.cell_side) > 0
        index = np.cumsum(has_tissue).reshape(has_tissue.shape) - 1
        seen = np.zeros(len(every.cells), bool)
        logits = {
            name: np.zeros((len(seen), recipe.members, classes), np.float32)
            for name, classes in ENSEMBLE_CLASSES.items()
        }

        def read(region: Region) -> tuple[Region, Rgb]:
            pixels = read_windows(level, region.box, masks, recipe)
            for row, column in np.argwhere(region.own):
                cell = np.array([region.box.top + row, region.box.left + column])
                window = Box(
                    column * recipe.stride_px, row * recipe.stride_px, recipe.window_px, recipe.window_px
                )
                seen[index[tuple(cell)]] = shows_tissue(pixels[window.slices], cell, masks, recipe)
            return region, pixels

        done, margin = 0.0, (recipe.window_px / recipe.stride_px - 1) / 2
        for lot in _lots(side_by_side(read, plan_regions(has_tissue, side, margin), threads)):
            rows = np.concatenate([index[region.box.slices][region.own] for region, _ in lot])
            for ensemble, said in logits.items():
                for member, network in enumerate(self._members(ensemble, side)):
                    said[rows, member] = np.vstack(
                        list(side_by_side(partial(self._logits, network), lot, threads))
                    )
                    progress(done := done + len(rows) / len(seen) / recipe.members / len(logits))
        detection, patterns = (softmax(said, axis=-1)[seen] for said in logits.values())
        return every.only(seen), Scores(detection[..., 1], patterns)

    def _logits(self, network: Network, read: tuple[Region, Rgb]) -> Floats:
        region, pixels = read
        (logit_map,) = network(pixels[None])[0]
        down, across = (self._pooling(*pair) for pair in zip(region.own.shape, pixels.shape, strict=False))
        pooled = np.einsum("ry,yxk,cx->rck", down, logit_map[: down.shape[1], : across.shape[1]], across)
        return np.asarray(pooled[region.own])

    def _pooling(self, windows: int, size_px: int) -> Floats:
        """Each window's weights along one axis of the map. A stride may end within a feature."""
        starts = np.arange(windows)[:, None] * self.recipe.stride_px / _FEATURE_STRIDE_PX
        places = np.arange(_features(size_px))
        weights = np.minimum(places + 1, starts + _features(self.recipe.window_px)) - np.maximum(
            places, starts
        )
        weights = np.maximum(weights, 0)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _members(self, ensemble: str, side: int) -> Iterator[Network]:
        side_px, key = self.recipe.window_px + (side - 1) * self.recipe.stride_px, (ensemble, side)
        for name in self.recipe.member_files(ensemble):
            path, last = self.folder / name, self._networks.pop(key, None)
            self._networks[key] = (
                last.with_weights(path) if last else self.runtime.load(path, (1, side_px, side_px, 3))
            )
            del last
            yield self._networks[key]


def _features(size_px: int) -> int:
    return (size_px - _LEAST_INPUT_PX) // _FEATURE_STRIDE_PX + 1


def _lots(regions: Iterator[tuple[Region, Rgb]]) -> Iterator[list[tuple[Region, Rgb]]]:
    lot: list[tuple[Region, Rgb]] = []
    for one in regions:
        lot.append(one)
        if sum(pixels.size // 3 for _, pixels in lot) >= _LOT_PX:
            yield lot
            lot.clear()
    if lot:
        yield lot
