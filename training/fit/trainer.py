"""What every way of training the networks has to offer, and the stages that all of them share."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np

from models.bundle import REFERENCE_FILE, Bundle
from models.networks.ensembles import Ensembles, load_ensembles
from models.networks.interface import Precision, graph_files
from models.networks.patches import Progress
from models.networks.recipe import ENSEMBLE_CLASSES, Recipe
from models.networks.runtime import choose_runtime
from models.quality.out_of_distribution import Reference
from training.data.pattern_shares import untaught_patterns
from training.data.sample import Sample
from training.fit.alterations import ALTERATIONS, OTHER_LABS, Alterations
from training.fit.familiarity import describe, stacked
from training.fit.held_out import save_held_out
from training.fit.networks.export import export_graph
from training.fit.networks.patches import PatchSet, cut_patches
from training.fit.run import Run, Split
from training.fit.tasks import Task

TRAINING_STAGE = "Training networks"


class Disk(NamedTuple):
    """The bytes that a run's networks and features take."""

    work: float
    bundle: float
    cache: float = 0
    note: str = ""  # for the user, before the run starts


class Trainer(ABC):
    """One way to make the two ensembles. It has no state, and its methods may run on any worker."""

    @abstractmethod
    def accepts(self, recipe: Recipe) -> bool:
        """Tell whether this trainer makes the networks of that recipe."""

    @abstractmethod
    def prepare(self, recipe: Recipe) -> Recipe:
        """Load the first weights, so that a run without them stops at once, and fit the recipe to them."""

    @abstractmethod
    def disk(self, run: Run, patches: float) -> Disk:
        """Estimate the disk for a run whose tissue is covered by so many patches side by side."""

    @abstractmethod
    def train_networks(self, run: Run, splits: Sequence[Split]) -> list[str]:
        """Write each split's networks, and name the ensembles that were trained. The last has all data."""

    def cut(self, sample: Sample, recipe: Recipe, shard: Path) -> None:
        """Write a sample's shard."""
        cut_patches(sample, recipe, shard)

    def describe(self, split: Split, rng: np.random.Generator, progress: Progress) -> Reference:
        """Return a sample of the training tissue in the features of the split's trained networks."""
        ensembles = load_ensembles(split.folder, split.recipe, choose_runtime(Precision.FLOAT32))
        return describe(split.sets, ensembles.embedder, split.recipe, rng, progress)

    def for_sample(self, ensembles: Ensembles, sample: Sample) -> Ensembles:
        """Return the ensembles to score a sample with, which may take its features from a cache."""
        return ensembles

    def train(self, run: Run, splits: Sequence[Split]) -> list[str]:
        """Give each split its networks and its reference, and name the ensembles that were trained."""
        trained = self.train_networks(run, splits)
        tasks = {split.folder / REFERENCE_FILE: partial(self._save_reference, split) for split in splits}
        run.run_stage("Describing the training tissue", tasks)
        return trained

    def score_folds(self, run: Run) -> None:
        """Score each sample, and some altered ones, with the networks that did not learn from its fold."""
        tasks: dict[Path, Task] = {}
        for fold in range(run.recipe.folds):
            split = run.split(fold)
            score = partial(self._score, split.folder, split.recipe)
            for number in run.in_fold(fold):
                tasks[run.scores_file(number)] = partial(score, run.samples[number], ())
            for number, way in run.to_alter(fold):
                for name in ALTERATIONS:
                    tasks[run.scores_file(number, name)] = partial(score, run.samples[number], ((name, way),))
            for number in run.for_other_labs(fold):
                for name, alterations in OTHER_LABS.items():
                    tasks[run.scores_file(number, name)] = partial(score, run.samples[number], alterations)
        run.run_stage("Scoring out of fold", tasks)

    def _save_reference(self, split: Split, path: Path, rng: np.random.Generator, progress: Progress) -> None:
        """Describe a split's tissue. An old model's limits stay, and on a frozen encoder its tissue too."""
        if not split.old:
            return self.describe(split, rng, progress).save(path)
        old = Reference.load(split.old.folder / REFERENCE_FILE)
        if split.recipe.shared_trunk and split.left_out is not None:
            return old.save(path)  # a reference decides no grade, so a fold makes do with the old one
        new = self.describe(split, rng, progress)
        if split.recipe.shared_trunk:
            patches, labels = stacked([old.patches, new.patches]), np.hstack([old.labels, new.labels])
            return replace(old, patches=patches, labels=labels).save(path)
        # The features have changed, so the organ is from now on tested by the starter's classifier.
        return replace(old, patches=new.patches, labels=new.labels, organ_classifier=None).save(path)

    def _score(
        self,
        folder: Path,
        recipe: Recipe,
        sample: Sample,
        alterations: Alterations,
        path: Path,
        *_: object,
    ) -> None:
        """Score one sample with the networks in a fold's folder, and write its checkpoint."""
        ensembles, reference = _loaded(folder, recipe, (folder / REFERENCE_FILE).stat().st_mtime_ns)
        save_held_out(sample, alterations, self.for_sample(ensembles, sample), reference, recipe, path)


@lru_cache(maxsize=1)
def _loaded(folder: Path, recipe: Recipe, _written_ns: int) -> tuple[Ensembles, Reference]:
    """Load a fold's networks, and keep them for the next task. The time tells a new run in the same folder.

    They run in float32, so that the trees do not learn one device's rounding.
    """
    ensembles = load_ensembles(folder, recipe, choose_runtime(Precision.FLOAT32))
    return ensembles, Reference.load(folder / REFERENCE_FILE)


def save_network(network: keras.Model, path: Path) -> None:
    """Write a network's Keras file, and its OpenVINO graph beside that."""
    network.save(path)
    export_graph(path)


def copy_network(
    source: Path, path: Path, *_: object, copy: Callable[[Path, Path], object] = shutil.copyfile
) -> None:
    """Copy a network with its graph, exporting one if it has none. It can serve as a task."""
    for file in {source, *graph_files(source)}:
        if file == source or file.exists():
            copy(file, path.with_name(file.name))
    if not graph_files(path)[0].exists():
        export_graph(path)


def lacking_patterns(old: Bundle, splits: Sequence[Split], rehearsed: Sequence[PatchSet] = ()) -> list[int]:
    """Return the patterns that the old model knows, and that some split would not teach it again."""
    lacking = set()
    for split in splits:
        samples, labels = zip(*((bag.sample, [bag.label]) for bag in (*split.sets, *rehearsed)), strict=True)
        lacking |= set(untaught_patterns(samples, labels, split.recipe))
    return sorted(lacking - set(old.manifest.training.get("untaught_patterns", ())))


def ensembles_to_train(splits: Sequence[Split], rehearsed: Sequence[PatchSet] = ()) -> list[str]:
    """Name both ensembles, unless an old model's pattern ensemble would learn nothing or forget one."""
    whole = splits[-1]
    teaches_patterns = any(any(bag.pattern_shares) for bag in whole.sets)
    if whole.old and (not teaches_patterns or lacking_patterns(whole.old, splits, rehearsed)):
        return ["detection"]
    return list(ENSEMBLE_CLASSES)
