"""The long stages of a training run. Each leaves a folder, and a restarted run skips those it finds."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import keras
import numpy as np

from models.ensembles import Ensembles
from models.files import new_folder
from models.recipe import Recipe
from training import networks
from training.cohort import Sample
from training.folds import assign_folds
from training.held_out import HeldOut, save_held_out
from training.labels import TrainingError
from training.patches import cut_patches, list_patches
from training.sampler import Sampler

StageProgress = Callable[[str, float], None]


@dataclass(frozen=True)
class Run:
    samples: Sequence[Sample]
    recipe: Recipe
    seed: int
    folder: Path
    progress: StageProgress

    @cached_property
    def folds(self) -> list[int]:
        return assign_folds(self.samples, self.recipe.folds, self.seed)

    @cached_property
    def data_sha256(self) -> str:
        digest = hashlib.sha256()
        for sample in self.samples:
            digest.update(
                json.dumps(
                    [sample.source, sample.patient, sample.label, sample.score, sample.um_per_px]
                ).encode()
            )
            for path in filter(None, (sample.image, sample.mask)):
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def prepare(self) -> None:
        """Claim the folder, cut the patches, and see early that every fold can be trained."""
        recipe = self.recipe.model_dump(mode="json", exclude={"composite_cores"})
        identity = {"format_version": 1, "data_sha256": self.data_sha256, "seed": self.seed, "recipe": recipe}
        claim = self.folder / "run.json"
        self.folder.mkdir(parents=True, exist_ok=True)
        if not any(self.folder.iterdir()):
            claim.write_text(json.dumps(identity, indent=2))
        if not claim.exists() or json.loads(claim.read_text()) != identity:
            raise TrainingError(
                f"{self.folder} holds other files, or a run with other data or settings; name another"
            )
        for number, sample in enumerate(self.samples):
            if not self._patches(number).exists():
                with new_folder(self._patches(number)) as draft:
                    cut_patches(sample, self.recipe, draft, np.random.default_rng([self.seed, number]))
            self.progress("Cutting patches", (number + 1) / len(self.samples))
        for fold in range(self.recipe.folds):
            self._sampler(fold)

    def ensembles(self, without_fold: int | None) -> Path:
        """The folder of networks trained on all samples but a fold's."""
        name = "all" if without_fold is None else f"without-fold-{without_fold + 1}"
        title = name.replace("-", " ").replace("all", "on all data")
        trunk_folder, folder = self.folder / f"trunk-{name}", self.folder / f"ensembles-{name}"
        if not trunk_folder.exists():
            rng = self._seeded(trunk_folder)
            trunk = networks.imagenet_trunk(self.recipe)
            networks.fine_tune(
                trunk,
                self._sampler(without_fold),
                self.recipe,
                rng,
                partial(self.progress, f"Trunk, {title}"),
            )
            with new_folder(trunk_folder) as draft:
                trunk.save(draft / "trunk.keras")
        if not folder.exists():
            rng = self._seeded(folder)
            trunk = keras.saving.load_model(trunk_folder / "trunk.keras")
            progress = partial(self.progress, f"Members, {title}")
            with new_folder(folder) as draft:
                networks.fit_members(trunk, self._sampler(without_fold), self.recipe, rng, progress).save(
                    draft
                )
        return folder

    def held_out(self, fold: int) -> list[HeldOut]:
        folder = self.folder / f"scores-fold-{fold + 1}"
        numbers = [number for number, own in enumerate(self.folds) if own == fold]
        if not folder.exists():
            ensembles = Ensembles.load(self.ensembles(without_fold=fold))
            with new_folder(folder) as draft:
                for done, number in enumerate(numbers, 1):
                    save_held_out(self.samples[number], ensembles, self.recipe, draft / f"{number}.npz")
                    self.progress(f"Scoring fold {fold + 1}", done / len(numbers))
        paths = {number: folder / f"{number}.npz" for number in numbers}
        return [
            HeldOut.load(path, self.samples[number], fold) for number, path in paths.items() if path.exists()
        ]

    def _patches(self, number: int) -> Path:
        return self.folder / "patches" / str(number)

    def _sampler(self, without_fold: int | None) -> Sampler:
        numbers = [number for number, fold in enumerate(self.folds) if fold != without_fold]
        return Sampler([self.samples[n] for n in numbers], [list_patches(self._patches(n)) for n in numbers])

    def _seeded(self, stage: Path) -> np.random.Generator:
        """Each stage has a seed of its own, so that a resumed run draws what an unbroken one would."""
        rng = np.random.default_rng([self.seed, *stage.name.encode()])
        keras.utils.set_random_seed(int(rng.integers(2**31)))
        return rng
