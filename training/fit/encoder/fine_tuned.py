"""The encoder of the `fast` recipe: a convolutional backbone that is first fine-tuned on the patches."""

from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from models.base.arrays import Floats, Rgb
from models.bundle import REFERENCE_FILE, Bundle
from models.networks.embeddings import FINE_LAYER, Embedder
from models.networks.interface import LAST_LAYER
from models.networks.keras_runtime import gpu_name, load_model
from models.networks.patches import Progress
from models.networks.recipe import FEATURE_STRIDE_PX, HEAD_FILES, Recipe
from models.networks.runtime import choose_runtime
from models.quality.out_of_distribution import Reference
from training.data.labels import CANCER_LABELS, Label
from training.data.pattern_shares import pattern_shares
from training.data.sample import Sample
from training.fit.encoder.base import ROWS, Arrays, Encoder
from training.fit.networks.augment import random_crop
from training.fit.networks.backbones import context_px, preset_backbone
from training.fit.networks.optimisation import (
    cancer_given_label,
    dropout,
    optimiser,
    partial_label_loss,
    quick_arithmetic,
)
from training.fit.networks.patches import PatchSet
from training.fit.networks.sampler import Sampler, fed
from training.fit.run import Run, Split
from training.fit.trainer import Disk, save_network

_CONTEXT_PX = 32  # around a patch whose features the heads learn from
_ORGAN_WEIGHT = 1.2
_CROPS_AT_ONCE = 4  # on a processor, so that they stay in its cache
_HEADS_BYTES = 2e6
_REHEARSED_BAG = 48


class FineTunedBackbone(Encoder):
    """A keras-hub preset. For a Keras network from elsewhere, override `accepts` and `backbone`."""

    is_fine_tuned = True

    def accepts(self, recipe: Recipe) -> bool:
        """Take any recipe with a shared backbone."""
        return recipe.encoder_name == "shared_backbone"

    def backbone(self, recipe: Recipe) -> keras.Model:
        """Return the network with its first weights.

        It takes RGB values from 0 to 255, has an early layer named `FINE_LAYER`, and has a stride of 16 px.
        """
        return preset_backbone(recipe.first_weights)

    def prepare(self, recipe: Recipe) -> Recipe:
        """Give the backbone as much context as it can see, up to the recipe's.

        It is fine-tuned on small crops, so it learns little from what lies further than half a crop away.
        """
        seen_px = context_px(self.backbone(recipe))
        return recipe.model_copy(update={"context_px": min(seen_px, recipe.context_px)})

    def disk(self, run: Run, patches: float) -> Disk:
        """Count a backbone, its heads and its features for each split."""
        recipe, splits = run.recipe, run.recipe.folds + 1
        backbone = load_model(run.old.folder / recipe.network_files[0]) if run.old else self.backbone(recipe)
        bundle_bytes = 2 * (4 * backbone.count_params() + _HEADS_BYTES)  # in Keras and as graphs
        features_bytes = 4 * backbone.output.shape[-1] * (patches + recipe.head_windows)
        return Disk(splits * (bundle_bytes + features_bytes), bundle_bytes + 5e6)

    def save_encoder(self, split: Split, path: Path, rng: np.random.Generator, progress: Progress) -> None:
        """Fine-tune the backbone on a split's patches, and write it."""
        keras.utils.set_random_seed(int(rng.integers(2**31)))
        backbone = self.backbone(split.recipe)
        fine_tune(backbone, Sampler(split.sets), split.recipe, rng, progress)
        save_network(backbone, path)

    def encode(
        self, split: Split, chances: Floats, rng: np.random.Generator, progress: Progress
    ) -> Iterator[tuple[PatchSet, Arrays]]:
        """Encode random crops: enough to cover a set's tissue, and more of one that is often drawn."""
        recipe, path = split.recipe, split.folder / split.recipe.network_files[0]
        embedder = _embedder(path, recipe, path.stat().st_mtime_ns)
        spare = min(recipe.head_windows, recipe.steps * recipe.batch_size)
        for done, (patch_set, chance) in enumerate(zip(split.sets, chances, strict=True), 1):
            numbers = np.arange(max(len(patch_set.cover), round(spare * chance))) % patch_set.count
            batches = np.split(numbers, range(recipe.batch_size, len(numbers), recipe.batch_size))
            crops = fed(partial(_crops, patch_set, recipe), map(np.ndarray.tolist, batches), rng)
            yield patch_set, {ROWS: np.vstack([embedder(*batch).deep for batch in crops], dtype=np.float32)}
            progress(done / len(split.sets))

    def rehearsed(self, old: Bundle) -> dict[PatchSet, Floats]:
        """Return the old model's reference patches, in bags by label.

        A core with cancer has benign patches too, so only those are taken whose label the old heads bear out.
        """
        reference = Reference.load(old.folder / REFERENCE_FILE)
        features = reference.patches.deep.astype(np.float32)
        (said,) = choose_runtime().load(old.folder / HEAD_FILES[0], features.shape)(features)
        is_borne_out = (said[..., 1].mean(axis=1) > 0.5) == np.isin(reference.labels, CANCER_LABELS)
        bags = {}
        for label in (Label.BENIGN, *CANCER_LABELS):
            of_label = features[is_borne_out & (reference.labels == label)]
            for start in range(0, len(of_label), _REHEARSED_BAG):
                rows = of_label[start : start + _REHEARSED_BAG]
                sample = Sample(str(start), (), f"model {old.manifest.identity.id}", "", label)
                shares = pattern_shares(sample, label)
                bags[PatchSet(old.folder, sample, label, len(rows), range(len(rows)), shares)] = rows
        return bags


def _crops(
    patch_set: PatchSet, recipe: Recipe, numbers: list[int], rng: np.random.Generator
) -> tuple[list[Rgb], list[Floats]]:
    """Return a crop with context of each of these patches, and the tissue within the patch itself."""
    side_px = recipe.window_px + 2 * _CONTEXT_PX
    inner = np.pad(np.ones([recipe.window_px // FEATURE_STRIDE_PX] * 2), _CONTEXT_PX // FEATURE_STRIDE_PX)
    crops = [random_crop(*patch_set.read(number), side_px, rng) for number in numbers]
    return [pixels for pixels, _ in crops], [tissue * inner for _, tissue in crops]


@lru_cache(maxsize=1)
def _embedder(path: Path, recipe: Recipe, _written_ns: int) -> Embedder:
    """Load a backbone for such crops, and keep it for the next task. The time tells a new file."""
    runtime, side_px = choose_runtime(), recipe.window_px + 2 * _CONTEXT_PX
    size = recipe.batch_size if gpu_name() else _CROPS_AT_ONCE
    network = runtime.load(path, (size, side_px, side_px, 3), (FINE_LAYER, LAST_LAYER))
    return Embedder(network, size, runtime.threads)


def fine_tune(
    backbone: keras.Model, sampler: Sampler, recipe: Recipe, rng: np.random.Generator, progress: Progress
) -> None:
    """Train a backbone to tell a patch's cancer and pattern.

    A third output names the organ, so that the features come to show what is not prostate.
    """
    of_organs = _organ_targets(sampler)
    with quick_arithmetic(backbone):
        pixels, tissue = keras.Input((None, None, 3)), keras.Input((None, None))
        features = dropout(rng)(_mean_over_tissue(ops.cast(backbone(pixels), "float32"), tissue))
        outputs = [
            layers.Dense(classes, "softmax", kernel_initializer="zeros")(features)
            for classes in (2, 3, of_organs.shape[1] - 1)
        ]
        model = keras.Model([pixels, tissue], ops.concatenate(outputs, axis=-1))
        model.compile(optimiser(recipe), _patch_loss)
        batches = sampler.batches(recipe.steps, recipe.batch_size, recipe.crop_px, rng)
        for step, batch in enumerate(batches, 1):
            of_organ = of_organs[batch.origins]
            of_organ[:, -1] *= batch.targets["detection"][:, -1]
            targets = np.hstack([*batch.targets.values(), of_organ], dtype=np.float32)
            model.train_on_batch([batch.pixels.astype(np.float32), batch.tissue], targets)
            progress(step / recipe.steps)
    for layer in backbone.layers:
        if isinstance(layer, layers.Conv2D):  # this halves its compressed file, and changes no finding
            layer.kernel.assign(ops.cast(ops.cast(layer.kernel, "float16"), "float32"))


def _organ_targets(sampler: Sampler) -> Floats:
    """Return for each set its organ as a one-hot row, and then a weight.

    Prostate weighs as much as all other organs, and nothing where there are none.
    """
    organs = np.array([patch_set.sample.organ for patch_set in sampler.sets])
    share = sampler.chances @ sampler.is_foreign
    weights = _ORGAN_WEIGHT * np.where(sampler.is_foreign, 1 - share, share)
    # A softmax needs two classes, even where all is prostate.
    return np.column_stack([organs[:, None] == np.unique(organs), np.zeros(len(organs)), weights])


def _patch_loss(targets: Any, probabilities: Any) -> Any:
    """Add up the losses for cancer, pattern and organ.

    A patch teaches a pattern as far as it seems to be cancer.
    """
    of_detection, of_pattern, of_organ = ops.split(targets, [3, 7], axis=-1)
    detection, patterns, organ = ops.split(probabilities, [2, 5], axis=-1)
    return (
        partial_label_loss(of_detection, detection)
        + cancer_given_label(of_detection, detection) * partial_label_loss(of_pattern, patterns)
        + partial_label_loss(of_organ, organ)
    )


def _mean_over_tissue(feature_maps: Any, tissue: Any) -> Any:
    """Average each feature map over its crop's labelled tissue."""
    weights = ops.expand_dims(tissue, -1)
    return ops.sum(feature_maps * weights, (1, 2)) / (ops.sum(weights, (1, 2)) + 1e-3)
