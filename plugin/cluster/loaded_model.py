"""The one model that a process keeps in memory."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from models.analysis import Model
from models.base.deferring import catch_up
from models.base.errors import BundleError
from models.bundle import STARTER_BUNDLE, Bundle, read_manifest
from models.networks.cuda import visible_cards
from models.networks.runtime import Precision
from plugin.cluster.device import start_runtime

OWN_MODEL_VARIABLE = "GLEASON_WORKER_MODEL"


@dataclass(frozen=True)
class _Loaded:
    model: Model
    stamps: dict[Path, tuple[int, int] | None]  # of its files, before their checksums were taken

    @property
    def is_overwritten(self) -> bool:
        """Weights are mapped from their files, and some are read late. A missing file does no such harm."""
        return any(_stamp(path) not in (stamp, None) for path, stamp in self.stamps.items())


def load_model(folder: Path, model_id: str, precision: Precision) -> Model:
    return _current(folder, model_id, precision).model


@contextmanager
def using_model(folder: Path, model_id: str, precision: Precision) -> Iterator[Model]:
    """Whatever it gave, a refusal too, is void if its files were overwritten meanwhile."""
    loaded = _current(folder, model_id, precision)
    try:
        yield loaded.model
    finally:
        if loaded.is_overwritten:
            raise BundleError(f"the files of the model {model_id} were overwritten while it judged a slide")


def _current(folder: Path, model_id: str, precision: Precision) -> _Loaded:
    if _load(folder, model_id, precision).is_overwritten:
        _load.cache_clear()
    return _load(folder, model_id, precision)


@lru_cache(maxsize=1)
def _load(folder: Path, model_id: str, precision: Precision) -> _Loaded:
    """Another machine may have the starter model in another place."""
    local_copy = os.environ.get(OWN_MODEL_VARIABLE)
    for candidate in [Path(local_copy)] if local_copy else [folder, STARTER_BUNDLE]:
        with suppress(BundleError):
            stamps = {path: _stamp(path) for path in candidate.glob("*")}
            bundle = Bundle.open(candidate)
            if bundle.manifest.identity.id == model_id:
                checked = {path: stamps.get(path) for path in map(candidate.joinpath, bundle.manifest.sha256)}
                return _Loaded(Model.load(bundle, start_runtime(precision)), checked)
    raise BundleError(
        f"{local_copy or folder} does not hold the model {model_id}: it is another, damaged or missing"
    )


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


@contextmanager
def loading_meanwhile(folder: Path, precision: Precision) -> Iterator[None]:
    """OpenVINO compiles on one core while Python imports on another. An error recurs at the first use."""
    if visible_cards():
        yield
        return
    with ThreadPoolExecutor(1) as beside:
        loading = beside.submit(load_model, folder.resolve(), read_manifest(folder).identity.id, precision)
        yield
        catch_up(until=loading.done)
