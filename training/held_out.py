"""Window scores of a sample from networks that never saw its patient."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.arrays import Ints
from models.ensembles import Ensembles
from models.recipe import Recipe
from models.scores import Scores
from models.slide import grading_level, read_overview
from models.tissue import segment
from models.windows import Windows, extract_windows
from training.cohort import Sample
from training.labels import Label

_LEAST_PURITY = 0.8


@dataclass(frozen=True)
class HeldOut:
    sample: Sample
    fold: int
    windows: Windows
    scores: Scores
    labels: Ints  # of each window's central cell

    @classmethod
    def load(cls, path: Path, sample: Sample, fold: int) -> "HeldOut":
        with np.load(path) as saved:
            windows = Windows(saved["cells"], saved["judged"], int(saved["cell_side"]))
            return cls(sample, fold, windows, Scores(saved["cancer"], saved["patterns"]), saved["labels"])


def save_held_out(sample: Sample, ensembles: Ensembles, recipe: Recipe, path: Path) -> None:
    """Score a sample as the node would. One without tissue leaves no file."""
    with sample.open() as slide:
        masks = segment(read_overview(slide, recipe.mask_um_per_px), recipe.mask_um_per_px)
        windows, features = extract_windows(grading_level(slide), masks, ensembles.feature_map, recipe)
    if not len(features):
        return
    scores = ensembles.score(features)
    label_map = sample.label_map(masks)
    shares = np.stack([windows.total(label_map == label) for label in Label]) / windows.total(windows.judged)
    np.savez_compressed(
        path,
        cells=windows.cells,
        judged=windows.judged,
        cell_side=windows.cell_side,
        cancer=scores.cancer,
        patterns=scores.patterns,
        labels=np.where(shares.max(axis=0) >= _LEAST_PURITY, shares.argmax(axis=0), Label.UNKNOWN),
    )
