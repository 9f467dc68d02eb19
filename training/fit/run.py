"""The long stages of a training run. Each task leaves a file or folder, and a restarted run skips those."""

import hashlib
import json
import math
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from models.base.errors import DataError
from models.base.files import DRAFT_PREFIX, file_sha256, new_file
from models.bundle import REFERENCE_FILE
from models.networks.recipe import Recipe
from training.data.folds import assign_folds
from training.data.labels import Label
from training.data.sample import Sample
from training.fit.alterations import ALTERATIONS
from training.fit.held_out import HeldOut
from training.fit.networks.patches import Cutting, PatchSet, patch_sets
from training.fit.tasks import Task, run_tasks
from training.fit.trainers import TRAINERS, Trainer

StageProgress = Callable[[str, float], None]
_CLAIM_FILE, _LOCK_FILE = "run.json", "run.lock"
_SAMPLES_PER_TASK = 25


@dataclass(frozen=True)
class Run:
    samples: Sequence[Sample]
    recipe: Recipe
    seed: int
    folder: Path
    progress: StageProgress
    workers: Executor | None = None

    @property
    def trainer(self) -> Trainer:
        return TRAINERS[self.recipe.encoder_name]

    @cached_property
    def folds(self) -> list[int]:
        return assign_folds(self.samples, self.recipe.folds, self.seed)

    @cached_property
    def data_sha256(self) -> str:
        digest = hashlib.sha256()
        for sample in self.samples:
            marks = (
                file_sha256(sample.annotation) if isinstance(sample.annotation, Path) else sample.annotation
            )
            facts = (
                sample.fingerprint(),
                sample.source,
                sample.patient,
                sample.label,
                str(sample.grade),
                sample.um_per_px,
                marks,
            )
            digest.update(json.dumps(facts).encode())
        return digest.hexdigest()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """The folder holds this run's checkpoints and no other's."""
        recipe = self.recipe.model_dump(mode="json", exclude={"composite_cores", "altered_cores"})
        identity = {"format_version": 1, "data_sha256": self.data_sha256, "seed": self.seed, "recipe": recipe}
        claim = self.folder / _CLAIM_FILE
        self.folder.mkdir(parents=True, exist_ok=True)
        if all(path.name.startswith(DRAFT_PREFIX) for path in self.folder.iterdir()):
            with new_file(claim) as draft:
                draft.write_text(json.dumps(identity, indent=2))
        if not claim.exists() or not _is_same_run(json.loads(claim.read_text()), identity):
            raise DataError(
                f"{self.folder} holds other files, or a run with other data or settings; name another"
            )
        try:
            lock = FileLock(self.folder / _LOCK_FILE).acquire(blocking=False)
        except Timeout:
            raise DataError(f"another run is at work in {self.folder}") from None
        with lock:
            for abandoned in [
                path for depth in ("", "*/") for path in self.folder.glob(f"{depth}{DRAFT_PREFIX}*")
            ]:
                shutil.rmtree(abandoned)
            yield

    def cut_patches(self) -> list[str]:
        """Returns the doubts about samples."""
        self.cut(range(len(self.samples)), "Cutting patches")
        shutil.rmtree(self.folder / "patches", ignore_errors=True)  # earlier releases kept a file for each
        return [
            f"{sample.name}: {doubt}"
            for number, sample in enumerate(self.samples)
            if (doubt := Cutting.load(self.shard(number)).doubt)
        ]

    def cut(self, numbers: Iterable[int], title: str) -> None:
        waiting = (number for number in numbers if not self.shard(number).exists())
        self.run_stage(
            title, [partial(self.trainer.cut, self.samples[n], self.recipe, self.shard(n)) for n in waiting]
        )

    @cached_property
    def sets(self) -> list[list[PatchSet]]:
        """Of each sample, once all are cut."""
        return [patch_sets(sample, self.shard(n), self.recipe) for n, sample in enumerate(self.samples)]

    @property
    def patch_labels(self) -> list[list[Label]]:
        return [[patch_set.label for patch_set in sets] for sets in self.sets]

    def encode(self) -> None:
        """Once all are cut. Only a frozen encoder has anything to do."""
        tasks = (
            self.trainer.encoding(sample, self.recipe, self.shard(n)) for n, sample in enumerate(self.samples)
        )
        self.run_stage("Encoding", [task for of_sample in tasks for task in of_sample])

    def train_networks(self) -> None:
        """Ensembles without each fold, and ones on all the data."""
        self.encode()
        networks: list[Task] = []
        references: list[Task] = []
        for fold in (*range(self.recipe.folds), None):
            folder, sets = self.ensembles(fold), self.patch_sets(fold)
            recipe = self.fitted_recipe(fold, sum(len(patch_set.cover) for patch_set in sets))
            given = sets, recipe, self.seed
            networks += self.trainer.tasks(*given, folder)
            if not (folder / REFERENCE_FILE).exists():
                references.append(partial(self.trainer.reference, *given, folder))
        self.run_stage("Training networks", networks)
        self.run_stage("Describing the training tissue", references)

    def export_graphs(self) -> None:
        folder, trainer = self.ensembles(None), self.trainer
        self.run_stage("Exporting for OpenVINO", trainer.exports(self.recipe, folder))

    def score_folds(self) -> None:
        tasks = []
        for fold in range(self.recipe.folds):
            wanted: list[tuple[int, tuple[str, int] | None]] = [
                (number, None) for number in self.in_fold(fold)
            ]
            wanted += [(number, (name, way)) for number, way in self._to_alter(fold) for name in ALTERATIONS]
            waiting = [
                (self.samples[number], how, path)
                for number, how in wanted
                if not (path := self._scores(number, how[0] if how else "")).exists()
            ]
            tasks += [
                partial(
                    self.trainer.score,
                    waiting[start : start + _SAMPLES_PER_TASK],
                    self.fold_recipe(fold),
                    self.ensembles(fold),
                )
                for start in range(0, len(waiting), _SAMPLES_PER_TASK)
            ]
        self.run_stage("Scoring out of fold", tasks)

    def held_out(self, fold: int | None = None) -> Iterator[HeldOut]:
        """Of one fold or of all, one at a time. Samples without tissue are left out."""
        for number in range(len(self.samples)) if fold is None else self.in_fold(fold):
            if scored := HeldOut.load(self._scores(number), self.samples[number], self.folds[number]):
                yield scored

    def altered(self) -> Iterator[tuple[str, HeldOut, HeldOut | None]]:
        """Each alteration of some cores, with the core as it is and as altered."""
        for fold in range(self.recipe.folds):
            for number, _ in self._to_alter(fold):
                load = partial(HeldOut.load, sample=self.samples[number], fold=fold)
                if original := load(self._scores(number)):
                    yield from ((name, original, load(self._scores(number, name))) for name in ALTERATIONS)

    def ensembles(self, without_fold: int | None) -> Path:
        return self.folder / (
            "ensembles-all" if without_fold is None else f"ensembles-without-fold-{without_fold + 1}"
        )

    def fitted_recipe(self, without_fold: int | None, patches: float) -> Recipe:
        """With enough steps for so many patches side by side."""
        steps = max(self.recipe.steps, math.ceil(self.recipe.passes * patches / self.recipe.batch_size))
        return self.fold_recipe(without_fold).model_copy(update={"steps": steps})

    def shard(self, number: int) -> Path:
        return self.folder / "shards" / f"{number}.sqlite"

    def run_stage(self, title: str, tasks: Sequence[Task]) -> None:
        run_tasks(tasks, self.workers, self.folder, partial(self.progress, title))

    def fold_recipe(self, without_fold: int | None) -> Recipe:
        members = self.recipe.members if without_fold is None else self.recipe.fold_members
        return self.recipe.model_copy(update={"members": members})

    def in_fold(self, fold: int) -> list[int]:
        return [number for number, its_fold in enumerate(self.folds) if its_fold == fold]

    def _to_alter(self, fold: int) -> list[tuple[int, int]]:
        """Cores with and without cancer in turn, and the way in which each is altered.

        They do not depend on the seed, so a frozen encoder's next run finds them in its cache.
        """
        by_name = sorted(enumerate(self.samples), key=lambda pair: pair[1].name)
        grades = {number: sample.grade.isup for number, sample in by_name if sample.grade}
        kinds = ([number for number, isup in grades.items() if bool(isup) == kind] for kind in (True, False))
        chosen = [number for pair in zip(*kinds, strict=False) for number in pair][
            : self.recipe.altered_cores
        ]
        return [(number, turn // 2 % 2) for turn, number in enumerate(chosen) if self.folds[number] == fold]

    def _scores(self, number: int, alteration: str = "") -> Path:
        return self.folder / "scores" / f"{number}{alteration}.npz"

    def patch_sets(self, without_fold: int | None) -> list[PatchSet]:
        kept = (sets for sets, fold in zip(self.sets, self.folds, strict=True) if fold != without_fold)
        return [patch_set for sets in kept for patch_set in sets]


def _is_same_run(claimed: dict[str, Any], asked: dict[str, Any]) -> bool:
    """A run that an earlier release began says nothing of what recipes have gained since."""
    return claimed | {"recipe": asked["recipe"] | claimed["recipe"]} == asked
