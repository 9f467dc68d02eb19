"""A model is a bundle loaded on a device. Each process keeps one in memory from slide to slide."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from models.base.errors import BundleError
from models.bundle import REFERENCE_FILE, STARTER_BUNDLE, Bundle, Manifest
from models.grading.trees import Trees
from models.networks.ensembles import Ensembles, load_ensembles
from models.networks.runtime import Precision, Runtime, choose_runtime, start_runtime
from models.networks.shared_backbone import SharedBackbone
from models.quality.organ import OrganTest
from models.quality.out_of_distribution import Reference

OWN_MODEL_VARIABLE = "GLEASON_WORKER_MODEL"  # names a worker's own copy of the bundle


@dataclass(frozen=True)
class Model:
    """A model holds a bundle's networks, trees and reference tissue, ready to assess slides."""

    manifest: Manifest
    ensembles: Ensembles
    trees: Trees
    reference: Reference
    organ_test: OrganTest | None = None

    @classmethod
    def load(cls, bundle: Bundle, runtime: Runtime | None = None) -> "Model":
        """Load a bundle in this runtime, or else in the best one that this machine has."""
        folder, manifest = bundle.folder, bundle.manifest
        ensembles = load_ensembles(folder, manifest.recipe, runtime or choose_runtime())
        reference, organ_test = Reference.load(folder / REFERENCE_FILE), None
        if reference.organ_scale:
            organ_test = (
                OrganTest(reference.organ_classifier, ensembles.embedder)
                if reference.organ_classifier
                else OrganTest.borrowed(STARTER_BUNDLE / REFERENCE_FILE, ensembles.runtime)
            )
        if isinstance(ensembles, SharedBackbone):  # now, so that a worker that cannot run it gets no slide
            ensembles.warm_up(reference.patches.deep.shape[1])
        return cls(manifest, ensembles, Trees.load(folder), reference, organ_test)

    @property
    def device(self) -> str:
        """Name what runs the networks, as in "CPU, float32, OpenVINO"."""
        return self.ensembles.runtime.device

    @property
    def organ_limit(self) -> float:
        """Return the organ score from which tissue gets a warning."""
        return self.manifest.familiar_distance / (self.reference.organ_scale or 1)


def load_model(folder: Path, model_id: str, precision: Precision) -> Model:
    """Return the model with this id, loading it from the folder unless this process already holds it."""
    return _load_current(folder, model_id, precision).model


@contextmanager
def using_model(folder: Path, model_id: str, precision: Precision) -> Iterator[Model]:
    """Lend the model as `load_model` does, and raise BundleError if its files were overwritten meanwhile.

    Whatever the model gave in that time is void, a refusal too.
    """
    loaded = _load_current(folder, model_id, precision)
    try:
        yield loaded.model
    finally:
        if loaded.is_overwritten:
            raise BundleError(f"the files of the model {model_id} were overwritten while it assessed a slide")


@dataclass(frozen=True)
class _Loaded:
    """This pairs a model with the sizes and times that its files had before their checksums were taken."""

    model: Model
    stamps: dict[Path, tuple[int, int] | None]

    @property
    def is_overwritten(self) -> bool:
        """Tell whether one of the model's files has changed since it was checked.

        Weights are mapped from their files, and some are read late. A missing file does no such harm.
        """
        return any(_stamp(path) not in (stamp, None) for path, stamp in self.stamps.items())


def _load_current(folder: Path, model_id: str, precision: Precision) -> _Loaded:
    """Return the process's model, checked and loaded anew if its files have changed."""
    if _load(folder, model_id, precision).is_overwritten:
        _load.cache_clear()
    return _load(folder, model_id, precision)


@lru_cache(maxsize=1)
def _load(folder: Path, model_id: str, precision: Precision) -> _Loaded:
    """Load the bundle with this id from the worker's own copy if it has one, or else from the folder.

    The starter is tried too, since another machine may have it in another place.
    """
    local_copy = os.environ.get(OWN_MODEL_VARIABLE)
    for candidate in [Path(local_copy)] if local_copy else [folder, STARTER_BUNDLE]:
        with suppress(BundleError):
            stamps = {path: _stamp(path) for path in candidate.glob("*")}
            bundle = Bundle.open(candidate)
            if bundle.manifest.identity.id == model_id:
                checked = {path: stamps.get(path) for path in map(candidate.joinpath, bundle.manifest.files)}
                return _Loaded(Model.load(bundle, start_runtime(precision)), checked)
    raise BundleError(
        f"{local_copy or folder} does not hold the model {model_id}: it is another, damaged or missing"
    )


def _stamp(path: Path) -> tuple[int, int] | None:
    """Return a file's size and time of change, or None if it cannot be reached."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
