"""The time and the disk that a run will take, worked out from a few of its samples before it starts."""

import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from models.base.errors import DataError
from models.base.files import DRAFT_PREFIX
from training.data.sample import Sample
from training.fit.costs import Cost, Ensembles
from training.fit.encoder.cache import CACHE_VARIABLE, cache_folder
from training.fit.networks.patches import Cutting
from training.fit.run import Run

_PROBED_SAMPLES = 16
_DISK_MARGIN = 1.25  # for the few very large slides, which a probe misses
_SCORE_BYTES = 16  # for a member and a cell: four probabilities
_SAMPLE_BYTES = 20_000
_READINGS = 3  # of a sample, each as long as its cutting: that, the scoring, and the checks of quality
_TREES_S, _TREES_S_PER_CORE = 5, 0.02


@dataclass(frozen=True)
class Needs:
    samples: int
    tissue_mm2: float
    seconds: float
    work_bytes: float
    bundle_bytes: float
    cache_bytes: float = 0
    note: str = ""

    def __str__(self) -> str:
        whole = (
            f"{self.samples:,} samples with about {self.tissue_mm2:,.0f} mm² of labelled tissue. "
            f"The whole run takes about {_duration(self.seconds)} on this machine, with "
            f"{_size(self.work_bytes)} of disk for its work and {_size(self.bundle_bytes)} for the model."
        )
        growth = f"It will grow by about {_size(self.cache_bytes)}." if self.cache_bytes else ""
        return " ".join(filter(None, (whole, self.note, growth)))

    def require_disk(self, work: Path, bundle: Path) -> None:
        """What an earlier start has written is not needed again."""
        written = sum(path.stat().st_size for path in work.rglob("*") if path.is_file())
        beside = next(folder for folder in bundle.absolute().parents if folder.exists())
        places = [(work, max(self.work_bytes - written, 0), "--work"), (beside, self.bundle_bytes, "--out")]
        if self.cache_bytes:
            places.append((cache_folder(), self.cache_bytes, CACHE_VARIABLE))
        for folder, _, flag in places:
            needed = sum(size for other, size, _ in places if other.stat().st_dev == folder.stat().st_dev)
            if (free := shutil.disk_usage(folder).free) < needed:
                raise DataError(
                    f"the disk of {folder} has {_size(free)} free, and training needs {_size(needed)} more "
                    f"there; make room, or name another disk with {flag}"
                )


def estimate_needs(
    run: Run, cost_of: Callable[[Sequence[Ensembles], Sequence[Sample]], Cost] | None = None
) -> Needs:
    """`cost_of` is for a run that does other work than its recipe's trainer."""
    recipe, count = run.recipe, len(run.samples)
    cutting_s, patches, shard_bytes = count * _mean_of_probes(run)
    in_fold = np.bincount(run.folds, minlength=recipe.folds) / count * patches
    all_ensembles = [
        Ensembles(run.fitted_recipe(fold, patches - scored), patches - scored, scored)
        for fold, scored in [*enumerate(in_fold.tolist()), (None, 0)]
    ]
    cost = (cost_of or run.trainer.cost)(all_ensembles, run.samples)
    cells = patches * (recipe.window_px / recipe.stride_px) ** 2
    score_bytes = cells * recipe.fold_members * _SCORE_BYTES + count * _SAMPLE_BYTES
    trees_s = _TREES_S + _TREES_S_PER_CORE * (count + recipe.composite_cores)
    return Needs(
        count,
        patches * (recipe.window_px * recipe.um_per_px / 1000) ** 2,
        _READINGS * cutting_s + cost.seconds + trees_s,
        _DISK_MARGIN * (shard_bytes + score_bytes + cost.work_bytes),
        cost.bundle_bytes,
        _DISK_MARGIN * cost.cache_bytes,
        cost.note,
    )


def _mean_of_probes(run: Run) -> np.ndarray:
    """Seconds, patches and bytes for a sample. Small and large files stand for their shares of the whole."""
    sizes = np.array([sum(path.stat().st_size for path in sample.files) for sample in run.samples])
    order = np.argsort(sizes, kind="stable")
    # The large files hold most of the tissue, so their groups are made smaller.
    reached = np.cumsum(np.sqrt(sizes[order]))
    groups = np.split(order, np.searchsorted(reached, np.linspace(0, reached[-1], _PROBED_SAMPLES + 1)[1:-1]))
    groups = [group for group in groups if group.size]
    rows = []
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=run.folder) as scratch:
        probe = replace(run, folder=Path(scratch), workers=None, progress=lambda stage, done: None)
        for group in groups:
            number, began = int(group[len(group) // 2]), time.perf_counter()
            probe.cut([number], "")
            shard = probe.shard(number)
            patches = sum(Cutting.load(shard).covers.values())
            rows.append((time.perf_counter() - began, patches, shard.stat().st_size))
            run.progress("Estimating", len(rows) / len(groups))
    return np.asarray(np.average(rows, axis=0, weights=[group.size for group in groups]))


def _duration(seconds: float) -> str:
    for unit, length_s in (("days", 86_400), ("hours", 3600)):
        if seconds >= 2 * length_s:
            return f"{seconds / length_s:.1f} {unit}"
    return f"{max(seconds / 60, 2):.0f} minutes"


def _size(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:,.0f} MB"
