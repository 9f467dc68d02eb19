"""Scores a sample's patches with networks that never saw its patient, and keeps the scores on disk."""

from dataclasses import astuple, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from models.base.arrays import Ints, Mask, Rgb
from models.bundle import REFERENCE_FILE, STARTER_BUNDLE
from models.networks.ensembles import Ensembles
from models.networks.patches import Patches
from models.networks.recipe import Recipe
from models.networks.runtime import Precision, choose_runtime
from models.networks.scores import Scores
from models.quality.evidence import PatchSample
from models.quality.organ import OrganTest
from models.quality.out_of_distribution import OrganScores, Reference
from models.slide.levels import COARSEST_GRADED_UM, grading_level
from training.data.annotations.label_maps import label_map
from training.data.labels import Label
from training.data.sample import Sample
from training.fit.alterations import MOVING, Alterations, altered

_LEAST_PURITY = 0.8


@dataclass(frozen=True)
class HeldOut:
    """A sample with the scores and the labels of its patches."""

    sample: Sample
    fold: int
    patches: Patches
    scores: Scores
    labels: Ints  # of each patch's central cell
    is_located: bool  # by an annotation
    distance: float  # from the other folds' tissue; NaN for an altered sample
    overview: Rgb  # it shows which sections are of one core
    organ_scores: OrganScores | None = None  # of the sampled patches

    @classmethod
    def load(cls, path: Path, sample: Sample, fold: int) -> "HeldOut | None":
        """Read a sample's checkpoint, or return None if it has no tissue."""
        if not path.stat().st_size:
            return None
        with np.load(path) as saved:
            patches = Patches(saved["cells"], saved["judged"], int(saved["cell_side"]))
            scores = Scores(saved["cancer"], saved["patterns"])
            return cls(
                sample,
                fold,
                patches,
                scores,
                saved["labels"],
                bool(saved["is_located"]),
                float(saved["distance"]),
                saved["overview"],
                OrganScores(*saved["organ_scores"]) if "organ_scores" in saved else None,
            )

    def clear_of_cancer(self, recipe: Recipe) -> Mask:
        """Mark the benign patches that reach no cancer."""
        benign: Mask = self.labels == Label.BENIGN
        if benign.all() or not benign.any() or self.sample.label == Label.BENIGN:
            return benign
        distances, _ = KDTree(self.patches.cells[~benign]).query(self.patches.cells, p=np.inf)
        return np.asarray(distances > recipe.window_px / recipe.stride_px / 2)


def save_held_out(
    sample: Sample,
    alterations: Alterations,
    ensembles: Ensembles,
    reference: Reference,
    recipe: Recipe,
    path: Path,
) -> None:
    """Score a sample as the node would, and write the checkpoint. One without tissue leaves an empty file.

    Of several scans, the most suspicious stands for the slide, as its grade is that of its worst tissue.
    """
    if any(name in MOVING for name, _ in alterations):
        sample = replace(sample, annotation=None)
    scans = []
    with sample.open() as opened:
        for levels in (opened.levels, *opened.earlier_scans):
            slide = replace(opened, levels=levels)
            for name, way in alterations:
                slide = replace(slide, levels=altered(slide.levels, name, way))
            if alterations and min(level.spacing.coarser_um for level in slide.levels) > COARSEST_GRADED_UM:
                continue
            level, found = grading_level(slide.levels), label_map(sample, slide, recipe.mask_um_per_px)
            patches, scores = ensembles.score(level, found.masks, lambda done: None)
            if len(patches.cells):
                scans.append((level, found, patches, scores))
        if not scans:
            return path.touch()
        level, found, patches, scores = max(scans, key=lambda scan: _suspicion(scan[-1]))
        familiarity: dict[str, Any] = {"distance": np.nan}
        if not alterations:
            sampled = PatchSample.read(level, found.masks, patches, recipe)
            familiarity = _familiarity(sampled, scores, ensembles, reference, recipe)
    shares = np.stack([patches.total(found.labels == label) for label in Label]) / patches.total(
        patches.judged
    )
    return np.savez_compressed(
        path,
        cells=patches.cells,
        judged=patches.judged,
        cell_side=patches.cell_side,
        cancer=scores.cancer,
        patterns=scores.patterns,
        labels=np.where(shares.max(axis=0) >= _LEAST_PURITY, shares.argmax(axis=0), Label.UNKNOWN),
        is_located=found.is_located,
        overview=found.overview * patches.judged[..., None],
        allow_pickle=False,
        **familiarity,
    )


def _familiarity(
    sampled: PatchSample, scores: Scores, ensembles: Ensembles, reference: Reference, recipe: Recipe
) -> dict[str, Any]:
    """Return some patches' distance from the reference, and their organ scores if there is a test."""
    embeddings, classifier = sampled.embedded(ensembles, scores), reference.organ_classifier
    found: dict[str, Any] = {"distance": reference.distance(embeddings)}
    if test := OrganTest(classifier, ensembles.embedder) if classifier else _starters_test():
        found["organ_scores"] = astuple(test(sampled, recipe, embeddings))
    return found


def _suspicion(scores: Scores) -> tuple[int, float]:
    """Rank a scan by how many of its patches look like cancer, and then by its most suspicious one."""
    cancer = scores.cancer.mean(axis=1)
    return int((cancer > 0.5).sum()), float(cancer.max())


@cache
def _starters_test() -> OrganTest | None:
    """Load the starter's organ test, for a model that was shown too few organs to have its own."""
    return OrganTest.borrowed(STARTER_BUNDLE / REFERENCE_FILE, choose_runtime(Precision.FLOAT32))
