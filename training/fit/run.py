"""A training run: its samples, its folds, and the work folder from which it goes on after a kill."""

import hashlib
import json
import math
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from models.base.errors import DataError
from models.base.files import DRAFT_PREFIX, file_sha256, new_file
from models.bundle import Bundle
from models.networks.patches import Progress
from models.networks.recipe import Recipe
from training.data.folds import assign_folds
from training.data.labels import Label
from training.data.sample import Sample
from training.fit.alterations import ALTERATIONS
from training.fit.held_out import HeldOut
from training.fit.networks.patches import PatchSet, ShardSummary, cut_patches, patch_sets
from training.fit.tasks import Task, run_tasks

StageProgress = Callable[[str, float], None]
Cut = Callable[[Sample, Recipe, Path], None]  # writes a sample's shard
ALL_DATA_FOLDER = "ensembles-all"
_CLAIM_FILE, _LOCK_FILE = "run.json", "run.lock"
_AFTER_CHECKPOINTS = {"composite_cores", "altered_cores", "other_lab_samples"}  # these change none


@dataclass(frozen=True)
class Split:
    """What one pair of ensembles is made from: the data without one fold, or all of it.

    Unlike the run, it can be sent to a worker.
    """

    left_out: int | None  # the fold
    sets: Sequence[PatchSet]
    recipe: Recipe  # with its number of members and of steps
    folder: Path  # for its networks
    old: Bundle | None


@dataclass(frozen=True)
class Run:
    """One run of `train`. With `old`, it adapts that model instead of starting anew."""

    samples: Sequence[Sample]
    recipe: Recipe
    seed: int
    folder: Path
    progress: StageProgress
    workers: Executor | None = None
    old: Bundle | None = None

    @cached_property
    def folds(self) -> list[int]:
        """The fold of each sample."""
        return assign_folds(self.samples, self.recipe.folds, self.seed)

    def in_fold(self, fold: int) -> list[int]:
        """Return the numbers of a fold's samples."""
        return [number for number, its_fold in enumerate(self.folds) if its_fold == fold]

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the work folder, and refuse one that holds anything but this run's checkpoints."""
        identity = {
            "format_version": 2,
            "data_sha256": _checksum(self.samples),
            "seed": self.seed,
            "recipe": self.recipe.model_dump(mode="json", exclude=_AFTER_CHECKPOINTS),
            "from": self.old and self.old.manifest.identity.id,
        }
        claim, text = self.folder / _CLAIM_FILE, json.dumps(identity, indent=2)
        self.folder.mkdir(parents=True, exist_ok=True)
        if all(path.name.startswith(DRAFT_PREFIX) for path in self.folder.iterdir()):
            with new_file(claim) as draft:
                draft.write_text(text)
        if not claim.exists() or claim.read_text() != text:
            raise DataError(
                f"{self.folder} holds other files, a run with other data or settings, or one that another "
                "release began; name another with --work"
            )
        try:
            lock = FileLock(self.folder / _LOCK_FILE).acquire(blocking=False)
        except Timeout:
            raise DataError(f"another run is at work in {self.folder}") from None
        with lock:
            for depth in ("", "*/"):
                for abandoned in list(self.folder.glob(f"{depth}{DRAFT_PREFIX}*")):
                    shutil.rmtree(abandoned)
            yield

    def run_stage(self, title: str, tasks: Mapping[Path, Task]) -> None:
        """Run those of a stage's tasks that an earlier start has not finished."""
        run_tasks(tasks, self.folder, self.seed, self.workers, partial(self.progress, title))

    def cut_patches(self, cut: Cut = cut_patches) -> None:
        """Write a shard for each sample."""
        tasks = {self._shard(n): partial(_cut, cut, one, self.recipe) for n, one in enumerate(self.samples)}
        self.run_stage("Cutting patches", tasks)

    @cached_property
    def doubts(self) -> list[str]:
        """What was odd about the samples, once all are cut."""
        doubts = ((one.name, ShardSummary.load(self._shard(n)).doubt) for n, one in enumerate(self.samples))
        return [f"{name}: {doubt}" for name, doubt in doubts if doubt]

    @cached_property
    def sets(self) -> list[list[PatchSet]]:
        """The patch sets of each sample, once all are cut."""
        return [patch_sets(sample, self._shard(n), self.recipe) for n, sample in enumerate(self.samples)]

    @property
    def patch_labels(self) -> list[list[Label]]:
        """The labels that each sample has patches of."""
        return [[patch_set.label for patch_set in sets] for sets in self.sets]

    def patch_sets(self, without_fold: int | None) -> list[PatchSet]:
        """Return the patch sets of all samples but a fold's."""
        kept = (sets for sets, fold in zip(self.sets, self.folds, strict=True) if fold != without_fold)
        return [patch_set for sets in kept for patch_set in sets]

    def split(self, without_fold: int | None) -> Split:
        """Return the data without a fold, or all of it, with enough steps to see all its patches."""
        recipe, sets = self.recipe, self.patch_sets(without_fold)
        patches = sum(len(patch_set.cover) for patch_set in sets)
        sizes = {
            "members": recipe.members if without_fold is None else recipe.fold_members,
            "steps": max(recipe.steps, math.ceil(recipe.passes * patches / recipe.batch_size)),
        }
        name = ALL_DATA_FOLDER if without_fold is None else f"ensembles-without-fold-{without_fold + 1}"
        return Split(without_fold, sets, recipe.model_copy(update=sizes), self.folder / name, self.old)

    def scores_file(self, number: int, alteration: str = "") -> Path:
        """Return where a sample's out-of-fold scores are kept."""
        return self.folder / "scores" / f"{number}{alteration}.npz"

    def held_out(self, fold: int | None = None, lab: str = "") -> Iterator[HeldOut]:
        """Yield the scored samples of one fold or of all, as they are or as one of OTHER_LABS.

        Those without tissue are left out.
        """
        for number in self.for_other_labs() if lab else range(len(self.samples)):
            its_fold, path = self.folds[number], self.scores_file(number, lab)
            if fold in (None, its_fold) and (scored := HeldOut.load(path, self.samples[number], its_fold)):
                yield scored

    def to_alter(self, fold: int) -> list[tuple[int, int]]:
        """Return the numbers of a fold's cores that are scored altered too, each with the way to alter it.

        Half have cancer. They do not depend on the seed, so a later run finds their features in the cache.
        """
        by_name = sorted(enumerate(self.samples), key=lambda pair: pair[1].name)
        grades = {number: sample.grade.isup for number, sample in by_name if sample.grade}
        kinds = ([number for number, isup in grades.items() if bool(isup) == kind] for kind in (True, False))
        in_turn = [number for pair in zip(*kinds, strict=False) for number in pair]
        chosen = in_turn[: self.recipe.altered_cores]
        return [(number, turn // 2 % 2) for turn, number in enumerate(chosen) if self.folds[number] == fold]

    def for_other_labs(self, fold: int | None = None) -> list[int]:
        """Return the numbers of the samples, of one fold or of all, that are scored as other labs' too."""
        prostate = [number for number, sample in enumerate(self.samples) if not sample.organ]
        chosen = np.random.default_rng(0).permutation(prostate)[: self.recipe.other_lab_samples]
        return sorted(number for number in chosen.tolist() if fold in (None, self.folds[number]))

    def altered(self) -> Iterator[tuple[str, HeldOut, HeldOut | None]]:
        """Yield each alteration's name, with a core's scores as it is and as altered."""
        for fold in range(self.recipe.folds):
            for number, _ in self.to_alter(fold):
                load = partial(HeldOut.load, sample=self.samples[number], fold=fold)
                if original := load(self.scores_file(number)):
                    for name in ALTERATIONS:
                        yield name, original, load(self.scores_file(number, name))

    def _shard(self, number: int) -> Path:
        return self.folder / "shards" / f"{number}.sqlite"


def _cut(
    cut: Cut, sample: Sample, recipe: Recipe, shard: Path, _rng: np.random.Generator, _progress: Progress
) -> None:
    """Cut one sample as a task."""
    cut(sample, recipe, shard)


def _checksum(samples: Sequence[Sample]) -> str:
    """Return a checksum of all that the checkpoints depend on in the samples' files and rows."""
    digest = hashlib.sha256()
    for one in samples:
        marks = file_sha256(one.annotation) if isinstance(one.annotation, Path) else one.annotation
        facts = one.fingerprint(), one.source, one.patient, one.label, str(one.grade), one.um_per_px, marks
        digest.update(json.dumps(facts).encode())
    return digest.hexdigest()
