"""Where int8 is not used or not enough: the backbone alone, and the standard slide in a warm worker."""

from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.fast_recipe import assess
from benchmarks.measuring import apart, in_worker, peak_mb, repeats, say, seconds
from benchmarks.released import checkout
from benchmarks.slides import small_slide, standard_slide
from models.base.threads import side_by_side
from models.bundle import STARTER_BUNDLE, Bundle
from models.networks.graphs.margins import region_side_px
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.recipe import FEATURE_STRIDE_PX
from models.networks.runtime import Precision
from models.networks.shared_backbone import BACKBONE_REGION_PX, SharedBackbone


def measure(work: Path) -> None:
    """The first release's starter has the same backbone and no int8 graph, so it takes 16 bits if it can."""
    for allows_winograd, title in ((False, "by OpenVINO alone"), (True, "by Winograd's method")):
        say(f"A region in float32 on each stream, {title}", apart(_regions_s, allows_winograd), "s")
    slides, without_int8 = (small_slide(work), standard_slide(work)), checkout(work) / "models/starter"
    for bundle, precision in ((without_int8, Precision.AUTO), (STARTER_BUNDLE, Precision.FLOAT32)):
        device, time_s, memory_mb = in_worker(warm, *slides, precision, bundle)
        say(f"In a warm worker, once ({device})", time_s, f"s, {memory_mb:,.0f} MB")
    time_s, memory_mb = in_worker(_with_close_calls, slides[1])
    say("In a warm worker, with every section a close call", time_s, "s")
    say(f"  its peak memory over {repeats() + 1} slides", memory_mb, "MB", most=1000)


def _with_close_calls(slide: Path) -> tuple[float, float]:
    with patch("models.grading.close_calls.is_close_call", return_value=True):
        assess(slide)
        return seconds(lambda: assess(slide), repeats()), peak_mb()


def _regions_s(allows_winograd: bool) -> float:
    runtime = OpenVinoRuntime(Precision.FLOAT32)
    runtime.allows_winograd = allows_winograd
    recipe = Bundle.open(STARTER_BUNDLE).manifest.recipe
    backbone = SharedBackbone(STARTER_BUNDLE, recipe, runtime).backbone(BACKBONE_REGION_PX)
    side_px = region_side_px((BACKBONE_REGION_PX + 2 * recipe.context_px) // FEATURE_STRIDE_PX)
    regions = np.random.default_rng(0).integers(0, 256, (runtime.threads, 1, side_px, side_px, 3), np.uint8)
    return seconds(lambda: list(side_by_side(backbone, regions, runtime.threads)), 3 * repeats())


def warm(first: Path, slide: Path, precision: Precision, bundle: Path) -> tuple[str, float, float]:
    """The device, the time for the second slide, and the peak memory."""
    device = assess(first, precision, bundle)
    return device, seconds(lambda: assess(slide, precision, bundle)), peak_mb()
