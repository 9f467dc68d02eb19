"""The disk and the time that a run takes, measured on a few samples and on each stage's first steps."""

import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from models.base.errors import DataError
from models.base.files import DRAFT_PREFIX
from training.fit.encoder.cache import CACHE_VARIABLE, cache_folder
from training.fit.networks.patches import ShardSummary
from training.fit.run import Run, StageProgress
from training.fit.trainer import Trainer

_PROBED_SAMPLES = 16
_DISK_MARGIN = 1.25  # for the few very large slides, which a probe misses
_SCORE_BYTES = 16  # for a member and a cell: four probabilities
_SAMPLE_BYTES = 20_000
_TIMED_S = 20


@dataclass(frozen=True)
class Needs:
    """What a run will take, as far as is known before it starts."""

    samples: int
    tissue_mm2: float
    cutting_s: float
    work_bytes: float
    bundle_bytes: float
    cache_bytes: float
    note: str

    def __str__(self) -> str:
        whole = (
            f"{self.samples:,} samples with about {self.tissue_mm2:,.0f} mm² of labelled tissue. It takes "
            f"{_size(self.work_bytes)} of disk for its work and {_size(self.bundle_bytes)} for the model. "
            f"Cutting patches takes {_duration(self.cutting_s)}; each long stage tells its time as it starts."
        )
        growth = f"It will grow by about {_size(self.cache_bytes)}." if self.cache_bytes else ""
        return " ".join(filter(None, (whole, self.note, growth)))

    def require_disk(self, work: Path, bundle: Path) -> None:
        """Raise DataError if a disk is short. What an earlier start has written is not needed again."""
        files = (path.stat() for path in work.rglob("*") if path.is_file())
        written = sum({file.st_ino: file.st_size for file in files}.values())  # links count once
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


def estimate_needs(run: Run, trainer: Trainer) -> Needs:
    """Cut a few of a run's samples, and scale their time, tissue and bytes up to all."""
    recipe, count = run.recipe, len(run.samples)
    cutting_s, patches, shard_bytes = count * _mean_of_probes(run, trainer)
    disk = trainer.disk(run, patches)
    cells = patches * (recipe.window_px / recipe.stride_px) ** 2
    score_bytes = cells * recipe.fold_members * _SCORE_BYTES + count * _SAMPLE_BYTES
    return Needs(
        count,
        patches * (recipe.window_px * recipe.um_per_px / 1000) ** 2,
        cutting_s,
        _DISK_MARGIN * (shard_bytes + score_bytes + disk.work),
        disk.bundle,
        _DISK_MARGIN * disk.cache,
        disk.note,
    )


def _mean_of_probes(run: Run, trainer: Trainer) -> np.ndarray:
    """Return the seconds, patches and bytes of a mean sample, from one of each group of files by size."""
    sizes = np.array([sample.size_bytes() for sample in run.samples])
    order = np.argsort(sizes, kind="stable")
    # The large files hold most of the tissue, so their groups are made smaller.
    reached = np.cumsum(np.sqrt(sizes[order]))
    groups = np.split(order, np.searchsorted(reached, np.linspace(0, reached[-1], _PROBED_SAMPLES + 1)[1:-1]))
    groups = [group for group in groups if group.size]
    rows: list[tuple[float, int, int]] = []
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=run.folder) as scratch:
        for group in groups:
            shard, began = Path(scratch, str(len(rows))), time.perf_counter()
            trainer.cut(run.samples[group[len(group) // 2]], run.recipe, shard)
            patches = sum(ShardSummary.load(shard).covers.values())
            rows.append((time.perf_counter() - began, patches, shard.stat().st_size))
            run.progress("Estimating", len(rows) / len(groups))
    return np.asarray(np.average(rows, axis=0, weights=[group.size for group in groups]))


@dataclass
class TimedProgress:
    """Passes progress on, and says once for each long stage how long the rest of it will take.

    The timing begins after a stage's first step, in which its networks are loaded and compiled.
    """

    progress: StageProgress
    say: Callable[[str], None]
    clock: Callable[[], float] = time.monotonic
    _first_steps: dict[str, tuple[float, float]] = field(default_factory=dict)
    _announced: set[str] = field(default_factory=set)

    def __call__(self, stage: str, done: float) -> None:
        self.progress(stage, done)
        if not 0 < done < 1 or stage in self._announced:
            return
        began_s, done_then = self._first_steps.setdefault(stage, (now_s := self.clock(), done))
        if now_s - began_s >= _TIMED_S and done > done_then:
            self._announced.add(stage)
            left_s = (now_s - began_s) * (1 - done) / (done - done_then)
            self.say(f"{stage}: {_duration(left_s)} to go, at the pace of its first steps.")


def _duration(seconds: float) -> str:
    for unit, length_s in (("days", 86_400), ("hours", 3600)):
        if seconds >= 2 * length_s:
            return f"about {seconds / length_s:.1f} {unit}"
    return f"about {seconds / 60:.0f} minutes" if seconds >= 120 else "under 2 minutes"


def _size(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:,.0f} MB"
