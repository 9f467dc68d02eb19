"""The one path of `fast`, `encoder` and `train --from`: an encoder, its cached features, then heads."""

import shutil
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

import keras
import numpy as np

from models.base.arrays import Floats
from models.bundle import Bundle
from models.networks.keras_runtime import load_model
from models.networks.patches import Progress
from models.networks.recipe import ENSEMBLE_CLASSES, HEAD_FILES
from training.fit.networks.heads import fit_heads
from training.fit.networks.patches import PatchSet
from training.fit.networks.sampler import Sampler
from training.fit.run import ALL_DATA_FOLDER, Run, Split
from training.fit.tasks import Task
from training.fit.trainer import TRAINING_STAGE, Trainer, copy_network, ensembles_to_train, save_network

Arrays = Mapping[str, Floats]
ROWS = "rows"  # the name of the features that the heads learn from, with a row for each patch


class Encoder(Trainer):
    """Trains both ensembles as small heads on the features of one encoder, which is frozen by then.

    A subclass says where the encoder comes from, and how it turns a sample into features.
    """

    is_fine_tuned = False  # if so, each fold needs an encoder that has not seen it

    @abstractmethod
    def save_encoder(self, split: Split, path: Path, rng: np.random.Generator, progress: Progress) -> None:
        """Write a new model's encoder as a bundle holds it."""

    @abstractmethod
    def encode(
        self, split: Split, chances: Floats, rng: np.random.Generator, progress: Progress
    ) -> Iterator[tuple[PatchSet, Arrays]]:
        """Yield the patch sets of a split that holds one sample, each with `ROWS` and any other arrays.

        `chances` says how often each set will be drawn. A set that is not yielded teaches nothing.
        """

    def rehearsed(self, old: Bundle) -> dict[PatchSet, Floats]:
        """Return rows of the old model's training tissue, so that its heads do not forget that."""
        return {}

    def share(self, source: Path, path: Path) -> None:
        """Give a fold a file of the encoder that all splits have in common."""
        shutil.copyfile(source, path)

    def train_networks(self, run: Run, splits: Sequence[Split]) -> list[str]:
        """Make or copy the encoder, encode each sample once for each encoder, and fit the heads."""
        name, whole, learns = run.recipe.network_files[0], splits[-1], self.is_fine_tuned and not run.old
        with_own_encoder = splits if learns else [whole]

        encoders: dict[Path, Task] = {
            split.folder / name: partial(copy_network, run.old.folder / name)
            if run.old
            else partial(self.save_encoder, split)
            for split in with_own_encoder
        }
        run.run_stage(TRAINING_STAGE if learns else "Copying the encoder", encoders)
        shared = partial(copy_network, whole.folder / name, copy=self.share)
        run.run_stage("Giving the folds the encoder", {split.folder / name: shared for split in splits})

        run.run_stage("Encoding", dict(task for split in with_own_encoder for task in self._encoding(split)))

        rehearsed = self.rehearsed(run.old) if run.old else {}
        trained = ensembles_to_train(splits, list(rehearsed))
        save_heads = partial(self._save_heads, rehearsed, trained)
        heads = {split.folder / HEAD_FILES[-1]: partial(save_heads, split) for split in splits}
        run.run_stage("Training heads", heads)
        return trained

    def features(self, split: Split, patch_set: PatchSet, name: str = ROWS) -> Floats:
        """Return an array that `encode` gave. Only the rows that are used are read from the disk."""
        array: Floats = np.load(self._folder(split, patch_set) / _file_name(patch_set, name), mmap_mode="r")
        return array

    def encoded_sets(self, split: Split) -> list[PatchSet]:
        """Return those of a split's patch sets that have features."""
        return [bag for bag in split.sets if (self._folder(split, bag) / _file_name(bag, ROWS)).exists()]

    def _folder(self, split: Split, patch_set: PatchSet) -> Path:
        """Return the folder of a sample's features. Splits with the same encoder share it."""
        owner = split.folder.name if self.is_fine_tuned and not split.old else ALL_DATA_FOLDER
        return split.folder.with_name(f"features-of-{owner}") / patch_set.shard.stem

    def _encoding(self, split: Split) -> Iterator[tuple[Path, Task]]:
        """Yield a task for each sample of a split, which writes the folder of its features."""
        drawn = zip(split.sets, Sampler(split.sets).chances, strict=True)
        for _, of_sample in groupby(drawn, lambda pair: pair[0].shard):
            sets, chances = zip(*of_sample, strict=True)
            task = partial(self._save_features, replace(split, sets=sets), np.array(chances))
            yield self._folder(split, sets[0]), task

    def _save_features(
        self, split: Split, chances: Floats, folder: Path, rng: np.random.Generator, progress: Progress
    ) -> None:
        """Encode one sample, and write its arrays into a new folder."""
        folder.mkdir()
        for patch_set, arrays in self.encode(split, chances, rng, progress):
            for name, array in arrays.items():
                np.save(folder / _file_name(patch_set, name), array)

    def _save_heads(
        self,
        rehearsed: Mapping[PatchSet, Floats],
        trained: Sequence[str],
        split: Split,
        path: Path,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        """Fit both ensembles' heads, anew or from the old model's. One that is not in `trained` is copied."""

        def rows(patch_set: PatchSet) -> Floats:
            return rehearsed[patch_set] if patch_set in rehearsed else self.features(split, patch_set)

        keras.utils.set_random_seed(int(rng.integers(2**31)))
        start = [load_model(split.old.folder / name) for name in HEAD_FILES] if split.old else []
        heads = fit_heads([*self.encoded_sets(split), *rehearsed], rows, split.recipe, rng, progress, start)
        for ensemble, name, head in zip(ENSEMBLE_CLASSES, HEAD_FILES, heads, strict=True):
            if split.old and ensemble not in trained:
                copy_network(split.old.folder / name, path.with_name(name))
            else:
                save_network(head, path.with_name(name))


def _file_name(patch_set: PatchSet, name: str) -> str:
    return f"{patch_set.label.name}.{name}.npy"
