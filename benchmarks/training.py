"""This part shows how training grows: `fast` on 100 and on 1,000 drawn slides that have grades alone."""

import shutil
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile

from benchmarks.measuring import Inputs, apart, peak_mb, say
from conformance.phantom import BENIGN, UM_PER_PX, draw_tissue, on_background
from models.networks.recipe import FAST

_COHORTS = 100, 1000
_TISSUE_PX, _MARGIN_PX = 288, 96
_SCORES = (0, 0), (3, 3), (0, 0), (3, 4), (4, 3), (0, 0), (4, 4), (4, 5), (5, 4)
# With little of the work that is the same for any cohort, which would hide how the rest grows.
_RECIPE = FAST.model_copy(
    update={"steps": 1, "head_windows": 1, "members": 5, "composite_cores": 300}
    | {"altered_cores": 0, "other_lab_samples": 0}
)
_PANDA_SLIDES, _PANDA_MM2 = 10_616, 7  # the tissue on each is our guess


class _Measured(NamedTuple):
    """These are the figures of one run of training."""

    seconds: float
    processor_s: float
    peak_mb: float
    work_bytes: int
    files: int
    patches: int  # side by side
    stages_s: dict[str, float]


def measure(inputs: Inputs) -> None:
    """Print both runs' time, memory and disk, their ratios, and an estimate for the whole of PANDA."""
    small, large = (apart(_train, draw_cohort(inputs.work / f"cohort-{count}", count)) for count in _COHORTS)
    for count, run in zip(_COHORTS, (small, large), strict=True):
        title = f"Training on {count:,} slides, {run.patches:,} patches"
        say(title, run.seconds, f"s, {run.processor_s:,.0f} s of processor time")
        for stage, stage_s in run.stages_s.items():
            say(f"  {stage}", stage_s, "s")
        say("  peak memory", run.peak_mb, "MB")
        say("  work folder", run.work_bytes / 1e6, f"MB in {run.files:,} files")
    say("Ten times the slides: time", large.seconds / small.seconds, "times")
    say("Ten times the slides: processor time", large.processor_s / small.processor_s, "times")
    say("Ten times the slides: memory", large.peak_mb / small.peak_mb, "times")
    panda_patches = _PANDA_SLIDES * _PANDA_MM2 / (FAST.window_px * FAST.um_per_px / 1000) ** 2
    scale = panda_patches / (large.patches - small.patches)
    panda = f"PANDA at {_PANDA_MM2} mm² a slide, scaled by patches"
    say(panda, scale * (large.processor_s - small.processor_s) / 3600, "hours of processor time")
    say(panda, scale * (large.work_bytes - small.work_bytes) / 1e9, "GB")


def draw_cohort(folder: Path, count: int) -> Path:
    """Draw so many slides into a folder, with their table of grades.

    Each slide is a square of tissue, in stripes of its score's patterns and of benign glands.
    """
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    rng, lines = np.random.default_rng(count), ["slide,patient,gleason_score"]
    sheets = {pattern: draw_tissue(pattern, 1600, 1600, rng) for pattern in (BENIGN, 3, 4, 5)}
    outline = np.pad(np.ones((_TISSUE_PX, _TISSUE_PX), bool), _MARGIN_PX)
    for number in range(count):
        primary, secondary = _SCORES[number % len(_SCORES)]
        tissue = np.zeros((*outline.shape, 3), np.uint8)
        for pattern, share in ((primary, 0), (secondary, 0.55), (BENIGN, 0.85)):
            (top, left), start = rng.integers(1000, size=2), int(_MARGIN_PX + share * _TISSUE_PX)
            tissue[start:] = sheets[pattern][top:, left:][: len(tissue) - start, : len(tissue)]
        tifffile.imwrite(
            folder / f"{number}.tiff",
            on_background(tissue, outline),
            tile=(256, 256),
            compression="jpeg",
            resolution=(1e4 / UM_PER_PX, 1e4 / UM_PER_PX),
            resolutionunit="CENTIMETER",
        )
        lines.append(f"{number},{number // 2},{primary}+{secondary}")
    (folder / "slides.csv").write_text("\n".join(lines))
    return folder


def _train(cohort: Path) -> _Measured:
    """Train a bundle on a cohort in this process, and return what that took."""
    from training.data.cohort import read_cohort
    from training.fit.run import Run
    from training.fit.train import train_bundle

    began, stages_s = time.perf_counter(), dict[str, float]()

    def progress(stage: str, done: float) -> None:
        """Count the time since the last call towards this stage."""
        stages_s[stage] = stages_s.get(stage, 0) + time.perf_counter() - began - sum(stages_s.values())

    run = Run(read_cohort([cohort]), _RECIPE, 0, cohort / "work", progress)
    train_bundle(run, cohort / "model", "benchmark", "", lambda line: say(line, ""))
    sizes = [path.stat().st_size for path in run.folder.rglob("*") if path.is_file()]
    return _Measured(
        time.perf_counter() - began,
        time.process_time(),
        peak_mb(),
        sum(sizes),
        len(sizes),
        sum(len(patch_set.cover) for patch_set in run.patch_sets(None)),
        stages_s,
    )
