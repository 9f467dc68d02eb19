"""This part times one slide in each precision, from a cold start and in a worker that holds the model."""

import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import Inputs, in_worker, peak_mb, repeats, run, say, seconds
from dicom_io.read.formats import open_any_slide
from models.analysis import assess_slide
from models.bundle import Bundle
from models.model import Model
from models.networks.runtime import Precision, start_runtime
from models.slide.levels import Slide


@dataclass(frozen=True)
class Scan:
    """This gives a slide's levels to `assess_slide` as its only scan."""

    levels: Slide

    @property
    def graded_only(self) -> Slide:
        """Return the finest level alone."""
        return self.levels[:1]


class Warm(NamedTuple):
    """These are a worker's figures for a slide, once its model is loaded."""

    device: str
    tissue_mm2: float
    time_s: float
    peak_mb: float


def measure(inputs: Inputs) -> None:
    """Print the times and memory in each precision, and the ratio of the worker's times."""
    times_s = {}
    for precision in Precision:
        warm = in_worker(time_warm, inputs.slide, inputs.model, precision)
        say(f"precision = {precision}", f"{warm.device}; {warm.tissue_mm2:.1f} mm² of tissue")
        say("  analyze, from a cold start", analyze_s(inputs, precision), "s")
        say("  in a worker", warm.time_s, "s")
        say("  in a worker, for each mm² of tissue", warm.time_s / warm.tissue_mm2, "s")
        say("  the worker's peak memory", warm.peak_mb, "MB")
        times_s[precision] = warm.time_s
    say("float32 over auto, in a worker", times_s[Precision.FLOAT32] / times_s[Precision.AUTO], "x")


def analyze_s(inputs: Inputs, precision: Precision = Precision.AUTO) -> float:
    """Return the median time of `analyze`, with its start and all the files that it writes."""

    def analyze() -> None:
        """Run the command once, into a new folder."""
        with tempfile.TemporaryDirectory() as out:
            options = "--model", inputs.model, "--precision", precision, "--out", out
            run(sys.executable, "-m", "plugin", "analyze", inputs.slide, *options)

    return seconds(analyze, repeats())


def time_warm(slide: Path, bundle: Path, precision: Precision) -> Warm:
    """Time the opening and assessing of a slide, after one run that is not counted."""
    model = Model.load(Bundle.open(bundle), start_runtime(precision))
    assess = partial(tissue_assessed_mm2, slide, model)
    return Warm(model.device, assess(), seconds(assess, repeats()), peak_mb())


def tissue_assessed_mm2(slide: Path, model: Model) -> float:
    """Open and assess a slide, and return the area of its tissue."""
    with open_any_slide([slide]) as opened:
        assessed = assess_slide([Scan(opened.levels)], [], model)
    if not assessed.maps:
        raise ValueError(f"{slide.name} was not assessed: {assessed.findings.reason}")
    heat_maps = assessed.maps.heat_maps
    return float(heat_maps.patches.judged.sum() * (heat_maps.mask_um_per_px / 1000) ** 2)
